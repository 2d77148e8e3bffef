"""One built cell under test, and the steps that are recorded for it."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from cukiln.audit.loader import Loader
from cukiln.audit.waivers import recorded, waive
from cukiln.backends.installed import binary_packages
from cukiln.backends.installed.paths import own_prefixes
from cukiln.common.findings import SEVERITIES, Finding
from cukiln.common.text import counted
from cukiln.errors import MachineError
from cukiln.matrix.facts import Distro
from cukiln.matrix.model import Matrix
from cukiln.results.directory import CellDirectory
from cukiln.results.model import Result
from cukiln.results.suite import Suite
from cukiln.results.verdict import Status, Step, StepName
from cukiln.testing.gpu import GpuHere


def package_files(cell: CellDirectory) -> list[Path]:
    return binary_packages([cell.path.absolute() / package.name for package in cell.result.packages])


@dataclass
class Subject:
    directory: CellDirectory
    distro: Distro
    suite: Suite
    loader: Loader  # the packages, as the audit reads them
    matrix: Matrix | None  # used only for the addresses of images and packages, and for waivers
    gpu: GpuHere
    scratch: Path
    log: Path
    note: Callable[[str], None]
    unconfined: bool = False  # whether commands on this machine may reach the user's files
    place: str = ""  # the kind of root that the next steps run in
    steps: dict[StepName, Step] = field(default_factory=dict)

    @property
    def result(self) -> Result:
        return self.directory.result

    @cached_property
    def prefixes(self) -> list[str]:
        return own_prefixes(self.loader.found.files)

    def record(
        self,
        name: StepName,
        status: Status,
        text: str,
        hint: str | None = None,
        findings: tuple[Finding, ...] = (),
        output: tuple[str, ...] = (),
    ) -> None:
        place = f"{self.place}, {self.gpu.name}" if name == "gpu" and self.gpu.name else self.place
        self.steps[name] = Step(name, status, text, hint, findings, output, place, self.suite.identity(name))

    def judge(self, name: StepName, findings: Iterable[Finding], passed: str) -> None:
        """Record a step that fails if it has an error which the matrix does not waive."""
        waivers = recorded(self.result.audit.findings if self.result.audit else ())
        waivers += self.matrix.package.waivers if self.matrix else ()
        found = [waive(finding, waivers) for finding in dict.fromkeys(findings)]
        found.sort(key=lambda finding: SEVERITIES.index(finding.severity))
        if errors := [finding for finding in found if finding.severity == "error"]:
            more = f"; and {counted(len(errors) - 1, 'more error')}" if errors[1:] else ""
            self.record(name, "failed", errors[0].text + more, errors[0].hint, tuple(found))
        else:
            self.record(name, "passed", passed, None, tuple(found))

    def leave_out(self, names: Iterable[StepName], why: str, hint: str | None = None) -> None:
        """Record these steps as left out, if the cell has them and they have not run."""
        for name in names:
            if name not in self.steps and (name not in ("run", "gpu") or self.suite.commands(name)):
                self.record(name, "left out", why, hint)

    def has(self, name: StepName, status: Status) -> bool:
        return name in self.steps and self.steps[name].status == status

    @contextmanager
    def trying(self, *names: StepName) -> Iterator[None]:
        """If the block fails because of this machine, record these steps as left out instead of failed."""
        try:
            yield
        except MachineError as error:
            self.leave_out(names, error.message, error.hint)
