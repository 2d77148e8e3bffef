"""A compiler call in a part's build: it is noted and stood in for, or it is one of the share and runs."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ...compiler import toolkit
from ...compiler.command import Argument, Command, Mode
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


def stands_in_for_link(command: Command) -> bool:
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
    included = (str(Path(one.value).absolute()) for one in _search_path(call))
    note = _note(
        graph.outputs[0], placeholders.linked_into(command, call.paths) if command.mode is Mode.LINK else set()
    )
    note = note._replace(
        languages=dict(command.sources),
        digest=digest_of([Path(source.path) for source in command.sources]),
        directories=[directory for directory in included if call.paths.is_in_source(directory)],
        units=list(jobs_by_unit(graph)),
        can_split=can_split(graph),
    )
    if not note.linked and (_is_check(call, note) or note.digest in json.loads((ORDERS / AT_ONCE).read_bytes())):
        return call.run()
    _stand_in(command, graph.of_kind(PREPROCESS, COMPILE)[0].stage.words[0], note)
    if call.dependency_file:  # automake moves it, and fails if it is not there
        Path(call.dependency_file).write_bytes(os.fsencode(note.output.replace(" ", "\\ ") + ":\n"))
    return Outcome(0)


def _search_path(call: CachedCall) -> list[Argument]:
    """As the host compiler gets it, since nvcc also takes lists and -Xcompiler."""
    return call.graph.of_kind(PREPROCESS, COMPILE)[0].stage.command.of_role(Role.INCLUDE_DIRECTORY)


def _is_check(call: CachedCall, note: Note) -> bool:
    """Whether the build may only want to know if this compiles. A placeholder would tell it that anything does."""
    sources = [str(Path(source).absolute()) for source in note.languages]
    if any(is_probe(file, call.paths.root) for file in (*sources, str(Path(note.output).absolute()))):
        return True
    return not call.command.of_role(Role.FORCED_INCLUDE) and all(
        costs.reach_of(source, note.directories, follow=False).stands_alone for source in sources
    )


def _note(output: str, linked: set[str]) -> Note:
    return Note(sys.argv[1:], str(Path.cwd()), dict(os.environ), output, sorted(linked), {}, "", [], [], False)


def _stand_in(command: Command, compiler: str, note: Note) -> None:
    identity = key_of(note.cwd, note.argv)[: placeholders.ID_LENGTH]
    placeholders.write(command, note.output, compiler, identity)
    partial = NOTES / f"{identity}.{os.getpid()}"
    partial.write_text(json.dumps(note))
    partial.replace(NOTES / f"{identity}.json")
