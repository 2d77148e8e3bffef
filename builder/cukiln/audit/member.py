"""What every package format is read into."""

from collections.abc import Iterator, Mapping
from typing import Literal, NamedTuple, Protocol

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
    """An open package. A file's stream holds its `size` bytes, and is valid until the next member is taken."""

    headers: Mapping[str, str]
    requires: tuple[str, ...] | None  # None in a format that cannot require a system library
    members: Iterator[tuple[Member, Readable | None]]
    is_source: bool = False
