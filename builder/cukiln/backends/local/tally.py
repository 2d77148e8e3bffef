"""Turn what the cells' compiler calls report into timings, progress and an estimate of the time left."""

import logging
import threading
import time
from collections import Counter, defaultdict
from typing import Any

import msgspec

from cukiln.backends.base import Progress
from cukiln.common.text import clip, printable
from cukiln.kit.process import Outcome
from cukiln.results.model import HeaderCost, Timing

_HEADERS = 10  # in a result


class Tally:
    """Counts jobs: the compiler calls that cells announce, and each cell's packaging. Safe to share between threads."""

    def __init__(self, progress: Progress, cells: int) -> None:
        self.progress, self._lock = progress, threading.Lock()
        self._timings: dict[str, list[Timing]] = defaultdict(list)
        self._headers: dict[str, dict[str, dict[str, int]]] = defaultdict(dict)  # sizes by cell, source and header
        self._calls_left: Counter[str] = Counter()
        self._work_left: dict[str, float] = defaultdict(float)  # in estimated seconds if there is a plan, else in calls
        self._work_done, self._since = 0.0, 0.0
        progress.expect(cells)

    def listen(self, cell: str, event: str, values: list[Any]) -> None:
        """Record one event of a cell's build. The values come from inside the sandbox, so they are untrusted."""
        with self._lock:
            if event == "part":
                self._book(cell, *msgspec.convert(values, tuple[str, float, float, int, bool]))
            elif event == "headers":
                source, sizes = msgspec.convert(values, tuple[str, dict[str, int]])
                self._headers[cell][source] = {printable(clip(name, 200)): size for name, size in sizes.items()}
            elif event == "running":
                name, seconds = msgspec.convert(values, tuple[str, float])
                self.progress.running(printable(clip(name, 60)), seconds)
            elif event == "warning":
                (text,) = msgspec.convert(values, tuple[str])
                logging.getLogger(__name__).warning("%s: warning: %s", cell, printable(clip(text, 1000)))
            elif event == "expect":
                calls, seconds = msgspec.convert(values, tuple[int, float])
                self._calls_left[cell] += calls
                self._work_left[cell] += seconds or calls
                self._since = self._since or time.monotonic()
                self.progress.expect(calls)
            elif self._calls_left[cell] > 0:
                self._count(cell, 1, msgspec.convert(values, tuple[float])[0] or 1)

    def close(self, cell: str, outcome: Outcome) -> tuple[Timing, ...]:
        """Finish a cell and return its timings. The time after its last compile counts as packaging.

        A build that failed or was interrupted has not done its other jobs, so they are not counted.
        """
        with self._lock:
            if outcome.code:
                self._calls_left[cell] = 0
            self._count(cell, self._calls_left[cell], 0)
            timings, end = self._timings.pop(cell, []), outcome.started + outcome.seconds
            start = max((timing.started + timing.seconds for timing in timings), default=outcome.started)
            rest = outcome._replace(started=start, seconds=max(0, end - start))
            timings.append(Timing.of(f"PACKAGE {cell}", rest._replace(cpu_seconds=min(rest.seconds, rest.cpu_seconds))))
            if not outcome.code:
                self.progress.advance(timings[-1])
            return tuple(timings)

    def costliest_headers(self, cell: str) -> tuple[HeaderCost, ...]:
        with self._lock:
            sources = self._headers.pop(cell, {}).values()
        files, sizes = Counter[str](), Counter[str]()
        for source in sources:
            files.update(source.keys())
            sizes.update(source)
        return tuple(HeaderCost(name, files[name], size) for name, size in sizes.most_common(_HEADERS))

    def _book(self, cell: str, label: str, seconds: float, cpu_seconds: float, memory: int, cached: bool) -> None:
        outcome = Outcome(0, "", time.time() - seconds, seconds, cpu_seconds, memory)
        self._timings[cell].append(Timing.of(printable(clip(label, 300)), outcome, cached))
        self.progress.report(self._timings[cell][-1])

    def _count(self, cell: str, calls: int, work: float) -> None:
        self._calls_left[cell] -= calls
        self._work_left[cell] = self._work_left[cell] - work if self._calls_left[cell] else 0
        self._work_done += work
        pace = (time.monotonic() - self._since) / self._work_done if self._work_done else 0
        self.progress.count(calls, pace * sum(self._work_left.values()))
