"""matrix.lock: the sources, the patches, the toolchains and the build date, pinned."""

import datetime
import os
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TypeVar

import msgspec
from filelock import FileLock

from cukiln.common.cache import cache_dir, size_limit, trim
from cukiln.common.files import (
    MAX_RECORD,
    Sha256,
    check_size,
    digest,
    file_sha256,
    json_bytes,
    read_versioned,
    replacing,
    write_json,
)
from cukiln.errors import CukilnError, InputError
from cukiln.kit.cpu import Cpu, this_cpu
from cukiln.matrix.model import FurtherSource, Matrix
from cukiln.toolchain import conda, environments, libstdcxx, sources
from cukiln.toolchain.sources import KEPT, Archive, PinnedSource, Wanted
from cukiln.toolchain.spec_text import further_files
from cukiln.toolchain.wheels import WheelFile

FORMAT = 2  # adds further sources, tags and wheels; a lock that has none of them is written as format 1
MAX_PATCH = 64 << 20  # bytes of each
_Pin = TypeVar("_Pin")


class Platform(msgspec.Struct):
    environments: dict[str, dict[conda.PackageFile, Sha256]] = {}  # conda specs -> package file -> sha256
    images: dict[str, str] = {}  # base image -> digest
    wheels: dict[str, dict[WheelFile, Sha256]] | msgspec.UnsetType = msgspec.UNSET  # requirements -> file -> sha256


class LockFile(msgspec.Struct):
    format: int = 1
    date: datetime.date = msgspec.field(default_factory=lambda: datetime.datetime.now(datetime.UTC).date())
    source: PinnedSource | None = None
    sources: dict[str, PinnedSource] | msgspec.UnsetType = msgspec.UNSET  # by their places in the source
    patches: dict[str, str] = {}  # also the further files of a packager's own spec
    platforms: dict[str, Platform] = {}  # by the CPU that their packages run on


_Saved = tuple[bytes, os.stat_result] | None


