"""Turn chunks of raw bytes into blocks of clean, short, complete lines.

A line break that the input did not have is "soft": one made from a carriage return, a restored lost newline, or a split
in a very long line. It ends a line for the rules, but line numbers stay those of the file.
"""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, takewhile

from cukiln.logs.escapes import strip_escapes
from cukiln.logs.prefixes import PLAIN, Prefix
from cukiln.logs.wrapping import Wrapping, learn_wrapping, powershell_wrapping, without_error_records

MAX_LINE = 4096  # longer lines are broken, which bounds the work of every regular expression
FLAT_LINE = 16384  # a longer line is taken to have lost its newlines
MARGIN = 16384  # bytes of context on each side of a block
SLICE = 4096  # bytes in one run of the lines from which the prefix is learnt
SLICES = 12  # runs taken from the first and the last block; the others give one

_STRIDE = 4096
_RETURN = re.compile(rb"\r")

Breaks = Callable[[bytes], Iterable[int]]  # the spaces in a flat text that were newlines


@dataclass(frozen=True)
class Block:
    """`data[start:end]` is the block itself; the rest is context."""

    data: bytes
    start: int
    end: int
    first_line: int  # the file's line number at data[0]
    first_row: int  # the lines before data[0], soft ones included
    soft: list[int]  # ascending offsets of the soft breaks
    flat: bool
    prefix: Prefix

    @cached_property
    def _newlines(self) -> list[int]:
        """The number of newlines before each stride, so that finding a line number scans at most one stride."""
        strides = range(0, len(self.data), _STRIDE)
        return [0, *accumulate(self.data.count(b"\n", at, at + _STRIDE) for at in strides)]

    @cached_property
    def unbroken(self) -> bytes:
        """The data with a space for each soft break."""
        data = bytearray(self.data)
        for at in self.soft:
            data[at] = ord(" ")
        return bytes(data)

    def row(self, offset: int) -> int:
        """Count the lines before the offset, soft ones included."""
        stride, rest = divmod(offset, _STRIDE)
        return self.first_row + self._newlines[stride] + self.data.count(b"\n", offset - rest, offset)

    def line_number(self, offset: int) -> int:
        return self.first_line + self.row(offset) - self.first_row - bisect_left(self.soft, offset)

    def line(self, offset: int) -> bytes:
        """Return the line that holds the offset."""
        return self.data[self.line_start(offset) : self.data.find(b"\n", offset)]

    def line_start(self, offset: int) -> int:
        return self.data.rfind(b"\n", 0, offset) + 1

    def body(self, offset: int) -> bytes:
        """Return the line that holds the offset, without its prefix and indentation."""
        return self.prefix.body(self.line(offset))

    def indent(self, offset: int) -> int:
        return self.prefix.indent(self.line(offset))

    def job(self, offset: int) -> bytes | None:
        return self.prefix.job(self.line(offset))

    def whole_line(self, offset: int) -> bytes:
        """Return the line that holds the offset, with the parts that were broken off it for their length."""
        starts = self.around(offset, 0, MARGIN // MAX_LINE * 2)
        return b" ".join(map(self.line, [starts[0], *takewhile(self.goes_on, starts[1:])]))

    def goes_on(self, start: int) -> bool:
        """Say whether the line that starts here is the continuation of a very long line."""
        is_soft = bisect_left(self.soft, start - 1) < bisect_left(self.soft, start)
        return is_soft and len(self.line(start - 1)) >= MAX_LINE // 2

    def is_restored(self, offset: int) -> bool:
        """Say whether the line comes from a log that lost its newlines, and so may really be several lines."""
        if not self.flat:
            return False
        nearest = bisect_left(self.soft, self.line_start(offset) - 1)
        return nearest < len(self.soft) and self.soft[nearest] <= self.data.find(b"\n", offset)

    def around(self, offset: int, before: int, after: int) -> list[int]:
        """Return where the line at the offset and its neighbours start."""
        starts = [self.line_start(offset)]
        while len(starts) <= before and starts[-1] > 0:
            starts.append(self.data.rfind(b"\n", 0, starts[-1] - 1) + 1)
        starts.reverse()
        for _ in range(after):
            following = self.data.find(b"\n", starts[-1]) + 1
            if following == len(self.data):
                break
            starts.append(following)
        return starts


@dataclass(frozen=True, slots=True)
class _Piece:
    data: bytes = b""
    soft: tuple[int, ...] = ()
    flat: bool = False


def read_blocks(chunks: Iterable[bytes], breaks: Breaks) -> Iterator[Block]:
    """Yield the blocks of a log. An empty chunk means that the input has paused, and flushes what was read."""
    before = current = _Piece()
    line, row, prefix = 1, 0, PLAIN
    for after in _pieces(chunks, breaks):
        if current.data:
            if not current.flat:
                prefix = prefix.taught(_sample(current.data, SLICES if row == 0 or not after.data else 0))
            block = _join(before, current, after, line, row, prefix)
            yield block
            rows = block.row(block.end) - row
            line, row = line + rows - len(current.soft), row + rows
            before = current
        current = after


def _sample(data: bytes, slices: int) -> list[bytes]:
    """Take runs of lines from all over the data, and as much again from its end, where a failure is likeliest."""
    tail = max(0, len(data) - SLICE * (slices or 1))
    runs = [data[at : min(at + SLICE, tail)] for at in range(0, tail, max(SLICE, tail // slices))] if slices else []
    return [line for run in runs for line in run.split(b"\n")[1:-1]] + data[tail:].split(b"\n")[bool(tail) :]


def _join(before: _Piece, current: _Piece, after: _Piece, line: int, row: int, prefix: Prefix) -> Block:
    cut = before.data.rfind(b"\n", 0, max(0, len(before.data) - MARGIN)) + 1
    head, tail = before.data[cut:], after.data[: after.data.rfind(b"\n", 0, MARGIN) + 1]
    start, end = len(head), len(head) + len(current.data)
    soft = [at - cut for at in before.soft[bisect_left(before.soft, cut) :]]
    rows = head.count(b"\n")
    first_line = line - rows + len(soft)
    soft += [at + start for at in current.soft]
    soft += [at + end for at in after.soft[: bisect_left(after.soft, len(tail))]]
    return Block(b"".join((head, current.data, tail)), start, end, first_line, row - rows, soft, current.flat, prefix)


def _pieces(chunks: Iterable[bytes], breaks: Breaks) -> Iterator[_Piece]:
    rest, flat, alone = b"", False, True
    wrapping: Wrapping | None = None
    for chunk in chunks:
        plain = strip_escapes(rest + chunk)
        data = without_error_records(plain)
        if alone and len(data) < FLAT_LINE and b"\n" not in data.rstrip():
            rest = data  # so far one line, which may be a whole log
            continue
        if alone:
            alone, wrapping = False, learn_wrapping(data) or powershell_wrapping(plain)
        piece = _with_soft_breaks(wrapping.undo(data) if wrapping else data, breaks, flat)
        cut = piece.data.rfind(b"\n") + 1
        rest = piece.data[cut:]
        flat = (piece.flat and piece.soft[-1:] == (cut - 1,)) if cut else flat
        yield _Piece(piece.data[:cut], piece.soft, piece.flat)
    if rest:
        yield _with_soft_breaks(rest.rstrip(b"\r\n") + b"\n", breaks, flat or alone)
    yield _Piece()


def _with_soft_breaks(data: bytes, breaks: Breaks, starts_flat: bool) -> _Piece:
    """Put in the soft breaks. Each replaces one byte, so offsets hold."""
    long = list(_long_lines(data))
    if starts_flat and not (long and long[0][0] == 0):
        long.insert(0, (0, data.find(b"\n") if b"\n" in data else len(data)))
    if not long and b"\r" not in data:
        return _Piece(data)
    # A final CR may be half of a CRLF, so it waits for the next chunk.
    soft = [cr.start() for cr in _RETURN.finditer(data, 0, len(data.rstrip(b"\r")))] if b"\r" in data else []
    flat = False
    for start, end in long:
        if end - start > FLAT_LINE or (starts_flat and start == 0):
            flat = True
            found = breaks(data[start:end])
            soft += [start + at for at in found] if start else found
    split = bytearray(data)
    for at in soft:
        split[at] = 10
    for start, end in list(_long_lines(split)):
        while end - start > MAX_LINE:
            space = split.rfind(b" ", start + MAX_LINE // 2, start + MAX_LINE)
            at = space if space > 0 else start + MAX_LINE
            split[at] = 10
            soft.append(at)
            start = at + 1
    return _Piece(bytes(split), tuple(dict.fromkeys(sorted(soft))), flat)


def _long_lines(data: bytes | bytearray) -> Iterator[tuple[int, int]]:
    start = 0
    while len(data) - start > MAX_LINE:
        end = data.rfind(b"\n", start, start + MAX_LINE + 1)
        if end < 0:
            end = data.find(b"\n", start)
            end = len(data) if end < 0 else end
            yield start, end
        start = end + 1
