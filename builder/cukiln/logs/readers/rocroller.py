"""Read rocRoller's CI comments: timing, resource and coverage changes for each gfx target."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple

from cukiln.common.findings import Finding, Severity
from cukiln.common.text import counted
from cukiln.logs.blocks import Block
from cukiln.logs.diagnostics import shown
from cukiln.logs.model import Document
from cukiln.logs.readers.base import MAX_RECORDS

NOISE = 1.0  # per cent; the CI flags any change with p < 0.05, however small

_CHANGE = rb"[A-Z]{3,4}: \d+ -> \d+(?: bytes)? \([+-]?\d+\)"
_PROBLEM = rb"(?:\s+\| (?:\d+\. )?(?P<%s>\w{1,60}\([^(){}|\n]{0,200}))?"
_CELL = rb"[\s|*]{1,40}+"


class _Row(NamedTuple):
    worse: bool
    percent: float
    text: str
    problem: str
    line: int


@dataclass
class _Report:
    """One CI comment. If a page shows it more than once, the last copy that has content counts."""

    kind: str
    target: str
    rows: list[_Row] = field(default_factory=list)
    coverage: dict[str, dict[str, float]] = field(default_factory=dict)
    line: int = 1
    truncated: bool = False


class RocRollerReport:
    SIGNS: ClassVar[tuple[bytes, ...]] = (b"Report for gfx", b"% | p=", b"GPR: ", b"LDS: ", b"Master Missed")
    TOKEN: ClassVar[re.Pattern[bytes]] = re.compile(
        rb"(?P<title>Performance|Resource|Code Coverage) Report for (?P<target>gfx[0-9a-f]{2,4})"
        rb"|(?P<sign>[+-])\s{1,8}(?:(?P<percent>\d{1,9}\.\d+)% \| p=[\d.e+-]+"
        + _PROBLEM % b"timed"
        + rb"|(?P<change>%s(?: \| %s){0,5})" % (_CHANGE, _CHANGE)
        + _PROBLEM % b"sized"
        + rb")|'ArchString': '(?P<arch>gfx[0-9a-f]{3,4})|(?P<truncated>Results truncated)"
        + rb"|(?P<unchanged>No Resource Usage Changes|No Statistically Significant)"
        + rb"|(?P<metric>Lines|Functions|Regions|Branches)(?:%s-?\d++){4}%s(?P<now>\d{0,3}\.?\d{1,4})%%"
        % (_CELL, _CELL)
        + rb"%s[\d.]++%%%s(?P<delta>[+-]?\d{0,3}\.?\d{1,4})%%" % (_CELL, _CELL)
    )

    def __init__(self) -> None:
        self._current: _Report | None = None
        self._reports: dict[tuple[str, str], _Report] = {}
        self._archs: dict[str, str] = {}  # gfx12 names a family; its rows name the chip

    def add(self, token: re.Match[bytes], block: Block) -> None:
        line = block.line_number(token.start())
        if token["title"]:
            self._current = _Report(token["title"].decode(), token["target"].decode(), line=line)
            return
        if token["sign"] and not self._current:  # rrperf's own output has no title
            self._current = _Report("Performance", "", line=line)
        report = self._current
        if not report:
            return
        if token["sign"]:
            kind = "Performance" if token["percent"] else "Resource"
            if report.kind != kind:
                report = self._current = _Report(kind, report.target, line=line)
            problem = shown(token["timed"] or token["sized"] or b"").partition(", alpha")[0]
            percent = float(token["percent"] or 0)
            row = _Row(token["sign"] == b"-", percent, shown(token["change"] or b""), problem and f"{problem})", line)
            report.rows += [row] if len(report.rows) < MAX_RECORDS else []
        elif token["arch"]:
            if token["arch"].decode().startswith(report.target):
                self._archs.setdefault(report.target, token["arch"].decode())
        elif token["metric"]:
            numbers = {"percent": float(token["now"]), "change": float(token["delta"])}
            report.coverage[token["metric"].decode().lower()] = numbers
        elif token["truncated"]:
            report.truncated = True
        self._reports[report.target, report.kind] = report

    def finish(self) -> tuple[Document, list[Finding]] | None:
        if not self._reports:
            return None
        targets: dict[str, dict[str, Any]] = {}
        overview = ["rocRoller CI report"]
        findings: list[Finding] = []
        for (target, kind), report in sorted(self._reports.items()):
            arch = self._archs.get(target, target) or None
            data, text = _describe(report)
            targets.setdefault(arch or "unknown", {"title": target})[kind.split()[-1].lower()] = data
            overview.append(f"  {arch or 'unknown arch'} {text}{', truncated' if report.truncated else ''}")
            findings += _findings(report, arch)
        return Document(format="rocroller-report", overview=tuple(overview), data={"targets": targets}), findings


def _describe(report: _Report) -> tuple[dict[str, Any], str]:
    if report.coverage:
        parts = (f"{name} {row['percent']:.2f}% ({row['change']:+.2f})" for name, row in report.coverage.items())
        return report.coverage, f"coverage: {', '.join(parts)}"
    worse = [row for row in report.rows if row.worse]
    better = len(report.rows) - len(worse)
    data = {"rows": len(report.rows), "worse": len(worse), "better": better, "truncated": report.truncated}
    if report.kind == "Resource":
        return data, f"resources: {counted(len(report.rows), 'row')}, {len(worse)} use more"
    worst = max((row.percent for row in worse), default=None)
    text = f"timing: {len(worse)} worse, {better} better" + (f" (worst {worst:.2f}%)" if worse else "")
    return data | {"worst_percent": worst}, text


def _findings(report: _Report, arch: str | None) -> Iterator[Finding]:
    def finding(kind: str, severity: Severity, text: str, hint: str | None, rows: list[_Row]) -> Finding:
        sources = tuple(dict.fromkeys(row.problem for row in rows if row.problem))
        line, count = rows[0].line if rows else report.line, len(rows) or 1
        return Finding(
            kind=kind, severity=severity, text=text, hint=hint, arch=arch, count=count, line=line, sources=sources
        )

    for worse in (True, False):
        rows = [row for row in report.rows if row.worse == worse]
        if rows and report.kind == "Resource":
            hint = "More registers or LDS can lower occupancy: check these kernels' timings." if worse else None
            kind = "resource-increase" if worse else "resource-decrease"
            yield finding(kind, "warning" if worse else "note", f"the first: {rows[0].text}", hint, rows)
        elif rows:
            most = max(rows, key=lambda row: row.percent)
            text = f"{'slower' if worse else 'faster'} by up to {most.percent:.2f}%: {most.problem}"
            hint = f"The CI tests each problem alone at p < 0.05: rerun before trusting a change under {NOISE:g}%."
            kind = "timing-regression" if worse else "timing-improvement"
            yield finding(kind, "warning" if worse and most.percent >= NOISE else "note", text, hint, rows)
    if report.truncated:
        text = f"the {report.kind.lower()} list is truncated, so its counts are lower bounds"
        yield finding("report-truncated", "note", text, "The CI's workspace has the full report.", [])
    if (lines := report.coverage.get("lines")) and lines["change"] < 0:
        text = f"line coverage is {lines['percent']:.2f}% ({lines['change']:+.2f})"
        yield finding("coverage-drop", "warning", text, "Test the lines that the change adds.", [])
