"""Lay an analysis out as plain lines that fit one screen."""

import textwrap
from collections.abc import Iterator, Sequence

from cukiln.common.findings import Cause, Finding, arch_order
from cukiln.common.text import counted, duration, inert
from cukiln.logs.diagnostics import shortened
from cukiln.logs.model import Analysis, Build, Summary

SCREEN = 50
WIDTH = 160
MAX_BUILDS = 10
PER_KIND = 3
MAX_OVERVIEW = 20
_ADD_SOURCES = "Builds have no network. For what this one needs, add to `package:` in matrix.yaml:"


def summary_lines(analysis: Analysis, *, everything: bool = False) -> list[str]:
    """Return at most one screen of lines, unless `everything` is asked for."""
    lines = [*fact_lines(analysis.summary)] if analysis.summary != Summary() or not analysis.documents else []
    lines += _build_lines(analysis.builds, everything)
    overview = [line for document in analysis.documents for line in document.overview]
    lines += _at_most(overview, None if everything else MAX_OVERVIEW - len(analysis.builds[:MAX_BUILDS]), "line")
    if analysis.cause:
        lines += ["", *_cause_lines(analysis.cause)]
    if analysis.findings:
        lines += ["", *_finding_lines(analysis, None if everything else SCREEN - len(lines) - 2)]
    lines = lines if everything else [shortened(line, WIDTH) for line in lines]
    if analysis.lacking:  # these are to be pasted, so they stay whole
        lines += ["", _ADD_SOURCES, "  sources:", *(f"    {entry}" for entry in analysis.lacking)]
    return [inert(line) for line in lines]


def fact_lines(summary: Summary) -> Iterator[str]:
    result = {"ok": "succeeded", "failed": "FAILED", "unknown": "unknown (the log does not say)"}[summary.result]
    yield f"result: {result}" + (f" in {duration(summary.seconds)}" if summary.seconds is not None else "")
    made = [counted(count, f"{language} object") for language, count in summary.objects.items()]
    made += [counted(len(summary.packages), "binary RPM")] if summary.packages else []
    facts = {
        "toolchain": [f"{name} {version}" for name, version in summary.toolchain.items()],
        "archs": summary.archs,
        "phases": [name if time is None else f"{name} {duration(time)}" for name, time in summary.phases.items()],
        "built": made,
    }
    yield from (f"{name}: {', '.join(values)}" for name, values in facts.items() if values)


def _at_most(lines: list[str], limit: int | None, noun: str) -> list[str]:
    if limit is None or len(lines) <= limit:
        return lines
    return [*lines[: limit - 1], f"… and {counted(len(lines) - limit + 1, f'more {noun}')} (see --all)"]


def _build_lines(builds: Sequence[Build], everything: bool) -> list[str]:
    lines = [
        f"  {build.summary.result:7} {build.name}"
        + (f": {build.cause.kind}: {build.cause.text}" if build.cause else "")
        for build in sorted(builds, key=lambda build: build.summary.result != "failed")
    ]
    return _at_most(lines, None if everything else MAX_BUILDS, "build")


def cause_heading(cause: Cause) -> str:
    kind = "a guess" if cause.guess else cause.kind
    where = "".join(f" {word} {value}" for word, value in (("on", cause.arch), ("in", cause.phase)) if value)
    return f"cause: {kind}{where}, at " + (f"{cause.file}:{cause.line}" if cause.file else f"line {cause.line}")


def _cause_lines(cause: Cause) -> Iterator[str]:
    yield cause_heading(cause)
    context = cause.context or ((cause.line, cause.text),)
    shares_its_number = [number for number, _ in context].count(cause.line) > 1
    for number, text in context:
        is_cause = number == cause.line and (not shares_its_number or text.endswith(cause.text[-40:]))
        yield f"{'>' if is_cause else ' '} {number:6}  {text}"
    if cause.source:
        yield f"  your code: {cause.source}"
    if cause.hint:
        yield from _hint_lines(cause.hint, "  ")


def _hint_lines(hint: str, margin: str) -> list[str]:
    return textwrap.wrap(hint, WIDTH, initial_indent=f"{margin}fix: ", subsequent_indent=f"{margin}     ", max_lines=4)


def _finding_lines(analysis: Analysis, room: int | None) -> list[str]:
    """Give each message one entry, with its archs side by side. A hint is printed once for its kind."""
    groups: dict[tuple[str, str], dict[str, list[Finding]]] = {}
    for finding in analysis.findings:
        groups.setdefault((finding.severity, finding.kind), {}).setdefault(finding.text, []).append(finding)
    lines: list[str] = []
    hidden = 0
    for (severity, kind), messages in groups.items():
        entries = list(messages.values())
        shown = entries if room is None else entries[:PER_KIND]
        own = [line for same in shown for line in _entry_lines(severity, kind, same)]
        hints = dict.fromkeys(same[0].hint for same in shown)
        is_explained = room is not None and analysis.cause and analysis.cause.kind == kind and analysis.cause.hint
        for hint in () if is_explained else hints:
            if hint and severity != "note" and not (analysis.cause and analysis.cause.hint == hint):
                own += _hint_lines(hint, "    ")
        if room is not None and len(lines) + len(own) > room:
            shown, own = [], []
        lines += own
        hidden += sum(map(len, entries[len(shown) :]))
    return [*lines, f"… and {counted(hidden, 'more finding')} (see --all)"] if hidden else lines


def _entry_lines(severity: str, kind: str, same: list[Finding]) -> Iterator[str]:
    parts = []
    for finding in sorted(same, key=lambda finding: arch_order(finding.arch)):
        words = [finding.arch or ("unknown arch" if len(same) > 1 else "")]
        words += [f"x{finding.count:,}"] if finding.count > 1 else []
        words += [f"in {counted(len(finding.sources), 'source')}"] if 1 < len(finding.sources) != finding.count else []
        words += [f"({finding.only})"] if finding.only else []
        parts.append(" ".join(filter(None, words)))
    parts += [f"line {same[0].line}"] if same[0].line else []
    yield f"{severity} {kind}: {'; '.join(filter(None, parts))}"
    yield f"    {same[0].text}"
