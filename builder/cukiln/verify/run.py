"""The main flow of `verify`."""

from collections.abc import Sequence
from pathlib import Path

from cukiln.backends.base import Progress
from cukiln.build import build_cells, refuse_impossible
from cukiln.common.cache import scratch_dir
from cukiln.errors import InputError
from cukiln.kit.machine import usable_cores
from cukiln.matrix.load import select_cells
from cukiln.matrix.model import Matrix
from cukiln.matrix.support import BackendName
from cukiln.toolchain.lockfile import Lock
from cukiln.verify.check import CellCheck, Verification, check_cell, failed_cell
from cukiln.verify.clock_uses import clock_uses
from cukiln.verify.originals import Originals, Results, open_originals
from cukiln.verify.rebuild import Request, rebuild


def verify_cells(
    matrix: Matrix,
    cells: Sequence[str] = (),
    *,
    out: Path | str = "out",
    against: Path | str | None = None,
    backend: BackendName = "local",
    jobs: int | None = None,
    locked: bool = False,
    keep: Path | str | None = None,
    progress: Progress | None = None,
) -> Verification:
    """Rebuild the cells that match the globs, and compare their packages with the originals.

    The originals are in `against`: results, published packages, or the URL of a dnf repository or package index.
    Without it they are in `out`, where any cell that is not built yet is built first. The rebuild is kept only if
    `keep` names a place.
    """
    chosen = select_cells(matrix, cells)
    refuse_impossible(chosen, backend)
    ids, out, jobs = [cell.id for cell in chosen], Path(out), jobs or usable_cores() + 1
    if keep:
        _refuse_overlap(Path(keep), Path(against or out))
    checks: dict[str, CellCheck] = {}
    varied: dict[str, str] = {}
    with scratch_dir() as scratch:
        originals = open_originals(str(against), scratch, bool(matrix.file.python)) if against else Results(out)
        _refuse_other_backend(originals, ids, backend)
        if isinstance(originals, Results) and (unbuilt := [name for name in ids if not originals.result(name)]):
            if against:
                raise InputError(
                    f"{against} contains no successful build of {', '.join(unbuilt)}", "name the cells to verify"
                )
            other_jobs = jobs - 1 if jobs > 1 else 2  # the two builds must differ in this too
            first = build_cells(
                matrix, unbuilt, out=out, backend=backend, jobs=other_jobs, locked=locked, progress=progress
            )
            checks = {result.cell.id: failed_cell(result, "first build") for result in first if result.exit_code}
            originals = Results(out)

        if remaining := [name for name in ids if name not in checks]:
            again = Path(keep or scratch / "rebuilt cells").absolute()
            results, varied = rebuild(
                matrix, Request(remaining, str(again), backend, jobs), scratch, progress or Progress()
            )
            checks |= {result.cell.id: check_cell(result, again / result.cell.id, originals) for result in results}
    with Lock(matrix, write=False).in_use() as lock:
        uses = clock_uses(lock.source().path, lock.patches())
    return Verification(varied, tuple(checks[name] for name in ids), uses)


def _refuse_overlap(keep: Path, originals: Path) -> None:
    kept, held = keep.resolve(), originals.resolve()
    if kept.is_relative_to(held) or kept == held.parent:
        raise InputError(f"--keep {keep} would put the rebuild among the originals", "choose another directory")


def _refuse_other_backend(originals: Originals, ids: Sequence[str], backend: str) -> None:
    for name in ids:
        if (result := originals.result(name)) and result.backend != backend:
            raise InputError(f"{name} was built on the {result.backend} back end", f"pass --backend {result.backend}")
