"""What a project's compilers gave, remembered for as long as every file that they looked at is unchanged.

A header that was looked for and not found counts too, since a new file can shadow another. No compiler lists those,
so a preloaded library (`preload.py`) notes each path that the compiler opens or asks about.
"""

from __future__ import annotations

import fcntl
import json
import os
import stat
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from ..description import SOURCE_ROOT, toolchain_id
from .store import Store, bundle, key_of, sha256, unbundle

States = dict[str, str]  # path -> the sha256 of a file, or one of these:
ABSENT, NOT_A_FILE = "", "/"

_VARIANTS = 8  # states of its files in which one command is remembered
_TOOLCHAIN = ("/usr/", "/opt/", "/lib", "/bin/", "/sbin/", "/etc/", "/proc/", "/sys/", "/dev/")
_VARIABLES = ("CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "GCC_EXEC_PREFIX", "COMPILER_PATH", "SOURCE_DATE_EPOCH")
_CLOCK = ("__TIMESTAMP__", "__TIME__", "__DATE__")
ARCH_LIST = "__CUDA_ARCH_LIST__"


class Paths(NamedTuple):
    """Where the source is. Its name holds the package's name and version, which must not reach any key or object."""

    root: str

    def portable(self, text: str) -> str:
        return text.replace(self.root, SOURCE_ROOT)

    def real(self, text: str) -> str:
        return text.replace(SOURCE_ROOT, self.root)

    def is_toolchains(self, path: str) -> bool:
        """Whether a file lies where the build cannot write, so that the toolchain's id stands for it."""
        path = os.path.abspath(path)  # noqa: PTH100 (links are not followed)
        return not f"{path}/".startswith(f"{self.root}/") and (path.startswith(_TOOLCHAIN) or not toolchain_id())


class Reading(NamedTuple):
    """What some commands looked at."""

    states: States
    macros: frozenset[str] = frozenset()  # those of _CLOCK and ARCH_LIST that the files mention
    is_settled: bool = True  # nothing changed meanwhile, and nothing went unseen

    def plus(self, other: Reading) -> Reading:
        return Reading({**self.states, **other.states}, self.macros | other.macros, self.is_settled & other.is_settled)


@cache
def _look(path: str) -> tuple[str, frozenset[str]]:
    try:
        if not stat.S_ISREG(os.stat(path).st_mode):  # noqa: PTH116
            return NOT_A_FILE, frozenset()
        data = Path(path).read_bytes()
    except OSError:
        return ABSENT, frozenset()
    is_text = not data.startswith(b"\x7fELF")
    return sha256(data), frozenset(macro for macro in (*_CLOCK, ARCH_LIST) if is_text and macro.encode() in data)


@cache
def _mentions_arch_list(path: str) -> bool:
    """Whether a file is a header that does. The toolchain has thousands, so this does no more than it must."""
    if "/include/" not in path or not path.endswith((".h", ".cuh", ".hpp", ".inl")):
        return False
    try:
        with open(path, "rb", buffering=0) as file:  # noqa: PTH123
            return ARCH_LIST.encode() in file.read()
    except OSError:
        return False


class Tracer:
    """Notes the paths that commands look at, in files under `directory`, which was made when the call began."""

    def __init__(self, directory: str, paths: Paths) -> None:
        self.directory, self.paths = directory, paths
        self.since = Path(directory).stat().st_ctime_ns

    def environment(self, name: str) -> dict[str, str]:
        trace = Path(self.directory, f"{name}.trace").absolute()
        trace.write_bytes(b"")
        return {"KIT_TRACE": str(trace)}

    def reading(self, name: str, program: str, outputs: Iterable[str], for_cuda: bool) -> Reading:
        seen = set(os.fsdecode(Path(self.directory, f"{name}.trace").read_bytes()).split("\0")) - {"", *outputs}
        seen = {path for path in seen if self.directory not in path}
        # Only a compiler that does not load the library looks at nothing, such as one that is linked statically.
        settled, states, macros = bool(seen), {}, frozenset[str]()
        for path in {*seen, program}:
            if not self.paths.is_toolchains(path):
                state, mentioned = _look(path)
                states[self.paths.portable(path)] = state
                settled = settled and not self._has_changed(path, state)
                macros |= mentioned
            elif for_cuda and ARCH_LIST not in macros and _mentions_arch_list(path):
                macros |= {ARCH_LIST}
        return Reading(states, macros, settled)

    def _has_changed(self, path: str, state: str) -> bool:
        try:
            return state != NOT_A_FILE and os.stat(path).st_ctime_ns > self.since  # noqa: PTH116
        except OSError:
            return state != ABSENT


class Memo:
    def __init__(self, directory: Path, paths: Paths) -> None:
        self.store, self.paths = Store(directory), paths

    @classmethod
    def open(cls, paths: Paths) -> Memo | None:
        """There is a memo only where something identifies the toolchain."""
        directory = os.environ.get("KIT_CACHE")
        return cls(Path(directory), paths) if directory and toolchain_id() else None

    def key(self, cwd: str, *values: object) -> str:
        variables = [self.paths.portable(os.environ.get(name, "")) for name in _VARIABLES]
        return key_of(toolchain_id(), _engine_digest(), variables, self.paths.portable(cwd), values)

    @contextmanager
    def turn(self, key: str) -> Iterator[None]:
        """Make another cell's equal call wait for this one."""
        self.store.directory.mkdir(parents=True, exist_ok=True)
        with (self.store.directory / "calls.lock").open("a") as file:
            fcntl.lockf(file, fcntl.LOCK_EX, 1, int(key[:15], 16))
            yield

    def recall(self, key: str) -> tuple[Any, dict[str, bytes], Reading] | None:
        for states in self._variants(key):
            unchanged = all(_look(self.paths.real(path))[0] == state for path, state in states.items())
            if unchanged and (entry := self.store.get(key_of(key, states))):
                (facts, macros), files = unbundle(entry)
                return facts, files, Reading(states, frozenset(macros))
        return None

    def note(self, key: str, reading: Reading, facts: object, files: Mapping[str, bytes]) -> None:
        clock = _CLOCK[:1] if os.environ.get("SOURCE_DATE_EPOCH") else _CLOCK
        if reading.is_settled and reading.macros.isdisjoint(clock):
            self.store.put(key_of(key, reading.states), bundle([facts, sorted(reading.macros)], files))
            others = [states for states in self._variants(key) if states != reading.states]
            self.store.put(key, json.dumps([reading.states, *others][:_VARIANTS]).encode())

    def _variants(self, key: str) -> list[States]:
        variants: list[States] = json.loads(self.store.get(key) or b"[]")
        return variants


@cache
def _engine_digest() -> str:
    """Another release of the engine may make other bytes of the same call."""
    read = __spec__.loader.get_data  # type: ignore[union-attr]
    names = ("call", "listing", "memo", "pipeline", "preprocessed", "preload", "shared_headers")
    return sha256(b"".join(read(str(Path(__file__).with_name(f"{name}.py"))) for name in names))
