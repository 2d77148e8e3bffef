"""Find GPU code that a program embeds as plain data, as bin2c writes it, and loads through the driver API."""

import re
import struct
from collections.abc import Iterator

from cukiln.formats import fatbin
from cukiln.formats.elf import Elf

_DATA_SECTIONS = (".rodata", ".data", ".lrodata", ".ldata")
_FATBIN = re.compile(re.escape(fatbin.MAGIC) + rb"\x01\0\x10\0(.{8})", re.DOTALL)
_CUBIN = re.compile(rb"\x7fELF\x02\x01.{12}\xbe\0.{44}", re.DOTALL)
_PTX = re.compile(rb"\.version \d+\.\d+\s+\.target\s+sm_\d+[\t\n\r -~]*")


def _spans(data: memoryview) -> Iterator[tuple[int, int]]:
    for match in _FATBIN.finditer(data):
        yield match.start(), match.end() + int.from_bytes(match[1], "little")
    for match in _CUBIN.finditer(data):
        segments, sections, segment_count, section_count = struct.unpack_from("<32xQQ8xH2xH", match[0])
        yield match.start(), match.start() + max(segments + 56 * segment_count, sections + 64 * section_count)
    yield from (match.span() for match in _PTX.finditer(data))


def embedded_code(elf: Elf) -> Iterator[memoryview]:
    """Each byte range of a host file's data that looks like a fat binary, a cubin or a PTX module."""
    for section in elf.sections:
        if section.name.startswith(_DATA_SECTIONS):
            data, taken = elf.read(section), 0
            for start, end in sorted(_spans(data)):
                # Skip the cubins and PTX inside a fat binary that was already found.
                if taken <= start < end <= len(data):
                    taken = end
                    yield data[start:end]
