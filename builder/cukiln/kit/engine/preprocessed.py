"""Preprocessed text, rid of what differs between builds and does not shape the code."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ..description import SOURCE_ROOT

_MARKER = re.compile(rb'\n# (\d+) ("[^\n]*")((?: \d)*)(?=\n)')
_BLANK = re.compile(rb"\n[ \t]*(?=\n|\Z)")
_RAW_STRING = re.compile(rb'R"[^\s()\\]{0,16}\(')
_ELSEWHERE = re.compile(rb'"(?:<|/(?!%s/)|.*//")' % re.escape(SOURCE_ROOT[1:]).encode())  # a marker of no project file
_FIRST = 70_000_000  # no real file has so many lines, so a message's numbers can be told apart


def relocated(text: bytes, old: bytes, new: bytes, cwd: bytes | None = None) -> bytes:
    """Let the line markers name the directory `new` for `old`. With `cwd`, they name no relative path."""
    pattern = rb'(\n# \d+ ")(?:%s(?=/)%s)' % (re.escape(old), rb"|(?![/<])()" if cwd else b"")
    return re.sub(pattern, lambda m: m[1] + (cwd + b"/" if cwd and m.lastindex == 2 else new), b"\n" + text)[1:]


def can_compact(text: bytes) -> bool:
    """Whether the code means the same without its blank lines and line numbers."""
    return b"__builtin_LINE" not in text and b"__builtin_source_location" not in text and not _RAW_STRING.search(text)


def has_marker_in_string(text: bytes) -> bool:
    """Whether a raw string may hold a line that looks like a marker."""
    for start in _RAW_STRING.finditer(text):
        end = text.find(b')%s"' % start[0][2:-1], start.end())
        if end >= 0 and text.find(b"\n# ", start.end(), end) >= 0:
            return True
    return False


def runs(text: bytes) -> Iterator[tuple[bytes, bytes, bytes, bytes]]:
    """Each marker's line, file and flags, with the lines up to the next."""
    parts = _MARKER.split(b"\n" + text)
    return zip(parts[1::4], parts[2::4], parts[3::4], parts[4::4])


def is_projects(file: bytes) -> bool:
    """Whether the quoted name in a marker of relocated text is that of a file of the project's."""
    return not _ELSEWHERE.match(file)


def compact(text: bytes) -> bytes:
    """Drop the blank lines and number the others in a row, so that lines which another arch gains change nothing."""
    pieces: list[bytes] = []
    number, place = _FIRST, (b"", False)
    for _, file, flags, lines in runs(text):
        if not pieces:  # cicc knows the source, of whose unused variables it warns, by a first marker for line 1
            pieces.append(b"\n# 1 %s" % file)
        lines = _BLANK.sub(b"", lines)
        is_system = b"3" in flags
        if flags[:2] in (b" 1", b" 2") or file != place[0] or (lines and is_system != place[1]):
            pieces.append(b"\n# %d %s%s" % (number, file, flags))
            place = file, is_system
        pieces.append(lines)
        number += lines.count(b"\n")
    return b"".join(pieces)[1:] + b"\n"


def with_real_lines(messages: str, text: bytes) -> str:
    """Give messages on `compact(text)` the line numbers of the source."""
    real = [
        number
        for first, _, _, lines in runs(text)
        for number, line in enumerate(lines.split(b"\n")[1:], int(first))
        if line.strip(b" \t")
    ]
    numbers = dict(enumerate(real, _FIRST))
    return re.sub(r"(?:(?<=\()|(?<=line ))7\d{7}\b", lambda m: str(numbers.get(int(m[0]), m[0])), messages)


def without_markers(stub: bytes) -> bytes:
    """The kernels' launch stubs are then the same for every arch, and wherever in its file a kernel stands."""
    return re.sub(rb"(?m)^#(line)? \d+\b.*\n", b"", stub)


def referring_to(fatbin: str, source: bytes) -> bytes:
    """Put a reference in place of the device code in nvcc's `.fatbin.c`, so that the host compile is free of it."""
    source = re.sub(
        rb'(?:"\.quad [^\n]*\n)+', lambda _: b'".incbin \\"%s\\"\\n.balign 8\\n"\n' % fatbin.encode(), source
    )
    return re.sub(rb"(fatbinData)\[\d+\]", rb"\1[]", source)
