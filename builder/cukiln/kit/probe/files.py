"""Choose the files to package, for a project that does not install them itself."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from ..description import WORK
from .commands import Command

MAX_HEADERS = 6  # a program that includes more than this uses the library's internals
_HEADER = (".h", ".hh", ".hpp", ".hxx", ".cuh")
_LIBRARY = re.compile(r".+\.(a|so(\.[\d.]+)?)")
_SOURCE = (".c", ".cc", ".cpp", ".cxx", ".cu")
_MAIN = re.compile(r"\bint\s+main\s*\(")
_FOR_TESTS = re.compile(r"(?i)tests?|examples?|samples?|demos?|bench(marks?)?|lib(gtest|gmock|benchmark|catch2).*")
_VENDORED = re.compile(r"(?i)third.?party|3rd.?party|extern(als?)?|vendor|deps|sub(modules|projects)")
_QUOTED = re.compile(r'(?m)^[ \t]*#[ \t]*include[ \t]*"([^"\n]+)"')


def libraries_of(commands: Sequence[Command]) -> list[Path]:
    """The libraries that the commands make, including plug-ins, whose names need not start with `lib`."""
    outputs = (command.output for command in commands)
    return sorted({Path(os.path.normpath(path)) for path in outputs if path and _LIBRARY.fullmatch(path.name)})


def programs_of(commands: Sequence[Command]) -> list[Path]:
    """The outputs that have no suffix, or one that only a program has."""
    outputs = (command.output for command in commands if {"-c", "-shared", "--shared", "-E"}.isdisjoint(command.words))
    programs = (path for path in outputs if path and path.suffix in ("", ".bin", ".exe", ".out", ".x"))
    return sorted({Path(os.path.normpath(path)) for path in programs})


def packaged(libraries: Sequence[Path]) -> list[Path]:
    """The libraries to package: the shared ones, or else the static ones, except those of tests and examples."""
    inside = {path: Path(os.path.relpath(path)).parts for path in libraries}
    own = [path for path in libraries if not any(map(_FOR_TESTS.fullmatch, inside[path]))]
    return [path for path in own if ".so" in path.name] or own


def install_rule(commands: Sequence[Command], top: Path) -> dict[str, list[str]]:
    """A value for `package.install`: the libraries and their headers, or else the programs.

    `top` is the directory of the top build file.
    """
    libraries = packaged(libraries_of(commands))
    files = {"lib": libraries, "include": _headers(commands, libraries, top)}
    files = files if libraries else {"bin": programs_of(commands)}
    homes = ((WORK / "build").absolute(), top)
    rule: dict[str, list[str]] = {}
    for kind, paths in files.items():
        for path in paths:
            if home := next((home for home in homes if path.is_relative_to(home)), None):
                pattern = str(path.relative_to(home))
                pattern = pattern if path.name == "*" else re.sub(r"\.so(\.[\d.]+)?$", ".so*", glob.escape(pattern))
                rule[kind] = sorted({*rule.get(kind, ()), pattern})
    return rule


def _search_path(commands: Sequence[Command], top: Path) -> list[Path]:
    """The project's directories of sources and headers."""
    found = [top, top / "src"]
    for command in commands:
        found += [source.parent for source in command.sources]
        found += [command.directory / name for name in re.findall(r"(?<!\S)-I ?(\S+)", " ".join(command.words))]
    paths = dict.fromkeys(Path(os.path.normpath(path)) for path in found)
    own = (path for path in paths if path.is_relative_to(top) and WORK.name not in path.parts and path.is_dir())
    return [path for path in own if not any(map(_is_aside, path.relative_to(top).parts))]


def _is_aside(name: str) -> bool:
    return bool(_FOR_TESTS.fullmatch(name) or _VENDORED.fullmatch(name))


def _headers(commands: Sequence[Command], libraries: Sequence[Path], top: Path) -> list[Path]:
    """The public headers and their includes: `include/`, those named after a library, or those programs use."""
    search = _search_path(commands, top)
    usual = [directory / name for directory in search for name in ("include", "inc")]
    if home := next((path for path in usual if any(_headers_under(path))), None):
        entries = sorted(home.iterdir())
        return [home / "*", *(path for path in _with_included(entries, search) if path not in entries)]
    names = {path.name.lower().partition(".")[0].removeprefix("lib") for path in libraries}
    headers = (path for directory in reversed(search) for path in directory.iterdir() if path.suffix in _HEADER)
    named = {path.name: path for path in headers if path.stem.lower().removeprefix("lib") in names}
    return _with_included(sorted(named.values()) or _used_by_programs(search), search)


def _used_by_programs(search: Sequence[Path]) -> list[Path]:
    """The library's headers that its demos and tests include."""
    sources = (path for path in search[0].rglob("*.c*") if path.suffix in _SOURCE and WORK.name not in path.parts)
    texts = (path.read_text(encoding="latin-1") for path in sources if path.is_file())
    names = {Path(name).name for text in texts if _MAIN.search(text) for name in _QUOTED.findall(text)}
    found = {path.name: path for home in reversed(search) for path in home.iterdir() if path.name in names}
    headers = sorted(path for path in found.values() if path.suffix in _HEADER)
    return headers if len(headers) <= MAX_HEADERS else []


def _headers_under(entry: Path) -> Iterator[Path]:
    return (path for path in [entry, *entry.rglob("*")] if path.suffix in _HEADER and path.is_file())


def _with_included(entries: list[Path], search: Sequence[Path]) -> list[Path]:
    """Add the files and directories that must lie beside these for their #include lines to work."""
    taken = list(entries)
    for entry in taken:  # the loop appends to the list
        for header in _headers_under(entry):
            for name in _QUOTED.findall(header.read_text(encoding="latin-1")):
                first = name.partition("/")[0]
                is_there = any(one.name == first for one in taken) or (
                    header != entry and header.with_name(first).exists()
                )
                if first.strip(".") and not is_there:
                    taken += [home / first for home in (header.parent, *search) if (home / name).is_file()][:1]
    return taken
