"""A verification as terminal text."""

from collections import Counter
from collections.abc import Iterator

from msgspec.structs import replace

from cukiln.common.text import clip, counted, inert
from cukiln.formats.symbols import short_name, signatures
from cukiln.verify.check import CellCheck, PackageCheck, Verification

SHOWN = 8  # entries of any one list
_STATES = {
    "identical": "identical",
    "signed": "identical but for the signature",
    "unpublished": "not published",
    "different": "different",
    "missing": "not among the originals",
    "extra": "not rebuilt",
}


def verification_lines(verification: Verification) -> list[str]:
    lines = [line for cell in verification.cells for line in _cell_lines(cell)]
    if uses := [f"  {use.file}:{use.line}: {use.macro}" for use in verification.clock_uses]:
        causes = (one.cause for cell in verification.cells for file in cell.packages for one in file.differences)
        if any("__" in cause for cause in causes):
            lines += ["", "The source reads the clock at:", *_first(uses)]
        elif not verification.exit_code:
            lines += ["", "The source uses the date or time here, but that did not change the packages:", *_first(uses)]
    lines.append("")
    if verification.varied:
        lines.append("Rebuilt with " + "; ".join(f"{name}: {value}" for name, value in verification.varied.items()))
    good = sum(cell.status == "verified" for cell in verification.cells)
    return [inert(line) for line in (*lines, f"{good} of {counted(len(verification.cells), 'cell')} verified")]


def _first(lines: list[str]) -> list[str]:
    more = len(lines) - SHOWN
    return lines if more <= 0 else [*lines[:SHOWN], f"    and {more:,} more: see --json"]


def _cell_lines(cell: CellCheck) -> Iterator[str]:
    counts = Counter(package.status for package in cell.packages)
    tally = ", ".join(f"{count} {_STATES[status]}" for status, count in counts.items())
    yield f"{cell.cell}  {cell.status if cell.status == 'verified' else cell.status.upper()}  {tally}".rstrip()
    yield from (f"  {line}" for line in (cell.error or "").splitlines())
    if cell.other_inputs:
        yield "  the original was built from another matrix, lock or version of cukiln"
    for package in cell.packages:
        if not package.passed:
            yield from _package_lines(package)
    if cell.drift.gone or cell.drift.new:
        yield "  the build root has drifted:"
        yield from _first([f"    - {name}" for name in cell.drift.gone])
        yield from _first([f"    + {name}" for name in cell.drift.new])


def _package_lines(package: PackageCheck) -> list[str]:
    names = signatures(one.kernel for one in package.differences if one.kernel)
    readable = (
        replace(one, kernel=clip(short_name(names[one.kernel]), 160)) if one.kernel else one
        for one in package.differences
    )
    return [f"  {package.name}: {_STATES[package.status]}", *_first([f"    {one}" for one in readable])]
