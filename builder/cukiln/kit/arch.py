"""A GPU target and where its code runs."""

from __future__ import annotations

import re
from typing import NamedTuple

_SPELLING = re.compile(r"(?:(?:sm|compute|cc)[_-]?)?([1-9]\d?)\.?(\d)([af]?)(-real|-virtual|\+ptx)?", re.ASCII)
# Tegra GPUs cannot run a cubin for an earlier minor version.
TEGRA = (53, 62, 72, 87, 88, 101, 110)


class Arch(NamedTuple):
    capability: int
    suffix: str = ""  # "a": exactly this GPU; "f": its family
    embed: str = ""  # "-real": SASS only; "-virtual": PTX only; "+PTX": both; "": SASS, and PTX if it is the highest

    @classmethod
    def of(cls, text: str) -> Arch:
        """Read `86`, `8.6`, `sm_86`, `compute_86`, `9.0a`, `100f`, `8.6+PTX` or `86-real`, in any letter case."""
        match = _SPELLING.fullmatch(text.strip().lower())
        if not match:
            raise ValueError(f"{text!r} is not a compute capability; write it like 86, 8.6, sm_90a or 100f")
        major, minor, suffix, embed = match.groups("")
        return cls(int(major + minor), suffix, embed.replace("ptx", "PTX"))

    def __str__(self) -> str:
        return self.target + self.embed

    @property
    def target(self) -> str:
        return f"{self.capability}{self.suffix}"

    @property
    def dotted(self) -> str:
        return f"{self.capability // 10}.{self.capability % 10}{self.suffix}"

    @property
    def name(self) -> str:
        return f"sm_{self.target}"

    @property
    def has_sass(self) -> bool:
        return self.embed != "-virtual"

    @property
    def has_ptx(self) -> bool:
        return self.embed in ("-virtual", "+PTX")

    def runs_on(self, capability: int) -> bool:
        """Whether this target's SASS runs on a GPU of that compute capability."""
        if capability == self.capability:
            return True
        if self.suffix == "a" or capability in TEGRA or self.capability in TEGRA:
            return False
        return capability // 10 == self.capability // 10 and capability > self.capability


def with_default_ptx(archs: list[Arch]) -> list[Arch]:
    """Sort the targets and give the highest portable one PTX for newer GPUs, unless it says `-real`."""
    ordered = sorted(archs)
    highest = max((arch for arch in ordered if not arch.suffix), default=None)
    return [arch._replace(embed="+PTX") if arch == highest and not arch.embed else arch for arch in ordered]
