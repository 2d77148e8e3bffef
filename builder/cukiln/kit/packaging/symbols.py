"""The symbol tables of 64-bit little-endian ELF files, as far as the kit reads and changes them."""

from __future__ import annotations

import mmap
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

_STT_FUNC, _STV_PROTECTED = 2, 3


class Exports(NamedTuple):
    functions: dict[bytes, int]  # those that another binary could interpose, each with the offset of its st_other
    registered: set[bytes]  # those whose names also occur as strings, as the names of kernels do


@contextmanager
def mapped(path: Path) -> Iterator[mmap.mmap]:
    """Map a file into memory. It must not be empty."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        yield data


def _sections(data: mmap.mmap) -> dict[bytes, tuple[int, int]]:
    """Each section's start and end in the file."""
    table, count, names = struct.unpack_from("<40xQ12xHH", data)
    rows = list(struct.iter_unpack("<I20xQQ24x", data[table : table + 64 * count]))
    if names >= len(rows):
        return {}
    strings = data[rows[names][1] : rows[names][1] + rows[names][2]]
    return {strings[name:].partition(b"\0")[0]: (start, start + size) for name, start, size in rows}


def cuda_exports(binary: Path) -> Exports | None:
    """The functions that a binary exports, or None if it has no GPU code."""
    with mapped(binary) as data:
        sections = _sections(data) if data[4:6] == b"\x02\x01" else {}
        if not {b".nv_fatbin", b".dynsym", b".dynstr", b".rodata"} <= sections.keys():
            return None
        (start, end), strings = sections[b".dynsym"], data[slice(*sections[b".dynstr"])]
        functions = {
            strings[name : strings.index(0, name)]: start + 24 * row + 5
            for row, (name, info, other, section) in enumerate(struct.iter_unpack("<IBBH16x", data[start:end]))
            if section and info & 0xF == _STT_FUNC and not other & 3
        }
        return Exports(functions, functions.keys() & data[slice(*sections[b".rodata"])].split(b"\0"))


def protect(binary: Path, offsets: list[int]) -> None:
    """Give these functions protected visibility, so that the binary's own calls stay inside it."""
    with binary.open("r+b") as file:
        for offset in offsets:
            file.seek(offset)
            file.write(bytes([_STV_PROTECTED]))
