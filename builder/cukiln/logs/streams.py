"""Bytes from a file, standard input or a URL: decompressed, within limits, in chunks."""

import codecs
import gzip
import io
import lzma
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import IO, cast

import zstandard

from cukiln.errors import InputError, MachineError

CHUNK = 1 << 19
MAX_EXPANDED = 4 << 30  # bytes out of one compressed file or archive
MAX_LAYERS = 3
MAX_WINDOW = 1 << 27  # a decompressor's dictionary; xz -9 and zstd --long stay within it
TIMEOUT = 60
POLL = 0.25


class _ChunkReader(io.RawIOBase):
    """Chunks as a file, for the decompressors."""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks, self._current = chunks, io.BytesIO()

    def read(self, size: int = -1, /) -> bytes:
        while not (data := self._current.read(size)) and (chunk := next(self._chunks, None)):
            self._current = io.BytesIO(chunk)
        return data


def is_url(name: str) -> bool:
    return name.startswith(("http://", "https://"))


def file_chunks(stream: IO[bytes]) -> Iterator[bytes]:
    return iter(lambda: stream.read(CHUNK), b"")


@contextmanager
def _reading(name: object) -> Iterator[None]:
    try:
        yield
    except (OSError, zlib.error, lzma.LZMAError, zstandard.ZstdError) as error:
        raise InputError(f"cannot read {name}: {getattr(error, 'strerror', None) or error}") from error


def path_chunks(path: Path, offset: int = 0) -> Iterator[bytes]:
    with _reading(path), path.open("rb") as stream:
        if offset:
            stream.seek(offset)
        yield from file_chunks(stream)


def url_chunks(url: str, offset: int = 0) -> Iterator[bytes]:
    import requests  # slow to import, and rarely needed

    headers = {"Range": f"bytes={offset}-", "Accept-Encoding": "identity"} if offset else {}
    try:
        with requests.get(url, headers=headers, stream=True, timeout=TIMEOUT) as response:
            if offset and response.status_code == 416:  # nothing new
                return
            response.raise_for_status()
            skip = 0 if response.status_code == 206 else offset
            for chunk in limited(response.iter_content(CHUNK), url):
                if skip < len(chunk):
                    yield chunk[skip:]
                skip = max(0, skip - len(chunk))
    except (requests.ConnectionError, requests.Timeout) as error:
        raise MachineError(f"cannot reach {url}: {error}", "check the address and the network") from error
    except requests.RequestException as error:
        raise InputError(f"cannot read {url}: {error}") from error


def followed(read_from: Callable[[int], Iterator[bytes]], done: Callable[[float], bool]) -> Iterator[bytes]:
    """A growing log, with an empty chunk at each pause, until `done(seconds idle)`."""
    offset, last_growth = 0, time.monotonic()
    while True:
        finished = done(time.monotonic() - last_growth)
        for chunk in read_from(offset):
            offset, last_growth = offset + len(chunk), time.monotonic()
            yield chunk
        if finished:
            return
        yield b""
        time.sleep(min(5.0, max(POLL, (time.monotonic() - last_growth) / 10)))


def limited(chunks: Iterator[bytes], name: str) -> Iterator[bytes]:
    size = 0
    for chunk in chunks:
        size += len(chunk)
        check_size(size, name)
        yield chunk


def check_size(size: int, name: str) -> None:
    if size > MAX_EXPANDED:
        raise InputError(f"{name} expands to more than {MAX_EXPANDED >> 30} GiB", "unpack it and read the plain log")


def decoded(chunks: Iterator[bytes], name: str) -> tuple[bytes, Iterator[bytes]]:
    """The first bytes and the whole content, with compression and UTF-16 undone. Both are told from the content."""
    for _ in range(MAX_LAYERS + 1):
        chunks = _coalesced(chunks)
        head = next(chunks, b"")
        chunks = chain([head], chunks)
        if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            return head, map(str.encode, codecs.iterdecode(chunks, "utf-16", errors="replace"))
        if not head.startswith((b"\x1f\x8b", b"\xfd7zXZ\0", b"\x28\xb5\x2f\xfd")):
            next(chunks)
            return head, chain([head.removeprefix(codecs.BOM_UTF8)], chunks)
        chunks = limited(_decompressed(head, chunks, name), name)
    raise InputError(f"{name} is compressed more than {MAX_LAYERS} times")


def _decompressed(head: bytes, chunks: Iterator[bytes], name: str) -> Iterator[bytes]:
    raw = cast(IO[bytes], _ChunkReader(chunks))
    with _reading(name):
        if head.startswith(b"\xfd"):
            yield from _unxz(raw)
        elif head.startswith(b"\x28"):
            decompressor = zstandard.ZstdDecompressor(max_window_size=MAX_WINDOW)
            yield from file_chunks(decompressor.stream_reader(raw, read_across_frames=True))
        else:
            stream = gzip.GzipFile(fileobj=raw)
            try:
                yield from iter(lambda: stream.read1(CHUNK), b"")
            except EOFError:  # a log whose end is cut off is still a log
                return


def _unxz(raw: IO[bytes]) -> Iterator[bytes]:
    """As lzma.open, which has no memory limit."""
    data = raw.read(CHUNK)
    while data.strip(b"\0"):
        stream = lzma.LZMADecompressor(memlimit=MAX_WINDOW)
        yield stream.decompress(data.lstrip(b"\0"), CHUNK)
        while not stream.eof:
            data = raw.read(CHUNK) if stream.needs_input else b""
            if stream.needs_input and not data:
                return
            yield stream.decompress(data, CHUNK)
        data = stream.unused_data or raw.read(CHUNK)


def _coalesced(chunks: Iterator[bytes]) -> Iterator[bytes]:
    pending: list[bytes] = []
    size = 0
    for chunk in chunks:
        pending.append(chunk)
        size += len(chunk)
        if size >= CHUNK // 2:
            yield b"".join(pending)
            pending, size = [], 0
    if size:
        yield b"".join(pending)
