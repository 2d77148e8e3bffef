"""Run mock so that it can be stopped, and follow its log.

mock runs as root, so its user cannot signal it, and SIGKILL would leave the compilers in its chroot running. So mock
gets a terminal. The kernel sends SIGHUP when that closes, even if cukiln is killed, and mock then cleans up.
"""

import os
import shutil
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO

from cukiln.kit.process import Outcome, Processes


class Terminals:
    """Gives each program a controlling terminal. Safe to share between threads."""

    def __init__(self) -> None:
        self._processes = Processes(tethered=False)
        self._masters: set[IO[bytes]] = set()
        self._lock = threading.Lock()

    def run(self, argv: Sequence[object], log: IO[bytes]) -> Outcome:
        master_fd, slave_fd = os.openpty()
        with os.fdopen(master_fd, "rb", 0) as master, os.fdopen(slave_fd, "rb", 0):
            # The first terminal that a session leader opens becomes its controlling terminal.
            command = ["sh", "-c", 'exec "$@" <"$0"', os.ttyname(slave_fd), *argv]
            with self._lock:
                self._masters.add(master)
            return self._processes.run(command, log)

    def hang_up(self) -> None:
        with self._lock:
            self._processes.stop()
            for master in self._masters:
                master.close()


@contextmanager
def following(source: Path, log: IO[bytes]) -> Iterator[None]:
    """Copy `source` into `log` as it grows."""
    source.touch()
    ended = threading.Event()

    def copy(file: IO[bytes]) -> None:
        while not ended.wait(0.25):
            shutil.copyfileobj(file, log)
            log.flush()

    with source.open("rb") as file, ExitStack() as finish:
        thread = threading.Thread(target=copy, args=[file])
        thread.start()
        finish.callback(shutil.copyfileobj, file, log)
        finish.callback(thread.join)
        finish.callback(ended.set)
        yield
