"""Find the headers of other packages that a build includes. No build system knows these before it has compiled."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from ..compiler import toolkit
from ..compiler.options import Role
from ..description import WORK, tool
from ..process import measured
from .commands import Command

_STAND_INS = WORK / "headers"
_INCLUDE = re.compile(rb'(?m)^[ \t]*#[ \t]*include[ \t]*[<"]([^>"\n]+)')
_CODE = re.compile(r".*\.(c|cc|cpp|cxx|cu|h|hh|hpp|hxx|cuh|inl|inc|tcc|ipp|in)")
_TRIES = 4  # sources to try for each header; if none includes it, it is assumed to be behind an #if


def _includes() -> dict[str, set[str]]:
    """What the project's files include, in any branch of an #if, by their bare names."""
    found: dict[str, set[str]] = defaultdict(set)
    for directory, _, names in os.walk("."):
        for path in (Path(directory, name) for name in names if _CODE.fullmatch(name)):
            if path.is_file():
                found[path.name.removesuffix(".in")].update(map(os.fsdecode, _INCLUDE.findall(path.read_bytes())))
    return found


def _reached(name: str, includes: dict[str, set[str]]) -> set[str]:
    reached: set[str] = set()
    waiting = [name]
    while waiting:
        new = includes.get(waiting.pop().rpartition("/")[2], set()) - reached
        reached |= new
        waiting += new
    return reached


def _preprocessor_flags(command: Command) -> Iterator[str]:
    for argument in command.parsed.arguments:
        if argument.role in (Role.MACRO, Role.INCLUDE_DIRECTORY):
            yield argument.name + argument.value
        elif argument.name in ("-std", "-std=", "--std") and "++" in argument.value:
            yield f"-std={argument.value}"


def _opened(command: Command, source: Path) -> str:
    """The preprocessor's list of the files that it opens. A missing header does not stop it."""
    nvcc = ["-D__CUDACC__", "-D__NVCC__"] * command.is_cuda
    cuda = Path(os.environ["CUDA_HOME"], toolkit.TARGET, "include")
    search = [f"-idirafter{path}" for path in (cuda, cuda / "cccl", _STAND_INS.absolute())]
    line = [tool("CXX", "g++"), "-M", "-MG", "-H", "-w", *nvcc, *_preprocessor_flags(command), *search, "-xc++", source]
    return measured(line, cwd=command.directory if command.directory.is_dir() else None).output


def included(commands: Sequence[Command], patterns: Collection[str]) -> list[str]:
    """The headers that match one of these regular expressions and that the build takes from outside the project."""
    includes, wanted = _includes(), re.compile("|".join(patterns))
    users = defaultdict(list)
    for command in commands:
        for source in filter(Path.is_file, command.sources):
            for header in filter(wanted.fullmatch, _reached(source.name, includes)):
                if header not in includes and ".." not in header:  # the project may generate it from a template
                    users[header].append((command, source))
    for header in users:
        (_STAND_INS / header).parent.mkdir(parents=True, exist_ok=True)
        (_STAND_INS / header).touch()
    outside = (
        rf"(?m)^\.+ (?:{re.escape(str(_STAND_INS.absolute()))}|/opt/\S*|/usr/\S*|{re.escape(str(toolkit.home()))}/\S*)/"
    )
    found: set[str] = set()
    opened: dict[Path, str] = {}
    for header, candidates in users.items():
        for command, source in candidates[:_TRIES]:
            opened[source] = opened.get(source) or _opened(command, source)
            if re.search(f"{outside}{re.escape(header)}$", opened[source]):
                found.add(header)
                break
    return sorted(found)
