"""Reuse one wheel for cells that differ only in Python or torch, if that wheel works for them all.

An `abi3` or `py3` wheel works on later Pythons, and one that uses only torch's stable ABI works on later torch
releases. Only the built wheel shows that. A cell always gets the wheel of the oldest compatible cell, whichever cells
were selected, so that its bytes depend on the matrix alone. It is still audited and imported with the cell's own Python
and torch.
"""

import shutil
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from packaging.tags import Tag
from packaging.utils import InvalidWheelFilename, parse_wheel_filename
from packaging.version import Version

from cukiln.backends.base import Done, Session, Task
from cukiln.errors import BuildError, InputError
from cukiln.formats.packages import open_package
from cukiln.matrix.model import Cell, Matrix
from cukiln.render import Renderer
from cukiln.render.files import lay_out
from cukiln.results.model import Timing
from cukiln.toolchain.wheels import supported_tags


def _age(cell: Cell) -> tuple[Version, Version, bool]:
    python = str(cell.python)
    return Version(cell.torch or "0"), Version(python.removesuffix("t")), python.endswith("t")


def older_cells(matrix: Matrix, cell: Cell) -> list[Cell]:
    """The cells whose wheel might work for this cell, oldest first."""

    def variant(one: Cell) -> object:
        return one.cuda, one.arch_set, one.distro, one.cpu, one.options

    return sorted((one for one in matrix.cells if variant(one) == variant(cell) and _age(one) < _age(cell)), key=_age)


class _Built(NamedTuple):
    done: Done
    wheel: Path | None = None  # a copy; None if the build failed
    tags: frozenset[Tag] = frozenset()
    any_torch: bool = False

    def is_free_of_difference(self, other: Cell) -> bool:
        """Whether the wheel is independent of the Python or torch in which the two cells differ."""
        own = self.done.task.cell
        any_python = any(tag.abi == "abi3" or tag.interpreter.startswith("py") for tag in self.tags)
        return (
            bool(self.wheel)
            and (own.torch == other.torch or self.any_torch)
            and (own.python == other.python or any_python)
        )

    def serves(self, other: Cell) -> bool:
        taken = supported_tags(str(other.python), [tag.platform for tag in self.tags])
        return self.is_free_of_difference(other) and not self.tags.isdisjoint(taken)


class SharedWheels:
    """Builds each cell at most once in a run. Safe to share between threads."""

    def __init__(self, session: Session, tasks: Sequence[Task], build: Callable[[Task], Done], is_likely: bool) -> None:
        """With `is_likely`, a cell waits for the older ones. That may save its build, and changes no bytes."""
        self._session, self._build, self._is_likely = session, build, is_likely
        self._tasks = {task.cell.id: task for task in tasks}
        self._built: dict[str, _Built] = {}
        self._locks = {cell.id: threading.Lock() for cell in session.matrix.cells}
        self._rendering = threading.Lock()

    def wheel_for(self, task: Task) -> Done:
        cell, older = task.cell, older_cells(self._session.matrix, task.cell)
        at_hand = takewhile(lambda one: one.id in self._built or (self._is_likely and one.id in self._tasks), older)
        if serving := next((built for built in self._wheels_of(at_hand) if built.serves(cell)), None):
            return self._shared(serving, task)
        own = self._once(cell)
        for built in self._wheels_of(filter(own.is_free_of_difference, older)):
            if built.serves(cell):
                return self._shared(built, task)
            if built.done.error:
                other = built.done.task.cell.id
                problem = f"it would share the wheel of {other}, whose build failed"
                return replace(own.done, error=BuildError(problem, f"build {other} to see why"))
        return own.done

    def _wheels_of(self, cells: Iterable[Cell]) -> Iterator[_Built]:
        """Build each of these in turn, unless an earlier one serves it."""
        found: list[_Built] = []
        for cell in cells:
            if not any(built.serves(cell) for built in found):
                found.append(self._once(cell))
                yield found[-1]

    def _once(self, cell: Cell) -> _Built:
        with self._locks[cell.id]:
            if cell.id not in self._built:
                self._built[cell.id] = self._kept(self._build(self._tasks.get(cell.id) or self._unasked(cell)))
            return self._built[cell.id]

    def _unasked(self, cell: Cell) -> Task:
        """Make a task for a cell that was not selected, and is built only so that another can reuse its wheel."""
        session, home = self._session, self._session.scratch / "shared" / cell.id
        with self._rendering:
            files = Renderer(session.matrix, session.lock, sources=True).render(cell).files
        (home / "packages").mkdir(parents=True)
        session.progress.expect(1)
        return Task(cell, lay_out(files, home / "inputs", session.lock.epoch), home / "packages", home / "build.log")

    def _kept(self, done: Done) -> _Built:
        """Keep a link to a task's wheel, because its packages are moved away as soon as it ends."""
        files = list(done.task.packages.iterdir())
        if done.error or len(files) != 1 or files[0].is_symlink():
            return _Built(done)
        try:
            with open_package(files[0]) as contents:
                tags, any_torch = parse_wheel_filename(files[0].name)[3], contents.headers.get("torch abi") == "stable"
        except (InvalidWheelFilename, InputError):  # the audit reports that later
            return _Built(done)
        copy = self._session.scratch / "shared" / done.task.cell.id / files[0].name
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.hardlink_to(files[0])
        return _Built(done, copy, tags, any_torch)

    def _shared(self, built: _Built, task: Task) -> Done:
        assert built.wheel
        with self._locks[task.cell.id]:
            for own in task.packages.iterdir():
                own.unlink()
            shutil.copyfile(built.wheel, task.packages / built.wheel.name)
            with task.log.open("a", encoding="utf-8") as log:
                log.write(
                    f"Reusing the wheel of {built.done.task.cell.id}, which also works for this cell\nWrote: "
                    f"{built.wheel.name}\n"
                )
            if task.cell.id not in self._built:
                timing = Timing(f"PACKAGE {task.cell.id}", time.time(), 0, 0, 0)
                self._built[task.cell.id] = built._replace(done=Done(task, timings=(timing,)))
                self._session.progress.advance(timing)
            return replace(self._built[task.cell.id].done, error=None, build_root=built.done.build_root)
