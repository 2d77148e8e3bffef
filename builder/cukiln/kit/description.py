"""build.json: what one cell asks of the kit, and the tools that the environment gives it."""

from __future__ import annotations

import json
import os
import shlex
from pathlib import Path
from typing import NamedTuple

from .arch import Arch
from .options import Options

WORK = Path(".kit")  # under the source root, which is the working directory; paths stay relative
SOURCE_ROOT = "/usr/src/cukiln"  # the source root's path inside objects and cache keys


class Description(NamedTuple):
    recipe: str
    name: str  # of the runtime package
    version: str
    cuda: str
    archs: list[Arch]
    shared_memory: dict[int, int]  # KiB per block, by compute capability
    options: Options

    @classmethod
    def read(cls, path: Path) -> Description:
        fields = json.loads(path.read_text(encoding="utf-8"))
        fields["archs"] = [Arch.of(arch) for arch in fields["archs"]]
        fields["shared_memory"] = {int(capability): kib for capability, kib in fields["shared_memory"].items()}
        return cls(**fields)


class Layout(NamedTuple):
    """Where files go on the target, relative to its root."""

    prefix: Path
    libdir: Path


def tool(variable: str, default: str) -> str:
    return os.environ.get(variable) or default


def flags(variable: str) -> list[str]:
    return shlex.split(os.environ.get(variable, ""))


def toolchain_id() -> str:
    """What identifies the compilers. Compiles are cached only when this is set."""
    return os.environ.get("CUKILN_TOOLCHAIN_ID", "")
