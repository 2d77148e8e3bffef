"""Run programs, measure them, and stop them all on demand."""

from __future__ import annotations

import os
import signal
import subprocess
import threading
import time
from collections.abc import Sequence
from typing import IO, Any, Literal, NamedTuple

from . import KitError

KILLED = 128 + signal.SIGKILL  # how the kernel ends a process that takes too much memory
INTERRUPTED = 128 + signal.SIGINT

# Kills its process group when its input closes: on a stop, or when this process ends for any reason. Killing only the
# program would leave its children, and bubblewrap's --die-with-parent misses a sandbox that is still starting.
_TETHER = """
exec 3<&0 </dev/null 2>/dev/null
{ read -r _ <&3; kill -s KILL 0; } >/dev/null &
(exec "$@" 2>&1 3<&-)
code=$?
kill -s KILL $!
wait
exit $code
"""


Capture = Literal["both", "stderr", "none"]  # the streams that go into the outcome; the others pass through
_CAPTURES: dict[Capture, dict[str, Any]] = {
    "both": {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT},
    "stderr": {"stderr": subprocess.PIPE},
    "none": {},
}


class Outcome(NamedTuple):
    code: int
    output: str = ""
    started: float = 0.0  # seconds since the epoch
    seconds: float = 0.0
    cpu_seconds: float = 0.0
    memory: int = 0  # MiB, the peak of the largest process


def _wait(process: subprocess.Popen[bytes], started: float) -> Outcome:
    pipe = process.stdout or process.stderr
    output = pipe.read() if pipe else b""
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


def measured(argv: Sequence[object], capture: Capture = "both", **options: Any) -> Outcome:
    """Run and measure a program in this process's own group, so that a signal to the group ends both."""
    started = time.time()
    with subprocess.Popen(list(map(str, argv)), **_CAPTURES[capture], **options) as process:
        return _wait(process, started)


class Processes:
    """The programs of one run. Safe to share between threads."""

    def __init__(self, tethered: bool = True) -> None:
        """Each program gets a session of its own, without a terminal. If not `tethered`, it is never killed."""
        self._prefix = ["/bin/sh", "-c", _TETHER, "sh"] if tethered else []
        self._tethers: set[IO[bytes]] = set()
        self._lock = threading.Lock()
        self.stopped = threading.Event()

    def run(self, argv: Sequence[object], log: IO[Any] | None = None, **options: Any) -> Outcome:
        """Run to the end. The output goes to `log` as it comes, or else into the outcome."""
        started = time.time()
        with self._lock:
            if self.stopped.is_set():
                return Outcome(INTERRUPTED)
            process = subprocess.Popen(
                [*self._prefix, *map(str, argv)],
                stdin=subprocess.PIPE,
                stdout=log or subprocess.PIPE,
                stderr=subprocess.STDOUT,
                start_new_session=True,
                **options,
            )
            assert process.stdin
            self._tethers.add(process.stdin)
        with process:
            outcome = _wait(process, started)
            with self._lock:
                self._tethers.remove(process.stdin)
        return outcome

    def stop(self) -> None:
        with self._lock:
            self.stopped.set()
            for tether in self._tethers:
                tether.close()


def check(argv: Sequence[object], **options: Any) -> None:
    """Run a program whose output goes straight to the log."""
    if code := subprocess.call([str(word) for word in argv], **options):
        raise KitError(f"{argv[0]} failed with exit status {code}")
