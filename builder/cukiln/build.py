"""Build cells: validate, lock, render, skip what is up to date, run a back end, and collect the results."""

import functools
import hashlib
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from cukiln import __version__
from cukiln.backends import open_backend
from cukiln.backends.base import Backend, Progress, Session, Task
from cukiln.backends.suite import Suites
from cukiln.common.cache import scratch_dir
from cukiln.common.files import digest
from cukiln.common.outdir import holding
from cukiln.errors import InputError
from cukiln.kit.machine import usable_cores, usable_memory
from cukiln.matrix.load import select_cells
from cukiln.matrix.model import Cell, Matrix, Source
from cukiln.matrix.support import BackendName, refusal, require_machine
from cukiln.recipes import recipe_for
from cukiln.render import Renderer
from cukiln.render.files import lay_out
from cukiln.render.variant import variant_name
from cukiln.results.directory import CellDirectory
from cukiln.results.history import note_build
from cukiln.results.model import CellInfo, PackageFile, Result
from cukiln.toolchain.lockfile import Lock
from cukiln.toolchain.shards import take_shard


def build_cells(
    matrix: Matrix,
    cells: Sequence[str] = (),
    *,
    out: Path | str = "out",
    backend: BackendName = "local",
    jobs: int | None = None,
    memory: int | None = None,
    cache: bool = True,
    locked: bool = False,
    shard: str | None = None,
    parts: Path | str | None = None,
    backend_options: Mapping[str, object] | None = None,
    progress: Progress | None = None,
) -> list[Result]:
    """Build the cells that match the globs, into `out/<id>/`. A failed cell is a result, and does not stop the others.

    `memory` is in MiB. Without `cache`, every cell is built anew, and the compile cache is neither read nor filled.
    `parts` is a directory with the files of `build_part`, whose compiles are then not run again.
    """
    chosen = select_cells(matrix, cells)
    chosen = take_shard(matrix, chosen, shard) if shard else chosen
    recipe_for(matrix.package).refuse(matrix.package, chosen)
    refuse_impossible(chosen, backend)
    out = Path(out).absolute()
    with Lock(matrix, locked=locked).in_use() as lock, scratch_dir() as scratch:
        budget = jobs or usable_cores(), memory or usable_memory()
        session = Session(matrix, lock, scratch, *budget, cache, progress or Progress())
        builder = open_backend(backend, session, {**(backend_options or {}), "parts": parts and Path(parts)})
        with holding(out, (cell.id for cell in chosen)):
            orders = _pin_and_render(session, builder, backend, chosen, out)
            suites = Suites(lock, scratch)
            stale = _skip_up_to_date(session, builder, orders, suites)
            note = functools.cache(functools.partial(_note_build, session, out, orders))
            _run_and_collect(session, builder, stale, suites, note)
            note()
    return [order.directory.result for order in orders]


class _Order(NamedTuple):
    """One cell, ready to be built."""

    cell: Cell
    files: dict[str, bytes | Path]
    pending: Result  # the part of the result that is known before the build
    directory: CellDirectory


def _pin_and_render(session: Session, builder: Backend, backend: str, cells: Sequence[Cell], out: Path) -> list[_Order]:
    renderer = Renderer(session.matrix, session.lock, sources=True)
    orders = []
    for cell in cells:
        pins = builder.pin(cell)
        files = renderer.render(cell).files
        orders.append(_Order(cell, files, _pending(session, cell, backend, pins, files), CellDirectory(out / cell.id)))
    return orders


def _skip_up_to_date(session: Session, builder: Backend, orders: list[_Order], suites: Suites) -> list[_Order]:
    stale = []
    for order in orders:
        if session.cache and builder.reuses_results and order.directory.is_up_to_date(order.pending.inputs):
            suites.refresh(order.cell, order.directory)
            session.progress.cell_done(order.directory.result, reused=True)
        else:
            order.directory.check()
            suites.check(order.directory)
            stale.append(order)
    return stale


def _run_and_collect(
    session: Session, builder: Backend, orders: list[_Order], suites: Suites, note: Callable[[], None]
) -> None:
    if not orders:
        return
    by_id = {order.cell.id: order for order in orders}
    with ExitStack() as stack:
        for order in orders:
            stack.enter_context(order.directory.building())
        for done in stack.enter_context(closing(builder.run([_task(session, order) for order in orders]))):
            from cukiln.backends.collect import collect  # slow to import, so the compiles start first

            note()
            order = by_id[done.task.cell.id]
            suites.store(order.cell, order.directory)
            session.progress.cell_done(collect(done, order.pending, order.directory, session), reused=False)


def _note_build(session: Session, out: Path, orders: list[_Order]) -> None:
    """Once the build is sure to start: keep its pins, and record which cells in `out` are now out of date."""
    matrix, lock = session.matrix, session.lock
    lock.keep_changes()
    further = [archive.sha256 for archive in lock.sources().values()]
    patches = digest([*(lock.file.patches[name] for name in matrix.package.patches), *further])
    package = digest(replace(matrix.package, source=Source()), lock.source().sha256, patches)
    definitions = {cell.id: digest(package, cell) for cell in matrix.cells}
    note_build(out, matrix.path, definitions, patches, [order.pending for order in orders])


def _task(session: Session, order: _Order) -> Task:
    packages = session.scratch / "packages" / order.cell.id
    packages.mkdir(parents=True)
    inputs = lay_out(order.files, session.scratch / "inputs" / order.cell.id, session.lock.epoch)
    return Task(order.cell, inputs, packages, order.directory.log)


def refuse_impossible(cells: Sequence[Cell], backend: BackendName) -> None:
    if refused := [f"{cell.id}: {reason}" for cell in cells if (reason := refusal(cell, backend))]:
        raise InputError("\n".join([f"the {backend} back end cannot build", *refused]))
    require_machine(backend, cells)


def _pending(session: Session, cell: Cell, backend: str, pins: object, files: dict[str, bytes | Path]) -> Result:
    package, lock = session.matrix.package, session.lock
    source = lock.source()
    rendered = {name: hashlib.sha256(data).hexdigest() for name, data in files.items() if isinstance(data, bytes)}
    return Result(
        cell=CellInfo(cell.id, cell.cuda, tuple(map(str, cell.archs)), cell.distro, cell.python, cell.torch),
        status="failed",
        name=variant_name(package, cell),
        version=package.version,
        release=package.release + cell.target.dist,
        recipe=package.recipe,
        backend=backend,
        cpu=cell.cpu.name,
        cukiln=__version__,
        inputs=digest(__version__, backend, cell.id, pins, rendered, source, lock.file.patches, lock.epoch),
        source=PackageFile(source.name, source.path.stat().st_size, source.sha256),
        date=str(lock.file.date),
    )
