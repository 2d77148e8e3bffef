"""A memory budget that the compilers of one build share, through file locks."""

from __future__ import annotations

import fcntl
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from ..process import KILLED, Outcome

FIRST_GUESS = 1000  # MiB for one compile, until a larger one has been seen


def _was_killed(outcome: Outcome) -> bool:
    return outcome.code == KILLED or (outcome.code != 0 and "Killed signal terminated program" in outcome.output)


class Budget:
    """As many compiles run at once as fit if each is as large as the largest so far."""

    def __init__(self, work: Path) -> None:
        self.directory = work / "memory"
        self.sizes = self.directory / "sizes"  # in MiB: the budget, and then each new peak

    def reset(self, memory: int) -> None:
        self.directory.mkdir(exist_ok=True)
        self.sizes.write_text(f"{memory}\n{FIRST_GUESS}\n")

    def slots(self) -> int:
        memory, *peaks = map(int, self.sizes.read_text().split())
        return max(1, memory // max(peaks))

    def run(self, job: Callable[[], Outcome]) -> Outcome:
        """A job that the kernel kills is tried once more, alone."""
        with self._slot(), self._machine(fcntl.LOCK_SH):
            outcome = job()
            if outcome.memory > FIRST_GUESS:
                with self.sizes.open("a") as sizes:
                    sizes.write(f"{outcome.memory}\n")
        if _was_killed(outcome):
            with self._machine(fcntl.LOCK_EX):
                return job()
        return outcome

    @contextmanager
    def _slot(self) -> Iterator[None]:
        while True:
            for number in range(self.slots()):
                with (self.directory / f"slot-{number}").open("w") as slot:
                    try:
                        fcntl.flock(slot, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    except BlockingIOError:
                        continue
                    yield
                    return
            time.sleep(0.1)

    @contextmanager
    def _machine(self, mode: int) -> Iterator[None]:
        """Whoever waits for the whole machine holds the gate, so that no new job overtakes it."""
        with (self.directory / "machine").open("w") as machine:
            with (self.directory / "gate").open("w") as gate:
                fcntl.flock(gate, fcntl.LOCK_EX)
                fcntl.flock(machine, mode)
            yield
