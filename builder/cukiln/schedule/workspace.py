"""One patched source tree in the sandbox, where the steps of all cells are planned and run ahead of packaging."""

from pathlib import Path

import msgspec

from cukiln.errors import BuildError, CukilnError, InputError
from cukiln.files import digest
from cukiln.kit.description import WORK
from cukiln.kit.process import Outcome, Processes
from cukiln.kit.steps import Step
from cukiln.render.files import DESCRIPTION, KIT
from cukiln.result import Plan
from cukiln.toolchain.sandbox import Sandbox

INPUTS = "/build/SOURCES"
ROOT = "/build/source"
_KIT = ["python3", "-B", "-s", f"{INPUTS}/{KIT}"]
_PATCH = 'for patch; do echo "Patch $patch"; patch -p1 --fuzz=0 --no-backup-if-mismatch -f -i "$patch" || exit; done'


class PlannedSteps(Plan, frozen=True):
    steps: tuple[Step, ...] = ()

    def summary(self) -> Plan:
        return Plan(self.units, self.left_out, self.promoted)


class KitFailure(Exception):
    """A kit command failed. `output` belongs in the log of each cell that needed it."""

    def __init__(self, outcome: Outcome) -> None:
        self.output = outcome.output
        last = (outcome.output.strip().splitlines() or ["the build kit failed"])[-1].removeprefix("error: ")
        self.error: CukilnError = (
            InputError if outcome.code == 2 and "\nerror: " in f"\n{self.output}" else BuildError
        )(last)


class Workspace:
    """Every `sandbox` argument has one cell's rendered files at INPUTS."""

    def __init__(self, directory: Path, processes: Processes) -> None:
        self.directory, self.processes = directory, processes

    def prepare(self, sandbox: Sandbox, source: str, patches: list[str]) -> None:
        self.directory.mkdir()
        sandbox = sandbox.plus(write={ROOT: self.directory}, cwd=ROOT)
        self._check(sandbox, [*_KIT, "unpack", f"{INPUTS}/{DESCRIPTION}", f"{INPUTS}/{source}"])
        if patches:
            self._check(sandbox, ["sh", "-c", _PATCH, "sh", *(f"{INPUTS}/{patch}" for patch in patches)])

    def plan(self, sandbox: Sandbox) -> PlannedSteps:
        name = WORK / f"plan-{digest(str(sandbox))[:16]}.json"
        self._check(self._inside(sandbox), [*_KIT, "plan", f"{INPUTS}/{DESCRIPTION}", str(name)])
        return msgspec.json.decode(self.read(name), type=PlannedSteps)

    def run(self, sandbox: Sandbox, step: Step) -> Outcome:
        return self.processes.run(self._inside(sandbox).command(step.command(cached=True)))

    def read(self, name: Path) -> bytes:
        """A file that sandboxed code may have replaced, so it must not lead out of the workspace."""
        path = (self.directory / name).resolve()
        if not path.is_relative_to(self.directory):
            raise BuildError(f"the build made {name} a link out of its directory")
        return path.read_bytes()

    def _inside(self, sandbox: Sandbox) -> Sandbox:
        return sandbox.plus(read={ROOT: self.directory}, write={f"{ROOT}/{WORK}": self.directory / WORK}, cwd=ROOT)

    def _check(self, sandbox: Sandbox, argv: list[str]) -> None:
        outcome = self.processes.run(sandbox.command(argv))
        if outcome.code:
            raise KitFailure(outcome)
