"""The files that stand in for a survey's outputs. Each holds the id of its call, and reports that id if it is run."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from pathlib import Path

from ...compiler.command import Command, Mode, items
from ...process import measured
from ..paths import Paths
from ..store import sha256
from . import NOTES

RAN = NOTES / "ran"  # the marks of the placeholders that were run or loaded
ID_LENGTH = 32
_MARK = "kit-placeholder-{}"
_MARKS = re.compile(_MARK.format(f"([0-9a-f]{{{ID_LENGTH}}})").encode())
_BLANK = _MARK.format("0" * ID_LENGTH)
# The weak `main` lets a link that passes no launcher succeed. 02002101 is: write, create, append, close on exec.
_SOURCE = f"""
int open(const char *, int, ...), close(int);
long write(int, const void *, unsigned long);
static const char mark[] = "{_BLANK}";
__attribute__((constructor)) static void report(void) {{
  int file = open("{RAN}", 02002101, 0644);
  write(file, mark, sizeof mark);
  close(file);
}}
__attribute__((weak)) int main(void) {{ return 1; }}
"""


def ids_in(data: bytes) -> set[str]:
    return {found.decode() for found in _MARKS.findall(data)}


def write(command: Command, output: str, compiler: str, identity: str) -> None:
    """Write an object, a library or a program, as the command would. Device code gets a line of text."""
    if command.mode in (Mode.PTX, Mode.CUBIN, Mode.FATBIN):
        blank = f"{_BLANK}\n".encode()
    elif command.mode is Mode.LINK and not command.has("-r"):
        blank = _blank(compiler, ["-shared"] if is_library(command) else [])
    else:
        blank = _blank(compiler, ["-c"])
    Path(output).unlink(missing_ok=True)
    Path(output).write_bytes(blank.replace(_BLANK.encode(), _MARK.format(identity).encode()))
    Path(output).chmod(0o755 if command.mode is Mode.LINK else 0o644)


def is_library(command: Command) -> bool:
    return command.has("-shared") or command.host.has("-shared")


def _blank(compiler: str, options: list[str]) -> bytes:
    """The first call that needs a kind of placeholder compiles it, and the others only fill in their id."""
    file = NOTES / f"blank-{sha256(str([compiler, options]))[:16]}"
    if not file.exists():
        source, partial = (file.with_suffix(f".{os.getpid()}{suffix}") for suffix in (".c", ".out"))
        source.write_text(_SOURCE)
        words = [compiler, "-w", "-fPIC", *options, "-x", "c", source, "-o", partial]
        if (outcome := measured(words, env={**os.environ, "KIT_NESTED": "1"})).code:
            raise OSError(f"cannot compile a placeholder: {outcome.output}")
        partial.replace(file)
    return file.read_bytes()


def linked_into(command: Command, paths: Paths) -> set[str]:
    """The ids of the placeholders among a link's objects, archives and libraries."""
    return {found for file in _link_inputs(command, paths) for found in ids_in(file.read_bytes())}


def _link_inputs(command: Command, paths: Paths) -> Iterator[Path]:
    def listed(*names: str) -> list[str]:
        return [item for value in command.values(*names) for item in items(value)]

    libraries = (
        f"{directory}/{name[1:] if name.startswith(':') else f'lib{name}{suffix}'}"
        for directory in listed("-L")
        for name in listed("-l")
        for suffix in (".so", ".a")
    )
    for name in dict.fromkeys([*command.inputs, *listed("-Wl,", "-Xlinker"), *libraries]):
        if os.path.isfile(name) and paths.is_in_source(os.path.abspath(name)):  # noqa: PTH113, PTH100 (any word)
            with Path(name).open("rb") as file:
                is_thin = file.read(7) == b"!<thin>"  # such an archive only names its members
            members = measured(["ar", "t", name]).output.splitlines() if is_thin else [name]
            yield from filter(Path.is_file, map(Path, members))
