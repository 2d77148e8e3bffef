"""Find the file that a project's build starts from, or say why cukiln cannot build the project."""

import os
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from cukiln.errors import InputError
from cukiln.starter.project import read_text

MAX_DEPTH = 5
MAX_DIRECTORIES = 5000

# Of two in one directory, the first is taken.
RECIPES = {"CMakeLists.txt": "cmake", "meson.build": "meson"}
RECIPES |= dict.fromkeys(("configure.ac", "configure", "GNUmakefile", "makefile", "Makefile"), "make")
# A build file in one of these directories does not build the project itself, or not for Linux.
_ASIDE = re.compile(
    r"(?i)docs?|documentation|tests?|testing|examples?|samples?|demos?|tutorials?|bench(marks?)?|node_modules"
    r"|third.?party|3rd.?party|extern(als?)?|vendor|deps|subprojects|win(32|64|dows)?|msvc|mac(os)?x?|osx|android|ios"
)
_OTHER_SYSTEMS = {
    "Bazel": r"WORKSPACE(\.bazel)?|MODULE\.bazel|BUILD(\.bazel)?",
    "Buck": r"BUCK",
    "GN": r"BUILD\.gn",
    "SCons": r"SConstruct",
    "Waf": r"wscript",
    "xmake": r"xmake\.lua",
    "Premake": r"premake\d\.lua",
    "qmake": r".*\.pro",
    "Cargo": r"Cargo\.toml",
    "Zig": r"build\.zig",
    "Gradle": r"build\.gradle(\.kts)?",
    "Visual Studio": r".*\.(sln|vcxproj)",
}
_CODE = re.compile(r".*\.(cu|cuh|c|cc|cpp|cxx|h|hpp)")


def _walk(top: Path) -> Iterator[tuple[Path, list[str]]]:
    """Yield each directory with its file names, breadth first. Hidden directories and build trees are skipped."""
    waiting = [top]
    for directory in islice(waiting, MAX_DIRECTORIES):
        _, below, files = next(os.walk(directory), ("", [], []))
        if directory == top or {"CMakeCache.txt", "pyvenv.cfg"}.isdisjoint(files):
            yield directory, files
            inner = (directory / name for name in sorted(below) if not name.startswith("."))
            is_deep = len(directory.relative_to(top).parts) >= MAX_DEPTH
            waiting += [] if is_deep else [path for path in inner if not path.is_symlink()]


def build_file_in(directory: Path, recipe: str | None = None) -> Path | None:
    named = (directory / name for name in RECIPES if recipe in (None, RECIPES[name]))
    return next(filter(Path.is_file, named), None)


def _outermost(top: Path, recipe: str | None) -> list[Path]:
    """Return the build files below `top` that have no other build file in a directory above them."""
    found: dict[Path, Path] = {}
    for directory, _ in islice(_walk(top), 1, None):
        if found.keys().isdisjoint(directory.parents) and (file := build_file_in(directory, recipe)):
            found[directory] = file
    return list(found.values())


def _mentions_cuda(file: Path) -> bool:
    return bool(re.search(r"(?i)cuda|nvcc", read_text(file))) or any(
        name.endswith(".cu") for _, names in _walk(file.parent) for name in names
    )


def _likeliest(top: Path, recipe: str | None) -> list[Path]:
    """Return the build files below `top` that most likely build the project; several if they tie."""
    files = [file for file in _outermost(top, recipe) if not any(map(_ASIDE.fullmatch, file.relative_to(top).parts))]
    if _other_system(top):  # then most of them belong to vendored code
        files = [file for file in files if re.search(r"(?i)cuda|nvcc", read_text(file))]
    ranks = {file: (not _mentions_cuda(file), len(file.parts), list(RECIPES).index(file.name)) for file in files}
    return [file for file in files if ranks[file] == min(ranks.values())]


def top_build_file(directory: Path, recipe: str | None = None) -> Path | None:
    """Return the project's top build file, or None if there is no single likeliest one."""
    own = build_file_in(directory, recipe)
    # A Makefile above a CMake project usually just calls CMake.
    if own and not recipe and RECIPES[own.name] == "make" and "cmake" in read_text(own).lower():
        called = [file for file in _likeliest(directory, "cmake") if file.parent.parent == directory]
        return called[0] if len(called) == 1 else own
    found = [own] if own else _likeliest(directory, recipe)
    return found[0] if len(found) == 1 else None


def _other_system(directory: Path) -> str | None:
    _, names = next(_walk(directory))
    return next((system for system, sign in _OTHER_SYSTEMS.items() if any(re.fullmatch(sign, n) for n in names)), None)


def is_project(directory: Path) -> bool:
    """Say whether the directory holds source code or build files."""
    names = (name for _, names in _walk(directory) for name in names)
    return bool(_other_system(directory)) or any(name in RECIPES or _CODE.fullmatch(name) for name in names)


def refusal(directory: Path, shown: str) -> InputError:
    """Explain why `top_build_file` found nothing. `shown` is the directory's name in the message."""
    system, tied = _other_system(directory), _likeliest(directory, None)
    places = ", ".join(str(file.parent.relative_to(directory)) for file in (tied or _outermost(directory, None))[:8])
    if tied:
        return InputError(f"{shown} has build files in {places}", "choose one with --subdirectory")
    problem = f"is built with {system}, which cukiln cannot run" if system else "has no build file that cukiln knows"
    fix = "add a CMakeLists.txt, meson.build or Makefile"
    fix += f"; or take the one in {places} with --subdirectory" if places else ""
    return InputError(f"{shown} {problem}", f"{fix}. For a matrix that builds CUTLASS, give --recipe cutlass")
