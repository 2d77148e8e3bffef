"""Reading compressed data of unknown origin within a budget."""

import bz2
import gzip
import io
import lzma
from collections.abc import Iterator

import zstandard

from cukiln.audit.limits import MIB, Budget
from cukiln.audit.member import Readable


class Expanded:
    """The decompressed form of `raw` from its current position, whichever compressor made it."""

    def __init__(self, raw: io.RawIOBase, budget: Budget) -> None:
        file = io.BufferedReader(raw)
        self.budget = budget
        self.position = 0
        self.source: Readable = file
        magic = file.peek(6)
        if magic.startswith(b"\x1f\x8b"):
            self.source = gzip.GzipFile(fileobj=file)
        elif magic.startswith(b"BZh"):
            self.source = bz2.BZ2File(file)
        elif magic.startswith((b"\xfd7zXZ", b"\x5d\x00\x00")):
            self.source = lzma.LZMAFile(file)  # noqa: SIM115 (the caller closes `raw`)
        elif magic.startswith(b"\x28\xb5\x2f\xfd"):
            self.source = zstandard.ZstdDecompressor(max_window_size=1 << 31).stream_reader(
                file, read_across_frames=True, closefd=False
            )

    def read(self, size: int, /) -> bytes:
        try:
            data = self.source.read(size)
        except OSError as error:  # how bz2 and gzip report bad data
            raise ValueError(error) from error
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
