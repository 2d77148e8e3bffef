"""The fat binary: nvcc's container of cubins and PTX modules, one of each per architecture and source file."""

import re
import struct
from collections.abc import Iterator
from typing import Literal, NamedTuple

import lz4.block  # type: ignore[import-untyped]
import zstandard

from cukiln.formats.elf import cut
from cukiln.formats.limits import MAX_IMAGE, MIB, Budget

MAGIC = b"\x50\xed\x55\xba"
_START = re.compile(re.escape(MAGIC))
_ENTRY = struct.Struct("<H2xIQI4xHHI8xQ8xQ")
_KINDS: dict[int, Literal["ptx", "sass"]] = {1: "ptx", 2: "sass"}
_LZ4, _ZSTD, _ARCH_SPECIFIC, _FAMILY_SPECIFIC = 0x2000, 0x8000, 0x100000, 0x200000


class Image(NamedTuple):
    code: Literal["ptx", "sass"]
    number: int  # 90
    suffix: str  # "", "a" or "f"
    stored: memoryview
    flags: int = 0
    size: int = 0  # once decompressed
    version: tuple[int, int] = (0, 0)  # of PTX, its ISA

    @property
    def arch(self) -> str:
        return f"sm_{self.number}{self.suffix}"

    @property
    def is_zstd(self) -> bool:
        return bool(self.flags & _ZSTD)

    def load(self, budget: Budget) -> memoryview:
        if not self.flags & (_LZ4 | _ZSTD):
            return self.stored
        if self.size > MAX_IMAGE:
            raise ValueError(f"its {self.arch} code expands past the limit of {MAX_IMAGE // MIB} MiB")
        budget.spend(self.size)
        if self.flags & _LZ4:
            try:
                return memoryview(lz4.block.decompress(self.stored, self.size))
            except lz4.block.LZ4BlockError as error:
                raise EOFError from error
        return memoryview(zstandard.ZstdDecompressor().stream_reader(self.stored).read(self.size))


def read_fatbins(data: memoryview) -> Iterator[list[Image]]:
    """The images of each fat binary in `data`. The linker joins fat binaries with zero padding."""
    offset = 0
    while start := _START.search(data, offset):
        offset = start.start()
        header, size = struct.unpack_from("<6xHQ", data, offset)
        yield list(_images(cut(data, offset + header, size)))
        offset += max(header + size, 16)


def _images(data: memoryview) -> Iterator[Image]:
    offset = 0
    while offset < len(data):
        kind, header, padded, packed, minor, major, number, flags, size = _ENTRY.unpack_from(data, offset)
        if header < 64:
            raise ValueError("its fat binary is damaged")
        if kind in _KINDS:  # the others hold intermediate code for the linker, which no GPU runs
            suffix = "a" if flags & _ARCH_SPECIFIC else "f" if flags & _FAMILY_SPECIFIC else ""
            stored = cut(data, offset + header, packed or padded)
            yield Image(_KINDS[kind], number, suffix, stored, flags, size, (major, minor))
        offset += header + padded
