"""Configure, build, stage and test a CMake project."""

from __future__ import annotations

import json
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from subprocess import PIPE, STDOUT
from typing import Any

from ... import KitError, PlanError, downloads
from ...description import WORK, Description, Layout
from ...engine.parts import end_of_compiles
from ...engine.service import Engine
from ...packaging import files, installed
from ...process import check, measured
from .. import project
from ..target_paths import paths_on_target
from . import hooks, internal, listed, native, settings, supply, trace, wanted

BUILD = WORK / "build"
TRACE = WORK / "trace.json"
_ARCH_VARIABLE = re.compile(r"(?im)^(?!CMAKE_)(\w*(?:(?:CUDA|GPU|NVCC)\w*ARCH|GPU_TARGET)\w*):STRING=(.*)")
_PATHS_ON_TARGET = WORK / "paths-on-target.json"  # from the configuration, for the install


def arrange() -> None:
    """Do nothing: the source is used as it was unpacked."""


def plan(description: Description) -> dict[str, Any]:
    """An empty plan: CMake decides what is compiled, and only once it runs."""
    return {"units": [], "left_out": [], "promoted": []}


def build(description: Description, layout: Layout, engine: Engine) -> None:
    configure(description, layout, engine)
    compile_targets(description, engine)
    end_of_compiles()
    root = project.empty_root()
    if not files.replaces_install(description):
        _install(root)
    project.stage(description, layout, BUILD)


def configure(description: Description, layout: Layout, engine: Engine, more: Sequence[str] = ()) -> None:
    command, env = configure_command(description, layout, engine, more)
    _run_cmake(command, description, env)


def configure_command(
    description: Description, layout: Layout, engine: Engine, more: Sequence[str] = ()
) -> tuple[list[str], dict[str, str]]:
    """The command and its environment. `more` overrides cukiln's defaults, and the cell overrides that."""
    source = Path(description.options["subdirectory"])
    if not (source / "CMakeLists.txt").is_file():
        found = sorted(Path().rglob("CMakeLists.txt"), key=lambda path: (len(path.parts), path))[:5]
        hint = f"; set package.subdirectory to one of {', '.join(str(path.parent) for path in found)}" if found else ""
        raise PlanError(f"the source has no {source / 'CMakeLists.txt'}{hint}")
    env = engine.env | supply.environment(description)
    defaults = WORK / "defaults.cmake"
    defaults.write_text(settings.initial_cache(description, layout, str(engine.launcher)), encoding="utf-8")
    _PATHS_ON_TARGET.write_text(json.dumps(paths_on_target(description, layout)), encoding="utf-8")
    command = ["cmake", "-C", str(defaults), "-S", str(source), "-B", str(BUILD), *more, "-G", "Ninja"]
    return [*command, *settings.definitions(description)], env


def first_run(
    command: list[str], description: Description, env: dict[str, str]
) -> tuple[subprocess.CompletedProcess[bytes], wanted.Requests]:
    """Configure with a trace, which is kept in TRACE. Configure again if the project patches a further source."""
    hooks.write(description)
    while True:
        supply.edit_calls(description, BUILD)
        first = _traced(command, env)
        requests = wanted.read_requests(TRACE, supply.source_root())
        if not supply.complete(description, requests, env):
            return first, requests
        _forget_options()


def note_downloads(
    command: list[str],
    description: Description,
    env: dict[str, str],
    first: subprocess.CompletedProcess[bytes],
    requests: wanted.Requests,
) -> None:
    """Record what the project would download and `package.sources` lacks, for the report of a failed build."""
    supplied = {name.lower() for name in supply.contents(description)}
    if lacking := wanted.missing(requests, supplied):
        lacking = _look_ahead(command, lacking, supplied, env) if first.returncode else lacking
    (supply.source_root() / downloads.WANTED).write_text(json.dumps(lacking), encoding="utf-8")


def _run_cmake(command: list[str], description: Description, env: dict[str, str]) -> None:
    """Configure, and repeat that if the project has static helpers or tunes for this machine's CPU.

    CMake may fail while such helpers are shared, so the first run's output is held back.
    """
    first, requests = first_run(command, description, env)
    helpers = listed.not_listed(internal.internal_libraries(TRACE), description, BUILD)
    note_downloads(command, description, env, first, requests)
    TRACE.unlink()
    if not (helpers and first.returncode):
        sys.stdout.buffer.write(trace.without_notices(first.stdout))
        sys.stdout.flush()
    if helpers:
        print(f"-- Built as static libraries, because they are not installed: {', '.join(helpers)}", flush=True)
        hooks.write(description, helpers)
        check(command, env=env)
    elif first.returncode:
        raise KitError(f"cmake failed with exit status {first.returncode}")
    if not description.options.get("keep_native") and (tuning := native.native_options(BUILD, command)):
        print(f"-- Turned off, so that the package runs on other CPUs: {', '.join(tuning)}", flush=True)
        _forget_options()
        check([*command, *(f"-D{name}=OFF" for name in tuning)], env=env)


