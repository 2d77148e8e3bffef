"""A compiler call in a part's build: it is noted and stood in for, or it is one of the share and runs."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ...compiler import toolkit
from ...compiler.command import Command, Mode
from ...compiler.listing import COMPILE, PREPROCESS
from ...compiler.options import Role
from ...process import Outcome
from ..cached_call import CachedCall
from ..paths import Paths, is_probe
from ..store import key_of, sha256
from . import AT_ONCE, NOTES, ORDERS, costs, placeholders
from .units import Unit, can_split, jobs_by_unit, run_units

UNITS = "KIT_UNITS"  # the variable that tells a call which of its units to run, as JSON


class Note(NamedTuple):
    """A call whose output is a placeholder."""

    argv: list[str]  # for the launcher
    cwd: str
    env: dict[str, str]
    output: str
    linked: list[str]  # the ids of the placeholders among its inputs
    # The rest is empty for a mere link.
    languages: dict[str, str]  # by source
    digest: str  # of the sources' contents
    directories: list[str]  # of the project's headers
    units: list[Unit]
    can_split: bool


def read_notes() -> Iterator[tuple[str, Note]]:
    for file in sorted(NOTES.glob("*.json")):
        note = Note(*json.loads(file.read_bytes()))
        yield file.stem, note._replace(units=[Unit(*unit) for unit in note.units])


def digest_of(sources: list[Path]) -> str:
    return key_of([sha256(source.read_bytes()) if source.is_file() else None for source in sources])


def stands_in(command: Command) -> bool:
    """Answer a call that the engine would run as it is, if that only makes sense with real objects."""
    return _stands_in_for_link(command) or _stands_in_for_dependencies(command)


def _stands_in_for_dependencies(command: Command) -> bool:
    """FindCUDA and many Makefiles preprocess each source for its headers. Only -MG could bring in a further step."""
    if not command.has("-M", "-MM") or "-MG" in command.words or not command.sources or command.reads_standard_input:
        return False
    file, paths = command.value("-MF") or command.value("-o"), Paths.of_call()
    if _is_check(command, _own_directories(command, paths), file or ".", paths):
        return False
    sources = (source.path.replace(" ", "\\ ") for source in command.sources)
    rules = "".join(f"{command.value('-MT') or f'{Path(source).stem}.o'} : {source}\n" for source in sources)
    if file and file != "-":
        Path(file).write_bytes(os.fsencode(rules))
    else:
        os.write(1, os.fsencode(rules))
    return True


def _stands_in_for_link(command: Command) -> bool:
    """A link of placeholders becomes a placeholder, which knows what went into it."""
    has_kernels = command.is_nvcc and command.sources
    if command.mode not in (Mode.LINK, Mode.DEVICE_LINK) or has_kernels or not command.output:
        return False
    if linked := placeholders.linked_into(command, Paths.of_call()):
        compiler = toolkit.cxx_compiler() if command.is_nvcc else command.program
        _stand_in(command, compiler, _note(command.output, linked))
    return bool(linked)


def run(call: CachedCall) -> Outcome:
    if share := os.environ.get(UNITS):
        return run_units(call, [Unit(*unit) for unit in json.loads(share)])
    command, graph = call.command, call.graph
    if not command.sources or len(graph.outputs) != 1:
        return call.run()
    gcc = graph.of_kind(PREPROCESS, COMPILE)[0].stage.command
    note = _note(
        graph.outputs[0], placeholders.linked_into(command, call.paths) if command.mode is Mode.LINK else set()
    )
    note = note._replace(
        languages=dict(command.sources),
        digest=digest_of([Path(source.path) for source in command.sources]),
        directories=_own_directories(gcc, call.paths),
        units=list(jobs_by_unit(graph)),
        can_split=can_split(graph),
    )
    is_check = _is_check(command, note.directories, note.output, call.paths)
    if not note.linked and (is_check or note.digest in json.loads((ORDERS / AT_ONCE).read_bytes())):
        return call.run()
    _stand_in(command, gcc.program, note)
    if call.dependency_file:  # automake moves it, and fails if it is not there
        Path(call.dependency_file).write_bytes(os.fsencode(note.output.replace(" ", "\\ ") + ":\n"))
    return Outcome(0)


def _own_directories(command: Command, paths: Paths) -> list[str]:
    directories = (str(Path(one.value).absolute()) for one in command.of_role(Role.INCLUDE_DIRECTORY))
    return list(filter(paths.is_in_source, directories))


def _is_check(command: Command, directories: list[str], output: str, paths: Paths) -> bool:
    """Whether the build may only want to know if this compiles. A placeholder would tell it that anything does."""
    sources = [str(Path(source.path).absolute()) for source in command.sources]
    if any(is_probe(file, paths.root) for file in (*sources, str(Path(output).absolute()))):
        return True
    return not command.of_role(Role.FORCED_INCLUDE) and all(
        costs.reach_of(source, directories, follow=False).stands_alone for source in sources
    )


def _note(output: str, linked: set[str]) -> Note:
    return Note(sys.argv[1:], str(Path.cwd()), dict(os.environ), output, sorted(linked), {}, "", [], [], False)


def _stand_in(command: Command, compiler: str, note: Note) -> None:
    identity = key_of(note.cwd, note.argv)[: placeholders.ID_LENGTH]
    placeholders.write(command, note.output, compiler, identity)
    partial = NOTES / f"{identity}.{os.getpid()}"
    partial.write_text(json.dumps(note))
    partial.replace(NOTES / f"{identity}.json")
