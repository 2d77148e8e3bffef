"""Group kernels into compile units. The grouping decides the bytes, so it depends on names and COSTS alone.

Most of a kernel's compile time goes into templates that depend on its tile shape, layouts and schedule, and hardly on
its element types. Upstream's families cut across that. Here kernels of one shape go together, whatever their family,
and all but the first cost a fraction.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from ..steps import sha256


class Cost(NamedTuple):
    """Of one device step: for its headers, for each distinct shape, and for each kernel."""

    headers: float
    shape: float
    kernel: float

    def of(self, names: Sequence[str]) -> float:
        return self.headers + self.shape * len({_likeness(name)[-2] for name in names}) + self.kernel * len(names)


# (CPU seconds, MiB) by the start of the kernel's name; the first match counts.
COSTS = {
    "cutlass3x": (Cost(3.0, 6.5, 1.4), Cost(800, 600, 45)),
    "": (Cost(2.2, 0.4, 0.9), Cost(400, 25, 20)),
}
MAX_SECONDS = 90
MAX_MEMORY = 4200

_TILE = re.compile(r"_\d+x\d+(?:x\d+)?_")
_WIDTHS = {r"bf16": "f16", r"e\dm\d": "f8", r"u8": "s8", r"[st]f?32": "f32"}


def _likeness(name: str) -> list[str]:
    """Ever finer keys: kernels that share more of them share more templates. The last but one is the shape."""
    tile = _TILE.search(name)
    head, tail = (name[: tile.start()], name[tile.start() :]) if tile else (name, "")
    if not name.startswith("cutlass3x"):
        operation = re.sub(r"^cutlass_[a-z]+_(?:\w+?_)??[a-z]{1,2}(\d*(?:gemm|[a-z]+))", r"\1", head).split("_")[0]
        return [operation, operation + tail, name]
    outputs = "" if "nosmem" in tail else "_".join(head.split("_")[-2:])
    for spelling, width in _WIDTHS.items():
        outputs = re.sub(spelling, width, outputs)
    return ["_".join(tail.split("_")[:6]), tail, tail + outputs, name]


def estimate(names: Sequence[str]) -> tuple[float, int]:
    """CPU seconds and MiB to compile these kernels together, for one arch."""
    seconds, memory = next(costs for start, costs in COSTS.items() if names[0].startswith(start))
    return seconds.of(names), int(memory.of(names))


def form_batches(names: Sequence[str]) -> list[list[str]]:
    """Halve by successive bits of the likeness hashes until each part fits.

    No cut depends on a count or a position, so a new kernel changes only the batch that it falls in.
    """
    bits = {name: "".join(f"{int(sha256(key)[:16], 16):064b}" for key in _likeness(name)) for name in names}
    batches, pending = [], [sorted(names, key=lambda name: bits[name])]
    while pending:
        part = pending.pop()
        seconds, memory = estimate(part)
        if len(part) == 1 or (seconds <= MAX_SECONDS and memory <= MAX_MEMORY):
            batches.append(part)
            continue
        bit = next(index for index, (low, high) in enumerate(zip(bits[part[0]], bits[part[-1]])) if low != high)
        pending += [[name for name in part if bits[name][bit] == value] for value in "10"]
    return batches
