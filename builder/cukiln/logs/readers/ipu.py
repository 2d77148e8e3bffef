"""Read an IPU's tile profile: its compute phases, how full the tiles are, and which tile each barrier waits for."""

import re
from collections.abc import Iterator
from typing import ClassVar

import msgspec

from cukiln.common.findings import Finding
from cukiln.common.text import counted
from cukiln.logs.blocks import Block
from cukiln.logs.diagnostics import shown
from cukiln.logs.model import Document
from cukiln.logs.readers.base import MAX_RECORDS

LOW_OCCUPANCY = 65.0  # per cent
NEGLIGIBLE = 0.01  # of all cycles: a shorter phase is not worth a warning
_LAST = -1  # stands for the number of the phase that the profile calls `end`


class _Phase(msgspec.Struct):
    index: int
    epoch: int
    line: int
    start: int = 0
    end: int = 0
    cycles: int = 0
    occupancy: float | None = None
    exchange_occupancy: float | None = None
    tiles: int | None = None
    late_tile: int | None = None
    late_kernels: dict[str, int] = {}  # cycles on the late tile


class IpuProfile:
    SIGNS: ClassVar[tuple[bytes, ...]] = (b"% tiles=", b"lateTile=", b"late tile:")
    TOKEN: ClassVar[re.Pattern[bytes]] = re.compile(
        rb"epoch=(?P<epoch>\d{1,9})\s+next=(?:(?P<number>\d{1,9})|\w+)\s+compute=(?P<start>\d{1,18})\.\.(?P<end>\d{1,18})"
        rb"|occupancy=(?P<occupancy>\d+(?:\.\d+)?)%(?:\s+tiles=(?P<tiles>\d{1,9}))?"
        rb"|lateTile=(?P<tile>\d{1,9})|exchangeOccupancy=(?P<exchange>\d+(?:\.\d+)?)%"
        rb"|late tile:\s+(?:operation\.\d+\s+)?(?P<kernel>\S{1,300})\s+(?P<from>\d{1,18})\.\.(?P<to>\d{1,18})"
    )

    def __init__(self) -> None:
        self._phases: list[_Phase] = []
        self._phase: _Phase | None = None

    def add(self, token: re.Match[bytes], block: Block) -> None:
        if token["epoch"]:
            start, end, line = int(token["start"]), int(token["end"]), block.line_number(token.start())
            self._phase = _Phase(int(token["number"] or _LAST), int(token["epoch"]), line, start, end, end - start)
            self._phases += [self._phase] if len(self._phases) < MAX_RECORDS else []
        elif phase := self._phase:
            if token["occupancy"]:
                phase.occupancy, phase.tiles = (
                    float(token["occupancy"]),
                    int(token["tiles"]) if token["tiles"] else None,
                )
            elif token["tile"]:
                phase.late_tile = int(token["tile"])
            elif token["exchange"]:
                phase.exchange_occupancy = float(token["exchange"])
            elif len(phase.late_kernels) < 20:
                kernel, cycles = shown(token["kernel"]), int(token["to"]) - int(token["from"])
                phase.late_kernels[kernel] = phase.late_kernels.get(kernel, 0) + cycles

    def finish(self) -> tuple[Document, Iterator[Finding]] | None:
        if not self._phases:
            return None
        self._number_phases()
        end, longest = max(phase.end for phase in self._phases), max(self._phases, key=lambda phase: phase.cycles)
        overview = (
            f"IPU tile profile: {counted(len(self._phases), 'phase')}, ending at cycle {end:,}",
            f"  longest: {_describe(longest)}",
            *(f"  {_describe(phase)}" for phase in self._phases),
        )
        data = {"end_cycle": end, "longest_phase": longest.index, "phases": msgspec.to_builtins(self._phases)}
        return Document(format="ipu-profile", overview=overview, data=data), self._findings(end, longest)

    def _number_phases(self) -> None:
        """Put the phases in the order of time. They keep the profile's numbers, unless its epochs repeat those."""
        self._phases.sort(key=lambda phase: (phase.start, phase.end))
        own = len({phase.index for phase in self._phases}) == len(self._phases)
        after_all = max(phase.index for phase in self._phases) + 1
        for position, phase in enumerate(self._phases):
            phase.index = position if not own else after_all if phase.index == _LAST else phase.index

    def _findings(self, end: int, longest: _Phase) -> Iterator[Finding]:
        for phase in self._phases:
            if phase.occupancy is not None and phase.occupancy < LOW_OCCUPANCY:
                yield Finding(
                    kind="low-occupancy",
                    severity="warning" if phase.cycles >= NEGLIGIBLE * end else "note",
                    text=_describe(phase),
                    line=phase.line,
                    hint="Most tiles wait at the barrier: spread the late tile's kernels over more tiles.",
                    sources=tuple(phase.late_kernels),
                )
        if longest.late_tile is not None:
            kernels = ", ".join(f"{kernel} {cycles:,}" for kernel, cycles in longest.late_kernels.items())
            yield Finding(
                kind="late-tile",
                severity="note",
                text=f"tile {longest.late_tile} ends phase {longest.index}, the longest; its cycles: {kernels}",
                line=longest.line,
                hint="This tile's kernels set the length of the phase.",
                sources=tuple(longest.late_kernels),
            )


def _describe(phase: _Phase) -> str:
    parts = [f"phase {phase.index}: {phase.cycles:,} cycles"]
    parts += [f"{phase.occupancy:.2f}% occupancy"] if phase.occupancy is not None else []
    parts += [f"late tile {phase.late_tile}"] if phase.late_tile is not None else []
    return ", ".join(parts)
