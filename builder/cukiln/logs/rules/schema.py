"""Define what a rule file may say."""

import re
from collections.abc import Callable
from fnmatch import fnmatchcase
from functools import cached_property, partial
from typing import Annotated, Literal

import msgspec

from cukiln.common.findings import Finding, Severity
from cukiln.logs.prefixes import PLAIN, Prefix

Tier = Literal["decisive", "test", "direct", "indirect", "nearby", "relayed"]
Role = Literal[
    "finding",
    "fact",  # its `value` group goes into the summary
    "object",  # each occurrence of a word is one compiled object; the title is its language
    "phase",  # its `value` group names the phase that starts
    "system",  # shows the build system that its kind names, whose words the hints then use
    "wrapper",  # as system, for one that always says when it has succeeded: nothing else is then taken for that
    "command",  # a new command starts, so the one before was not fatal
    "passed",  # a step reports success, which says nothing of the whole build
    "finished",  # a tool has done all its work: a success if the log ends here and nothing failed
    "last-line",  # as finished, for words that prove less; they count within `reach` lines of the end
    "project-built",  # as last-line, from a tool that indents its later steps' output and would report their failure
    "tolerated",  # the preceding failure was ignored
    "restart",  # everything so far succeeded
    "succeeded",  # the whole build succeeded
    "cleaning-up",  # the whole build has run to its end, which is a success if nothing failed
    "replay",  # a wrapper repeats the output of a command that failed
    "job-failed",  # a failure's output follows
    "failed",  # a failure's output came before
    "waiting",  # make has failed, and lets its other jobs finish
    "verdict",  # the build failed; the line's place says nothing
    "line-start",  # where a line starts in a log that lost its newlines
]
AT_THE_END: tuple[Role, ...] = ("last-line", "project-built")  # tried only on the last lines of a log
Word = Annotated[str, msgspec.Meta(pattern=r"\A[^\n\r\x00]{2,200}\Z")]


class Rule(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, dict=True, eq=False, rename="kebab"):
    """A kind of line and what it means. docs/logs.md describes each field."""

    kind: Annotated[str, msgspec.Meta(pattern=r"\A[a-z0-9][a-z0-9-]*\Z")]
    when: Annotated[tuple[Word, ...], msgspec.Meta(min_length=1)]
    example: str
    match: str | None = None
    hint: str | None = None
    hints: dict[str, str] = {}
    severity: Severity = "error"
    cause: Tier | None = None
    role: Role = "finding"
    ends: bool = False
    fallback: bool = False
    reach: int = 0
    then: str | None = None
    above: str | None = None
    followed_by: str | None = None
    not_after: str | None = None
    title: str | None = None
    arch: str | None = None
    arch_within: tuple[int, int] | None = None
    in_ptxas_run: bool = False
    archs_below: bool = False
    passes: bool = False
    needs_arch: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.needs_arch and "(?P<source>" not in (self.match or ""):
            raise ValueError(f"rule {self.kind} has needs-arch, so its match needs a source group")

    @cached_property
    def words(self) -> tuple[bytes, ...]:
        return tuple(word.encode() for word in self.when)

    @cached_property
    def anchored(self) -> bool:
        return (self.match or "").startswith("^")

    @cached_property
    def pattern(self) -> re.Pattern[bytes]:
        """The expression. An anchored one is to be tried where a line's prefix and indentation end."""
        return re.compile((self.match or "").removeprefix("^").encode())

    @cached_property
    def detail(self) -> re.Pattern[bytes] | None:
        return re.compile(self.then.encode()) if self.then else None

    @cached_property
    def reason(self) -> re.Pattern[bytes] | None:
        return re.compile(self.above.encode()) if self.above else None

    @cached_property
    def sequel(self) -> re.Pattern[bytes] | None:
        return re.compile(self.followed_by.encode()) if self.followed_by else None

    @cached_property
    def precursor(self) -> re.Pattern[bytes] | None:
        return re.compile(self.not_after.encode()) if self.not_after else None

    def matches(self, line: bytes, prefix: Prefix = PLAIN) -> re.Match[bytes] | None:
        return self.matcher(prefix)(line, 0, len(line)) if any(word in line for word in self.words) else None

    def matcher(self, prefix: Prefix) -> Callable[[bytes, int, int], re.Match[bytes] | None]:
        """Return a function that tries the expression on the line `data[start:end]`."""
        return partial(prefix.match_after, self.pattern) if self.anchored else self.pattern.search


class Silence(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Findings to leave out: those that fit every given field."""

    kind: str = "*"
    arch: str = "*"
    text: str = ""
    reason: str = ""

    def __post_init__(self) -> None:
        if (self.kind, self.arch, self.text) == ("*", "*", ""):
            raise ValueError("a silence needs a kind, an arch or a text")

    def covers(self, finding: Finding) -> bool:
        fits_arch = fnmatchcase(finding.arch or "", self.arch)
        return fits_arch and fnmatchcase(finding.kind, self.kind) and self.text in finding.text


class RuleFile(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    rules: tuple[Rule, ...] = ()
    silence: tuple[Silence, ...] = ()
