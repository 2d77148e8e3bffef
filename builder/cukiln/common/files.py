"""Hashing, and writing files so that a reader never sees half of one."""

import hashlib
import shutil
import stat
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, TypeVar

import msgspec

from cukiln.errors import InputError

PARTIAL = ".cukiln-{}.part"
MAX_RESULT = 512 << 20  # bytes of result.json, which names every kernel, and of cukiln's other JSON records
MAX_RECORD = 64 << 20  # bytes of a lock, a manifest or a workflow
Sha256 = Annotated[str, msgspec.Meta(pattern=r"^[0-9a-f]{64}\Z")]
_T = TypeVar("_T")


class _Versioned(msgspec.Struct):
    format: int


def file_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def digest(*values: object) -> str:
    """A hash of some values, computed from their canonical JSON."""
    return hashlib.sha256(msgspec.json.encode(values, order="sorted")).hexdigest()


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary path that becomes `path` if the block succeeds."""
    partial = path.with_name(PARTIAL.format(uuid.uuid4().hex))
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def rewrite(path: Path, data: bytes) -> None:
    """Replace one of the user's files in one step. It keeps its mode, and a link to it stays a link."""
    path = path.resolve()
    with replacing(path) as partial:
        partial.write_bytes(data)
        if path.exists():
            shutil.copymode(path, partial)


def json_bytes(value: object) -> bytes:
    return msgspec.json.format(msgspec.json.encode(value, order="deterministic")) + b"\n"


def write_json(path: Path, value: object) -> None:
    with replacing(path) as partial:
        partial.write_bytes(json_bytes(value))


def check_size(path: Path, limit: int, fix: str | None = None) -> None:
    """Refuse a file that is too large to read into memory, and a device or a pipe, which may never end."""
    status = path.stat()
    if not stat.S_ISREG(status.st_mode):
        raise InputError(f"{path} is not a regular file", fix)
    if status.st_size > limit:
        raise InputError(f"{path} is larger than the limit of {limit >> 20} MiB", fix)


def read_versioned(path: Path, kind: type[_T], newest: int, fix: str, limit: int = MAX_RESULT) -> _T:
    """Read one of cukiln's own JSON files, which all state their format."""
    try:
        check_size(path, limit, fix)
        return decode_versioned(path.read_bytes(), path, kind, newest, fix)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error}", fix) from None


def decode_versioned(data: bytes, name: object, kind: type[_T], newest: int, fix: str) -> _T:
    try:
        text = data.decode("utf-8-sig")
        if (found := msgspec.json.decode(text, type=_Versioned).format) > newest:
            raise InputError(f"{name} has format {found}; this cukiln reads up to {newest}", "upgrade cukiln")
        return msgspec.json.decode(text, type=kind)
    except (ValueError, RecursionError, msgspec.DecodeError) as error:
        raise InputError(f"cannot read {name}: {error}", fix) from None
