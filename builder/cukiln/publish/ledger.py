"""published.json: all that was ever published in one repository."""

from pathlib import Path
from typing import Annotated

import msgspec

from cukiln.common.files import Sha256, read_versioned

FORMAT = 2  # format 1 lacks `sources` and `date`
LEDGER = "published.json"
RESTORE = "restore it from a copy of the repository"


class Entry(msgspec.Struct, frozen=True):
    release: str
    version: str
    built: Sha256  # before signing, which cannot be undone
    published: Sha256


class MadeFrom(msgspec.Struct, frozen=True):
    project: str
    version: str
    release: str  # without the distro's tag
    source: str  # a hash
    patches: str | None = None  # a hash, where the build's history gave one


class Ledger(msgspec.Struct):
    """The record of everything published in a repository. A name stays taken after its file is deleted."""

    name: Annotated[str, msgspec.Meta(pattern=r"^[\w.-]+\Z")]
    format: int = FORMAT
    url: str | None = None
    key: str | None = None
    packages: dict[str, Entry] = {}  # by place in the repository
    metadata: list[list[str]] = []  # the files of each generation, oldest first
    sources: list[MadeFrom] = []
    date: int = 0  # of the newest index for apt, in seconds since the epoch


def read_ledger(repository: Path) -> Ledger:
    return msgspec.structs.replace(read_versioned(repository / LEDGER, Ledger, FORMAT, RESTORE), format=FORMAT)
