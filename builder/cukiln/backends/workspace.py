"""Unpack, patch and plan the source before the build, so that an impossible request is reported as bad input."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import msgspec

from cukiln.backends.base import Session
from cukiln.common.files import digest
from cukiln.errors import BuildError, CukilnError, InputError
from cukiln.kit.description import WORK
from cukiln.kit.pool import as_finished
from cukiln.kit.process import Outcome, Processes
from cukiln.matrix.model import Cell
from cukiln.recipes import recipe_for
from cukiln.render.files import DESCRIPTION, KIT, patch_files
from cukiln.render.kinds import INPUTS
from cukiln.results.model import Plan
from cukiln.toolchain import compile_cache
from cukiln.toolchain.sandbox import Sandbox

ROOT = "/build/source"


def kit_command(python: str, command: str, *arguments: object) -> list[str]:
    """One of the kit's commands, for a root with a cell's rendered files at INPUTS."""
    return [python, "-B", "-s", f"{INPUTS}/{KIT}", command, f"{INPUTS}/{DESCRIPTION}", *map(str, arguments)]


def unpack_command(python: str, source: str, patches: Iterable[str]) -> list[str]:
    """Unpack the source into the working directory, and patch it."""
    return kit_command(python, "unpack", *(f"{INPUTS}/{name}" for name in (source, *patches)))


class KitFailure(Exception):
    """A kit command failed. `output` belongs in the log of each cell that needed it."""

    def __init__(self, outcome: Outcome) -> None:
        self.output = outcome.output
        last = (outcome.output.strip().splitlines() or ["the build kit failed"])[-1].removeprefix("error: ")
        self.error: CukilnError = (
            InputError if outcome.code == 2 and "\nerror: " in f"\n{self.output}" else BuildError
        )(last)


class Planned(Plan, frozen=True):
    seconds: float = 0.0  # the CPU time that the compiles are expected to take

    def summary(self) -> Plan:
        return Plan(self.units, self.left_out, self.promoted)


class Workspace:
    """A patched source tree. Each method takes a sandbox that has one cell's rendered files at INPUTS."""

    def __init__(self, directory: Path, processes: Processes) -> None:
        self.directory, self.processes = directory, processes

    def prepare(self, sandbox: Sandbox, source: str, patches: Iterable[str]) -> None:
        self.directory.mkdir()
        self.run(sandbox, unpack_command("python3", source, patches))

    def run(self, sandbox: Sandbox, command: Sequence[object]) -> None:
        outcome = self.processes.run(sandbox.plus(write={ROOT: self.directory}, cwd=ROOT).command(command))
        if outcome.code:
            raise KitFailure(outcome)

    def read(self, name: Path) -> bytes:
        """Read a file that sandboxed code wrote, and may have replaced with a link that leads out."""
        path = (self.directory / name).resolve()
        if not path.is_relative_to(self.directory) or not path.is_file():
            raise BuildError(
                f"the build replaced {name} with something that is not a regular file inside the build directory"
            )
        return path.read_bytes()


def open_workspace(session: Session, tools: Path, inputs: Path) -> tuple[Workspace, Sandbox]:
    """Unpack and patch the source from one cell's rendered files. The sandbox has no compiler and no INPUTS yet."""
    workspace = Workspace(session.scratch / "workspace", session.processes)
    cache = compile_cache.directory(session.matrix, session.cache, session.scratch)
    base = Sandbox(tools, write={compile_cache.MOUNT: cache}, env=compile_cache.environment(""))
    workspace.prepare(base.plus(read={INPUTS: inputs}), session.lock.source().name, patch_files(session.lock))
    return workspace, base


def plan_cells(
    session: Session, tools: Path, cells: Sequence[Cell], inputs: Mapping[str, Path]
) -> dict[str, Planned | KitFailure]:
    """Each cell's plan, or why it has none, if the recipe makes plans. `inputs` has their rendered files, by id."""
    if not recipe_for(session.matrix.package).has_steps:
        return {}
    session.progress.note("Planning the compile units")
    try:
        workspace, base = open_workspace(session, tools, inputs[cells[0].id])
    except KitFailure as failure:
        return {cell.id: failure for cell in cells}

    def plan(group: list[Cell]) -> Planned | KitFailure:
        file = WORK / f"{group[0].id}.json"
        try:
            workspace.run(base.plus(read={INPUTS: inputs[group[0].id]}), kit_command("python3", "plan", file))
        except KitFailure as failure:
            return failure
        return msgspec.json.decode(workspace.read(file), type=Planned)

    alike: dict[str, list[Cell]] = defaultdict(list)
    for cell in cells:
        alike[digest(cell.cuda, cell.archs, cell.options)].append(cell)
    planned = as_finished(plan, list(alike.values()), session.cores, session.processes.stop)
    return {cell.id: result for group, result in planned for cell in group}
