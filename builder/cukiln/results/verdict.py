"""The runs of `cukiln test` on one cell, and their combined verdict.

Each run is a file with a unique name, so copying one machine's directory over another's loses no run.
"""

import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, get_args

from msgspec import Struct

from cukiln.common.files import digest, read_versioned, write_json
from cukiln.common.findings import Finding
from cukiln.results.directory import CellDirectory
from cukiln.results.model import Result
from cukiln.results.suite import read_suite

FORMAT = 1
_RUN_FILES = f"test-{'[0-9a-f]' * 12}.json"

StepName = Literal["files", "install", "load", "variants", "link", "run", "gpu"]
STEPS: tuple[StepName, ...] = get_args(StepName)
Status = Literal["failed", "passed", "left out"]  # in order of precedence, for combining the results of several places


class Step(Struct, frozen=True, omit_defaults=True):
    name: StepName
    status: Status
    text: str = ""  # what passed, what failed, or why it was left out
    hint: str | None = None
    findings: tuple[Finding, ...] = ()
    output: tuple[str, ...] = ()  # the last lines of the command that failed
    place: str = ""  # the kind of root that it ran in; a later run there replaces this one
    suite: str = ""  # `Suite.identity` of the commands

    @property
    def further_findings(self) -> tuple[Finding, ...]:
        """The findings to show below a step.

        The first finding of a failed step is skipped: it is the step's own text.
        """
        return self.findings[1:] if self.status == "failed" else self.findings


class Run(Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    cell: str
    packages: str  # a hash of the packages that were tested
    number: int  # one more than the last run known here, so that machines' clocks need not agree
    date: str  # ISO 8601, UTC
    steps: tuple[Step, ...]
    log: str  # the name of the file beside this one that has every command's output


class Verdict(Struct, frozen=True):
    status: Literal["failed", "passed", "partly passed", "untested"]
    steps: tuple[Step, ...]  # one for each step that applies to the cell

    def having(self, status: Status) -> list[Step]:
        return [step for step in self.steps if step.status == status]

    def status_of(self, name: StepName) -> Status | None:
        return next((step.status for step in self.steps if step.name == name), None)

    @property
    def summary(self) -> str:
        failed = ", ".join(f"{step.name} ({step.place})" for step in self.having("failed"))
        left_out = ", ".join(step.name for step in self.having("left out"))
        return self.status + f": {failed}" * bool(failed) + f"; left out: {left_out}" * bool(left_out)


def packages_hash(result: Result) -> str:
    """A hash of the cell's packages. Runs refer to it, so a rebuild with the same bytes keeps its verdict."""
    return digest(sorted(package.sha256 for package in result.packages))


def _stored(cell: CellDirectory) -> Iterator[tuple[Path, Run]]:
    for path in sorted(cell.path.glob(_RUN_FILES)):
        yield path, read_versioned(path, Run, FORMAT, "delete it, and run `cukiln test` again")


def _standing(cell: CellDirectory) -> list[tuple[Path, Step]]:
    """The latest result of each step in each place, newest first.

    Leaving a step out does not cancel an earlier result.
    """
    packages, suite = packages_hash(cell.result), read_suite(cell.path)
    runs = sorted(_stored(cell), key=lambda stored: (stored[1].number, stored[1].date), reverse=True)
    last: dict[tuple[str, str, bool], tuple[Path, Step]] = {}
    for path, run in runs:
        for step in run.steps if run.packages == packages else ():
            if step.suite == suite.identity(step.name):
                last.setdefault((step.name, step.place, step.status == "left out"), (path, step))
    return list(last.values())


def read_verdict(cell: CellDirectory) -> Verdict:
    """Combine a cell's runs. A step has failed if it last failed in any place; otherwise one pass is enough."""
    standing, suite = [step for _, step in _standing(cell)], read_suite(cell.path)
    never = [Step(name, "left out", "these commands have never run") for name in STEPS if suite.commands(name)]
    ranked = sorted([*standing, *never], key=lambda step: get_args(Status).index(step.status))
    steps = tuple(filter(None, (next((step for step in ranked if step.name == name), None) for name in STEPS)))
    statuses = {step.status for step in steps}
    if "failed" in statuses:
        return Verdict("failed", steps)
    if "passed" not in statuses:
        return Verdict("untested", steps)
    return Verdict("partly passed" if "left out" in statuses else "passed", steps)


def new_log(cell: CellDirectory) -> Path:
    return cell.path / f"test-{uuid.uuid4().hex[:12]}.log"


def store_run(cell: CellDirectory, steps: tuple[Step, ...], date: str, log: Path) -> Run:
    """Add a run, and remove the earlier ones that no longer count."""
    earlier = dict(_stored(cell))
    number = 1 + max((run.number for run in earlier.values()), default=0)
    packages = packages_hash(cell.result)
    run = Run(cell=cell.result.cell.id, packages=packages, number=number, date=date, steps=steps, log=log.name)
    write_json(log.with_suffix(".json"), run)
    for path in earlier.keys() - {path for path, _ in _standing(cell)}:
        path.unlink(missing_ok=True)
        path.with_suffix(".log").unlink(missing_ok=True)
    return run
