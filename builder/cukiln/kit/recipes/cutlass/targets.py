"""Which of the requested archs each kernel is compiled for."""

from __future__ import annotations

import re
from collections.abc import Container
from typing import NamedTuple

from ...arch import Arch, with_default_ptx
from ...description import Description
from . import tree
from .generate import Kernel


class Instruction(NamedTuple):
    """The matrix instruction that a CuTe kernel is built on. No plain target has any of them."""

    name: str
    capabilities: Container[int]
    suffixes: str  # of the targets that have it, the most portable first


_TCGEN05 = range(100, 120)
_FP4 = r"[a-z]+_[a-z\d]+x(?:e2m1|f4)_[a-z\d]+x(?:e2m1|f4)_"
# Matched against the start of a kernel's name; the first match wins. A test checks this table against ptxas.
INSTRUCTIONS = {
    r"sm90_": Instruction("wgmma", (90,), "a"),
    r"sm100_\w+?_[su]8[a-z]*_[su]8": Instruction("integer tcgen05.mma", (100, 101, 110), "a"),
    rf"sm100_bssptensorop_{_FP4}": Instruction("sparse FP4 tcgen05.mma", _TCGEN05, "a"),
    r"sm100_": Instruction("tcgen05.mma", _TCGEN05, "fa"),
    r"sm103_": Instruction("FP4 tcgen05.mma with K = 96", (103,), "a"),
    rf"sm120_bssptensorop_{_FP4}": Instruction("sparse FP4 mma", range(120, 130), "a"),
    r"sm120_": Instruction("narrow-precision mma", range(120, 130), "fa"),
    # A generation newer than this table: the generator's own limits decide, and `a` has all that a GPU has.
    r"": Instruction("its instructions", range(1000), "a"),
}
_FIRST_MATCH = re.compile("cutlass3x_(?:{})".format("|".join(f"({pattern})" for pattern in INSTRUCTIONS)))
_IN_ORDER = list(INSTRUCTIONS.values())


def instruction(name: str) -> Instruction | None:
    """What the kernel of this name needs beyond a plain target."""
    match = _FIRST_MATCH.match(name)
    return _IN_ORDER[(match.lastindex or 1) - 1] if match else None


def needs(kernel: Kernel) -> tuple[object, ...]:
    """Everything about a kernel that its verdict depends on, so that thousands of kernels can share one verdict."""
    limits = kernel.min_capability, kernel.max_capability, kernel.shared_memory
    return instruction(kernel.name), limits, kernel.withheld


class Verdict(NamedTuple):
    """What happens to one kernel on one requested arch."""

    arch: Arch | None  # what it is compiled for; None if it is left out
    reason: str = ""  # why it is left out or promoted


class Targets:
    def __init__(self, shared_memory: dict[int, int], special: set[str], toolkit_has_families: bool) -> None:
        self.shared_memory = shared_memory
        self.special = {target for target in special if toolkit_has_families or target.endswith("a")}

    @classmethod
    def of(cls, description: Description) -> Targets:
        """The targets of the source in the working directory, with the description's CUDA release."""
        has_families = tuple(map(int, description.cuda.split("."))) >= (12, 9)
        return cls(description.shared_memory, tree.special_targets(), has_families)

    def judge(self, kernel: Kernel, arch: Arch) -> Verdict:
        if arch.capability < kernel.min_capability:
            return Verdict(None, f"needs sm_{kernel.min_capability} or later")
        if arch.capability > kernel.max_capability:
            return Verdict(None, f"runs on nothing after sm_{kernel.max_capability}")
        if kernel.shared_memory > (kib := self.shared_memory.get(arch.capability, kernel.shared_memory)):
            return Verdict(None, f"needs more than its {kib} KiB of shared memory")
        if not (uses := instruction(kernel.name)):
            return Verdict(arch)
        if arch.capability not in uses.capabilities:
            return Verdict(None, f"uses {uses.name}, which sm_{arch.capability} lacks")
        able = [arch._replace(suffix=s) for s in uses.suffixes if f"{arch.capability}{s}" in self.special]
        if not able:
            return Verdict(None, f"this release does not enable {uses.name} on sm_{arch.capability}")
        if arch.capability in kernel.withheld:
            return Verdict(None, f"upstream's generator does not make it for sm_{arch.capability}")
        if arch.suffix:
            return Verdict(arch) if arch in able else Verdict(None, f"needs sm_{arch.capability}a")
        lost = [f"sm_{gpu}" for gpu in sorted(self.shared_memory) if arch.runs_on(gpu) and not able[0].runs_on(gpu)]
        return Verdict(able[0], f"loses {', '.join(lost)}" if lost else "runs on the same GPUs")

    def choose(self, kernel: Kernel, requested: list[Arch]) -> list[Arch]:
        chosen: dict[str, Arch] = {}
        for arch in requested:
            if live := self.judge(kernel, arch).arch:
                # PTX that is requested for a plain arch is meant for newer GPUs, which could not use a promoted
                # kernel's PTX.
                chosen[live.target] = live._replace(embed="") if live != arch and live.has_sass else live
        return with_default_ptx(list(chosen.values()))

    def reach(self, kernel: Kernel) -> tuple[Arch | None, ...]:
        """The kernel's targets on every known GPU. Kernels of equal reach have equal targets in any arch set."""
        return tuple(self.judge(kernel, Arch(capability)).arch for capability in sorted(self.shared_memory))