def _traced(command: list[str], env: dict[str, str]) -> subprocess.CompletedProcess[bytes]:
    TRACE.write_bytes(b"")
    traced = [*command, *trace.options(TRACE)]
    done = subprocess.run(traced, env=env, stdout=PIPE, stderr=STDOUT, check=False, preexec_fn=trace.limit_size)
    return done if trace.is_whole(TRACE) else subprocess.run(command, env=env, stdout=PIPE, stderr=STDOUT, check=False)


def _forget_options() -> None:
    """Clear CMake's cache, so that options get new defaults. Only the results of the compiler checks are kept."""
    if (cache := BUILD / "CMakeCache.txt").is_file():
        cache.write_bytes(b"".join(re.findall(rb"(?m)^CMAKE_.*\n", cache.read_bytes())))


def _look_ahead(
    command: list[str], lacking: list[downloads.Download], supplied: set[str], env: dict[str, str]
) -> list[downloads.Download]:
    """List all missing downloads. CMake stops at the first, so it is given an empty directory for each in turn."""
    with tempfile.TemporaryDirectory(dir=WORK.absolute()) as scratch:
        (empty := Path(scratch, "empty")).mkdir()
        new = lacking
        while any("fetch" in one for one in new):
            stand_ins = supply.variables({one["fetch"]: empty for one in lacking if "fetch" in one})
            _traced([*command, "-B", f"{scratch}/build", *(f"-D{n}={v}" for n, v in stand_ins.items())], env)
            known = supplied | {one["fetch"].lower() for one in lacking if "fetch" in one}
            asked = wanted.missing(wanted.read_requests(TRACE, supply.source_root()), known)
            new = [one for one in asked if one not in lacking]
            lacking = [*lacking, *new]
    return lacking


def compile_targets(description: Description, engine: Engine, more: Sequence[str] = ()) -> None:
    targets = [word for target in description.options["targets"] for word in ("--target", target)]
    env = engine.env | supply.environment(description)
    commands = measured(["cmake", "--build", BUILD, *targets, "--", "-t", "commands"], env=env).output
    engine.client.tell("expect", commands.count(str(engine.launcher)), 0)
    check(["cmake", "--build", BUILD, "--parallel", engine.calls, *targets, *more], env=env)


def _install(root: Path, more: Sequence[str] = ()) -> None:
    supply.restore_calls()
    check(["cmake", "--install", BUILD, *more], env={**os.environ, "DESTDIR": str(root.resolve())})


def install(root: Path, more: Sequence[str] = ()) -> None:
    """Install for a packager's own spec, whose %files expects everything where the project puts it."""
    _install(root, more)
    installed.rename_paths(root, json.loads(_PATHS_ON_TARGET.read_text(encoding="utf-8")))
    installed.trim_run_paths(root)
    installed.fix_archive_times(root)


def test(description: Description, more: Sequence[str] = ()) -> None:
    skipped = description.options["skip_tests"]
    skip = ["--exclude-regex", skipped] if skipped else []
    check(["ctest", "--output-on-failure", "--no-tests=error", *skip, *more], cwd=BUILD)


def project_version(description: Description) -> str | None:
    # If the top project states no version, CMake's cache has that of the first vendored project that does.
    top = project.text_of(Path(description.options.get("subdirectory", "."), "CMakeLists.txt"))
    if not re.search(r"(?is)(^|\n)\s*project\s*\([^)]*\bVERSION\b", top):
        return None
    match = re.search(r"(?m)^CMAKE_PROJECT_VERSION:STATIC=(.+)", project.text_of(BUILD / "CMakeCache.txt"))
    return match[1] if match else None


def archs_hint(description: Description, directory: Path) -> str:
    """Name the project's own variable for archs, if its cache has one, with the placeholder that suits its value."""
    variable = _ARCH_VARIABLE.search(project.text_of(directory / "CMakeCache.txt"))
    if not variable or variable[1] in description.options.get("cmake", {}):
        return project.archs_hint("cmake", offer_replace=not description.options.get("replace_archs"))
    spellings = {"gencode": "arch=", "sm_archs": "sm_", "dotted_archs": ".", "archs": ""}
    spelling = next(name for name, sign in spellings.items() if sign in variable[2])
    return f'try options.cmake: {{{variable[1]}: "{{{spelling}}}"}}'
