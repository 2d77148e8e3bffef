"""What a kind of package adds to a local build. A wheel needs a Python and its requirements; RPMs and debs, nothing."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Protocol

from cukiln.backends.base import Done, Session, Task
from cukiln.backends.local.python_root import PythonRoots
from cukiln.backends.wheels.sharing import SharedWheels, older_cells
from cukiln.matrix.model import Cell
from cukiln.recipes import recipe_for
from cukiln.toolchain.conda import Pins
from cukiln.toolchain.sandbox import Sandbox

Build = Callable[[Task], Done]


class Additions(Protocol):
    def pins(self, cell: Cell) -> list[Pins]:
        """Pin what the cell's build root needs besides the toolchain. Raises an error if that cannot be had."""

    def install(self, cell: Cell) -> None:
        """Install those packages into the cache."""

    def added_to(self, sandbox: Sandbox, cell: Cell, home: Path) -> Sandbox:
        """The sandbox with those packages mounted. `home` is the cell's scratch directory."""

    def may_reuse(self, cell: Cell) -> list[Cell]:
        """The other cells whose package this one may take instead of building its own."""

    def with_reuse(self, build: Build, tasks: Sequence[Task]) -> Build:
        """Wrap `build` so that it takes another cell's package where it can."""


class NoAdditions:
    def pins(self, cell: Cell) -> list[Pins]:
        return []

    def install(self, cell: Cell) -> None:
        pass

    def added_to(self, sandbox: Sandbox, cell: Cell, home: Path) -> Sandbox:
        return sandbox

    def may_reuse(self, cell: Cell) -> list[Cell]:
        return []

    def with_reuse(self, build: Build, tasks: Sequence[Task]) -> Build:
        return build


class WheelAdditions:
    def __init__(self, session: Session) -> None:
        self.session, self.roots = session, PythonRoots(session)

    def pins(self, cell: Cell) -> list[Pins]:
        return self.roots.pin(cell).pins

    def install(self, cell: Cell) -> None:
        self.roots.pin(cell).install(self.session.scratch)

    def added_to(self, sandbox: Sandbox, cell: Cell, home: Path) -> Sandbox:
        return self.roots.pin(cell).added_to(sandbox, self.session, home)

    def may_reuse(self, cell: Cell) -> list[Cell]:
        return older_cells(self.session.matrix, cell)

    def with_reuse(self, build: Build, tasks: Sequence[Task]) -> Build:
        return SharedWheels(self.session, tasks, build, self.roots.may_share).wheel_for


def additions_for(session: Session) -> Additions:
    return WheelAdditions(session) if recipe_for(session.matrix.package).makes_wheels else NoAdditions()
