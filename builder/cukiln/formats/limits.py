"""Size limits for untrusted packages, and the one place where a parser's failure becomes an InputError."""

import lzma
import struct
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager

import zstandard
from elftools.common.exceptions import ELFError

from cukiln.errors import InputError

MIB = 1 << 20
GIB = 1 << 30
MAX_FILES = 200_000
MAX_PATH_DEPTH = 100
MAX_HEADER = 256 * MIB
MAX_IMAGE = GIB  # one cubin or PTX module
MAX_EXPANDED = 64 * GIB
MAX_RATIO = 200

_PARSE_ERRORS = (
    ELFError,
    EOFError,
    LookupError,
    OverflowError,
    ValueError,
    lzma.LZMAError,
    struct.error,
    tarfile.TarError,
    zipfile.BadZipFile,
    zlib.error,
    zstandard.ZstdError,
)


class Budget:
    """How many bytes a file of a given size may expand to."""

    def __init__(self, size: int) -> None:
        self.limit = min(max(GIB, size * MAX_RATIO), MAX_EXPANDED)
        self.spent = 0

    def spend(self, size: int) -> None:
        self.spent += size
        if size < 0 or self.spent > self.limit:
            raise ValueError(f"it expands past the limit of {self.limit // MIB} MiB")


@contextmanager
def reading(name: object) -> Iterator[None]:
    """Report damaged or oversized data as bad input that names its file."""
    try:
        yield
    except _PARSE_ERRORS as error:
        cut_short = isinstance(error, LookupError | struct.error | EOFError)
        raise InputError(f"cannot read {name}: {'it is damaged or cut short' if cut_short else error}") from error
