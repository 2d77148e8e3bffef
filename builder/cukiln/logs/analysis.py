"""Read logs, whether finished or still growing, and select among their findings."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import partial
from io import BufferedReader
from pathlib import Path
from typing import cast

from msgspec.structs import replace

from cukiln.common.compression import CHUNK
from cukiln.common.downloads import is_url, public_url, url_chunks
from cukiln.common.findings import SEVERITIES, Finding, arch_order
from cukiln.common.text import printable
from cukiln.errors import InputError
from cukiln.logs.chunks import followed, path_chunks
from cukiln.logs.inputs import BuildLogs, find_builds
from cukiln.logs.merge import merge_builds, merge_logs
from cukiln.logs.model import Analysis
from cukiln.logs.rules import RuleSet, load_rules
from cukiln.logs.scanner import Scanner
from cukiln.logs.summary import completed

QUIET = 3.0  # seconds without output, after the build's verdict, that end a watch


@dataclass(frozen=True)
class Selection:
    """Which findings to keep. An empty field keeps all; kinds, phases and cells are globs."""

    archs: tuple[str, ...] = ()
    cells: tuple[str, ...] = ()
    severities: tuple[str, ...] = ()
    kinds: tuple[str, ...] = ()
    phases: tuple[str, ...] = ()

    def keeps(self, finding: Finding) -> bool:
        return (
            _any_fits([finding.arch or ""], self.archs)
            and _any_fits([finding.severity], self.severities)
            and _any_fits([finding.kind], self.kinds)
            and _any_fits(finding.phases, tuple(phase.lstrip("%") for phase in self.phases))
        )


def _any_fits(values: Iterable[str], globs: tuple[str, ...]) -> bool:
    return not globs or any(fnmatchcase(value, glob) for value in values for glob in globs)


def analyze(path: Path, *, failed: bool | None = None, recipe: str | None = None) -> Analysis:
    """Read a log or a result directory.

    `failed` is the outcome, where the caller knows it. For one of cukiln's builds, `recipe` lets hints name its keys.
    """
    return analyze_all([str(path)], load_rules(), Selection(), failed=failed, recipe=recipe)


def analyze_all(
    inputs: Iterable[str],
    rules: RuleSet,
    selection: Selection,
    *,
    failed: bool | None = None,
    recipe: str | None = None,
) -> Analysis:
    """Read paths, URLs or `-`, and merge what they hold."""
    builds = selected_builds(inputs, selection)
    named = [(printable(build.name), _analyze_build(build, rules, failed, recipe)) for build in builds]
    return select(merge_builds(named), rules, selection)


def selected_builds(inputs: Iterable[str], selection: Selection) -> Iterator[BuildLogs]:
    names, found = [], False
    for name in dict.fromkeys(inputs):
        for build in find_builds(name):
            names.append(build.name)
            if _any_fits([build.name, Path(build.name).name], selection.cells):
                found = True
                yield build
    if not found:
        raise InputError(
            f"no cell matches {', '.join(selection.cells)}", printable(f"there are {', '.join(names[:20])}")
        )


def select(analysis: Analysis, rules: RuleSet, selection: Selection) -> Analysis:
    """Filter, silence and order the findings. The cause stays: a failed build is never shown as one without."""
    kept = [
        finding
        for finding in analysis.findings
        if selection.keeps(finding) and not any(silence.covers(finding) for silence in rules.silence)
    ]
    kept.sort(key=lambda finding: (SEVERITIES.index(finding.severity), finding.line or 0, arch_order(finding.arch)))
    on_arch = (build.cause for build in analysis.builds if build.cause and build.cause.arch in selection.archs)
    return replace(analysis, cause=next(on_arch, analysis.cause), findings=tuple(kept))


def _analyze_build(build: BuildLogs, rules: RuleSet, failed: bool | None, recipe: str | None) -> Analysis:
    if failed is None and build.result:
        failed = build.result.status != "ok"
    scanner = partial(Scanner, rules=rules, recipe=build.result.recipe if build.result else recipe)
    scanned = [scanner(log.name).read(log.chunks).finish(failed) for log in build.logs]
    analysis = merge_logs([one.analysis for one in sorted(scanned, key=lambda one: one.rank)])
    return replace(analysis, summary=completed(analysis.summary, build.result)) if build.result else analysis


def follow(
    name: str, rules: RuleSet, selection: Selection, report: Callable[[Finding], None], *, failed: bool | None = None
) -> Analysis:
    """Report each finding when it first appears, until the build ends or the user interrupts."""
    if Path(name).is_dir():
        name = str(Path(name) / "build.log")
    scanner = Scanner(public_url(name) if is_url(name) else name, rules)
    seen = set()
    with suppress(KeyboardInterrupt):
        for _ in scanner.steps(_chunks(name, scanner)):
            for finding in select(Analysis(findings=tuple(scanner.findings_so_far())), rules, selection).findings:
                if (key := (finding.kind, finding.arch, finding.line)) not in seen:
                    seen.add(key)
                    report(finding)
    return select(scanner.finish(failed).analysis, rules, selection)


def _chunks(name: str, scanner: Scanner) -> Iterator[bytes]:
    def done(idle: float) -> bool:
        return scanner.timeline.ended and idle >= QUIET

    if name == "-":
        for chunk in iter(partial(cast(BufferedReader, sys.stdin.buffer).read1, CHUNK), b""):
            yield from (chunk, b"")
    elif is_url(name):
        yield from followed(partial(url_chunks, name), done)
    else:
        yield from followed(partial(path_chunks, Path(name)), done)
