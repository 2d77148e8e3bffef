"""Which of the requested archs each kernel is compiled for."""

from __future__ import annotations

import re
from typing import NamedTuple

from ..arch import Arch, with_default_ptx
from .generate import Kernel


class Verdict(NamedTuple):
    """One kernel on one requested arch."""

    arch: Arch | None  # what it is compiled for; None if it is left out
    reason: str = ""  # why it is left out or promoted


class Targets:
    def __init__(self, shared_memory: dict[int, int], special: set[str], toolkit_has_families: bool) -> None:
        self.shared_memory = shared_memory
        self.special = {target for target in special if toolkit_has_families or target.endswith("a")}

    def judge(self, kernel: Kernel, arch: Arch) -> Verdict:
        if arch.capability < kernel.min_capability:
            return Verdict(None, f"needs sm_{kernel.min_capability} or later")
        if arch.capability > kernel.max_capability:
            return Verdict(None, f"runs on nothing after sm_{kernel.max_capability}")
        if kernel.shared_memory > (kib := self.shared_memory.get(arch.capability, kernel.shared_memory)):
            return Verdict(None, f"needs more than its {kib} KiB of shared memory")
        if not kernel.is_3x:
            return Verdict(arch)
        # Blackwell's integer MMA and sm_103's FP4 MMA are in no family's feature set.
        integer = kernel.min_capability == 100 and re.search(r"gemm_[su]8_", kernel.name)
        suffixes = "a" if integer or kernel.min_capability == 103 else "fa"
        able = [arch._replace(suffix=s) for s in suffixes if f"{arch.capability}{s}" in self.special]
        if not able or (integer and arch.capability == 103) or (kernel.min_capability == 90 < arch.capability):
            return Verdict(None, f"uses instructions of sm_{kernel.min_capability}a")
        if arch.suffix:
            return Verdict(arch) if arch in able else Verdict(None, f"needs sm_{arch.capability}a")
        lost = [f"sm_{gpu}" for gpu in sorted(self.shared_memory) if arch.runs_on(gpu) and not able[0].runs_on(gpu)]
        return Verdict(able[0], f"loses {', '.join(lost)}" if lost else "runs on the same GPUs")

    def choose(self, kernel: Kernel, requested: list[Arch]) -> list[Arch]:
        chosen: dict[str, Arch] = {}
        for arch in requested:
            if live := self.judge(kernel, arch).arch:
                # PTX asked of a plain arch is for newer GPUs, which cannot use a promoted kernel's.
                chosen[live.target] = live._replace(embed="") if live != arch and live.has_sass else live
        return with_default_ptx(list(chosen.values()))

    def reach(self, kernel: Kernel) -> tuple[str, ...]:
        """The kernel's targets on every known GPU. Kernels of equal reach have equal targets in any arch set."""
        return tuple(str(self.judge(kernel, Arch(capability)).arch) for capability in sorted(self.shared_memory))
