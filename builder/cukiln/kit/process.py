"""Run programs, measure them, and stop them all on demand."""

from __future__ import annotations

import os
import signal
import subprocess
import threading
import time
from collections.abc import Sequence
from typing import IO, Any, NamedTuple

from . import KitError

KILLED = 128 + signal.SIGKILL  # how the kernel ends a process that takes too much memory


class Outcome(NamedTuple):
    code: int
    output: str = ""
    started: float = 0.0  # seconds since the epoch
    seconds: float = 0.0
    cpu_seconds: float = 0.0
    memory: int = 0  # MiB, the peak of the largest process


class Processes:
    """The programs of one run. Safe to share between threads."""

    def __init__(self) -> None:
        self._running: set[subprocess.Popen[bytes]] = set()
        self._lock = threading.Lock()
        self.stopped = threading.Event()

    def run(self, argv: Sequence[object], log: IO[Any] | None = None, **options: Any) -> Outcome:
        """Run to the end. The output goes to `log` as it comes, or else into the outcome."""
        started = time.time()
        with self._lock:
            if self.stopped.is_set():
                return Outcome(128 + signal.SIGINT)
            process = subprocess.Popen(
                [str(word) for word in argv],
                stdin=subprocess.DEVNULL,
                stdout=log or subprocess.PIPE,
                stderr=subprocess.STDOUT,
                **options,
            )
            self._running.add(process)
        with process:
            output = process.stdout.read() if process.stdout else b""
            os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)  # the pid stays ours until it leaves the set
            with self._lock:
                self._running.remove(process)
            _, status, usage = os.wait4(process.pid, 0)
            process.returncode = code = os.waitstatus_to_exitcode(status)
        return Outcome(
            128 - code if code < 0 else code,
            output.decode(errors="replace"),
            started,
            time.time() - started,
            usage.ru_utime + usage.ru_stime,
            usage.ru_maxrss >> 10,
        )

    def stop(self) -> None:
        with self._lock:
            self.stopped.set()
            for process in self._running:
                os.kill(process.pid, signal.SIGKILL)


def check(argv: Sequence[object], **options: Any) -> None:
    """Run a program whose output goes straight to the log."""
    if code := subprocess.call([str(word) for word in argv], **options):
        raise KitError(f"{argv[0]} failed with exit status {code}")
