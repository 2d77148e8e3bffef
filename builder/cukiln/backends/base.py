"""What a back end is given, and what it gives back."""

from collections.abc import Generator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from cukiln.errors import CukilnError
from cukiln.kit.process import Processes
from cukiln.matrix.model import Cell, Matrix
from cukiln.progress import Progress
from cukiln.result import Plan, Timing
from cukiln.toolchain.lock import Lock


@dataclass(frozen=True)
class Extras:
    """Requests that only one back end can meet. They come from the user, never from a matrix."""

    scheduler: str | None = None  # local: a Dask cluster's address
    image: str | None = None  # container: the name of the runtime images
    push: bool = False
    clock_ahead: int = 0  # local: seconds that the sandbox's clock runs ahead, for `verify`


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
    extras: Extras = Extras()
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


class Backend(Protocol):
    def pin(self, cell: Cell) -> object:
        """Lock what the cell needs from this back end. The result, as JSON, is part of the build's identity."""

    def run(self, tasks: Sequence[Task]) -> Generator[Done, None, None]:
        """Build, and yield each task as it ends. A failed cell is a Done with an error; raising stops the run."""
