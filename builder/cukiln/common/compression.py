"""Decompress a stream of chunks, whichever of gzip, bzip2, xz and zstd made it."""

import bz2
import gzip
import io
import lzma
import zlib
from collections.abc import Iterator
from typing import IO, cast

import zstandard

CHUNK = 1 << 19
_GZIP, _BZIP2, _ZSTD = b"\x1f\x8b", b"BZh", b"\x28\xb5\x2f\xfd"
_XZ = (b"\xfd7zXZ\0", b"\x5d\x00\x00")  # and its predecessor, lzma


class ChunkReader(io.RawIOBase):
    """A file object over an iterator of chunks. One read returns at most the rest of one chunk."""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks, self._current = filter(None, chunks), io.BytesIO()

    def read(self, size: int = -1, /) -> bytes:
        while not (data := self._current.read(size)) and size and (chunk := next(self._chunks, None)):
            self._current = io.BytesIO(chunk)
        return data


def file_chunks(stream: IO[bytes]) -> Iterator[bytes]:
    return iter(lambda: stream.read(CHUNK), b"")


def is_compressed(head: bytes) -> bool:
    return head.startswith((_GZIP, _ZSTD, *_XZ)) or (head.startswith(_BZIP2) and head[4:10] == b"1AY&SY")


def decompressed(head: bytes, chunks: Iterator[bytes], window: int) -> Iterator[bytes]:
    """The content of `chunks`, which begin with `head`, using a dictionary of at most `window` bytes.

    Raises EOFError where the data is cut short, and ValueError where it is damaged.
    """
    raw = cast(IO[bytes], ChunkReader(chunks))
    try:
        if not is_compressed(head):
            yield from chunks
        elif head.startswith(_XZ):
            yield from _unxz(raw, window)
        elif head.startswith(_ZSTD):
            decompressor = zstandard.ZstdDecompressor(max_window_size=window)
            yield from file_chunks(decompressor.stream_reader(raw, read_across_frames=True))
        else:
            stream = gzip.GzipFile(fileobj=raw) if head.startswith(_GZIP) else bz2.BZ2File(raw)
            yield from iter(lambda: stream.read1(CHUNK), b"")
    except (OSError, zlib.error, lzma.LZMAError, zstandard.ZstdError) as error:
        raise ValueError(error) from error


def _unxz(raw: IO[bytes], window: int) -> Iterator[bytes]:
    """Decompress xz data with a memory limit, which lzma.open does not offer."""
    data = raw.read(CHUNK)
    while data.strip(b"\0"):
        stream = lzma.LZMADecompressor(memlimit=window)
        yield stream.decompress(data.lstrip(b"\0"), CHUNK)
        while not stream.eof:
            data = raw.read(CHUNK) if stream.needs_input else b""
            if stream.needs_input and not data:
                raise EOFError
            yield stream.decompress(data, CHUNK)
        data = stream.unused_data or raw.read(CHUNK)
