"""Give a CMake project the further sources in place of its downloads.

FetchContent and CPM have variables for that. ExternalProject and file(DOWNLOAD) have none, so during the build each
such call in the source is edited to take one more argument, from an environment variable.
"""

from __future__ import annotations

import json
import os
import re
import shlex
from pathlib import Path
from urllib.parse import quote

from ... import KitError
from ...description import WORK, Description
from ...places import FETCHED, MIRROR
from ...process import check
from ...sources import further_sources
from .wanted import Requests

_EDITED, _PATCHED = WORK / "edited.json", WORK / "patched"
_CMAKE_FILE = re.compile(r"(CMakeLists.*\.txt|.*\.cmake)(\.in)?")
_DOWNLOAD = re.compile(rb"""(?mi)^([ \t]*file\s*\(\s*(?:#.*\s*)*DOWNLOAD\s+(?:#.*\s*)*"?)(?!\[)""")
_EXTERNAL = re.compile(
    rb"""(?mi)^[ \t]*(?:ExternalProject_Add|FetchContent_Populate)\s*\(\s*(?:#.*\s*)*"""
    rb""""?((?:[\w.+-]|\$\{\w+\})+)"?(?=\s+[A-Z$#])"""
)
_CPM = re.compile(rb"function\(CPMAddPackage\)")  # CPM.cmake, whose calls have the directory already
_ADDED = re.compile(rb"\$ENV\{KIT_MIRROR\}| \$ENV\{KIT_FETCH_(?:[\w.+-]|\$\{\w+\})+\}")
_SHELL_WORD = re.compile(r"&&|\|\|?|[12]?>>?|<|2>&1|[12]?>/dev/null")


def source_root() -> Path:
    """The root of the unpacked source. A packager's own spec may run CMake in any directory."""
    return Path(os.environ.get("KIT_SOURCE", ".")).absolute()


def contents(description: Description) -> dict[str, Path]:
    """The directory of each name under `fetch`."""
    return {one.fetch: source_root() / FETCHED / one.fetch.lower() for one in further_sources(description) if one.fetch}


def variables(directories: dict[str, Path]) -> dict[str, str]:
    return {
        variable: str(directory)
        for name, directory in directories.items()
        for variable in (f"FETCHCONTENT_SOURCE_DIR_{name.upper()}", f"CPM_{name}_SOURCE")
    }


def environment(description: Description) -> dict[str, str]:
    """The variables that the edited calls read."""
    mirror = source_root() / MIRROR
    env = {"KIT_MIRROR": f"file://{quote(str(mirror))}/"} if mirror.is_dir() else {}
    for name, directory in contents(description).items():
        # If the project gives its own command for either step, it is appended to ours and becomes arguments of `true`.
        steps = f"DOWNLOAD_COMMAND;cp;-a;{directory}/.;<SOURCE_DIR>;COMMAND;true;UPDATE_COMMAND;true"
        env |= {f"KIT_FETCH_{spelling}": steps for spelling in (name, name.lower(), name.upper())}
    return env


def edit_calls(description: Description, build: Path) -> None:
    """Edit the project's download calls. No line moves, so CMake's messages still have the right line numbers."""
    root, directories, edited = source_root(), contents(description), []
    has_mirror = (root / MIRROR).is_dir()
    if not (has_mirror or directories):
        return
    if has_mirror and not (root / MIRROR / "file:").is_symlink():
        (root / MIRROR / "file:").symlink_to("/")  # so that a file:// URL still works
    for name, directory in directories.items():  # projects name FetchContent's usual directory
        _link(build / "_deps" / f"{name.lower()}-src", directory)
    for top, children, names in os.walk(root):
        children[:] = [FETCHED.name] * (FETCHED.name in children) if Path(top).name == WORK.name else children
        for path in (Path(top, name) for name in names if _CMAKE_FILE.fullmatch(name)):
            if path.is_symlink():
                continue
            text = original = _ADDED.sub(b"", path.read_bytes())
            text = _DOWNLOAD.sub(rb"\1$ENV{KIT_MIRROR}", text) if has_mirror else text
            text = _EXTERNAL.sub(rb"\g<0> $ENV{KIT_FETCH_\1}", text) if directories and not _CPM.search(text) else text
            if text != original:
                _rewrite(path, text)
                edited.append(str(path))
    _EDITED.write_text(json.dumps(edited), encoding="utf-8")


def restore_calls() -> None:
    """Undo the edits, because a project may install its CMake files."""
    for path in filter(Path.is_file, map(Path, json.loads(_EDITED.read_bytes()) if _EDITED.is_file() else ())):
        _rewrite(path, _ADDED.sub(b"", path.read_bytes()))


def _rewrite(path: Path, text: bytes) -> None:
    """Rewrite a file and keep its mtime, or Ninja would configure again."""
    status = path.stat()
    path.unlink()
    path.write_bytes(text)
    path.chmod(status.st_mode)
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


def _link(link: Path, directory: Path) -> bool:
    if link.is_dir() and not link.is_symlink() and not any(link.iterdir()):
        link.rmdir()
    if os.path.lexists(link):
        return False
    link.parent.mkdir(parents=True, exist_ok=True)
    link.symlink_to(directory)
    return True


def complete(description: Description, requests: Requests, env: dict[str, str]) -> bool:
    """Do what FetchContent skips for a directory that it is given, and say whether that changed anything.

    The project may have declared a PATCH_COMMAND for the content, and a SOURCE_DIR where it then looks for it.
    """
    changed = False
    for name, directory in contents(description).items():
        declared = requests.declared.get(name.lower(), {})
        own = {} if declared.get("AT_ONCE") else declared  # CMake runs every step of the other kind
        for place in map(Path, own.get("SOURCE_DIR", ())):
            changed |= place.is_absolute() and _link(place, directory)
        words = own.get("PATCH_COMMAND") or requests.declared.get(f"cpm {name.lower()}", {}).get("PATCH_COMMAND")
        if words and not (mark := _PATCHED / name.lower()).exists():
            _patch(name, words, directory, env)
            _PATCHED.mkdir(exist_ok=True)
            mark.touch()
            changed = True
    return changed


def _patch(name: str, words: list[str], directory: Path, env: dict[str, str]) -> None:
    words = ["&&" if word == "COMMAND" else word.replace("<SOURCE_DIR>", str(directory)) for word in words]
    script = " ".join(word if _SHELL_WORD.fullmatch(word) else shlex.quote(word) for word in words)
    print(f"-- Patching {name}, as the project declares: {script}", flush=True)
    restore_calls()
    try:
        check(["sh", "-c", script], cwd=directory, env=env)
    except KitError:
        fix = "add git to package.dependencies, if it is missing" if "git" in script.lower() else "check its version"
        raise KitError(f"the project's PATCH_COMMAND for {name} failed; {fix}") from None
