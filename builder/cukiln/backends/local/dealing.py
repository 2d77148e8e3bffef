"""Deal the units of a run's cells to its parts. Every runner does so alone, and they all come to the same shares."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from cukiln.errors import InputError

MAX_PARTS = 256
# A call's archs stay together while it is under this fraction of a share. The last step then finds its whole object.
_SMALL = 1 / 8


class Part(NamedTuple):
    number: int  # from 1
    of: int

    @classmethod
    def parse(cls, text: str) -> "Part":
        match = re.fullmatch(r"(\d{1,4})/(\d{1,4})", text, re.ASCII)
        if not match or not 1 <= int(match[1]) <= int(match[2]) <= MAX_PARTS:
            raise InputError(f"--part {text!r} is not I/N with I from 1 to N and N up to {MAX_PARTS}, as in 3/8")
        return cls(int(match[1]), int(match[2]))


class Call(NamedTuple):
    """A compiler call, as a survey has found it."""

    digest: str  # of its sources
    can_split: bool
    units: list[tuple[str, float]]  # each one's name and estimated CPU seconds

    @property
    def seconds(self) -> float:
        return sum(seconds for _, seconds in self.units)


class Dealer:
    """Give it the cells in the same order on every runner. A unit that several cells have stays with one part."""

    def __init__(self, parts: int) -> None:
        self.loads = [0.0] * parts
        self._owners: dict[object, dict[str, int]] = defaultdict(dict)

    def deal(self, toolchain: object, calls: Sequence[Call]) -> list[set[str]]:
        """The names of each part's units. The most costly go first, each to the part that has least so far.

        Equal estimates go by name. Files that are named alike, and mostly cost alike, so reach different parts.
        """
        owners, calls = self._owners[toolchain], sorted(calls, key=lambda call: call.units)
        limit = _SMALL * sum(call.seconds for call in calls) / len(self.loads)
        lots = []
        for call in calls:
            new = [unit for unit in call.units if unit[0] not in owners]
            known = [owners[name] for name, _ in call.units if name in owners]
            if known and not call.can_split:
                self._give(owners, new, known[0])
            elif call.can_split and call.seconds > limit:
                lots += [[unit] for unit in new]
            else:
                lots.append(new)
        for lot in sorted(lots, key=lambda lot: -sum(seconds for _, seconds in lot)):
            self._give(owners, lot, self.loads.index(min(self.loads)))
        shares: list[set[str]] = [set() for _ in self.loads]
        for name in (name for call in calls for name, _ in call.units):
            shares[owners[name]].add(name)
        return shares

    def _give(self, owners: dict[str, int], units: Iterable[tuple[str, float]], part: int) -> None:
        for name, seconds in units:
            owners[name] = part
            self.loads[part] += seconds
