"""The files that a compiler looked at, with their contents' hashes.

A header that was looked for and not found counts too, since a new file can shadow another. No compiler lists those,
so a preloaded library (`preload.py`) notes each path that the compiler opens or asks about.
"""

from __future__ import annotations

import os
import stat
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import NamedTuple

from .paths import Paths
from .preload import CLOCK
from .store import sha256

# The states of a path, beside the sha256 of a plain file.
ABSENT, DIRECTORY, UNKNOWN = "", "/", "?"
# Stands for the source root among the inputs, where an output may hold that path. Its state is the path itself.
ROOT = "<source root>"
# GCC asks for its terminal and its memory, and reads a random number that plain objects do not hold.
_HARMLESS = ("/dev/null", "/dev/tty", "/dev/urandom", "/proc/meminfo", "/proc/self/cwd", "/proc/self/exe")


class Inputs(NamedTuple):
    states: dict[str, str]  # by portable path
    are_known: bool = True  # all of them were seen, and none changed while the compiler ran

    def plus(self, other: Inputs) -> Inputs:
        return Inputs({**self.states, **other.states}, self.are_known and other.are_known)

    def tied_to(self, paths: Paths) -> Inputs:
        """Let the result serve only a source at the same path."""
        return self.plus(Inputs({ROOT: paths.root}))

    def are_unchanged(self, paths: Paths) -> bool:
        return all(
            state == (paths.root if path == ROOT else state_of(paths.real(path))) for path, state in self.states.items()
        )


@cache
def state_of(path: str) -> str:
    """A pipe or a device has no state that could be checked later, and to read it would use it up."""
    try:
        mode = os.stat(path).st_mode  # noqa: PTH116
        if stat.S_ISDIR(mode):
            return UNKNOWN if path.endswith(".gch") else DIRECTORY  # GCC tries every file in a .gch directory
        is_plain = stat.S_ISREG(mode) and not path.startswith(("/dev/stdin", "/dev/fd/", "/proc/self/fd/"))
        return sha256(Path(path).read_bytes()) if is_plain else UNKNOWN
    except (FileNotFoundError, NotADirectoryError):
        return ABSENT
    except OSError:
        return UNKNOWN


class Tracer:
    """Notes the paths that commands look at, in files under `directory`, which was made when the call began."""

    def __init__(self, directory: str, paths: Paths) -> None:
        self.directory, self.paths = directory, paths
        self.since = Path(directory).stat().st_ctime_ns

    def environment(self, name: str) -> dict[str, str]:
        trace = Path(self.directory, f"{name}.trace").absolute()
        trace.write_bytes(b"")
        return {"KIT_TRACE": str(trace)}

    def inputs(self, name: str, program: str, outputs: Iterable[str]) -> Inputs:
        """A file that the command wrote, and that is not among `outputs`, makes the inputs unknown."""
        seen = set(os.fsdecode(Path(self.directory, f"{name}.trace").read_bytes()).split("\0")) - {""}
        # A compiler that seems to look at nothing has not loaded the library: it is linked statically.
        are_known, states = bool(seen) and CLOCK not in seen, {}
        for path in {*seen, program} - {CLOCK, *outputs, *_HARMLESS}:
            if self.directory not in path and not self.paths.is_toolchains(path):
                states[self.paths.portable(path)] = state = state_of(path)
                are_known = are_known and state != UNKNOWN and not self._has_changed(path, state)
        return Inputs(states, are_known)

    def _has_changed(self, path: str, state: str) -> bool:
        try:
            return state != DIRECTORY and os.stat(path).st_ctime_ns > self.since  # noqa: PTH116
        except OSError:
            return state != ABSENT
