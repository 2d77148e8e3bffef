"""Configure, build, stage and test a CMake project."""

from __future__ import annotations

import os
import shutil
from pathlib import Path
from typing import Any

from .. import PlanError
from ..description import WORK, Description, Layout
from ..process import check
from . import launcher
from .settings import variables
from .split import split

BUILD = WORK / "build"
INSTALLED = WORK / "installed"


def arrange() -> None:
    """The source is used as it was unpacked."""


def plan(description: Description) -> dict[str, Any]:
    """CMake decides what is compiled, and only once it runs."""
    return {"units": [], "left_out": [], "promoted": [], "steps": []}


def build(description: Description, layout: Layout, cores: int, memory: int) -> None:
    options = description.options
    source = Path(options["subdirectory"])
    if not (source / "CMakeLists.txt").is_file():
        found = sorted(Path().rglob("CMakeLists.txt"), key=lambda path: (len(path.parts), path))[:5]
        hint = f"; set package.subdirectory to one of {', '.join(str(path.parent) for path in found)}" if found else ""
        raise PlanError(f"the source has no {source / 'CMakeLists.txt'}{hint}")
    launch, environment = launcher.prepare(memory)
    definitions = [f"-D{name}={value}" for name, value in variables(description, layout, launch).items()]
    check(["cmake", "-S", source, "-B", BUILD, "-G", "Ninja", "--no-warn-unused-cli", *definitions], env=environment)
    targets = ["--target", *options["targets"]] if options["targets"] else []
    check(["cmake", "--build", BUILD, "--parallel", cores, *targets], env=environment)
    shutil.rmtree(INSTALLED, ignore_errors=True)
    check(["cmake", "--install", BUILD], env={**os.environ, "DESTDIR": str(INSTALLED.resolve())})
    split(INSTALLED, options["static"])


def test(description: Description) -> None:
    skipped = description.options["skip_tests"]
    more = ["--exclude-regex", skipped] if skipped else []
    check(["ctest", "--output-on-failure", "--no-tests=error", *more], cwd=BUILD)
