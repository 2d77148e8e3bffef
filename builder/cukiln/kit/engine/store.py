"""Entries on disk by cache key, and the bundles of files that they hold."""

from __future__ import annotations

import hashlib
import json
import os
import zlib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any


def sha256(data: str | bytes) -> str:
    return hashlib.sha256(os.fsencode(data)).hexdigest()


def key_of(*values: object) -> str:
    return sha256(json.dumps(values, sort_keys=True))


def bundle(facts: Any, files: Mapping[str, bytes]) -> bytes:
    """Join a JSON value and some files."""
    head = json.dumps([facts, {name: len(data) for name, data in files.items()}]).encode()
    return b"".join([head, b"\n", *files.values()])


def unbundle(data: bytes) -> tuple[Any, dict[str, bytes]]:
    start = data.index(b"\n") + 1
    facts, sizes = json.loads(data[:start])
    files = {}
    for name, size in sizes.items():
        files[name], start = data[start : start + size], start + size
    return facts, files


def seal(key: str, data: bytes) -> bytes:
    """Compress an entry, behind a checksum that also ties it to its key."""
    packed = zlib.compress(data, 1)
    return hashlib.sha256(key.encode() + packed).digest() + packed


def unseal(key: str, sealed: bytes) -> bytes | None:
    intact = hashlib.sha256(key.encode() + sealed[32:]).digest() == sealed[:32]
    return zlib.decompress(sealed[32:]) if intact else None


class Store:
    """Each entry is one file, which anyone may remove at any time. A damaged one counts as absent.

    A store that cannot be read or written only costs time: no method raises for that.
    """

    def __init__(self, directory: Path) -> None:
        self.directory = directory

    def path(self, key: str) -> Path:
        return self.directory / key[:2] / key

    def get(self, key: str) -> bytes | None:
        with suppress(OSError):
            os.utime(self.path(key))  # the cache drops what was used longest ago
        try:
            return unseal(key, self.path(key).read_bytes())
        except OSError:
            return None

    def put(self, key: str, data: bytes) -> None:
        self.write(key, seal(key, data))

    def write(self, key: str, sealed: bytes) -> None:
        partial = self.path(key).with_suffix(f".{os.urandom(8).hex()}")
        with suppress(OSError):
            partial.parent.mkdir(parents=True, exist_ok=True)
            try:
                partial.write_bytes(sealed)
                partial.replace(self.path(key))
            finally:
                partial.unlink(missing_ok=True)
