"""What the shell needs of a back end."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import NamedTuple, Protocol

from cukiln.backends.base import Backend, Task
from cukiln.kit.process import Outcome
from cukiln.matrix.support import BackendName

BACKENDS: tuple[BackendName, ...] = ("local", "container")


class OpenRoot(NamedTuple):
    run: Callable[[Sequence[str]], Outcome]  # runs a command there as the build would, without the user's terminal
    python: str
    build: list[str]  # the command that builds the cell


class Enterable(Backend, Protocol):
    def enter(self, task: Task, top: Path, read: Mapping[str, Path]) -> AbstractContextManager[OpenRoot]:
        """Open the cell's build root, with `top` as the directory to build in, and these further mounts."""
