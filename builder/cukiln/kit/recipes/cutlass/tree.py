"""CUTLASS's source tree."""

from __future__ import annotations

import re
import shutil
from pathlib import Path

from ... import PlanError
from ...description import WORK
from ..steps import sha256, write_once

GENERATOR = Path("python/cutlass_library")
LIBRARY = Path("tools/library/src")
INTERFACE = Path("tools/library/include/cutlass/library")
PROFILER = Path("tools/profiler")
PUBLIC_HEADERS = [Path("include"), Path("tools/library/include"), Path("tools/util/include")]


def arrange() -> None:
    """Give NVIDIA's wheel the layout of the repository too, so patches made against either apply."""
    wheel = Path("cutlass_library")
    if (wheel / "source").is_dir():
        for name in ("include", "tools"):
            Path(name).symlink_to(wheel / "source" / name)
        GENERATOR.parent.mkdir()
        GENERATOR.symlink_to(".." / wheel)
        for licence in Path().glob("*.dist-info/**/LICENSE*"):
            shutil.copyfile(licence, licence.name)
    for needed in (GENERATOR / "generator.py", LIBRARY, *PUBLIC_HEADERS):
        if not needed.exists():
            raise PlanError(f"the source is not CUTLASS 3.5 or later: it has no {needed}")


def special_targets() -> set[str]:
    """The `a` and `f` targets that this release's headers know."""
    config = Path("include/cutlass/arch/config.h")
    text = config.read_text(encoding="utf-8") if config.exists() else ""
    return {"90a", *(target.lower() for target in re.findall(r"define CUTLASS_ARCH_MMA_SM(\d+[AF])_ENABLED", text))}


def write_source(stem: str, suffix: str, text: str) -> str:
    return str(write_once(WORK / "units" / f"{stem}-{sha256(text)[:10]}{suffix}", text))
