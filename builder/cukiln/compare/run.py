"""Compare two runs, or two cells."""

from collections.abc import Mapping
from pathlib import Path

from cukiln.compare.builds import Pair
from cukiln.compare.cells import BuiltCell, read_run
from cukiln.compare.model import KINDS, Change, Comparison
from cukiln.compare.stats import FDR, MIN_EFFECT
from cukiln.compare.timings import Timings
from cukiln.errors import InputError


def compare_runs(
    before: Path | str, after: Path | str, *, min_effect: float = MIN_EFFECT, fdr: float = FDR
) -> Comparison:
    """Compare two output directories, or two cells in them. Cells pair by id; two single cells always pair."""
    return compare_cells(read_run(Path(before)), read_run(Path(after)), min_effect, fdr)


def compare_cells(
    old: Mapping[str, BuiltCell], new: Mapping[str, BuiltCell], min_effect: float = MIN_EFFECT, fdr: float = FDR
) -> Comparison:
    if len(old) == len(new) == 1:
        pairs = [Pair(*old.values(), *new.values())]
    else:
        pairs = [Pair(old[name], new[name]) for name in new if name in old]
    if not pairs:
        raise InputError(
            f"the runs share no cell: {', '.join(old)} against {', '.join(new)}",
            "to compare different cells, give one cell's directory from each run",
        )
    timings = Timings(pairs, min_effect, fdr)
    changes = [*(change for pair in pairs for change in pair.changes()), *timings.changes]
    for name in old.keys() - {pair.before.id for pair in pairs}:
        changes.append(Change(kind="lost", worse=True, cell=name, text="the cell is gone", weight=1))
    for name in new.keys() - {pair.after.id for pair in pairs}:
        changes.append(_new_cell(new[name]))
    changes.sort(key=lambda one: (not one.worse, KINDS.index(one.kind), -one.weight, one.cell, one.kernel or ""))
    unaudited = [
        f"{pair.name}: kernels not compared, because one of the two builds made no packages"
        for pair in pairs
        if not pair.audited
    ]
    return Comparison(
        min_effect=min_effect,
        fdr=fdr,
        changes=tuple(changes),
        archs=tuple(row for pair in pairs for row in pair.archs()),
        timings=tuple(sorted(timings.rows, key=lambda row: -row.effect)),
        notes=(*unaudited, *timings.notes),
        tests=tuple(filter(None, (pair.verdicts() for pair in pairs))),
    )


def _new_cell(cell: BuiltCell) -> Change:
    if cell.result.status == "failed":
        return Change(kind="failed", worse=True, cell=cell.id, text="a new cell, which fails", weight=1)
    if cell.verdict.status == "failed":
        return Change(kind="tests", worse=True, cell=cell.id, text=f"a new cell, whose tests {cell.verdict.summary}")
    return Change(kind="added", worse=False, cell=cell.id, text="a new cell", weight=1)
