"""Find the options by which a project tunes its code for the CPU that builds it. A package runs on other CPUs."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path


def native_options(build: Path, command: Sequence[str]) -> list[str]:
    """The options with NATIVE in their names that are on by default, if the configured build uses `-march=native`."""
    rules = build / "build.ninja"
    if not rules.exists() or not re.search(rb"-m(arch|tune|cpu)=native", rules.read_bytes()):
        return []
    cache = (build / "CMakeCache.txt").read_text(encoding="latin-1")
    names = re.findall(r"(?im)^(\w*NATIVE\w*):BOOL=(?:ON|1|YES|TRUE|Y)$", cache)
    return [name for name in names if not any(re.match(rf"(-D)?{name}[:=]", word) for word in command)]
