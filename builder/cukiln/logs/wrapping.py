"""Undo the wrapping of lines to a terminal's width, which PowerShell and some installers keep in a saved log.

The newlines taken out of a line are put back around it, so every other line keeps its number.
"""

import re
from collections import Counter
from dataclasses import dataclass

from cukiln.logs.prefixes import LINE_START

WIDTHS = range(20, 260)
SAMPLE = 3000  # lines
ENOUGH = 4  # full lines, each starting in its own way, that show a width
EDGE = 10  # columns beside the width in which lines are counted

# PowerShell presents a program's first line on stderr as an error of its own: `cmake : <the line>`, the script's
# position in the user's language, the command, its underlining, and two indented fields. Any of them may be wrapped.
_ERROR_RECORD = re.compile(
    rb"(?m)^(?:.*+\n\+ (?:.*+\n){1,8}?\+ [ ~\n]++)?(?: *+\+ )?(?<=\+ )CategoryInfo(?:.*+\n){1,12}?"
    rb" ++\+ FullyQual.*+\n(?:(?: ++\S.*+\n){1,3}(?= \n)|(?:   \S.*+\n){0,2})"
)
_PROGRAM = re.compile(rb"(?m)^(?:[A-Z]:)?[\w.+\\-]++ (\n?): (?=(?:.*+\n){0,12}\Z)")
_WRAPPED_FIELD = re.compile(rb"(?m)^( ++\+ CategoryInfo.*+)\n ++[^+\s]")
_PADDED = re.compile(rb"\S {3}| \| |([-=#*.])\1{4}")  # a row of a table, which fills the width but is whole
_MESSAGE = re.compile(rb"\S*(?::\d+|\([\d,]+\)) ?:|[\w.]*(?i:error|fatal|warning)[:\[]")
_SAYS_ERROR = re.compile(rb"\b[eE]rror\b")
_ENDS_IN_PATH = re.compile(rb"[/\\][\w.-]*$")
_ENDS_WITH_PLACE = re.compile(rb"[\d)] ?:$")


def without_error_records(data: bytes) -> bytes:
    """Blank the lines that PowerShell adds to a program's output, which only look like commands and errors."""
    if b"+ CategoryInfo" not in data:
        return data

    kept, at = [], 0
    for record in _ERROR_RECORD.finditer(data):
        if b"RemoteException" in b"".join(record[0].split()):
            kept += [_without_program(data[at : record.start()], record[0]), b"\n" * record[0].count(b"\n")]
            at = record.end()
    return b"".join([*kept, data[at:]])


def _without_program(text: bytes, record: bytes) -> bytes:
    """Remove `cmake : ` from the last message. It counted towards the line's width, so the line is joined first."""
    if not (program := _PROGRAM.search(text)):
        return text
    message, wrapping = text[program.start() :], powershell_wrapping(record)
    return text[: program.start()] + _PROGRAM.sub(rb"\1", wrapping.undo(message) if wrapping else message, 1)


@dataclass(frozen=True)
class Wrapping:
    """How a log was wrapped: at any character, or only between the words of indented lines."""

    width: int
    between_words: bool

    def undo(self, data: bytes) -> bytes:
        groups: list[list[bytes]] = []
        for line in data.split(b"\n"):
            if groups and self._goes_on(groups[-1][-1], line):
                groups[-1].append(line)
            else:
                groups.append([line])
        return b"\n".join(map(self._joined, groups))

    def _joined(self, parts: list[bytes]) -> bytes:
        """Join a line, and give it the number of its part that says `error`, or else of its first."""
        if len(parts) == 1:
            return parts[0]
        at = next((index for index, part in enumerate(parts) if _SAYS_ERROR.search(part)), 0)
        whole = b" ".join([parts[0].rstrip(), *map(bytes.strip, parts[1:])]) if self.between_words else b"".join(parts)
        return b"\n" * at + whole + b"\n" * (len(parts) - 1 - at)

    def _goes_on(self, last: bytes, line: bytes) -> bool:
        text, length = line.lstrip(), _columns(last)
        cut_in_path = not self.between_words and length == self.width and _ENDS_IN_PATH.search(last)
        unfinished = cut_in_path or _ENDS_WITH_PLACE.search(last.rstrip())
        if not text or LINE_START.match(text) or (_MESSAGE.match(text) and not unfinished):
            return False
        word_did_not_fit = length + 1 + len(text.partition(b" ")[0]) > self.width
        if self.between_words:
            is_heading = last.endswith(b"':")  # as in `In function 'f':`
            return word_did_not_fit and not is_heading and 0 < len(line) - len(text) == len(last) - len(last.lstrip())
        return length == self.width or (length < self.width and last.endswith(b" ") and word_did_not_fit)


def powershell_wrapping(data: bytes) -> Wrapping | None:
    """Read the console's width off an error record, whose wrapped fields are padded to it.

    PowerShell wraps only what a program writes to stderr, so the lengths of a log's lines may not show the width.
    """
    field = _WRAPPED_FIELD.search(data) if b"+ CategoryInfo" in data else None
    return Wrapping(width, between_words=False) if field and (width := _columns(field[1])) in WIDTHS else None


def learn_wrapping(data: bytes) -> Wrapping | None:
    """Detect wrapping: a width at which many different lines end, and which almost no line slightly exceeds."""
    lines = [
        line for line in data.split(b"\n", SAMPLE)[:-1] if line.strip() and not _PADDED.search(line[: WIDTHS.stop])
    ]
    indented = [line for line in lines if line.startswith(b"  ") and b" " in line.strip()]
    if (width := _width(indented, slack=EDGE)) and width >= max(60, *map(_columns, indented)):
        # Wrapping at any character leaves full lines that start at the margin.
        full = [line for line in lines if width - EDGE <= _columns(line) <= width]
        if sum(not line.startswith(b"  ") for line in full) < len(full) / 10:
            return Wrapping(width, between_words=True)
    width = _width(lines, slack=0)
    return Wrapping(width, between_words=False) if width else None


def _columns(line: bytes) -> int:
    return len(line) if line.isascii() else len(line.decode(errors="replace"))


def _width(lines: list[bytes], slack: int) -> int | None:
    """Find the width of these lines. A full one may stop up to `slack` columns before it."""
    lengths = list(map(_columns, lines))
    counts = Counter(lengths)
    for width in sorted(filter(WIDTHS.__contains__, counts), key=counts.__getitem__, reverse=True):
        full = sum(counts[length] for length in range(width - slack, width + 1))
        shorter = sum(counts[length] for length in range(width - slack - EDGE, width - slack))
        longer = sum(counts[length] for length in range(width + 1, width + 1 + EDGE))
        if full < max(ENOUGH, len(lines) / 25, longer * 4, shorter / 3) or (slack and longer):
            continue
        kept = (line for line, length in zip(lines, lengths, strict=True) if width - slack <= length <= width)
        openings = {re.sub(rb"\d+", b"", line.lstrip()[:12])[:4] for line in kept}
        if len(openings) >= (ENOUGH if slack else max(ENOUGH, min(full / 3, 20))):
            return width
    return None
