"""Compile one part of a build that is spread over several runners. `build_cells(parts=...)` is its last step."""

from collections.abc import Sequence
from pathlib import Path

from cukiln.backends.base import Progress, Session, Task
from cukiln.backends.local.dealing import Part
from cukiln.backends.local.part import LocalPart, PartResult
from cukiln.build import refuse_impossible
from cukiln.common.cache import scratch_dir
from cukiln.common.outdir import PART_SUFFIX, OutDir, holding
from cukiln.kit.machine import usable_cores, usable_memory
from cukiln.matrix.load import select_cells
from cukiln.matrix.model import Cell, Matrix
from cukiln.recipes import recipe_for
from cukiln.render import Renderer
from cukiln.render.files import lay_out
from cukiln.toolchain.lockfile import Lock
from cukiln.toolchain.shards import take_shard


def build_part(
    matrix: Matrix,
    part: str,
    cells: Sequence[str] = (),
    *,
    out: Path | str = "out",
    jobs: int | None = None,
    memory: int | None = None,
    cache: bool = True,
    locked: bool = False,
    shard: str | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> PartResult:
    """Compile part `I/N` of the cells that match the globs, into one file in `out`. Nothing is packaged.

    Give every part the same cells and the same `shard`. The other arguments are those of `build_cells`.
    """
    which, chosen = Part.parse(part), select_cells(matrix, cells)
    chosen = take_shard(matrix, chosen, shard) if shard else chosen
    recipe_for(matrix.package).refuse(matrix.package, chosen)
    refuse_impossible(chosen, "local")
    out = Path(out).absolute()
    with Lock(matrix, locked=locked).in_use() as lock, scratch_dir() as scratch:
        budget = jobs or usable_cores(), memory or usable_memory()
        session = Session(matrix, lock, scratch, *budget, cache, progress or Progress())
        builder = LocalPart(session, which, scheduler)
        stem = builder.stem(chosen)
        with holding(out, [stem]):
            distinct, renderer = builder.with_own_compiles(chosen), Renderer(matrix, lock, sources=True)
            tasks = [_task(session, renderer, cell, out / f"{stem}.{cell.id}{PART_SUFFIX}.log") for cell in distinct]
            OutDir(out).claim([f"{stem}{PART_SUFFIX}", *(task.log.name for task in tasks)])
            lock.keep_changes()
            return builder.compile(chosen, tasks, out)


def _task(session: Session, renderer: Renderer, cell: Cell, log: Path) -> Task:
    (packages := session.scratch / "packages" / cell.id).mkdir(parents=True)
    inputs = lay_out(renderer.render(cell).files, session.scratch / "inputs" / cell.id, session.lock.epoch)
    return Task(cell, inputs, packages, log)
