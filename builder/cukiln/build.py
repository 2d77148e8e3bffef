"""Build cells: refuse, lock, render, skip what is up to date, run a back end, collect."""

import hashlib
import platform
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from cukiln import __version__
from cukiln.backends import open_backend
from cukiln.backends.base import Extras, Session, Task
from cukiln.cache import scratch_dir
from cukiln.errors import InputError, MachineError
from cukiln.files import digest, file_sha256
from cukiln.kit.machine import usable_cores, usable_memory
from cukiln.matrix.load import select_cells
from cukiln.matrix.model import Cell, Matrix
from cukiln.matrix.support import BackendName, refusal
from cukiln.outdir import OutDir, holding
from cukiln.progress import Progress
from cukiln.render import Renderer
from cukiln.render.files import lay_out
from cukiln.render.variant import variant_name
from cukiln.result import LOG, RESULT, CellInfo, PackageFile, Result, read_result
from cukiln.schedule.shards import take_shard
from cukiln.toolchain.lock import CPU, Lock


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
    extras: Extras = Extras(),  # noqa: B008 (frozen)
    progress: Progress | None = None,
) -> list[Result]:
    """Build the cells that match the globs, into `out/<id>/`. A failed cell is a result, and does not stop the others.

    `memory` is in MiB. Without `cache`, every cell is built anew, and the compile cache is neither read nor filled.
    """
    chosen = select_cells(matrix, cells)
    chosen = take_shard(matrix, chosen, shard) if shard else chosen
    refuse_impossible(chosen, backend, extras)
    out, progress = Path(out).absolute(), progress or Progress()
    lock = Lock(matrix, locked=locked)
    results: dict[str, Result] = {}
    with scratch_dir() as scratch:
        renderer = Renderer(matrix, lock, sources=True)
        session = Session(
            matrix, lock, scratch, jobs or usable_cores(), memory or usable_memory(), cache, progress, extras
        )
        builder = open_backend(backend, session)
        pins = {cell.id: builder.pin(cell) for cell in chosen}
        files = {cell.id: renderer.render(cell).files for cell in chosen}
        with holding(out, pins):
            stale: dict[str, tuple[Result, OutDir]] = {}
            for cell in chosen:
                directory = OutDir(out / cell.id)
                pending = _pending(session, cell, backend, pins[cell.id], files[cell.id])
                if cache and not extras.image and (found := _up_to_date(directory, pending)):
                    results[cell.id] = found
                    progress.cell_done(found, reused=True)
                else:
                    directory.claim([LOG, RESULT])
                    stale[cell.id] = pending, directory
            tasks = [_task(session, cell, files[cell.id], stale[cell.id][1]) for cell in chosen if cell.id in stale]
            if tasks:
                from cukiln.collect import collect

                with closing(builder.run(tasks)) as run:
                    for done in run:
                        results[done.task.cell.id] = result = collect(done, *stale[done.task.cell.id], session)
                        progress.cell_done(result, reused=False)
    return [results[cell.id] for cell in chosen]


def refuse_impossible(cells: Sequence[Cell], backend: BackendName, extras: Extras) -> None:
    if extras.scheduler and backend != "local":
        raise InputError("--scheduler works with the local back end only")
    if (extras.image and backend != "container") or (extras.push and not extras.image):
        raise InputError("--image needs the container back end, and --push needs --image")
    if refused := [f"{cell.id}: {reason}" for cell in cells if (reason := refusal(cell, backend))]:
        raise InputError("\n".join([f"the {backend} back end cannot build", *refused]))
    if (platform.system(), platform.machine()) != ("Linux", CPU):
        raise MachineError(f"the {backend} back end needs Linux on {CPU}", "use a container or a virtual machine")


def _pending(session: Session, cell: Cell, backend: str, pins: object, files: dict[str, bytes | Path]) -> Result:
    """The part of the result that is known before the build."""
    package, lock = session.matrix.package, session.lock
    source = lock.source()
    rendered = {name: hashlib.sha256(data).hexdigest() for name, data in files.items() if isinstance(data, bytes)}
    return Result(
        cell=CellInfo(cell.id, cell.cuda, tuple(map(str, cell.archs)), cell.distro),
        status="failed",
        name=variant_name(package, cell),
        version=package.version,
        release=package.release + cell.target.dist,
        recipe=package.recipe,
        backend=backend,
        cpu=CPU,
        cukiln=__version__,
        inputs=digest(__version__, backend, cell.id, pins, rendered, source, lock.file.patches, lock.epoch),
        source=PackageFile(source.name, source.path.stat().st_size, source.sha256),
        date=str(lock.file.date),
    )


def _up_to_date(directory: OutDir, pending: Result) -> Result | None:
    try:
        found = read_result(directory.path)
        intact = found.inputs == pending.inputs and found.status == "ok"
        intact = intact and all((directory.path / name).exists() for name in directory.owned)
        return (
            found if intact and all(file_sha256(directory.path / p.name) == p.sha256 for p in found.packages) else None
        )
    except (InputError, FileNotFoundError):
        return None


def _task(session: Session, cell: Cell, files: dict[str, bytes | Path], directory: OutDir) -> Task:
    directory.remove([RESULT])
    directory.sweep()
    directory.write({LOG: b""})
    packages = session.scratch / "packages" / cell.id
    packages.mkdir(parents=True)
    inputs = lay_out(files, session.scratch / "inputs" / cell.id, session.lock.epoch)
    return Task(cell, inputs, packages, directory.path / LOG)
