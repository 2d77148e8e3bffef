"""The one parser of compiler command lines: words, response files and NVCC_*_FLAGS become a `Command`."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from enum import Enum, auto
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from .options import GCC, LANGUAGES, NVCC, Option, Role

FLAG_VARIABLES = ("NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS")
_MAX_NESTING = 16  # response files may include themselves
_GCC_NAME = re.compile(r"([\w.]+-)*(gcc|g\+\+|cc|c\+\+)(-[\d.]+)?")
_NVCC_WORD = re.compile(r'(?:\\.|"(?:\\.|[^"\\])*"|\S)+', re.DOTALL)
_GCC_WORD = re.compile(r"""(?:\\.|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|\S)+""", re.DOTALL)
_GCC_QUOTING = re.compile(r"""\\(.)|"((?:\\.|[^"\\])*)"|'((?:\\.|[^'\\])*)'""", re.DOTALL)
_LIST_ITEM = re.compile(r'(?:\\.|"[^"]*"|[^,])+')


class Mode(Enum):
    """What a call makes."""

    QUERY = auto()  # nothing: it asks about the compiler
    TEXT = auto()  # preprocessed source or a list of headers, or only messages
    ASSEMBLY = auto()
    PRECOMPILED_HEADER = auto()
    PTX = auto()  # or another intermediate code for one virtual arch
    CUBIN = auto()
    FATBIN = auto()
    OBJECT = auto()
    DEVICE_LINK = auto()
    ARCHIVE = auto()
    LINK = auto()
    RUN = auto()


# If a call has several of these options, the one that stops earliest wins.
_MODES = {
    Mode.TEXT: ("-E", "-M", "-MM", "-fsyntax-only"),
    Mode.ASSEMBLY: ("-S", "-cuda"),
    Mode.PTX: ("-ptx", "-optix-ir", "-ltoir"),
    Mode.DEVICE_LINK: ("-dlink",),
    Mode.CUBIN: ("-cubin",),
    Mode.FATBIN: ("-fatbin",),
    Mode.OBJECT: ("-c", "-dc", "-dw"),
    Mode.ARCHIVE: ("-lib",),
    Mode.RUN: ("-run",),
}


class Argument(NamedTuple):
    """An option with its value, or an input file."""

    role: Role
    name: str  # the option's first name in the table, however it was spelled
    value: str
    words: tuple[str, ...]  # as it was spelled


class Source(NamedTuple):
    path: str
    language: str  # as -x names it


def is_gcc(program: str) -> bool:
    return bool(_GCC_NAME.fullmatch(program.rpartition("/")[2]))


def is_nvcc(program: str) -> bool:
    return program.rpartition("/")[2] == "nvcc"


def items(value: str) -> list[str]:
    """The items of an nvcc option that takes a list. A comma in quotes or after a backslash separates nothing."""
    return [item.replace("\\,", ",") for item in _LIST_ITEM.findall(value)]


def host_words(values: Iterable[str]) -> list[str]:
    """The words that -Xcompiler options give the host compiler. nvcc starts it through a shell."""
    try:
        return [word for value in values for item in items(value) for word in shlex.split(item)]
    except ValueError:  # an open quote, which nvcc will report
        return []


def _unescaped(text: str) -> str:
    return re.sub(r"(?s)\\(.)", r"\1", text)


def _file_words(text: str, for_nvcc: bool) -> list[str]:
    """Split a response file. nvcc knows only double quotes, and drops them even after one backslash."""
    if for_nvcc:
        return [re.sub(r'(?<!\\)"', "", _unescaped(word)) for word in _NVCC_WORD.findall(text)]
    words = _GCC_WORD.findall(text)
    return [_GCC_QUOTING.sub(lambda match: match[1] or _unescaped(match[2] or match[3] or ""), word) for word in words]


def _look_up(word: str, for_nvcc: bool) -> tuple[Option | None, str | None]:
    """The option that a word starts, and its value if that is joined to it."""
    table = NVCC if for_nvcc else GCC
    if option := table.get(word):
        return option, None if option.arity in (":", "+") else ""
    name, equals, value = word.partition("=")
    if equals and (for_nvcc or name.startswith("--")) and (option := table.get(name)) and option.arity:
        return option, value
    for end in range(min(len(word) - 1, 32), 1, -1):
        if (option := table.get(word[:end])) and option.arity in ("+", "*"):
            if for_nvcc and option.name in ("-O", "-t", "-m") and not word[end:].isdigit():
                break  # such as -march, which nvcc may pass on to the host compiler
            return option, word[end:]
    return None, None


def _read(words: Iterable[str], for_nvcc: bool, directory: Path, depth: int = 0) -> Iterator[Argument]:
    def of_files(names: Sequence[str], spelled: tuple[str, ...]) -> Iterator[Argument]:
        # Reading a pipe here would leave nothing for the compiler to read.
        if depth < _MAX_NESTING and names and all(os.path.isfile(directory / name) for name in names):  # noqa: PTH113
            for name in names:
                text = os.fsdecode((directory / name).read_bytes())
                yield from _read(_file_words(text, for_nvcc), for_nvcc, directory, depth + 1)
        else:
            yield Argument(Role.UNKNOWN, spelled[0], "", spelled)

    rest = iter(words)
    for word in rest:
        if word.startswith("@") and not for_nvcc:
            yield from of_files([word[1:]], (word,))
            continue
        if word == "-" or not word.startswith("-"):
            yield Argument(Role.INPUT, "", word, (word,))
            continue
        option, value = _look_up(word, for_nvcc)
        spelled: tuple[str, ...] = (word,)
        if option and value is None and (value := next(rest, None)) is not None:
            spelled = (word, value)
        if not option or value is None:
            yield Argument(Role.UNKNOWN, word, "", spelled)
        elif option.role is Role.RESPONSE_FILE:
            yield from of_files(items(value), spelled)
        else:
            yield Argument(option.role, option.name, value, spelled)


