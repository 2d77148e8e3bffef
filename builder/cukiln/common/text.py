"""Text for people: escaping, shortening, plurals and tables."""

import re
from collections.abc import Iterator, Sequence

# Control characters, and the marks that reorder text or break a line.
_UNSAFE = re.compile(r"[\x00-\x08\x0a-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_CI_COMMAND = re.compile(r"^\s*:(?=:)|##(?=(?:vso)?\[)")


def printable(text: str) -> str:
    return _UNSAFE.sub("\ufffd", text.replace("\t", " "))


def inert(line: str) -> str:
    """Make a line printable, and stop CI runners from reading `::name::` or `##[name]` in it as a command."""
    return _CI_COMMAND.sub(r"\g<0> ", printable(line))


def clip(text: str, width: int) -> str:
    """Shorten in the middle, because a diagnostic has its location at the start and its message at the end."""
    if len(text) <= width:
        return text
    head = width * 2 // 5
    return f"{text[:head]}…{text[head + 1 - width :]}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes} min {rest} s" if minutes else f"{seconds:.3g} s"


def table_lines(titles: Sequence[str], rows: Sequence[Sequence[object]]) -> Iterator[str]:
    cells = [titles, *(["-" if value is None else str(value) for value in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        yield "  " + "  ".join(map(str.ljust, row, widths)).rstrip()