class Lock:
    """A matrix's lock. Asking for an entry pins it if it is missing; a pinned entry is never solved again.

    `locked` makes any change an error. With `write` off, new pins last only as long as this object;
    so too with `update`, which starts from nothing, until `save`.
    """

    def __init__(self, matrix: Matrix, *, locked: bool = False, update: bool = False, write: bool = True) -> None:
        self.matrix, self.locked, self.write = matrix, locked, write and not update
        self.path = matrix.path.with_suffix(".lock")
        self._holds_secret = False
        self.file = LockFile() if update else self._read()
        self._source: Archive | None = None
        self._further: dict[str, Archive] | None = None
        self.absent_submodules: dict[str, str] = {}  # in the directories packed so far, each with its commit
        self._source_use = ExitStack()
        weakref.finalize(self, self._source_use.close)
        self._history: list[tuple[_Saved, bytes]] = []  # the file before each write, and after it

    @contextmanager
    def in_use(self) -> Iterator["Lock"]:
        """Wrap a command.

        If it raises a cukiln error, the lock file is restored; otherwise the cache is trimmed after it.
        """
        limit = size_limit()
        try:
            with self._source_use:
                yield self
        except CukilnError:
            self._undo()
            raise
        trim(limit)

    def keep_changes(self) -> None:
        """Keep the pins so far whatever happens next, because something has been built from them."""
        self._history.clear()

    @property
    def epoch(self) -> int:
        """SOURCE_DATE_EPOCH."""
        return int(datetime.datetime.combine(self.file.date, datetime.time(), datetime.UTC).timestamp())

    @property
    def platform(self) -> Platform:
        """The pins of what runs on this machine."""
        return self._platform_to_fill(None)

    def platform_of(self, cpu: Cpu | None) -> Platform:
        """The pins of a CPU, or else of this machine's. To look adds nothing to the file."""
        return self.file.platforms.get((cpu or this_cpu()).name) or Platform()

    def _platform_to_fill(self, cpu: Cpu | None) -> Platform:
        return self.file.platforms.setdefault((cpu or this_cpu()).name, Platform())

    def source(self) -> Archive:
        """The source archive, checked and present in the cache. A local source is pinned anew when it changes."""
        if not self._source:
            current = self._obtain(Wanted(self.matrix), self.file.source)
            if self.file.source != current:
                self._change("the source", lambda: setattr(self.file, "source", current))
            elif self._holds_secret and not self.locked:
                self._change("the source", lambda: None)
            self._source = current.archive
        return self._source

    def sources(self) -> dict[str, Archive]:
        """The archives of the entries of `package.sources`, by their paths in the source."""
        if self._further is None:
            pins = self.file.sources or {}
            entries = {entry.place: Wanted(self.matrix, entry) for entry in self.matrix.package.sources}
            current = {place: self._obtain(wanted, pins.get(place)) for place, wanted in entries.items()}
            if pins != current:
                self._change("package.sources", lambda: setattr(self.file, "sources", current or msgspec.UNSET))
            self._further = {place: pin.archive for place, pin in current.items()}
        return self._further

    def pin_of(self, entry: FurtherSource | None = None) -> PinnedSource | None:
        """The valid pin for an entry of `package.sources`, or for the main source. Nothing is fetched."""
        pinned = (self.file.sources or {}).get(entry.place) if entry else self.file.source
        return pinned if pinned and Wanted(self.matrix, entry).is_pinned_by(pinned) else None

    def source_name(self, entry: FurtherSource | None = None) -> str:
        """An archive's file name, without fetching it."""
        pinned = self.pin_of(entry)
        return pinned.archive.name if pinned else Wanted(self.matrix, entry).archive_name

    def check_tags(self, outcome: str = KEPT) -> None:
        """Ask the repositories whether a pinned tag has moved. A build from the cache does not."""
        for entry in (None, *self.matrix.package.sources):
            if pinned := self.pin_of(entry):
                sources.check_tag(Wanted(self.matrix, entry), pinned, outcome)

    def _obtain(self, wanted: Wanted, pinned: PinnedSource | None) -> PinnedSource:
        holds = pinned and wanted.is_pinned_by(pinned) and not wanted.source.path
        if not holds and not wanted.source.path:
            self._allow(str(wanted))
        current = sources.obtain(wanted, pinned if holds else None, self._source_use)
        self.absent_submodules |= wanted.absent
        return current

    def patches(self) -> list[Path]:
        """The matrix's patches. The further files of its spec are pinned along with them."""
        paths = {name: self.matrix.locate(name) for name in self.matrix.package.patches}
        if missing := [name for name, path in paths.items() if not path.is_file()]:
            raise InputError(f"{self.matrix.path}: no such patch: {', '.join(missing)}")
        for path in paths.values():
            check_size(path, MAX_PATCH, "supply large files under package.sources")
        further = further_files(self.matrix)
        if (hashes := {name: file_sha256(path) for name, path in (paths | further).items()}) != self.file.patches:
            what = "the patches and the spec's files" if further else "the patches"
            self._change(what, lambda: setattr(self.file, "patches", hashes))
        return list(paths.values())

    def environment(
        self, specs: Sequence[str], solve: Callable[[Sequence[str]], conda.Pins] | None = None, cpu: Cpu | None = None
    ) -> conda.Pins:
        """Pin a conda environment.

        A limit on libstdc++ is not a real package, so it is passed along with the pins unsolved.
        """
        limits = {spec: "" for spec in specs if spec.startswith(libstdcxx.LIMIT)}
        solved = [spec for spec in specs if spec not in limits]
        key = environments.lock_key(solved, self.platform_of(cpu).environments)

        def resolve() -> dict[str, str]:
            return dict(solve(solved) if solve else conda.solve(solved, cpu))

        return self._entry(lambda: self._platform_to_fill(cpu).environments, key, resolve) | limits

    def wheels(
        self, requirements: str, resolve: Callable[[], dict[str, str]], cpu: Cpu | None = None
    ) -> dict[str, str]:
        def table() -> dict[str, dict[str, str]]:
            platform = self._platform_to_fill(cpu)
            platform.wheels = platform.wheels or {}
            return platform.wheels

        return self._entry(table, requirements, resolve)

    def image(self, name: str, resolve: Callable[[], str]) -> str:
        return self._entry(lambda: self.platform.images, name, resolve)

    def save(self) -> None:
        is_readable = self.path.is_file() and self.path.stat().st_size <= MAX_RECORD  # an update replaces any file
        before = (self.path.read_bytes(), self.path.stat()) if is_readable else None
        source, has_wheels = self.file.source, any(one.wheels for one in self.file.platforms.values())
        is_new = self.file.sources or has_wheels or (source and (source.commit or source.request.without))
        self.file.format = FORMAT if is_new else 1
        write_json(self.path, self.file)
        self._history.append((before, json_bytes(self.file)))

    def _undo(self) -> None:
        """Revert this object's writes, unless another run has written since."""
        while self._history:
            before, after = self._history.pop()
            with self._exclusive():
                if not self.path.is_file() or self.path.read_bytes() != after:
                    return
                if not before:
                    self.path.unlink()
                    return
                with replacing(self.path) as partial:
                    partial.write_bytes(before[0])
                    partial.chmod(before[1].st_mode)
                    os.utime(partial, ns=(before[1].st_atime_ns, before[1].st_mtime_ns))

    def _exclusive(self) -> FileLock:
        return FileLock(cache_dir("locks") / digest(os.fsencode(self.path.resolve())))

    def _read(self) -> LockFile:
        if not self.path.exists():
            if self.locked:
                raise InputError(f"{self.path} is missing", "run `cukiln lock` and commit the file")
            return LockFile()
        file = read_versioned(self.path, LockFile, FORMAT, "restore it, or run `cukiln lock --update`", MAX_RECORD)
        if file.source and (public := sources.public_source(file.source.request)) != file.source.request:
            file.source, self._holds_secret = msgspec.structs.replace(file.source, request=public), True
        return file

    def _allow(self, what: str) -> None:
        if self.locked:
            raise InputError(f"{self.path} is stale: it does not pin {what}", "run `cukiln lock` and commit the file")

    def _entry(self, table: Callable[[], dict[str, _Pin]], key: str, resolve: Callable[[], _Pin]) -> _Pin:
        if key not in table():
            self._allow(key)
            value = resolve()
            self._change(key, lambda: table().setdefault(key, value))
        return table()[key]

    def _change(self, what: str, apply: Callable[[], object]) -> None:
        """Apply a change to the file as it is now: another run may have pinned other entries meanwhile."""
        self._allow(what)
        with self._exclusive():
            if self.write and self.path.exists():
                self.file = self._read()
            apply()
            if self.write:
                self.save()
