"""A project's own cache: results that hold for as long as every file that their compiler looked at is unchanged.

A command's cache key leads to its manifest, which lists the sets of inputs that the command was seen with. The key and
the set that still matches lead to the result.
"""

from __future__ import annotations

import fcntl
import json
import os
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from ..compiler.command import Command
from ..compiler.options import Role
from ..compiler.toolkit import KIT
from ..description import toolchain_id
from .inputs import Inputs
from .paths import Paths
from .store import Store, bundle, key_of, sha256, unbundle

_MAX_INPUT_SETS = 8  # in one manifest
# The variables that change what GCC makes or says.
_VARIABLES = (
    *("CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "GCC_EXEC_PREFIX", "COMPILER_PATH", "SOURCE_DATE_EPOCH"),
    *("DEPENDENCIES_OUTPUT", "SUNPRO_DEPENDENCIES", "GCC_COMPARE_DEBUG", "GCC_COLORS", "LANG", "LC_ALL"),
)


class Entry(NamedTuple):
    facts: Any  # a JSON value
    files: dict[str, bytes]
    inputs: Inputs


def key_words(command: Command, paths: Paths) -> list[str]:
    """A host compiler's arguments as a cache key has them. A path in a macro can reach the code, so it stays."""
    return [
        word if argument.role is Role.MACRO else paths.portable(word)
        for argument in command.arguments
        for word in argument.words
    ]


def may_hide_root(command: Command, paths: Paths) -> bool:
    """Whether the output may hold the source's path, or a part of it, in a form that a search would miss."""
    mapped = (argument.value.partition("=")[0] for argument in command.of_role(Role.PREFIX_MAP))
    shortens_root = any(paths.root.startswith(old) and old != paths.root for old in mapped)
    return shortens_root or bool(command.of_role(Role.HIDES_PATHS))


class ProjectCache:
    def __init__(self, directory: Path, paths: Paths) -> None:
        self.store, self.paths = Store(directory), paths

    @classmethod
    def open(cls, paths: Paths) -> ProjectCache | None:
        """There is a cache only where something identifies the toolchain."""
        directory = os.environ.get("KIT_CACHE")
        return cls(Path(directory), paths) if directory and toolchain_id() else None

    def key(self, cwd: str, *values: object) -> str:
        variables = [self.paths.portable(os.environ.get(name, "")) for name in _VARIABLES]
        return key_of(toolchain_id(), kit_digest(), variables, self.paths.portable(cwd), values)

    @contextmanager
    def lock(self, key: str) -> Iterator[None]:
        """Make another cell's equal call wait for this one. If that fails, both compile."""
        with ExitStack() as stack:
            with suppress(OSError):
                self.store.directory.mkdir(parents=True, exist_ok=True)
                file = stack.enter_context((self.store.directory / "calls.lock").open("a"))
                fcntl.lockf(file, fcntl.LOCK_EX, 1, int(key[:15], 16))
            yield

    def get(self, key: str) -> Entry | None:
        for states in self._manifest(key):
            if Inputs(states).are_unchanged(self.paths) and (stored := self.store.get(key_of(key, states))):
                return Entry(*unbundle(stored), Inputs(states))
        return None

    def put(self, key: str, inputs: Inputs, facts: object, files: Mapping[str, bytes]) -> None:
        """Store a result if all its inputs are known. One that holds the source's path serves only that path."""
        if any(os.fsencode(self.paths.root) in data for data in files.values()):
            inputs = inputs.tied_to(self.paths)
        if inputs.are_known:
            self.store.put(key_of(key, inputs.states), bundle(facts, files))
            others = [states for states in self._manifest(key) if states != inputs.states]
            self.store.put(key, json.dumps([inputs.states, *others][:_MAX_INPUT_SETS]).encode())

    def _manifest(self, key: str) -> list[dict[str, str]]:
        input_sets: list[dict[str, str]] = json.loads(self.store.get(key) or b"[]")
        return input_sets


@cache
def kit_digest() -> str:
    """Another release of the kit may make other bytes of the same call."""
    files = [KIT] if KIT.is_file() else sorted(KIT.glob("kit/**/*.py"))
    return sha256(b"".join(file.read_bytes() for file in files))
