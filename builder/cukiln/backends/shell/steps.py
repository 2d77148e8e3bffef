"""The steps of a build: which of them failed, and the program in the build root that runs one again."""

import re
import shlex
from functools import partial
from pathlib import Path

from cukiln.render.kinds import TOP

PROGRAM = "/build/step"
PREP, ALL = "prep", "all"

# The line with which rpmbuild, or a build script, starts a step.
_BEGINS = re.compile(rb"Executing\(%(prep|conf|build|install|check)\): |Step: (prep|build)$")
# A spec's `mkdir build` must succeed when the step is run a second time.
_BUILD_AGAIN = '__spec_build_template mkdir() { command mkdir -p "$@"; }\\\n%{__spec_build_pre}\\\n%{nil}'
_RPM_MODES = {
    PREP: ["-bp"],
    "conf": ["-bf", "--short-circuit"],
    "build": ["-bc", "--short-circuit", "--define", _BUILD_AGAIN],
    "install": ["-bi", "--short-circuit"],  # with %check, and the check of %files
}


def failed_step(log: Path) -> str:
    """The last step that began, according to the log."""
    step = ALL
    with log.open("rb") as file:
        lines = iter(partial(file.readline, 1 << 16), b"")
        for begins in filter(None, map(_BEGINS.match, lines)):
            step = (begins[1] or begins[2]).decode()
    return "install" if step == "check" else step


def program(build: list[str]) -> str:
    """The text of PROGRAM, given the command that builds the cell: rpmbuild, or a script that takes a step's name."""
    if build[0] == "rpmbuild":
        others = [word for word in build[1:] if word != "-ba"]
        commands = {step: ["rpmbuild", *mode, *others] for step, mode in _RPM_MODES.items()}
    else:
        commands = {step: [*build, step] for step in (PREP, "build")}
    commands[ALL] = build
    lines = ["#!/bin/sh", "cd /", "umask 022", 'case "$#:$1" in']
    for step, command in commands.items():
        afresh = f"rm -rf {TOP}/source {TOP}/plan; " if step in (PREP, ALL) else ""
        lines.append(f"1:{step}) {afresh}exec {shlex.join(command)} ;;")
    return "\n".join([*lines, "esac", f'echo "usage: {PROGRAM} {"|".join(commands)}" >&2', "exit 2", ""])


def source_directory(top: Path) -> str:
    """Where the build root has the unpacked source, or else the nearest directory that is there."""
    found = top
    for pattern in ("source", "BUILD", "BUILD/*", "BUILD/*-build/*"):  # the last since rpm 4.20
        inside = (path for path in sorted(top.glob(pattern)) if not path.name.endswith(("SPECPARTS", "BUILDROOT")))
        if pattern.endswith("-build/*") and not (found / "SPECPARTS").exists():
            break
        found = next((path for path in inside if path.is_dir() and not path.is_symlink()), found)
    return str(TOP / found.relative_to(top))
