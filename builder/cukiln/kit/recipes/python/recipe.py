"""Build a project's wheel with its own back end, and finish it."""

from __future__ import annotations

import json
import os
import re
import shutil
from pathlib import Path
from typing import Any

from ... import KitError
from ...arch import Arch, with_default_ptx
from ...compiler import wrappers
from ...description import WORK, Description, Layout
from ...engine.service import Engine
from ...process import check
from .. import project
from ..cmake import supply
from ..cmake.settings import architectures
from .finish import finish, wheel_tool

_BUILD, _BUILT, _TOOLCHAIN_FILE = WORK / "build", WORK / "built", WORK / "toolchain.cmake"
# Left alone, these back ends build in a directory with a random name, which would end up in the binaries.
_TAKES_BUILD_DIRECTORY = ("scikit_build_core", "mesonpy")
_FRONT_END = """\
import json, sys
from build import BuildException, BuildBackendException, ProjectBuilder
source, python, out, settings = sys.argv[1:]
try:
    ProjectBuilder(source, python_executable=python).build("wheel", out, json.loads(settings))
except (BuildException, BuildBackendException) as error:
    sys.exit(str(error))
"""


def arrange() -> None:
    """The source is used as it was unpacked."""


def plan(description: Description) -> dict[str, Any]:
    """The project decides what is compiled, and only once it runs."""
    return {"units": [], "left_out": [], "promoted": []}


def torch_arch_list(archs: list[Arch]) -> str:
    return ";".join(arch.dotted + "+PTX" * arch.has_ptx for arch in with_default_ptx(archs))


def _back_end(source: Path) -> str:
    file = source / "pyproject.toml"
    text = file.read_text(encoding="utf-8-sig") if file.is_file() else ""
    named = re.search(r"""(?m)^[\w.\s]*build-backend\s*=\s*["'](\w+)""", text)
    return named[1] if named else "setuptools"


def _environment(description: Description, engine: Engine, back_end: str) -> dict[str, str]:
    options, archs = description.options, architectures(description.archs)
    # Where a variable tells the archs, the project's flags follow from it, and may differ from file to file.
    is_told = bool(options["own_archs"] or options["torch"] or back_end == "scikit_build_core")
    defaults = {
        "TORCH_CUDA_ARCH_LIST": torch_arch_list(description.archs),
        "CUDAARCHS": archs,
        "CMAKE_ARGS": f"-DCMAKE_CUDA_ARCHITECTURES={archs}",
        "FORCE_CUDA": "1",  # many projects build no kernels where they see no GPU
        **dict.fromkeys(("MAX_JOBS", "CMAKE_BUILD_PARALLEL_LEVEL"), str(engine.calls)),
        # Python's own link command names its prefix.
        "LDSHARED": "gcc -shared",
        "LDCXXSHARED": "g++ -shared",
        "PATH": f"{os.environ['VIRTUAL_ENV']}/bin:{engine.env['PATH']}:{wheel_tool('')}",
    }
    if supplied := supply.variables(supply.contents(description)):  # every CMake reads it, however it is started
        lines = (f'set({name} "{value}" CACHE PATH "")\n' for name, value in supplied.items())
        _TOOLCHAIN_FILE.write_text("".join(lines), encoding="utf-8")
        defaults["CMAKE_TOOLCHAIN_FILE"] = str(_TOOLCHAIN_FILE.absolute())
    defaults |= supply.environment(description)
    told = description._replace(options={**options, "own_archs": is_told and not options["replace_archs"]})
    return wrappers.environment(told, {**engine.env, **defaults})


def build(description: Description, layout: Layout, engine: Engine) -> None:
    source = project.source_directory(description, ["pyproject.toml", "setup.py"])
    back_end, python = _back_end(source), f"{os.environ['VIRTUAL_ENV']}/bin/python"
    settings = {"build-dir": str(_BUILD.absolute())} if back_end in _TAKES_BUILD_DIRECTORY else {}
    settings |= description.options["config_settings"]
    shutil.rmtree(_BUILT, ignore_errors=True)
    supply.edit_calls(description, _BUILD)
    command = [wheel_tool("python"), "-I", "-c", _FRONT_END, source, python, _BUILT, json.dumps(settings)]
    try:
        check(command, env=_environment(description, engine, back_end))
    except KitError:
        raise KitError(f"{back_end} could not build the wheel") from None
    finish(next(_BUILT.glob("*.whl")), description)
