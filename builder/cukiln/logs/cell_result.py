"""What cukiln's own result.json adds to a cell's log."""

from collections.abc import Iterator
from itertools import islice

import msgspec
from msgspec.structs import replace

from cukiln.logs import streams
from cukiln.logs.archs import arch_order, listed_archs
from cukiln.logs.model import Summary
from cukiln.logs.text import printable

MAX_BYTES = 64 << 20


class _Cell(msgspec.Struct):
    id: str
    cuda: str
    archs: tuple[str, ...]


class _Timing(msgspec.Struct):
    label: str  # starts with the stage: CUDA, HOST, PACKAGE
    started: float
    seconds: float


class _Package(msgspec.Struct):
    name: str


class CellResult(msgspec.Struct):
    """Only the keys that the summary needs."""

    cell: _Cell
    status: str
    timings: tuple[_Timing, ...] = ()
    packages: tuple[_Package, ...] = ()

    def complete(self, summary: Summary) -> Summary:
        stages: dict[str, list[_Timing]] = {}
        for timing in sorted(self.timings, key=lambda timing: timing.started):
            stages.setdefault(printable(timing.label.partition(" ")[0].lower()), []).append(timing)
        archs = {*summary.archs, *listed_archs(printable(" ".join(self.cell.archs)).encode())}
        binaries = tuple(printable(package.name) for package in self.packages if not package.name.endswith(".src.rpm"))
        return replace(
            summary,
            seconds=_span(list(self.timings)) if self.timings else summary.seconds,
            toolchain=summary.toolchain | {"cuda": printable(self.cell.cuda)},
            archs=tuple(sorted(archs, key=arch_order)),
            phases={stage: _span(timings) for stage, timings in stages.items()} or summary.phases,
            packages=summary.packages or binaries,
        )


def _span(timings: list[_Timing]) -> float:
    """From the first job's start to the last one's end."""
    start = min(timing.started for timing in timings)
    return round(min(1e9, max(0, *(timing.started + timing.seconds - start for timing in timings))), 3)


def read_result(chunks: Iterator[bytes]) -> CellResult | None:
    """None for another tool's result.json, or a damaged one: the log then speaks for itself."""
    try:
        return msgspec.json.decode(b"".join(islice(chunks, MAX_BYTES // streams.CHUNK)), type=CellResult)
    except (msgspec.DecodeError, RecursionError, UnicodeDecodeError):
        return None
