"""Recognise a compiler's output that was cut short. Some of NVIDIA's programs exit with 0 after a failed write."""

from __future__ import annotations

import struct
from collections.abc import Mapping

_ELF_HEADER = struct.Struct("<4s28xQQ6xHHHH2x")


def _is_whole_elf(data: bytes) -> bool:
    """A cubin ends with its tables of sections and segments."""
    if len(data) < _ELF_HEADER.size:
        return False
    magic, segments_at, sections_at, segment_size, segments, section_size, sections = _ELF_HEADER.unpack_from(data)
    ends = segments_at + segment_size * segments, sections_at + section_size * sections
    return bool(magic == b"\x7fELF" and max(ends) <= len(data))


def first_damaged(files: Mapping[str, bytes]) -> str | None:
    for name, data in files.items():
        if not data or ((name.endswith(".cubin") or data.startswith(b"\x7fELF")) and not _is_whole_elf(data)):
            return name
    return None
