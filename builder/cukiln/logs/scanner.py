"""Read one log in one pass, handing each block to the parts that gather its facts, findings and failures."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from operator import itemgetter
from typing import NamedTuple

from msgspec.structs import replace

from cukiln.common.findings import Cause, Finding
from cukiln.common.text import printable
from cukiln.logs.archs import HOST, TAGS
from cukiln.logs.blocks import Block, read_blocks
from cukiln.logs.commands import Event, Timeline
from cukiln.logs.ending import outermost_make
from cukiln.logs.hints import OWN, Hints
from cukiln.logs.matching import Hits, match_block
from cukiln.logs.model import Analysis, Result
from cukiln.logs.readers import SIGNS, Readers
from cukiln.logs.root_cause import find_cause
from cukiln.logs.rules import RuleSet
from cukiln.logs.rules.keywords import Keywords
from cukiln.logs.rules.schema import Rule
from cukiln.logs.summary import MAX_ITEMS, Facts
from cukiln.logs.tally import Tally
from cukiln.logs.verdict import verdict

NO_CAUSE = 99
# A line can play several roles. They are applied in order: a command's start, then its error, then its failure message.
_ON_ONE_LINE = {"phase": 0, "restart": 0, "command": 0, "job-failed": 0, "finding": 1}
_UNORDERED = ("finding", "fact", "system", "wrapper")


class Scanned(NamedTuple):
    analysis: Analysis
    rank: int  # of the cause: lower is more certain


@lru_cache(maxsize=4)
def _keywords(rules: RuleSet) -> Keywords:
    return Keywords([*rules.words, *SIGNS, *TAGS])


class Scanner:
    def __init__(self, name: str, rules: RuleSet, *, recipe: str | None = None) -> None:
        """`recipe` says that this is one of cukiln's own builds, and of which kind."""
        self._systems = {OWN, f"{OWN}-{recipe}"} if recipe else set()
        self._wrapped = False
        self._lacking: dict[str, None] = {}
        self.name, self.rules = printable(name), rules
        self.timeline = Timeline()
        self._facts, self._tally, self._readers = Facts(), Tally(), Readers()

    def read(self, chunks: Iterable[bytes]) -> "Scanner":
        for _ in self.steps(chunks):
            pass
        return self

    def steps(self, chunks: Iterable[bytes]) -> Iterator[None]:
        """Read, pausing after each block."""
        for block in read_blocks(chunks, self.rules.breaks):
            self._scan(block)
            yield

    def _scan(self, block: Block) -> None:
        found = _keywords(self.rules).find(block.data)
        candidates = [(rule, ends) for rule, ends in self.rules.candidates(found) if not self._is_known(rule)]
        matched = list(match_block(block, candidates))
        self._facts.see(block)
        self._facts.count_objects(block, candidates)
        self._readers.feed(block, found)
        phases = self._follow(block, matched)
        for rule, hits in matched:
            if rule.role == "finding":
                self._tally.add(rule, block, hits, phases, tagged=any(tag in found for tag in TAGS))
            elif rule.kind == "lacking-source":
                self._lacking |= {printable(hit["value"].decode(errors="replace")): None for hit in hits.values()}
            elif rule.role == "fact":
                self._facts.add(rule, block, hits)
            elif rule.role in ("system", "wrapper"):
                self._systems.add(rule.kind)
                self._wrapped = self._wrapped or rule.role == "wrapper"

    def _is_known(self, rule: Rule) -> bool:
        """Say whether the rule only detects a build system that the log has already shown."""
        return rule.kind in self._systems and (rule.role == "system" or (rule.role == "wrapper" and self._wrapped))

    def _follow(self, block: Block, matched: list[tuple[Rule, Hits]]) -> list[tuple[int, str | None]]:
        """Walk the lines whose order matters. Returns where each phase starts."""
        ordered = [
            (start, _ON_ONE_LINE.get(rule.role, 2), rule, hit)
            for rule, hits in matched
            if rule.cause or rule.role not in _UNORDERED
            for start, hit in hits.items()
        ]
        ordered.sort(key=itemgetter(0, 1))
        phases = [(0, self._facts.phase)]
        for start, _, rule, hit in ordered:
            if rule.role == "phase":
                phases.append((start, self._facts.enter(block, hit, rule)))
            else:
                self.timeline.add(Event(rule, block, hit, block.row(start), self._facts.phase))
        if self.timeline.last_block is None:
            self.timeline.outermost_make = outermost_make(block)
        self.timeline.last_block = block
        return phases

    def findings_so_far(self) -> Iterator[Finding]:
        summary = self._facts.summary("unknown")
        return self._tally.findings(summary.archs, Hints(self._systems, summary.toolchain), failure_line=0)

    def finish(self, failed: bool | None = None) -> Scanned:
        documents, read = self._readers.finish()
        result: Result = "failed" if failed else "ok"
        if failed is None:
            result = verdict(self.rules, self.timeline, wrapped=self._wrapped, is_document=bool(documents))
        summary = self._facts.summary(result)
        hints = Hints(self._systems, summary.toolchain)
        ranked = find_cause(self.rules, self.timeline, hints, self._facts.phase) if result == "failed" else None
        tallied = self._tally.findings(summary.archs, hints, ranked and ranked.since)
        findings = [*tallied, *self._facts.findings(), *read]
        cause = ranked and replace(ranked.cause, file=self.name)
        if cause:
            findings = _with_cause(findings, cause)
            if findings[0].arch == HOST and findings[0].line == cause.line:
                cause = replace(cause, arch=HOST)
        analysis = Analysis(
            cause=cause,
            findings=tuple(replace(finding, file=self.name) for finding in findings),
            summary=summary,
            documents=tuple(replace(document, file=self.name) for document in documents),
            lacking=tuple(self._lacking)[:MAX_ITEMS] if cause else (),
        )
        return Scanned(analysis, ranked.rank if ranked else NO_CAUSE)


def _with_cause(findings: list[Finding], cause: Cause) -> list[Finding]:
    """Put the cause among the findings, as an error and with the arch and hint that its context gave."""
    for index, finding in enumerate(findings):
        if finding.kind == cause.kind and finding.line == cause.line:
            arch = finding.arch or (cause.arch if finding.count == 1 else None)
            return [
                replace(finding, severity="error", arch=arch, hint=cause.hint),
                *findings[:index],
                *findings[index + 1 :],
            ]
    if any(finding.kind == cause.kind and finding.text == cause.text for finding in findings):
        return findings
    own = Finding(
        kind=cause.kind,
        severity="error",
        text=cause.text,
        arch=cause.arch,
        line=cause.line,
        hint=cause.hint,
        phases=(cause.phase,) if cause.phase else (),
    )
    return [own, *findings]
