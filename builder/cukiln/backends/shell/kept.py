"""The trees of failed builds, in the cache. A cell has at most one, until it is built again."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from os import fsencode
from pathlib import Path
from tempfile import mkdtemp
from typing import NamedTuple

import msgspec

from cukiln.backends.base import Task
from cukiln.backends.shell.steps import failed_step
from cukiln.common.cache import FAILED, cache_dir, hold, is_whole_tree, measure_tree, remove_tree_unless_held
from cukiln.common.files import digest, write_json
from cukiln.matrix.model import Cell, Matrix
from cukiln.matrix.support import BackendName

_NOTE = "failure.json"


class Tree(NamedTuple):
    directory: Path
    backend: BackendName
    step: str  # the one that failed

    @property
    def top(self) -> Path:
        return self.directory / "top"


def _stem(matrix: Matrix, cell_id: str) -> str:
    """The name prefix of a cell's tree. It depends on the matrix's path, because package names are not unique."""
    return f"{digest(fsencode(matrix.path.resolve()), cell_id)[:16]}-"


def keep(matrix: Matrix, task: Task, backend: BackendName, top: Path) -> None:
    """Move a failed build's directory into the cache. A failure to do so must not hide the build's own error."""
    with suppress(OSError), ExitStack() as stack:
        directory = Path(mkdtemp(prefix=_stem(matrix, task.cell.id), dir=cache_dir(FAILED)))  # closed to other users
        hold(directory, stack)
        tree = Tree(directory, backend, failed_step(task.log))
        top.chmod(0o755)
        top.rename(tree.top)
        write_json(directory / _NOTE, tree[1:])
        measure_tree(directory)


def discard(matrix: Matrix, cells: Iterable[Cell]) -> None:
    """Remove the cells' trees. One with an open shell stays until that shell ends, but no new shell finds it."""
    for cell in cells:
        for directory in cache_dir(FAILED).glob(f"{_stem(matrix, cell.id)}*"):
            with suppress(PermissionError):  # another user's, in a shared cache
                (directory / _NOTE).unlink(missing_ok=True)
                remove_tree_unless_held(directory)


def find(matrix: Matrix, cell_id: str) -> Tree | None:
    for directory in cache_dir(FAILED).glob(f"{_stem(matrix, cell_id)}*"):
        with suppress(OSError, msgspec.DecodeError):
            note = msgspec.json.decode((directory / _NOTE).read_bytes(), type=tuple[BackendName, str])
            if is_whole_tree(directory):
                return Tree(directory, *note)
    return None


@contextmanager
def using(matrix: Matrix, cell_id: str) -> Iterator[Tree | None]:
    """Yield the cell's tree, and stop other runs from removing it meanwhile."""
    with ExitStack() as held:
        if tree := find(matrix, cell_id):
            with suppress(FileNotFoundError):
                hold(tree.directory, held)
        if not tree or not is_whole_tree(tree.directory):  # another run has just removed it
            yield None
            return
        try:
            yield tree
        finally:
            measure_tree(tree.directory)
            held.close()
            if not (tree.directory / _NOTE).exists():
                remove_tree_unless_held(tree.directory)
