"""The file that a part writes and the last step reads: a zip of entries of the two compile caches.

Each entry is stored as the caches hold it, compressed and behind a checksum. The last step unpacks the parts into its
scratch directory, so none of their entries reaches the store that all projects share.
"""

import logging
import os
import re
import shutil
import zipfile
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import msgspec

from cukiln.common.files import MAX_RECORD, decode_versioned, replacing
from cukiln.common.outdir import PART_SUFFIX
from cukiln.common.text import printable
from cukiln.errors import InputError
from cukiln.kit.engine.store import Store

ACTIONS, PROJECT = "actions", "project"  # the two caches
_FORMAT, _HEAD = 1, "part.json"
_KEY = "[0-9a-f]{64}"
_ENTRY = re.compile(f"({ACTIONS}|{PROJECT})/({_KEY})")
_log = logging.getLogger(__name__)


class Head(msgspec.Struct, frozen=True):
    number: int
    of: int
    cells: dict[str, str]  # by id, a digest of cukiln's release and of what the lock pins for the cell
    format: int = _FORMAT


class UsedStore(Store):
    """A store that remembers which of its entries were asked for. Other builds may be filling it too."""

    def __init__(self, store: Store) -> None:
        super().__init__(store.directory)
        self._store = store
        self.used: set[str] = set()

    def get(self, key: str) -> bytes | None:
        self.used.add(key)
        return self._store.get(key)

    def put(self, key: str, data: bytes) -> None:
        self.used.add(key)
        self._store.put(key, data)


class StoreWithParts(Store):
    """A store that also has the entries of the parts. They are asked before a remote cache is."""

    def __init__(self, store: Store, parts: Path) -> None:
        super().__init__(store.directory)
        self._store, self._parts = store, Store(parts)

    def get(self, key: str) -> bytes | None:
        return self._parts.get(key) or self._store.get(key)

    def put(self, key: str, data: bytes) -> None:
        self._store.put(key, data)


def used_since(directory: Path, start: float) -> Iterator[Path]:
    """The entries of a project's store that were read or written. A link that the build has left is no entry."""
    for parent in filter(lambda path: path.is_dir() and not path.is_symlink(), directory.glob("??")):
        for entry in os.scandir(parent):
            with suppress(FileNotFoundError):
                is_entry = re.fullmatch(_KEY, entry.name) and entry.is_file(follow_symlinks=False)
                if is_entry and entry.stat().st_mtime >= start:
                    yield Path(entry.path)


def write_part(file: Path, head: Head, actions: Iterable[Path], project: Iterable[Path]) -> None:
    with replacing(file) as partial, zipfile.ZipFile(partial, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_HEAD), msgspec.json.encode(head))
        for cache, entries in ((ACTIONS, actions), (PROJECT, project)):
            for entry in sorted(entries):
                with suppress(FileNotFoundError):  # its compile failed, or another run has trimmed the cache
                    archive.writestr(zipfile.ZipInfo(f"{cache}/{entry.name}"), entry.read_bytes())


def unpack_parts(directory: Path, cells: Collection[tuple[str, str]], into: Path) -> list[Head]:
    """Unpack the parts that are anywhere under `directory` and serve one of the cells. A fault gets a warning."""
    (into / PROJECT).mkdir(parents=True)
    heads = []
    for number, file in enumerate(sorted(filter(Path.is_file, directory.rglob(f"*{PART_SUFFIX}")))):
        try:
            with zipfile.ZipFile(file) as archive:
                head = _head(archive)
                if set(head.cells.items()).isdisjoint(cells):
                    raise InputError("it is for other cells, another lock or another release of cukiln")
                stores = {ACTIONS: Store(into / ACTIONS), PROJECT: Store(into / PROJECT / str(number))}
                if damaged := _unpack(archive, stores):
                    _warn(f"{file} has {damaged} damaged {'entry' if damaged == 1 else 'entries'}")
                heads.append(head)
        except InputError as error:
            _warn(f"{file} is not used: {error.message}")
        except Exception as error:  # zipfile has many kinds for a damaged file
            _warn(f"{file} is not used: it is damaged or unreadable ({error})")
    _warn_of_missing(directory, heads)
    return heads


def _head(archive: zipfile.ZipFile) -> Head:
    if any(member.compress_type != zipfile.ZIP_STORED for member in archive.infolist()):
        raise InputError("cukiln did not write it")
    with archive.open(_HEAD) as file:
        return decode_versioned(file.read(MAX_RECORD), _HEAD, Head, _FORMAT, "")


def _unpack(archive: zipfile.ZipFile, stores: dict[str, Store]) -> int:
    """Return the number of entries that could not be read."""
    damaged = 0
    for member in archive.infolist():
        if match := _ENTRY.fullmatch(member.filename):
            path = stores[match[1]].path(match[2])
            path.parent.mkdir(parents=True, exist_ok=True)
            try:
                with archive.open(member) as source, replacing(path) as partial, partial.open("wb") as target:
                    shutil.copyfileobj(source, target)
            except (zipfile.BadZipFile, EOFError):
                damaged += 1
    return damaged


def _warn_of_missing(directory: Path, heads: Sequence[Head]) -> None:
    runs: dict[tuple[object, int], set[int]] = defaultdict(set)
    for head in heads:
        runs[tuple(head.cells), head.of].add(head.number)
    for (_, count), numbers in runs.items():
        if missing := [f"{number}/{count}" for number in range(1, min(count, 256) + 1) if number not in numbers]:
            _warn(f"{directory} lacks {'part' if len(missing) == 1 else 'parts'} {', '.join(missing)}")
    if not heads:
        _warn(f"{directory} has no part for these cells")


def _warn(text: str) -> None:
    _log.warning("warning: %s. What is lacking is compiled here", printable(text))
