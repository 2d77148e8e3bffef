"""What a back end is given, and what it gives back."""

from collections.abc import Callable, Generator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from cukiln.errors import CukilnError
from cukiln.kit.process import Processes
from cukiln.matrix.model import Cell, Matrix
from cukiln.results.model import Plan, Result, Timing
from cukiln.toolchain.lockfile import Lock

if TYPE_CHECKING:
    from cukiln.backends.installed.root import System


class Progress:
    """What a run reports as it goes. This class ignores it all; the command line shows it."""

    def note(self, text: str) -> None:
        """A new phase has begun."""

    def expect(self, jobs: int) -> None:
        """This many more jobs will run."""

    def advance(self, timing: Timing) -> None:
        """A job has ended."""

    def count(self, jobs: int, seconds_left: float) -> None:
        """Some jobs have ended that were reported in parts. The estimate is for those that are expected so far."""

    def report(self, timing: Timing) -> None:
        """A part of a job has ended, such as one arch of one file."""

    def cell_done(self, result: Result, reused: bool) -> None:
        """A cell has ended, or was up to date."""


@dataclass(frozen=True)
class Session:
    """One run of `build`."""

    matrix: Matrix
    lock: Lock
    scratch: Path  # removed when the run ends
    cores: int
    memory: int  # MiB
    cache: bool = True  # whether compiles may come from, and go to, the shared compile cache
    progress: Progress = field(default_factory=Progress)
    processes: Processes = field(default_factory=Processes)  # start programs through this, and Ctrl-C ends them


@dataclass(frozen=True)
class Task:
    """One cell to build."""

    cell: Cell
    inputs: Path  # its rendered files, patches and source archive
    packages: Path  # an empty directory for the packages, source package included
    log: Path  # an empty build.log; people may be following it


@dataclass(frozen=True)
class Done:
    task: Task
    error: CukilnError | None = None
    build_root: tuple[str, ...] = ()  # the packages that it was built with
    plan: Plan | None = None
    timings: tuple[Timing, ...] = ()
    # Opens a real root of the cell's distro, given a log. The packages are installed there before the cell is `ok`.
    open_root: "Callable[[Path], AbstractContextManager[System]] | None" = None


class Backend(Protocol):
    """Made by `create(session, ...)`, whose keyword arguments are the back end's own options. It refuses bad ones."""

    @property
    def reuses_results(self) -> bool:
        """Whether a cell that is up to date can be left alone."""

    def pin(self, cell: Cell) -> object:
        """Lock what the cell needs from this back end. The result, as JSON, is part of the build's identity."""

    def run(self, tasks: Sequence[Task]) -> Generator[Done, None, None]:
        """Build, and yield each task as it ends. A failed cell is a Done with an error; raising stops the run."""
