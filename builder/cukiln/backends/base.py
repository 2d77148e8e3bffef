"""What a back end is given, and what it gives back."""

from collections.abc import Callable, Generator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from cukiln.errors import CukilnError
from cukiln.kit.process import Processes
from cukiln.matrix.model import Cell, Matrix
from cukiln.results.model import HeaderCost, Plan, Result, Timing
from cukiln.toolchain.lockfile import Lock

if TYPE_CHECKING:
    from cukiln.backends.installed.root import System


class Progress:
    """Receives a run's progress events. This base class ignores them; the command line's subclass shows them."""

    def note(self, text: str) -> None:
        """A new phase has begun."""

    def expect(self, jobs: int) -> None:
        """This many more jobs will run."""

    def advance(self, timing: Timing) -> None:
        """A job has ended."""

    def count(self, jobs: int, seconds_left: float) -> None:
        """Count finished jobs whose parts went to `report`. The estimate covers the jobs that are expected so far."""

    def report(self, timing: Timing) -> None:
        """A part of a job has ended, such as one arch of one file."""

    def running(self, name: str, seconds: float) -> None:
        """A long job, which began this many seconds ago, has not ended yet. It says so again every ten seconds."""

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
    processes: Processes = field(default_factory=Processes)  # start programs through this, so that Ctrl-C ends them


@dataclass(frozen=True)
class Task:
    """One cell to build."""

    cell: Cell
    inputs: Path  # its rendered files, patches and source archive
    packages: Path  # an empty directory for the packages, source package included
    log: Path  # an empty build.log; a user may be watching it grow


@dataclass(frozen=True)
class Done:
    task: Task
    error: CukilnError | None = None
    build_root: tuple[str, ...] = ()  # the packages that it was built with
    plan: Plan | None = None
    timings: tuple[Timing, ...] = ()
    # Opens a real root of the cell's distro, given a log. The packages are installed there before the cell is `ok`.
    open_root: "Callable[[Path], AbstractContextManager[System]] | None" = None
    headers: tuple[HeaderCost, ...] = ()


class Backend(Protocol):
    """Builds cells. `create(session, ...)` makes one; its keyword arguments are its options, which it validates."""

    @property
    def reuses_results(self) -> bool:
        """Whether a cell that is up to date can be skipped."""

    def pin(self, cell: Cell) -> object:
        """Pin what the cell needs from this back end. If the result changes, the cell is no longer up to date."""

    def run(self, tasks: Sequence[Task]) -> Generator[Done, None, None]:
        """Build, and yield each task as it ends. A failed cell is a Done with an error; raising stops the run."""
