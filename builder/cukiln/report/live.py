"""A build's progress on standard error: a live bar on a terminal, plain lines elsewhere."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from cukiln.progress import Progress
from cukiln.result import Result, Timing

if TYPE_CHECKING:
    import rich.progress


class PlainProgress(Progress):
    def __init__(self) -> None:
        self.done = self.total = 0

    def say(self, text: str) -> None:
        print(text, file=sys.stderr, flush=True)

    def note(self, text: str) -> None:
        self.say(text)

    def expect(self, jobs: int) -> None:
        self.total += jobs

    def advance(self, timing: Timing) -> None:
        self.done += 1
        self.show(timing)

    def show(self, timing: Timing) -> None:
        if not timing.cached:
            self.say(f"[{self.done}/{self.total}] {timing.label} ({timing.seconds:.1f} s)")

    def cell_done(self, result: Result, reused: bool) -> None:
        self.say(f"{result.cell.id}: {'up to date' if reused else result.status}")


class BarProgress(PlainProgress):
    def __init__(self, bar: "rich.progress.Progress") -> None:
        super().__init__()
        self.bar, self.task = bar, bar.add_task("Locking", total=None)

    def say(self, text: str) -> None:
        self.bar.console.out(text, highlight=False)

    def note(self, text: str) -> None:
        self.bar.update(self.task, description=text)

    def expect(self, jobs: int) -> None:
        super().expect(jobs)
        self.bar.update(self.task, description="Building", total=self.total)

    def show(self, timing: Timing) -> None:
        self.bar.update(self.task, description=f"Done: {timing.label}", completed=self.done)


@contextmanager
def live_progress() -> Iterator[Progress]:
    if not sys.stderr.isatty():
        yield PlainProgress()
        return
    from rich import progress
    from rich.console import Console

    columns = (progress.BarColumn(), progress.MofNCompleteColumn(), progress.TimeElapsedColumn())
    label = progress.TextColumn("{task.description}", markup=False)
    with progress.Progress(*columns, label, console=Console(stderr=True), transient=True) as bar:
        yield BarProgress(bar)
