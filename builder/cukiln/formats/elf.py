"""Section and symbol tables of 64-bit little-endian ELF files, host and GPU alike.

pyelftools parses each entry on its own, which is too slow for the million entries of a large CUDA library.
"""

import mmap
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from cukiln.formats.limits import Budget

MAGIC = b"\x7fELF\x02\x01"
ET_REL, ET_EXEC = 1, 2
EM_CUDA = 190
SHT_SYMTAB, SHT_NOBITS, SHT_DYNSYM = 2, 8, 11
SHN_XINDEX = 0xFFFF


class Section(NamedTuple):
    name: str
    type: int
    flags: int
    address: int
    offset: int
    size: int
    link: int
    info: int


class Symbol(NamedTuple):
    name: str
    info: int
    other: int
    section: int  # 0 if undefined


def map_file(path: Path) -> memoryview:
    with path.open("rb") as file:
        return memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) if path.stat().st_size else b"")


def cut(data: memoryview, offset: int, size: int) -> memoryview:
    """A slice of `data`. Raises an error if it does not lie wholly inside."""
    if size < 0 or offset + size > len(data):
        raise EOFError
    return data[offset : offset + size]


class _Strings:
    """A string table. Entries may overlap, so their total size is limited, as for compressed data."""

    def __init__(self, data: memoryview) -> None:
        self.table = bytes(data)
        self.budget = Budget(len(data))

    def at(self, offset: int) -> str:
        end = self.table.find(0, offset)
        if end < 0:
            raise EOFError
        self.budget.spend(end - offset)
        return self.table[offset:end].decode(errors="replace")


def is_elf(data: memoryview) -> bool:
    return data[: len(MAGIC)] == MAGIC


class Elf:
    def __init__(self, data: memoryview) -> None:
        self.data = data
        self.abi_version, self.type, self.machine, table, self.flags, count, names = struct.unpack_from(
            "<8xB7xHH20xQI8xHH", data
        )
        self.sections: list[Section] = []
        if table:
            # Counts too large for the file header are kept in section 0.
            long_count, long_names = struct.unpack_from("<32xQI", data, table)
            rows = list(struct.iter_unpack("<IIQQQQII16x", cut(data, table, 64 * (count or long_count))))
            strings = _Strings(cut(data, *rows[long_names if names == SHN_XINDEX else names][4:6]))
            self.sections = [Section(strings.at(row[0]), *row[1:]) for row in rows]
        self.by_name = {section.name: section for section in self.sections}

    def read(self, section: Section | None) -> memoryview:
        if section is None or section.type == SHT_NOBITS:
            return memoryview(b"")
        return cut(self.data, section.offset, section.size)

    def named(self, name: str) -> memoryview:
        """A section's bytes; empty if there is no such section."""
        return self.read(self.by_name.get(name))

    def symbols(self, table_type: int) -> Iterator[Symbol]:
        table = next((section for section in self.sections if section.type == table_type), None)
        if table:
            strings = _Strings(self.read(self.sections[table.link]))
            for name, info, other, section in struct.iter_unpack("<IBBH16x", self.read(table)):
                yield Symbol(strings.at(name), info, other, section)
