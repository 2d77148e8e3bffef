"""Read the commands that a build would run, as Ninja or a dry run of make prints them."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from ..compiler.command import Command as Parsed
from ..description import WORK
from ..process import measured
from . import Answer

_PROGRAM = re.compile(r"nvcc|(\S+-)?(gcc|g\+\+|cc|c\+\+|ar)(-\d+)?")
_DIRECTORY = re.compile(r"\S*make(?:\[\d+\])?: (Entering|Leaving) directory '(.*)'")
_ARCH_VALUE = re.compile(r"(sm|compute|lto)_\d+[af]?|arch=compute_\d+[af]?,code=[\w,\[\]\"\\]+")
_LIBRARY = re.compile(r"lib(.+?)\.(?:a|so(?:\.[\d.]+)?)")


class Command(NamedTuple):
    """One call of a compiler or the archiver."""

    directory: Path
    program: str
    words: list[str]

    @property
    def parsed(self) -> Parsed:
        return _parsed(self.directory, self.program, tuple(self.words))

    @property
    def sources(self) -> list[Path]:
        return [self.directory / source.path for source in self.parsed.sources]

    @property
    def is_cuda(self) -> bool:
        return self.parsed.is_nvcc and any(source.language == "cu" for source in self.parsed.sources)

    @property
    def output(self) -> Path | None:
        if self.program.endswith("ar"):
            return next((self.directory / word for word in self.words if word.endswith(".a")), None)
        return self.directory / named if (named := self.parsed.value("-o")) else None


@cache
def _parsed(directory: Path, program: str, words: tuple[str, ...]) -> Parsed:
    return Parsed(program, words, directory=directory)


def _simple_commands(line: str) -> list[list[str]]:
    lexer = shlex.shlex(line, posix=True, punctuation_chars=";&|()")
    lexer.whitespace_split, lexer.commenters = True, ""
    with suppress(ValueError):  # an unclosed quote: this line is not a command
        return [list(words) for is_operator, words in groupby(lexer, _is_operator) if not is_operator]
    return []


def _is_operator(word: str) -> bool:
    return bool(word) and not word.strip(";&|()")  # an empty word is an argument, as in -Xcompiler ""


def parse(listing: str, top: Path) -> Iterator[Command]:
    """The calls in a listing of shell commands that start in `top`."""
    directories = [top]
    for line in listing.replace("\\\n", " ").splitlines():
        if moved := _DIRECTORY.fullmatch(line):
            directories = [*directories, Path(moved[2])] if moved[1] == "Entering" else directories[:-1] or [top]
            continue
        directory = directories[-1]
        for words in _simple_commands(line):
            names = [word.rpartition("/")[2] for word in words]
            if words[0] == "cd" and len(words) == 2:
                directory /= words[1]
            elif names[0] == "cmake" and words[-2:-1] == ["-P"]:
                yield from _find_cuda_call(directory / words[-1])
            elif names[0] not in ("echo", "printf"):
                calls = (Command(directory, n, words[at + 1 :]) for at, n in enumerate(names) if _PROGRAM.fullmatch(n))
                yield from [*calls][:1]


def _find_cuda_call(script: Path) -> Iterator[Command]:
    """FindCUDA writes a script for each source, which calls nvcc."""
    text = script.read_text(encoding="utf-8", errors="replace") if script.is_file() else ""
    settings = re.findall(r'(?m)^set\((\w+) +(?:"|\[==\[)?(.*?)(?:"|\]==\])? *\)(?: *#.*)?$', text)
    lists = {name: re.findall(r"[^; ]+", value) for name, value in reversed(settings)}
    if "CUDA_NVCC_FLAGS" in lists:
        words = [word for name in ("source_file", "CUDA_NVCC_FLAGS", "nvcc_flags") for word in lists.get(name, [])]
        words += [f"-I{path}" for path in lists.get("CUDA_NVCC_INCLUDE_DIRS", [])]
        words += [f"-D{macro}" for macro in lists.get("CUDA_NVCC_COMPILE_DEFINITIONS", [])]
        yield Command(script.parent, "nvcc", [*words, *lists.get("CUDA_NVCC_FLAGS_RELEASE", [])])


def from_ninja(build: Path) -> list[Command]:
    """The calls of a configured build's default targets."""
    return list(parse(measured(["ninja", "-C", build, "-t", "commands"]).output, build.absolute()))


def made_libraries(commands: Sequence[Command]) -> list[Path]:
    outputs = (command.output for command in commands)
    return sorted({Path(os.path.normpath(path)) for path in outputs if path and _LIBRARY.fullmatch(path.name)})


def _linked(command: Command) -> Iterator[str]:
    yield from command.parsed.values("-l")
    for file in command.parsed.inputs:
        if file.startswith("/") and (library := _LIBRARY.fullmatch(file.rpartition("/")[2])):
            yield library[1]


def summarise(commands: Sequence[Command], answer: Answer) -> None:
    """Add to the answer what the commands show."""
    made = made_libraries(commands)
    own = {re.sub(_LIBRARY, r"\1", path.name) for path in made}
    answer.needs = sorted({*answer.needs, *(name for command in commands for name in _linked(command))} - own)
    tops = ((WORK / "build").absolute(), Path.cwd())
    places = ([path.relative_to(top) for top in tops if path.is_relative_to(top)] for path in made)
    answer.libraries = [str(found[0]) for found in places if found]
    named = [command.parsed.archs for command in commands if command.is_cuda]
    answer.compiles_cuda, answer.names_archs = bool(named), any(named)
    # A list where nvcc expects a single arch does not count as naming any.
    valid = (value for values in named for value in values if _ARCH_VALUE.fullmatch(value))
    answer.archs = sorted({int(number) for value in valid for number in re.findall(r"_(\d+)", value)})
    has_openmp = [any(re.search(r"-fopenmp|gomp", word) for word in command.words) for command in commands]
    shared = [has for command, has in zip(commands, has_openmp) if "-shared" in command.words]
    answer.lacks_openmp = (any(has_openmp) or "omp.h" in answer.headers) and bool(shared) and not any(shared)
