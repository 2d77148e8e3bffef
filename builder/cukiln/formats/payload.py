"""The types that every package format is read into, and decompression within a size limit."""

from collections.abc import Iterator, Mapping
from typing import Literal, NamedTuple, Protocol

from cukiln.common.compression import ChunkReader, decompressed
from cukiln.formats.limits import GIB, MIB, Budget

Kind = Literal["file", "directory", "symlink", "hardlink", "other"]


class Readable(Protocol):
    def read(self, size: int, /) -> bytes: ...


class Member(NamedTuple):
    path: str
    kind: Kind
    mode: int  # permission bits
    mtime: int
    owner: str = ""
    size: int = 0
    target: str = ""  # of a link


class Contents(NamedTuple):
    """An open package. A file's stream has `size` bytes, and is valid until the next member is read."""

    headers: Mapping[str, str]
    requires: tuple[str, ...]
    members: Iterator[tuple[Member, Readable | None]]
    is_source: bool = False
    is_wheel: bool = False


class Expanded:
    """The decompressed form of a package's payload, whichever compressor made it."""

    def __init__(self, stored: memoryview, budget: Budget) -> None:
        pieces = (bytes(stored[start : start + MIB]) for start in range(0, len(stored), MIB))
        self.source = ChunkReader(decompressed(bytes(stored[:16]), pieces, 2 * GIB))
        self.budget, self.position = budget, 0

    def read(self, size: int, /) -> bytes:
        data = self.source.read(size)
        self.budget.spend(len(data))
        self.position += len(data)
        return data


def chunks(stream: Readable, size: int) -> Iterator[bytes]:
    """Exactly `size` bytes, a piece at a time."""
    while size > 0:
        chunk = stream.read(min(size, MIB))
        if not chunk:
            raise EOFError
        size -= len(chunk)
        yield chunk


def read_exactly(stream: Readable, size: int, limit: int) -> bytes:
    if not 0 <= size <= limit:
        raise ValueError(f"a header field of {size} bytes is past the limit of {limit}")
    return b"".join(chunks(stream, size))
