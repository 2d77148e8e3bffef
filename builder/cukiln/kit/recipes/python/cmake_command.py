"""The `cmake` that a Python build back end finds. Each starts CMake differently, so this is where all are intercepted.

A configuration gets the matrix's `cmake.define.*` settings, and is traced to find what it would download.
"""

from __future__ import annotations

import json
import os
import shlex
import shutil
import sys
from pathlib import Path

from ... import KitError
from ...description import WORK, Description
from ..cmake import hooks, trace
from ..cmake.recipe import TRACE, first_run, note_downloads
from .options import options_of

DIRECTORY = WORK / "cmake-command"
RECORDED = DIRECTORY / "recorded.json"  # for init: the directory, command and environment of the first configuration
ONLY_RECORD = "KIT_RECORD_CMAKE"
_DESCRIPTION, _DEFINE = DIRECTORY / "build.json", "cmake.define."
_OTHER_MODES = ("--build", "--install", "--version", "-version", "--help", "--find-package", "--workflow", "-E", "-P")


def definitions(description: Description) -> list[str]:
    settings = options_of(description)["config_settings"]
    return [f"-D{key.removeprefix(_DEFINE)}={value}" for key, value in settings.items() if key.startswith(_DEFINE)]


def install(description: Description, env: dict[str, str]) -> dict[str, str]:
    """Write the script, and return `env` with the variables by which a back end finds it."""
    DIRECTORY.mkdir(exist_ok=True)
    fields = {**description._asdict(), "archs": list(map(str, description.archs))}
    _DESCRIPTION.write_text(json.dumps(fields), encoding="utf-8")
    kit, real = Path(__file__).absolute().parents[3], shutil.which("cmake", path=env["PATH"]) or "cmake"
    code = f"import sys; sys.path.insert(0, {str(kit)!r}); import {__name__} as c; c.main(*sys.argv[1:])"
    command = [sys.executable, "-I", "-S", "-B", "-c", code, str(Path.cwd()), real]
    script = (DIRECTORY / "cmake").absolute()
    script.write_text(f'#!/bin/sh\nexec {shlex.join(command)} "$@"\n', encoding="utf-8")
    script.chmod(0o755)
    return {"CMAKE_EXECUTABLE": str(script), **env, "PATH": f"{script.parent}:{env['PATH']}"}


def _configures_project(words: tuple[str, ...]) -> bool:
    """Whether a command configures the real project. scikit-build first tries its generators on a test project."""
    is_trial = "_cmake_test_compile" in Path.cwd().parts
    return bool(words) and not is_trial and not any(word in _OTHER_MODES or word.startswith("--help") for word in words)


def main(root: str, real: str, *words: str) -> None:
    """Run as the script. The kit works in the source's `root`, and CMake where it was started."""
    if "KIT_IN_CMAKE" in os.environ or not _configures_project(words):
        os.execv(real, [real, *words])
    started, env = str(Path.cwd()), {**os.environ, "KIT_IN_CMAKE": "1"}
    os.chdir(root)
    description = Description.read(_DESCRIPTION)
    before = f"-DCMAKE_PROJECT_INCLUDE_BEFORE={hooks.BEFORE.absolute()}"
    command = ["env", "--chdir", started, real, before, *words, *definitions(description)]
    if ONLY_RECORD in env:
        if not RECORDED.exists():
            RECORDED.write_text(json.dumps([started, command, env]), encoding="utf-8")
        sys.exit(1)
    try:
        first, requests = first_run(command, description, env)
        note_downloads(command, description, env, first, requests)
    except KitError as error:
        sys.exit(f"error: {error}")
    TRACE.unlink()
    sys.stdout.buffer.write(trace.without_notices(first.stdout))
    sys.exit(first.returncode)
