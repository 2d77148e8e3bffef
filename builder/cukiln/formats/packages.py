"""Open an RPM, a deb or a wheel, whichever a file is."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from cukiln.errors import InputError
from cukiln.formats import deb, rpm, wheel
from cukiln.formats.elf import map_file
from cukiln.formats.limits import Budget, reading
from cukiln.formats.payload import Contents

Format = Literal["rpm", "deb", "wheel"]
SUFFIXES = (".rpm", ".deb", ".whl")
_MAGIC: dict[Format, bytes] = {"rpm": rpm.MAGIC, "deb": deb.MAGIC, "wheel": wheel.MAGIC}


def head_of(path: Path) -> bytes:
    """Enough of a file to tell its format."""
    if not path.is_file():
        raise InputError(f"{path}: {'not a regular file' if path.exists() else 'no such file or directory'}")
    with path.open("rb") as file:
        return file.read(32)


def package_format(path: Path) -> Format | None:
    head = head_of(path)
    return next((name for name, magic in _MAGIC.items() if head.startswith(magic)), None)


@contextmanager
def open_package(path: Path) -> Iterator[Contents]:
    """Read a package's headers. Its payload is decompressed only as its members are read."""
    kind = package_format(path)
    if kind is None:
        raise InputError(f"{path} is not an RPM, a deb or a wheel")
    budget = Budget(path.stat().st_size)
    with reading(path), io.FileIO(path) as file:
        if kind == "rpm":
            yield rpm.open_rpm(file, map_file(path), budget)
        elif kind == "deb":
            yield deb.open_deb(map_file(path), budget)
        else:
            yield wheel.open_wheel(file)
