"""The job slots: the cores and the memory that all compilers of a run share."""

from __future__ import annotations

import math
import threading
from collections import defaultdict
from collections.abc import Callable

from ..compiler.listing import PREPROCESS
from ..process import KILLED, Outcome
from .client import Demand


class _Claim:
    def __init__(self, demand: Demand, alone: bool) -> None:
        self.demand, self.alone, self.granted = demand, alone, threading.Event()


class Budget:
    """Gives free slots to the longest waiting jobs first, as far as their memory fits. One too large runs alone."""

    def __init__(self, cores: int, memory: int) -> None:
        self.cores, self.memory = cores, memory
        self.make_room: Callable[[float], object] = lambda _free: None  # is told the free memory as each job starts
        self._waiting: list[_Claim] = []
        self._running: list[_Claim] = []
        self._correction: dict[str, float] = defaultdict(lambda: 1.0)
        self._lock = threading.Lock()

    def run(self, job: Callable[[], Outcome], demand: Demand) -> Outcome:
        """Wait for a slot, and run the job. If the kernel kills it, it is tried once more, alone."""
        outcome = self._run(job, _Claim(demand, alone=False))
        was_killed = outcome.code == KILLED or (outcome.code and "Killed signal terminated program" in outcome.output)
        return self._run(job, _Claim(demand, alone=True)) if was_killed and self.cores > 1 else outcome

    def _run(self, job: Callable[[], Outcome], claim: _Claim) -> Outcome:
        with self._lock:
            self._waiting.append(claim)
            self._grant()
        claim.granted.wait()
        peak, demand = 0, claim.demand
        try:
            with self._lock:
                free = self.memory - sum(map(self._size, self._running))
            self.make_room(free)
            outcome = job()
            peak = outcome.memory
            return outcome
        finally:
            with self._lock:
                self._correction[demand.kind] = max(self._correction[demand.kind], peak / max(demand.memory, 1))
                self._running.remove(claim)
                self._grant()

    def _size(self, claim: _Claim) -> float:
        return math.inf if claim.alone else claim.demand.memory * self._correction[claim.demand.kind]

    def _grant(self) -> None:
        # Preprocessing comes first, because it shows which of the waiting sources share their headers.
        self._waiting.sort(key=lambda one: (one.demand.kind != PREPROCESS, -one.demand.seconds, one.demand.since))
        for claim in list(self._waiting):
            if len(self._running) >= self.cores:
                return
            if not self._running or sum(map(self._size, [*self._running, claim])) <= self.memory:
                self._waiting.remove(claim)
                self._running.append(claim)
                claim.granted.set()
            elif self._size(claim) > self.memory:
                return  # let the machine drain
