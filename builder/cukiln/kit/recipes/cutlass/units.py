"""From a build description to compile units: generate the kernels, choose their archs, batch them."""

from __future__ import annotations

import re
from collections import defaultdict
from itertools import takewhile
from pathlib import Path
from typing import Any, NamedTuple

from ... import PlanError
from ...arch import Arch, with_default_ptx
from ...description import Description
from ...engine.shared_headers import END_OF_HEADERS
from .batches import estimate, form_batches
from .catalog import chosen_kernels
from .fixes import fixed
from .generate import Kernel
from .targets import Targets, needs
from .tree import write_source

# The split-K reductions, which Manifest::initialize always registers, are batched with kernels that run on every arch.
_REDUCTIONS = Kernel("reduction_device", "core", 50, 1024, 0, '#include "reduction/reduction_device.cu"\n')
_PART = re.compile(r'(?m)^(?=#line 1 "generated/(.+)\.cu"$)')
_DIRECTIVE = re.compile(r"\n[ \t]*((?:#[ \t]*(?:include|define|undef|pragma)|using namespace)\b.*)")
# The headers of the kernels that came before CuTe. They compile together in either order, which a test checks.
COMPATIBLE = [
    f'#include "{header}.h"'
    for headers in (
        "cutlass/cutlass cutlass/library/library cutlass/library/manifest library_internal cutlass/numeric_types",
        "gemm_operation conv2d_operation conv3d_operation rank_k_operation rank_2k_operation trmm_operation",
        "symm_operation cutlass/arch/arch cutlass/arch/mma cutlass/arch/wmma cutlass/layout/matrix",
        "cutlass/gemm/device/gemm cutlass/gemm/device/gemm_universal_adapter cutlass/gemm/device/gemm_grouped",
        "cutlass/gemm/kernel/default_gemm_universal cutlass/gemm/kernel/gemm_grouped",
        "cutlass/gemm/kernel/default_gemm_grouped",
    )
    for header in headers.split()
]
_FOR_REDUCTIONS = '#include "reduction/reduction_operation.h"'


class Unit(NamedTuple):
    source: str
    archs: list[Arch]
    kernels: list[str]
    seconds: float  # estimates, per arch
    memory: int


class Selection(NamedTuple):
    kernels: list[str]  # in upstream's order of registration
    units: list[Unit]
    left_out: list[dict[str, Any]]
    promoted: list[dict[str, Any]]


def whole_file(description: Description, source: Path, seconds: float, memory: int) -> Unit:
    return Unit(str(source), with_default_ptx(description.archs), [], seconds, memory)


def _source(kernel: Kernel) -> str:
    return fixed(kernel.text if kernel.is_3x else re.sub(r'#include "\w+_3x\.hpp"', "", kernel.text))


def _prelude(kernel: Kernel, source: str) -> tuple[str, ...]:
    """The part of a kernel's source that affects the code after it. Only kernels with the same prelude share a batch.

    Each then sees the same headers, in the same order, as in its own file. Everything else in its source is named after
    it.
    """
    lines = tuple(_DIRECTIVE.findall("\n" + source))
    return () if not kernel.is_3x and set(lines).issubset(COMPATIBLE) else lines


def _headers(prelude: tuple[str, ...]) -> str:
    """The start of a batch.

    The host pass sees all headers first, so the engine translates them once for many batches.
    """
    includes = [*takewhile(lambda line: "include" in line, prelude)] or [
        f"#if __has_include({line.split()[1]})\n{line}\n#endif" for line in (*COMPATIBLE, _FOR_REDUCTIONS)
    ]
    return "".join(f"{line}\n" for line in ("#ifndef __CUDA_ARCH__", *includes, END_OF_HEADERS, "#endif"))


def _batch(start: str, parts: dict[str, str], archs: list[Arch]) -> Unit:
    source = write_source("batch", ".cu", start + "".join(parts.values()))
    return Unit(source, archs, [name for name in parts if name != _REDUCTIONS.name], *estimate(list(parts)))


def halves(unit: Unit) -> list[Unit]:
    """A batch as two smaller ones, to find the kernels that make it fail. There are none if it cannot be divided."""
    if not unit.kernels:
        return []
    start, *fields = _PART.split(Path(unit.source).read_text(encoding="utf-8"))
    parts = list(zip(fields[::2], fields[1::2]))
    middle = len(parts) // 2
    return [_batch(start, dict(half), unit.archs) for half in (parts[:middle], parts[middle:])] if middle else []


def _batches(alike: list[list[Kernel]], targets: Targets, requested: list[Arch]) -> list[Unit]:
    """Batch the kernels, which come in groups of equal needs."""
    # By archs and reach, then by prelude, each kernel's part of a batch's source.
    places: dict[tuple[tuple[Arch, ...], object], dict[tuple[str, ...], dict[str, str]]] = defaultdict(dict)
    for group in (*alike, [_REDUCTIONS]):
        if archs := tuple(targets.choose(group[0], requested)):
            place = places[archs, targets.reach(group[0])]
            for kernel in group:
                source = _source(kernel)
                prelude = min(place, default=()) if kernel is _REDUCTIONS else _prelude(kernel, source)
                part = f'#line 1 "generated/{kernel.name}.cu"\n{source}\n'
                place.setdefault(prelude, {})[kernel.name] = part
    return [
        # The reductions go last, so that no kernel's device code sees their headers.
        _batch(_headers(prelude), {one: parts[one] for one in sorted(batch, key=_REDUCTIONS.name.__eq__)}, list(archs))
        for (archs, _), place in places.items()
        for prelude, parts in place.items()
        for batch in form_batches(list(parts))
    ]


def select(description: Description) -> Selection:
    targets = Targets.of(description)
    kernels = chosen_kernels(description)
    alike: dict[object, list[Kernel]] = defaultdict(list)
    for kernel in kernels:
        alike[needs(kernel)].append(kernel)

    left_out: dict[tuple[str, str], list[str]] = defaultdict(list)
    promoted: dict[tuple[str, str, str], list[str]] = defaultdict(list)
    for arch in description.archs:
        verdicts = [(targets.judge(group[0], arch), group) for group in alike.values()]
        if not any(verdict.arch for verdict, _ in verdicts):
            raise PlanError(f"none of the selected kernels runs on {arch.name}; add one that does, or drop the arch")
        for (live, reason), group in verdicts:
            if not live:
                left_out[arch.name, reason] += [kernel.name for kernel in group]
            elif live != arch:
                promoted[arch.name, live.name, reason] += [kernel.name for kernel in group]

    units = _batches(list(alike.values()), targets, description.archs)
    built = {name for unit in units for name in unit.kernels}
    return Selection(
        [kernel.name for kernel in kernels if kernel.name in built],
        sorted(units),
        [{"arch": arch, "reason": reason, "kernels": names} for (arch, reason), names in left_out.items()],
        [{"arch": a, "to": to, "reason": reason, "kernels": names} for (a, to, reason), names in promoted.items()],
    )
