"""A run's findings by arch, with their log lines. A finding that several cells share is listed once."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from cukiln.common.findings import SEVERITIES, Finding, arch_order
from cukiln.common.text import clip, printable
from cukiln.compare.cells import BuiltCell
from cukiln.formats.symbols import short_name, signatures

_AROUND = 2  # lines on each side
_LINE_BYTES = 4096


class Entry(NamedTuple):
    finding: Finding  # as the first of the cells has it
    cells: list[str]
    sources: list[str]
    lines: list[tuple[int, str]]


def findings_by_arch(cells: Iterable[BuiltCell]) -> dict[str | None, list[Entry]]:
    entries: dict[tuple[object, ...], Entry] = {}
    for cell in cells:
        wanted = {number for finding in cell.findings for number in _window(finding)}
        log = dict(_lines(cell.directory / "build.log", wanted))
        names = signatures(source for finding in cell.findings for source in finding.sources)
        for finding in cell.findings:
            lines = [(number, log[number]) for number in _window(finding) if number in log]
            sources = [short_name(names[source]) for source in finding.sources]
            key = finding.arch, finding.kind, finding.severity, finding.text, finding.waived
            entries.setdefault(key, Entry(finding, [], sources, lines)).cells.append(cell.id)
    by_arch = defaultdict(list)
    for entry in sorted(entries.values(), key=lambda entry: SEVERITIES.index(entry.finding.severity)):
        by_arch[entry.finding.arch].append(entry)
    return {arch: by_arch[arch] for arch in sorted(by_arch, key=arch_order)}


def _window(finding: Finding) -> range:
    return range(finding.line - _AROUND, finding.line + _AROUND + 1) if finding.line else range(0)


def _lines(log: Path, wanted: set[int]) -> Iterator[tuple[int, str]]:
    """Read a log's lines. The results may be untrusted, so a symbolic link is not followed."""
    if log.is_symlink() or not log.is_file():
        return
    with log.open("rb") as file:
        for number in range(1, max(wanted, default=0) + 1):
            if not (line := file.readline(_LINE_BYTES)):
                return
            if number in wanted:
                yield number, printable(clip(line.decode(errors="replace").rstrip(), 600))
            while line and not line.endswith(b"\n"):
                line = file.readline(_LINE_BYTES)
