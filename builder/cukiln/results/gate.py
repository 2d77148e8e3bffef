"""The test results that `publish` requires of a cell."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from cukiln.errors import BuildError
from cukiln.results.directory import CellDirectory
from cukiln.results.verdict import Verdict, read_verdict


def require_tested(cells: Iterable[CellDirectory]) -> list[str]:
    """Raise one BuildError that lists the cells whose tests forbid publishing. Otherwise return the warnings."""
    refusals: list[str] = []
    gaps: dict[str, list[str]] = defaultdict(list)
    for cell in cells:
        verdict = read_verdict(cell)
        refusals += (f"{cell.path}: {reason}" for reason in _refusals(cell, verdict))
        for gap in _gaps(verdict):
            gaps[gap].append(cell.result.cell.id)
    if refusals:
        raise BuildError(
            "\n  ".join(["not every cell has passed its tests, so nothing was published", *refusals]),
            "run `cukiln test` on those; a failed step must pass in the same environment, which is shown in brackets",
        )
    return [f"{', '.join(names)}: {gap}" for gap, names in gaps.items()]


def _refusals(cell: CellDirectory, verdict: Verdict) -> Iterator[str]:
    for step in verdict.having("failed"):
        yield f"the {step.name} step failed ({step.place}): {step.text}"
    if verdict.status_of("run") == "left out":
        yield "its `test.run` commands have never passed"
    if not verdict.status_of("install") == verdict.status_of("load") == "passed" and not verdict.having("failed"):
        for finding in cell.result.audit.unconfirmed_libraries if cell.result.audit else ():
            yield f"it has never been installed in a container of {cell.result.cell.distro}, and {finding.text}"


def _gaps(verdict: Verdict) -> list[str]:
    if verdict.status == "untested":
        return ["not tested yet; no step of `cukiln test`, which installs packages as a user would, has run"]
    return [f"the {step.name} step of `cukiln test` was left out: {step.text}" for step in verdict.having("left out")]
