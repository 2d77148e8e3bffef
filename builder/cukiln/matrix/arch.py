"""Compute capabilities as people type them."""

import re

from cukiln.kit.arch import Arch

__all__ = ["Arch", "parse_arch"]

_SPELLING = re.compile(r"(?:(?:sm|compute|cc)[_-]?)?([1-9]\d?)\.?(\d)([af]?)(-real|-virtual|\+ptx)?", re.ASCII)


def parse_arch(text: str) -> Arch:
    """Read `86`, `8.6`, `sm_86`, `compute_86`, `9.0a`, `100f`, `8.6+PTX` or `86-real`, in any letter case."""
    match = _SPELLING.fullmatch(text.strip().lower())
    if not match:
        raise ValueError(f"{text!r} is not a compute capability; write it like 86, 8.6, sm_90a or 100f")
    major, minor, suffix, embed = match.groups("")
    return Arch(int(major + minor), suffix, embed.replace("ptx", "PTX"))
