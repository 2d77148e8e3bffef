"""What `build` shows: a live bar on a terminal or plain lines elsewhere, and then a summary."""

import os
import shlex
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from cukiln.backends.base import Progress
from cukiln.backends.shell import kept, steps
from cukiln.backends.shell.base import BACKENDS
from cukiln.common.text import counted, duration
from cukiln.errors import BuildError
from cukiln.matrix.model import Matrix
from cukiln.results.directory import CellDirectory
from cukiln.results.model import Result, Timing

if TYPE_CHECKING:
    import rich.progress

    from cukiln.starter.edits import Remedy


QUIET = 20.0  # seconds without a line, after which a run shows that it is alive
_FRESH = 15  # seconds for which a job counts as running, after it has said so


class PlainProgress(Progress):
    def __init__(self) -> None:
        self.done = self.total = 0
        self.estimate = ""
        self._began = self._shown = time.monotonic()
        self._running: dict[str, tuple[float, float]] = {}  # when each long job began, and when it was last heard of

    def running(self, name: str, seconds: float) -> None:
        now = time.monotonic()
        self._running = {job: times for job, times in self._running.items() if now - times[1] < _FRESH}
        self._running |= {name: (now - seconds, now)}

    def keep_alive(self, ended: threading.Event) -> None:
        """Break every long silence, until the run has ended."""
        while not ended.wait(QUIET / 10):
            if (now := time.monotonic()) - self._shown >= QUIET:
                jobs = sorted(
                    (began, name) for name, (began, heard) in [*self._running.items()] if now - heard < _FRESH
                )
                names = [f"{name} ({duration(round(now - began))})" for began, name in jobs[:3]]
                names += [f"{len(jobs) - 3} more"] if len(jobs) > 3 else []
                text = f"still running after {duration(round(now - self._began))}"
                self._show_alive(f"{text}: {', '.join(names)}" if names else text)
                self._shown = now

    def _show_alive(self, text: str) -> None:
        self.say(f"[{self.done}/{self.total}] {text}" if self.total else text)

    def say(self, text: str) -> None:
        self._shown = time.monotonic()
        print(text, file=sys.stderr, flush=True)

    def note(self, text: str) -> None:
        self.say(text)

    def expect(self, jobs: int) -> None:
        self.total += jobs

    def advance(self, timing: Timing) -> None:
        self.count(1, 0)
        self.report(timing)

    def count(self, jobs: int, seconds_left: float) -> None:
        self.done += jobs
        self.estimate = f", about {duration(round(seconds_left, -1))} left" if seconds_left >= 10 else ""

    def report(self, timing: Timing) -> None:
        if not timing.cached:
            self.say(f"[{self.done}/{self.total}] {timing.label} ({timing.seconds:.1f} s){self.estimate}")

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

    def report(self, timing: Timing) -> None:
        self._shown = time.monotonic()
        self.bar.update(self.task, description=f"Done: {timing.label}{self.estimate}", completed=self.done)

    def _show_alive(self, text: str) -> None:
        self.bar.update(self.task, description=text)


@contextmanager
def live_progress() -> Iterator[Progress]:
    ended = threading.Event()
    with _display() as progress:
        threading.Thread(target=progress.keep_alive, args=[ended], daemon=True).start()
        try:
            yield progress
        finally:
            ended.set()


@contextmanager
def _display() -> Iterator[PlainProgress]:
    if not sys.stderr.isatty() or os.environ.get("TERM") in ("dumb", "unknown"):  # those cannot redraw a bar
        yield PlainProgress()
        return
    from rich import progress
    from rich.console import Console

    columns = (progress.BarColumn(), progress.MofNCompleteColumn(), progress.TimeElapsedColumn())
    label = progress.TextColumn("{task.description}", markup=False)
    with progress.Progress(*columns, label, console=Console(stderr=True), transient=True) as bar:
        yield BarProgress(bar)


def repeat_command(matrix: Matrix, result: Result) -> str | None:
    """The command that repeats the step at which a build failed. There is none for a failed audit."""
    if result.backend not in BACKENDS or result.exit_code != BuildError.exit_code or result.packages:
        return None
    tree = kept.find(matrix, result.cell.id)
    words = ["cukiln", "shell", result.cell.id]
    words += [] if matrix.path.absolute() == Path("matrix.yaml").absolute() else ["-f", str(matrix.path)]
    words += ["--allow-outside"] * matrix.allow_outside
    words += [] if result.backend == "local" else ["--backend", result.backend]
    return shlex.join([*words, "--", steps.PROGRAM, tree.step if tree else steps.ALL])


def build_summary(
    results: Sequence[Result], out: Path, repeat: Callable[[Result], str | None], remedies: Mapping[str, "Remedy"] = {}
) -> list[str]:
    """Summarise a build.

    `repeat` gives the command that repeats a cell's failure, and `remedies` the edit that fixes it.
    """
    width = max((len(result.cell.id) for result in results), default=0)
    lines = [f"{result.cell.id:{width}}  {_outcome(result)}" for result in results]
    explained: dict[str, str] = {}
    for result in results:
        log = CellDirectory(out / result.cell.id).log
        if result.status == "failed":
            why = result.cause.text if result.cause else str(result.error)
            if (first := explained.setdefault(why, result.cell.id)) != result.cell.id:
                lines += ["", f"{result.cell.id}: failed for the same reason as {first}"]
                continue
            lines += ["", f"{result.cell.id}: {result.error}"]
            if result.cause and result.exit_code == 1:
                from cukiln.logs import analyze, summary_lines  # slow to import, and a good build never needs it

                lines += summary_lines(analyze(log, failed=True))
            remedy = remedies.get(result.cell.id)
            # The log's summary has already printed the missing sources.
            if remedy and "sources" not in remedy.edit.get("package", {}):
                lines += ["", *remedy.advice(), ""]
            if command := repeat(result):
                lines += ["To repeat the failed step in the build root:", f"  {command}"]
    notable = {
        f"{finding.severity}: {finding.kind}{f' on {finding.arch}' if finding.arch else ''}: {finding.text}": None
        for result in results
        for finding in (*(result.audit.findings if result.audit else ()), *(() if result.cause else result.findings))
        if finding.severity != "note"
    }
    failed = sum(result.status == "failed" for result in results)
    lines += ["", *list(notable)[:10]] if notable else []
    if len(notable) > 10:
        lines.append(f"and {len(notable) - 10} more: see `cukiln logs` and `cukiln audit`")
    return [*lines, "", f"{len(results) - failed} built, {failed} failed, in {out}"]


def _outcome(result: Result) -> str:
    if result.status == "failed":
        return "FAILED"
    parts = ["ok", counted(len(result.packages), "package")]
    if result.plan:
        count = sum(len(unit.kernels) for unit in result.plan.units)
        parts.append(f"{count:,} kernel{'s' * (count > 1)}")
    if result.audit:
        parts.append(" ".join(totals.arch for totals in result.audit.archs))
    if compiles := [timing for timing in result.timings if timing.label.startswith(("CUDA ", "HOST ", "CXX "))]:
        parts.append(f"{sum(timing.cached for timing in compiles):,} of {len(compiles):,} compiles from the cache")
    return "  ".join(parts)
