"""Find where a source uses __DATE__, __TIME__ or __TIMESTAMP__. SOURCE_DATE_EPOCH fixes the first two, if it is set."""

import re
import tarfile
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path

from msgspec import Struct

from cukiln.errors import InputError
from cukiln.formats.limits import MAX_FILES, Budget, reading

MAX_USES = 50
_MAX_SOURCE = 16 << 20
_MACRO = re.compile(rb"__(?:TIME|DATE|TIMESTAMP)__\b")
_CODE = re.compile(r"\.(c|cc|cpp|cxx|cu|cuh|h|hh|hpp|hxx|inl|inc|in|cmake)$|CMakeLists\.txt$")


class ClockUse(Struct, frozen=True):
    """A line of the source that asks the compiler for the time."""

    file: str
    line: int
    macro: str


def clock_uses(archive: Path, patches: Sequence[Path]) -> tuple[ClockUse, ...]:
    """Search the patches, then the source. These are only hints, so an unreadable archive yields nothing."""
    found: list[ClockUse] = []
    with suppress(InputError), reading(archive):
        added = ((patch.name, re.sub(rb"(?m)^[^+\n].*", b"", patch.read_bytes())) for patch in patches)
        for name, text in chain(added, islice(_sources(archive), MAX_FILES)):
            for use in islice(_MACRO.finditer(text), MAX_USES - len(found)):
                found.append(ClockUse(name, text.count(b"\n", 0, use.start()) + 1, use[0].decode()))
    return tuple(found)


def _sources(archive: Path) -> Iterator[tuple[str, bytes]]:
    """Yield an archive's source files. A tar's single top directory is dropped from their names."""
    budget = Budget(archive.stat().st_size)
    if tarfile.is_tarfile(archive):
        with tarfile.open(archive, "r|*") as tar:
            for member in tar:
                budget.spend(member.size + tarfile.BLOCKSIZE)
                if member.isfile() and _CODE.search(member.name) and (file := tar.extractfile(member)):
                    yield member.name.split("/", 1)[-1], file.read(_MAX_SOURCE)
        return
    with zipfile.ZipFile(archive) as contents:
        for entry in contents.infolist():
            if _CODE.search(entry.filename):
                budget.spend(entry.file_size)
                with contents.open(entry) as file:
                    yield entry.filename, file.read(_MAX_SOURCE)