class Command:
    """One call of nvcc, or of a compiler that takes GCC's options. A rewrite makes a new one."""

    def __init__(
        self, program: str, words: Sequence[str], environ: Mapping[str, str] | None = None, directory: Path = Path()
    ) -> None:
        """`environ` is where nvcc finds its NVCC_*_FLAGS. Response files are looked for in `directory`."""
        self.program, self.words, self.directory = program, list(words), directory
        self.is_nvcc = is_nvcc(program)
        self.variables = {name: environ[name] for name in FLAG_VARIABLES if environ and name in environ}
        before, after = (_NVCC_WORD.findall(self.variables.get(name, "")) * self.is_nvcc for name in FLAG_VARIABLES)
        self.arguments = list(_read([*before, *words, *after], self.is_nvcc, directory))

    def with_arguments(self, arguments: Iterable[Argument]) -> Command:
        """A copy with other arguments.

        If they differ, response files and NVCC_*_FLAGS are expanded onto its command line.
        """
        if (arguments := list(arguments)) == self.arguments:
            return self
        words = [word for argument in arguments for word in argument.words]
        return Command(self.program, words, None if self.is_nvcc else self.variables, self.directory)

    def extended(self, before: Sequence[str] = (), after: Sequence[str] = ()) -> Command:
        if not before and not after:
            return self
        return Command(self.program, [*before, *self.words, *after], self.variables, self.directory)

    def environment(self) -> dict[str, str]:
        """This process's variables, with the NVCC_*_FLAGS that the command still relies on."""
        return {name: value for name, value in os.environ.items() if name not in FLAG_VARIABLES} | self.variables

    def of_role(self, *roles: Role) -> list[Argument]:
        return [argument for argument in self.arguments if argument.role in roles]

    def has(self, *names: str) -> bool:
        return any(argument.name in names for argument in self.arguments)

    def values(self, *names: str) -> list[str]:
        return [argument.value for argument in self.arguments if argument.name in names]

    def value(self, name: str) -> str | None:
        """The value of an option. If it is repeated, the last one wins."""
        return next(reversed(self.values(name)), None)

    @property
    def inputs(self) -> list[str]:
        return self.values("")

    @cached_property
    def sources(self) -> list[Source]:
        """The inputs that are compiled. GCC's -x applies to the files after it, and nvcc's to all."""
        sources, language = [], self.value("-x") if self.is_nvcc else None
        for argument in self.of_role(Role.INPUT, Role.LANGUAGE):
            if argument.role is Role.INPUT:
                if found := language or LANGUAGES.get(Path(argument.value).suffix[1:]):
                    sources.append(Source(argument.value, found))
            elif not self.is_nvcc:
                language = None if argument.value == "none" else argument.value
        return sources

    @cached_property
    def mode(self) -> Mode:
        has_work = self.inputs or (self.has("-o") and self.of_role(Role.LINKER))
        if self.of_role(Role.QUERY) or not has_work:
            return Mode.QUERY
        named = {argument.name for argument in self.of_role(Role.MODE)}
        mode = next((mode for mode, names in _MODES.items() if named.intersection(names)), Mode.LINK)
        is_header = self.sources and all(source.language.endswith("-header") for source in self.sources)
        return Mode.PRECOMPILED_HEADER if is_header and mode in (Mode.OBJECT, Mode.LINK) and not self.is_nvcc else mode

    @property
    def output(self) -> str | None:
        """The file that -o names. Without -o, an object is named after its one source."""
        if (named := self.value("-o")) is None and self.mode is Mode.OBJECT and len(self.inputs) == 1:
            return str(Path(self.value("-odir") or "", f"{Path(self.inputs[0]).stem}.o"))
        return named

    @property
    def archs(self) -> list[str]:
        """The values of -arch, -code and -gencode."""
        return [argument.value for argument in self.of_role(Role.ARCH)]

    @cached_property
    def host(self) -> Command:
        """The options that nvcc passes straight to the host compiler. For any other compiler, the command itself."""
        if not self.is_nvcc:
            return self
        passed_on = [
            word
            for argument in self.of_role(Role.HOST_FLAGS, Role.UNKNOWN)
            for word in (host_words([argument.value]) if argument.role is Role.HOST_FLAGS else argument.words)
        ]
        return Command("g++", passed_on, directory=self.directory)

    @property
    def reads_standard_input(self) -> bool:
        return any(file == "-" or file.startswith(("/dev/stdin", "/dev/fd/", "/proc/self/fd/")) for file in self.inputs)

    @property
    def has_debug_information(self) -> bool:
        """Whether GCC may record its working directory and its sources' lines."""
        return self.value("-g") not in (None, "0") or self.has("-Wa,", "-Xassembler")
