"""Write an analysis as Markdown, SARIF or GitHub annotations. Whatever the log holds stays text in each."""

import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote

from cukiln import __version__
from cukiln.common.downloads import is_url
from cukiln.common.findings import Finding
from cukiln.common.text import counted, inert
from cukiln.logs.diagnostics import MAX_TEXT, shortened
from cukiln.logs.model import Analysis
from cukiln.logs.screen import cause_heading, fact_lines

MAX_ROWS = 100  # keeps the Markdown within the size of a GitHub comment


def _longest_ticks(text: str) -> int:
    return max(map(len, re.findall(r"`+", text)), default=0)


def _span(text: str, width: int = 200) -> str:
    """Make a code span for a table cell: no link, image, HTML or mention is live inside one."""
    text = inert(shortened(text, width)).replace("|", "\u2223")
    ticks = "`" * (_longest_ticks(text) + 1)
    return f"{ticks} {text} {ticks}" if text else ""


def _fenced(lines: list[str]) -> str:
    text = "\n".join(inert(shortened(line, MAX_TEXT)) for line in lines[:MAX_ROWS])
    fence = "`" * max(3, _longest_ticks(text) + 1)
    return f"{fence}text\n{text}\n{fence}"


def markdown(analysis: Analysis) -> str:
    facts = [*fact_lines(analysis.summary), *(f"{build.summary.result}: {build.name}" for build in analysis.builds)]
    parts = ["## Build log", _fenced([*facts, *(line for doc in analysis.documents for line in doc.overview)])]
    if cause := analysis.cause:
        lines = [cause_heading(cause), *(f"{number:6}  {text}" for number, text in cause.context)]
        lines += [f"your code: {cause.source}"] if cause.source else []
        parts += [
            "### Root cause",
            _span(cause.text),
            _fenced([*lines, *([f"fix: {cause.hint}"] if cause.hint else [])]),
        ]
    if analysis.findings:
        rows = ["| Severity | Kind | Arch | Count | Line | Message | Fix |", "| --- " * 7 + "|"]
        for f in analysis.findings[:MAX_ROWS]:
            cells = [f.severity, _span(f.kind), _span(f.only or f.arch or ""), f"{f.count:,}", str(f.line or "")]
            rows.append(f"| {' | '.join([*cells, _span(f.text), _span(f.hint or '', MAX_TEXT)])} |")
        parts += ["### Findings", "\n".join(rows)]
        if len(analysis.findings) > MAX_ROWS:
            parts.append(f"And {counted(len(analysis.findings) - MAX_ROWS, 'more finding')}.")
    return "\n\n".join(parts)


def _message(finding: Finding) -> str:
    notes = [finding.only or finding.arch, f"{finding.count:,} times" if finding.count > 1 else None]
    note = ", ".join(filter(None, notes))
    return finding.text + (f" ({note})" if note else "")


def _place(analysis: Analysis, finding: Finding) -> tuple[str | None, int | None]:
    """Return the user's own line for the cause where it is known, and otherwise the line of the log."""
    cause = analysis.cause
    if cause and cause.source and (cause.file, cause.line, cause.kind) == (finding.file, finding.line, finding.kind):
        file, _, line = cause.source.rpartition(":")
        return file, int(line)
    return finding.file, finding.line


def _escape(text: str, special: str = "") -> str:
    return "".join(f"%{ord(char):02X}" if char in f"%{special}" else char for char in inert(text))


def annotations(analysis: Analysis) -> Iterator[str]:
    for finding in analysis.findings:
        file, line = _place(analysis, finding)
        fields = {"file": file, "line": line, "title": finding.kind}
        properties = ",".join(f"{name}={_escape(str(value), ':,')}" for name, value in fields.items() if value)
        level = "notice" if finding.severity == "note" else finding.severity
        message = "%0A".join(_escape(text) for text in (_message(finding), finding.hint) if text)
        yield f"::{level} {properties}::{message}"


def _sarif_text(text: str) -> dict[str, str]:
    """SARIF gives braces and square brackets a meaning: placeholders and links."""
    return {"text": re.sub(r"[\[\]\\]", r"\\\g<0>", text).replace("{", "{{").replace("}", "}}")}


def sarif(analysis: Analysis) -> dict[str, Any]:
    results = []
    for finding in analysis.findings:
        file, line = _place(analysis, finding)
        uri = file if file and is_url(file) else quote(file or "log")
        location = {"artifactLocation": {"uri": uri}, "region": {"startLine": line or 1}}
        results.append(
            {
                "ruleId": finding.kind,
                "level": finding.severity,
                "message": _sarif_text(_message(finding)),
                "occurrenceCount": finding.count,
                "locations": [{"physicalLocation": location}],
                "properties": {"arch": finding.arch, "cells": finding.cells, "phases": finding.phases},
            }
        )
    hints = {finding.kind: finding.hint or finding.kind for finding in analysis.findings}
    rules = [{"id": kind, "help": _sarif_text(hint)} for kind, hint in hints.items()]
    return {
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{"tool": {"driver": {"name": "cukiln", "version": __version__, "rules": rules}}, "results": results}],
    }
