"""Format a comparison for a terminal, or as one pull-request comment."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence

from msgspec.structs import astuple
from rich.filesize import decimal

from cukiln.common.text import clip, counted, inert, printable, table_lines
from cukiln.compare.model import ArchComparison, Change, Comparison

COMMENT_BYTES = 60_000  # GitHub takes 65,536 characters
TERMINAL_CHANGES = 40
TEST_TITLES = ("cell", "tests before", "tests after")
ARCH_TITLES = ("cell", "arch", "kernels", "same SASS", "max registers", "max stack", "code size", "compile CPU")


def headline(comparison: Comparison) -> str:
    if worse := comparison.regressions():
        return f"{counted(len(worse), 'change')} for the worse: {_tally(worse)}"
    return f"Nothing is worse. Changes: {_tally(comparison.changes)}" if comparison.changes else "Nothing flagged"


def timing_summary(comparison: Comparison) -> list[str]:
    if not comparison.timings:
        return []
    counts = Counter(row.verdict for row in comparison.timings)
    identical = sum(row.identical_sass for row in comparison.timings)
    lines = [
        f"{counted(len(comparison.timings), 'timing')} compared, {identical:,} of them on identical SASS: "
        f"{counts['slower']:,} slower and {counts['faster']:,} faster by {comparison.min_effect * 100:g}% or more, "
        f"at a false discovery rate of {comparison.fdr * 100:g}%."
    ]
    if counts["unsure"]:
        lines.append(f"{counts['unsure']:,} changed by as much, but are too noisy to be sure; more rounds would tell.")
    return lines


def arch_row(row: ArchComparison) -> tuple[str, ...]:
    def pair(field: str, show: Callable[[int], str] = "{:,}".format) -> str:
        values = (getattr(side, field, None) for side in (row.before, row.after))
        before, after = ("-" if value is None else show(value) for value in values)
        return before if before == after else f"{before} → {after}"

    moved = f" (+{row.added:,} -{row.lost:,})" if row.added or row.lost else ""
    same = f"{row.identical:,} of {row.identical + row.changed:,}"
    figures = pair("max_registers"), pair("max_stack"), pair("size", decimal), pair("compile_seconds", "{} s".format)
    return row.cell, row.arch, pair("kernels") + moved, same, *figures


def _tally(changes: Iterable[Change]) -> str:
    return ", ".join(f"{kind} ({count:,})" for kind, count in Counter(change.kind for change in changes).items())


def _left_out(changes: Sequence[Change]) -> list[str]:
    worse = sum(change.worse for change in changes)
    text = f"Left out: {_tally(changes)}; {worse:,} of them for the worse. `cukiln compare --json` lists all."
    return [text] if changes else []


def comparison_lines(comparison: Comparison) -> list[str]:
    lines = [headline(comparison)]
    for change in comparison.changes[:TERMINAL_CHANGES]:
        place = " ".join(filter(None, (change.cell, change.arch, clip(change.kernel or "", 160))))
        lines.append(f"{'!' if change.worse else ' '} {change.kind:9} {place}: {clip(change.text, 300)}")
    lines += _left_out(comparison.changes[TERMINAL_CHANGES:])
    if comparison.archs:
        lines += ["", *table_lines(ARCH_TITLES, [arch_row(row) for row in comparison.archs])]
    if comparison.tests:
        lines += ["", *table_lines(TEST_TITLES, [astuple(row) for row in comparison.tests])]
    if closing := [*timing_summary(comparison), *(f"note: {note}" for note in comparison.notes)]:
        lines += ["", *closing]
    return [inert(line) for line in lines]


def _code(text: str | None) -> str:
    """Put text in a Markdown code span, where it cannot become a link, mention, image or tag. Bars are escaped too."""
    text = re.sub(r"[`|]", lambda mark: "'" if mark[0] == "`" else "¦", printable(clip(text or "", 300))).strip()
    return f"`{text}`" if text else ""


def _fitting(lines: Iterable[str], room: int) -> list[str]:
    taken = []
    for line in lines:
        if (room := room - len(line.encode()) - 1) < 0:
            break
        taken.append(line)
    return taken


def _table(titles: Sequence[str], rows: Iterable[Sequence[str]], room: int) -> tuple[list[str], int]:
    """The lines of as much of a table as fits, and how many rows that is."""
    body = _fitting((f"| {' | '.join(row)} |" for row in rows), room)
    return ["", f"| {' | '.join(titles)} |", "|" + " --- |" * len(titles), *body, ""] if body else [""], len(body)


def comparison_markdown(comparison: Comparison) -> str:
    archs = sorted(comparison.archs, key=lambda row: not (row.added or row.lost or row.changed))
    end, shown = _table(ARCH_TITLES, ([*map(_code, arch_row(row))] for row in archs), COMMENT_BYTES // 4)
    if shown < len(archs):
        end += [f"Left out: {counted(len(archs) - shown, 'row')} of this table.", ""]
    tests, shown = _table(TEST_TITLES, ([*map(_code, astuple(row))] for row in comparison.tests), COMMENT_BYTES // 8)
    end += tests
    if shown < len(comparison.tests):
        end += [f"Left out: {counted(len(comparison.tests) - shown, 'row')} of this table.", ""]
    end += [*timing_summary(comparison), ""]
    end += (notes := _fitting((f"- {_code(note)}" for note in comparison.notes), COMMENT_BYTES // 12))
    if len(notes) < len(comparison.notes):
        end.append(f"- Left out: {counted(len(comparison.notes) - len(notes), 'note')}.")

    rows = (
        [f"**{one.kind}**" if one.worse else one.kind, *map(_code, (one.cell, one.arch, one.kernel, one.text))]
        for one in comparison.changes
    )
    room = COMMENT_BYTES - len("\n".join(end).encode()) - 1000  # the rest is for the heading and the tally
    table, shown = _table(("change", "cell", "arch", "kernel", "detail"), rows, room)
    lines = [f"### cukiln: {headline(comparison)}", *table, *_left_out(comparison.changes[shown:]), *end]
    return re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip()
