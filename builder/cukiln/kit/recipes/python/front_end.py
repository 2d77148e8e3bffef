"""Call a project's PEP 517 back end, with the cell's settings in its environment."""

from __future__ import annotations

import json
import os
import re
import shlex
from pathlib import Path

from ...compiler import wrappers
from ...description import WORK, Description
from ...engine.service import Engine
from .. import project
from ..cmake import supply
from ..cmake.settings import architectures
from . import cmake_command
from .finish import wheel_tool
from .git_version import supply_version
from .options import options_of
from .torch_abi import site_packages

BUILT, ASKED = WORK / "built", WORK / "asked.json"
_BUILD, _TOOLCHAIN_FILE = WORK / "build", WORK / "toolchain.cmake"
# Left alone, these back ends build in a directory with a random name, which would end up in the binaries.
_TAKES_BUILD_DIRECTORY = ("scikit_build_core", "mesonpy")
# It runs in the Python of the wheel tools, which has `build`. The back end runs in the cell's.
_SCRIPT = """\
import importlib.metadata, json, os, pathlib, sys
from build import BuildException, BuildBackendException, ProjectBuilder
from packaging.requirements import Requirement

def is_met(text):
    wanted = Requirement(text)
    found = importlib.metadata.distributions(name=wanted.name, path=[os.environ["PYTHONPATH"]])
    return any(wanted.specifier.contains(one.version, prereleases=True) for one in found)

source, python, settings, hook, out = sys.argv[1:]
try:
    builder = ProjectBuilder(source, python_executable=python)
    if hook == "build":
        builder.build("wheel", out, json.loads(settings))
    else:
        asked = sorted(builder.get_requires_for_build("wheel", json.loads(settings)))
        pathlib.Path(out).write_text(json.dumps({text: is_met(text) for text in asked}))
except (BuildException, BuildBackendException) as error:
    sys.exit(str(error))
"""


class FrontEnd:
    def __init__(self, description: Description, engine: Engine) -> None:
        """Prepares the source in the working directory."""
        source = project.source_directory(description, ["pyproject.toml", "setup.py"])
        self.back_end = _back_end(source)
        versions = supply_version(description, source)
        supply.edit_calls(description, _BUILD)
        self.env = cmake_command.install(description, versions | _environment(description, engine, self.back_end))
        settings: dict[str, object] = {}
        if self.back_end in _TAKES_BUILD_DIRECTORY:
            settings["build-dir"] = str(_BUILD.absolute())
        given = options_of(description)["config_settings"].items()
        # Another back end may refuse the settings for CMake, which gets them from `cmake_command`.
        is_its_own = self.back_end not in ("setuptools", "mesonpy")
        settings |= {key: value for key, value in given if is_its_own or not key.startswith("cmake.define.")}
        if self.back_end == "mesonpy":  # so that Meson names the wraps that it lacks
            settings["setup-args"] = ["--wrap-mode=nodownload", *shlex.split(dict(given).get("setup-args", ""))]
        python = f"{os.environ['VIRTUAL_ENV']}/bin/python"
        self._command = [wheel_tool("python"), "-I", "-c", _SCRIPT, str(source), python, json.dumps(settings)]

    @property
    def build_command(self) -> list[str]:
        """Writes the wheel into BUILT."""
        return [*self._command, "build", str(BUILT)]

    @property
    def ask_command(self) -> list[str]:
        """Writes ASKED: what the back end requires beyond pyproject.toml's list, and whether each is installed."""
        return [*self._command, "ask", str(ASKED)]


def _back_end(source: Path) -> str:
    file = source / "pyproject.toml"
    text = file.read_text(encoding="utf-8-sig") if file.is_file() else ""
    named = re.search(r"""(?m)^[\w.\s]*build-backend\s*=\s*["'](\w+)""", text)
    return named[1] if named else "setuptools"


def _environment(description: Description, engine: Engine, back_end: str) -> dict[str, str]:
    options, archs = options_of(description), architectures(description.archs)
    # If a variable passes the archs, the project derives its flags from it, and they may differ from file to file.
    is_told = bool(options["own_archs"] or options["torch"] or back_end == "scikit_build_core")
    # CMAKE_ARGS also reaches a CMake from PyPI that is started by its path. It is split at spaces.
    defined = [word for word in cmake_command.definitions(description) if not re.search(r"""[\s"'\\]""", word)]
    defaults = {
        "TORCH_CUDA_ARCH_LIST": options["torch_archs"],
        "CUDAARCHS": archs,
        "CMAKE_ARGS": " ".join([f"-DCMAKE_CUDA_ARCHITECTURES={archs}", *defined]),
        "CMAKE_POLICY_VERSION_MINIMUM": "3.5",  # CMake 4 refuses a project that asks for less
        "PYTHONPATH": str(site_packages()),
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
    told = description._replace(options={**description.options, "own_archs": is_told and not options["replace_archs"]})
    return wrappers.environment(told, {**engine.env, **defaults})
