"""Group kernels into compile units. The grouping affects the bytes, so it depends only on names and COSTS.

Most of a kernel's compile time goes into templates that depend on its tile shape, layouts and schedule, and hardly on
its element types. Upstream groups kernels by family, which mixes shapes. Here kernels of one shape go together,
whatever their family, and all but the first cost a fraction.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple, TypeVar

from ...arch import Arch
from ..steps import sha256

_Entry = TypeVar("_Entry")


class Cost(NamedTuple):
    """The parts of the cost of compiling one batch for one arch."""

    headers: float
    shape: float  # each distinct tile, layout and schedule
    staging: float  # each of those whose epilogue goes through shared memory
    outputs: float  # each distinct width of C and D in such an epilogue
    kernel: float
    tf32: float = 0  # once, if any kernel has TF32 operands

    def of(self, names: Sequence[str]) -> float:
        keys = [(_likeness(name), _is_staged(name)) for name in names]
        shapes = len({key[1] for key, _ in keys})
        staged, outputs = (len({key[level] for key, staging in keys if staging}) for level in (1, 2))
        counts = 1, shapes, staged, outputs, len(names), any("tf32" in name for name in names)
        return sum(price * count for price, count in zip(self, counts))


class Scale(NamedTuple):
    """How the estimates compare with measured builds, and what one kernel adds to the library."""

    device: float
    host: float
    host_bytes: int
    image_bytes: int  # of compressed SASS or PTX, for one arch


# The later releases, whose headers cost more, leave the instruction's shape out of their CuTe kernels' names.
_EARLY_CUTE = r"cutlass3x_sm90_[a-z]+_[a-z]\d+x\d+x"
# (CPU seconds, MiB) by kernel name; the first match counts. The memory estimates cicc's peak.
COSTS = {
    _EARLY_CUTE: (Cost(3, 4, 1, 6, 1.4), Cost(2100, 300, 0, 520, 14, tf32=1200)),
    r"cutlass3x_sm1\d\d": (Cost(12, 8, 5, 6, 2), Cost(1500, 500, 800, 450, 90)),
    r"cutlass3x": (Cost(12, 8, 5, 6, 2), Cost(1400, 500, 800, 450, 60)),
    r"": (Cost(2.2, 0.4, 0, 0, 0.9), Cost(500, 3, 0, 0, 8)),
}
# Extra (CPU seconds, MiB) for a batch of some of Blackwell's kinds. A single such kernel costs as much, so this is no
# reason to split a batch.
SURCHARGES = {
    r"cutlass3x_sm1\d\d_bssptensorop": (35, 3500),
    r"cutlass3x_(sm12\d_bstensorop|sm10\d_bstensorop_(moe|gemm_grouped))": (22, 2100),
    r"cutlass3x_sm1\d\d_.*nosmem": (10, 1300),
    r"": (0, 0),
}
SCALES = {
    _EARLY_CUTE: Scale(0.92, 0.15, 20_000, 25_000),
    r"cutlass3x_sm1\d\d": Scale(1.4, 0.6, 35_000, 10_000),
    r"cutlass3x": Scale(0.95, 0.4, 35_000, 20_000),
    r"": Scale(1.13, 0.16, 15_000, 16_000),
}
MAX_SECONDS = 100
MAX_MEMORY = 5000  # leaves a runner with 7 GB room for its system, and for an estimate that is a fifth too low

_TILE = re.compile(r"_\d+x\d+(?:x\d+)?_")
_WIDTHS = {r"bf16": "f16", r"e\dm\d": "f8", r"u8": "s8", r"[st]f?32": "f32"}


@cache
def _likeness(name: str) -> list[str]:
    """A kernel's keys, from coarse to fine. Kernels that share more keys share more templates."""
    tile = _TILE.search(name)
    head, tail = (name[: tile.start()], name[tile.start() :]) if tile else (name, "")
    if not name.startswith("cutlass3x"):
        operation = re.sub(r"^cutlass_[a-z]+_(?:[a-z]+\d+_)?[a-z]{1,2}(?=\d)", "", head).split("_")[0]
        return [operation, operation + tail, name]
    outputs = "" if "nosmem" in tail else "_".join(head.split("_")[-2:])
    if re.match(_EARLY_CUTE, name):  # a kernel with no C adds little to one whose C is like its D
        outputs = re.sub(r"void_(.+)", r"\1_\1", outputs)
    for spelling, width in _WIDTHS.items():
        outputs = re.sub(spelling, width, outputs)
    return ["_".join(tail.split("_")[:6]), tail, tail + outputs, name]


@cache
def _is_staged(name: str) -> bool:
    """Whether the epilogue goes through shared memory. In the early releases, one that is not named does not."""
    return "epi_tma" in name if re.match(_EARLY_CUTE, name) else "nosmem" not in name


def _look_up(table: dict[str, _Entry], name: str) -> _Entry:
    return next(entry for pattern, entry in table.items() if re.match(pattern, name))


def _cost(names: Sequence[str]) -> tuple[float, int]:
    seconds, memory = _look_up(COSTS, names[0])
    return seconds.of(names), int(memory.of(names))


def estimate(names: Sequence[str]) -> tuple[float, int]:
    """CPU seconds and MiB to compile these kernels together, for one arch."""
    seconds, memory = _cost(names)
    more_seconds, more_memory = max(_look_up(SURCHARGES, name) for name in names)
    return seconds + more_seconds, memory + more_memory


def forecast(names: Sequence[str], archs: Sequence[Arch]) -> tuple[float, int, int]:
    """CPU seconds, MiB and bytes of library for a whole unit. This is only shown to the user, and affects no batch."""
    seconds, memory = estimate(names)
    scale = _look_up(SCALES, names[0])
    images = sum(arch.has_sass + arch.has_ptx for arch in archs)
    size = len(names) * (scale.host_bytes + scale.image_bytes * images)
    return seconds * (scale.device * len(archs) + scale.host), memory, size


def _fits(names: Sequence[str]) -> bool:
    seconds, memory = _cost(names)
    return seconds <= MAX_SECONDS and memory <= MAX_MEMORY


def form_batches(names: Sequence[str]) -> list[list[str]]:
    """Split kernels by successive bits of their likeness hashes until each part fits, and merge the smallest batches.

    No split depends on a count or a position, so a new kernel changes only its own batch and a few small ones.
    """
    bits = {name: "".join(f"{int(sha256(key)[:16], 16):064b}" for key in _likeness(name)) for name in names}

    def divide(part: list[str]) -> list[list[str]]:
        if len(part) == 1 or _fits(part):
            return [part]
        bit = next(index for index, (low, high) in enumerate(zip(bits[part[0]], bits[part[-1]])) if low != high)
        low, high = (divide([name for name in part if bits[name][bit] == value]) for value in "01")
        first, second = min(low, key=_cost), min(high, key=_cost)
        if not _fits(first + second):
            return low + high
        return [first + second, *(batch for batch in low + high if batch is not first and batch is not second)]

    return divide(sorted(names, key=lambda name: bits[name]))
