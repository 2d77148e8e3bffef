"""Choose the root cause of a failed log, and describe it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import dropwhile, takewhile
from typing import NamedTuple

from cukiln.common.findings import Cause
from cukiln.logs.archs import stated_arch, tagged_arch
from cukiln.logs.blocks import Block
from cukiln.logs.commands import JOB_REACH, Command, Event, Job, Run, Timeline
from cukiln.logs.diagnostics import shown, user_source
from cukiln.logs.guess import CONVINCING, LOOK_BACK, likeliest
from cukiln.logs.hints import Hints
from cukiln.logs.matching import hit_archs, match_line, message
from cukiln.logs.rules import RuleSet
from cukiln.logs.rules.schema import Rule, Tier

RANKS: tuple[Tier, ...] = ("decisive", "test", "direct", "indirect", "nearby")
# How many lines before the failure an error may be and still be trusted over a closer one.
FRESH: dict[Tier, float] = {"decisive": 400, "test": float("inf"), "direct": 400, "indirect": 60, "nearby": 12}
FAR = 30
PLAUSIBLE = 1.5  # the score above which a guess says more than that a child process failed
DETAIL_WITHIN = 80
REASON_WITHIN = 4  # lines above a crash report's boilerplate

_TELLING = ("tests-failed", "compiler-failed")  # the kinds of failure message that say what failed
_LETTER = re.compile(rb"[A-Za-z]")
_RAISED = re.compile(rb"(?>(?:\w++\.)*)[A-Z]\w++: ")
_COMPILATION = re.compile(rb"\.(?:o|obj|lo)\] |detected in the compilation")
_MESSAGE_END = re.compile(rb"Call Stack \(most|-- Configuring incomplete|CMake will not be able")
_NINJA_GOES_ON = re.compile(rb"\[\d+/\d+\] |ninja: build stopped")
_JOB_END = re.compile(rb"generated when compiling for|\*\*\*|FAILED: |errors? generated\.")

Guess = tuple[Block, int, float]  # a line's block, offset and score


class Ranked(NamedTuple):
    rank: int  # lower is more certain
    cause: Cause
    since: int  # the line at which the failed command starts


def find_cause(rules: RuleSet, timeline: Timeline, hints: Hints, phase: str | None) -> Ranked | None:
    """Return the best explanation that any job offers. Only a log with no text has none."""
    if timeline.last_block is None:
        return None
    suspects = [job for job in timeline.jobs.values() if job.name is None or job.failed or job.command.before]
    found = [(job, _Search(rules, job, timeline.last_block, hints, phase).cause()) for job in suspects]

    def doubt(entry: tuple[Job, Ranked]) -> tuple[bool, bool, int, int]:
        job, ranked = entry
        # A job with no reported failure may have survived its errors, and a wrapper only relays its child's failure.
        accused = job.failed and (job.name is not None or ranked.rank < RANKS.index("nearby"))
        return ranked.rank > len(RANKS), not accused, ranked.rank, ranked.cause.line

    return min(found, key=doubt)[1]


@dataclass(frozen=True)
class _Search:
    """The search for the cause within one job."""

    rules: RuleSet
    job: Job
    last: Block
    hints: Hints
    phase: str | None

    def cause(self) -> Ranked:
        command, earlier = self.job.command, self.job.earlier
        guess = self._guess(command)
        if earlier and self._explains_better(earlier, guess):
            command, guess = earlier, self._guess(earlier)
        convincing = guess is not None and guess[2] >= CONVINCING
        since = command.opening.block.line_number(command.opening.hit.pos) if command.opening else 1
        if run := next(self._trusted(command), None) or (None if convincing else next(_doubtful(command), None)):
            return Ranked(RANKS.index(run.first.rule.cause or "nearby"), self._describe(run.first), since)
        if (run := _relayed(command)) and not (guess and guess[2] > PLAUSIBLE):
            return Ranked(RANKS.index("nearby"), self._describe(run.first), since)
        return Ranked(len(RANKS) + (not convincing), self._describe_guess(command, guess, convincing), since)

    def _explains_better(self, earlier: Command, guess: Guess | None) -> bool:
        """Say whether the last command only passes on, or repeats, the failure of an earlier one."""
        job = self.job
        if job.holds_first_failure():
            return "decisive" not in job.command.before and "decisive" not in job.command.after
        if next(self._trusted(job.command), None):
            return False
        return guess is None or guess[2] < CONVINCING or (job.earlier_in_command and earlier.failed)

    def _trusted(self, command: Command) -> Iterator[Run]:
        """Yield the errors that win over any guess, best first."""
        anchor, failure = self._anchor(command), command.failure

        def fresh(*tiers: Tier) -> Iterator[Run]:
            for tier in tiers:
                if (run := command.before.get(tier)) and (command.heading or self._is_fresh(run, tier, command)):
                    yield run

        yield from fresh("decisive")
        if "decisive" in command.after:
            yield command.after["decisive"]
        yield from fresh("test")
        # make reports a job as soon as it fails, so the line just above counts for more than one far above.
        nearby = command.before.get("nearby")
        if nearby and failure and failure.rule.kind == "make-failed" and not command.heading:
            others = [run for run in command.before.values() if run is not nearby]
            all_far = all(anchor - run.last_row > FAR and not _is_named(run, failure) for run in others)
            if anchor - nearby.last_row <= 2 and all_far:
                yield nearby
        for run in fresh("direct"):  # a compiler that crashes on errors of the input has said those first
            is_sequel = run.first.rule.kind == "compiler-crash" and nearby and nearby.first.rule.kind == "tool-error"
            yield nearby if is_sequel and nearby and nearby.first.row < run.first.row <= nearby.last_row + 3 else run
        for run in fresh("indirect"):  # `xz: a.xz: No such file` explains the `tar: not an archive` under it
            yield nearby if nearby and run.first.row - nearby.last_row == 1 else run
        yield from (command.after[tier] for tier in RANKS[:-1] if tier in command.after)
        yield from fresh("nearby")

    def _anchor(self, command: Command) -> int:
        """Return the row at which the command's failure shows."""
        if command.failure:
            return command.failure.row
        if command is self.job.command:
            return self.last.row(self.last.end)
        return max((run.last_row for run in command.before.values()), default=0)

    def _is_fresh(self, run: Run, tier: Tier, command: Command) -> bool:
        """Count the lines from an error to the failure, but for other jobs' and those indented under the error."""
        gap, first, block = self._anchor(command) - run.last_row, run.first, run.first.block
        is_fatal = first.row == command.doomed_at or (command.failure and _is_named(run, command.failure))
        if gap <= FRESH[tier] or is_fatal:
            return True
        if run.last_row - first.row + gap > DETAIL_WITHIN * (10 if self.job.name else 1):
            return False
        starts = block.around(first.hit.pos, 0, run.last_row - first.row + gap)[run.last_row - first.row + 1 :]
        apart = (
            block.indent(at) > first.indent or not block.body(at) or block.job(at) != self.job.name for at in starts
        )
        return gap - sum(apart) <= FRESH[tier]

    def _guess(self, command: Command) -> Guess | None:
        failure, heading = command.failure, command.heading
        block, offset = (failure.block, failure.hit.pos) if failure else (self.last, self.last.end)
        opening = heading or command.opening
        if heading and (end := _end_of_target(heading)):
            block, offset = heading.block, end
        elif heading and block.row(offset) - heading.row > JOB_REACH:  # other jobs went on printing
            block, offset = heading.block, heading.block.around(heading.hit.pos, 0, JOB_REACH)[-1]
        best = likeliest(self.rules, block, offset, opening.row + 1 if opening else 0, self.job.name)
        return (block, *best) if best else None

    def _describe_guess(self, command: Command, guess: Guess | None, convincing: bool) -> Cause:
        # If the command printed nothing, show the command itself; failing that, show the failure message.
        marker, opening = command.failure or command.heading, command.opening
        is_traced = opening is not None and opening.rule.role == "command" and command is self.job.command
        silent = opening if is_traced else marker
        if command.heading and not convincing and not _is_build_target(command):  # a test runner's `FAILED: name`
            guess, silent = None, command.heading
        elif marker and (not guess or guess[2] <= 0) and (command.heading or marker.rule.kind in _TELLING):
            guess, silent = None, command.heading or marker  # it says more than a line with no sign of trouble
        if guess:
            block, offset, _ = guess
        elif silent:
            block, offset = silent.block, silent.hit.pos
        else:
            block, offset = self.last, self.last.line_start(len(self.last.data[: self.last.end].rstrip()))
        text = shown(block.prefix.body(line := block.whole_line(offset)) or line.strip())
        return Cause(
            kind="unknown",
            line=block.line_number(offset),
            text=text,
            arch=tagged_arch(block, offset) or stated_arch(block.line(offset)),
            hint=self.hints.at(block, offset, None, text, None),
            guess=True,
            phase=marker.phase if marker else self.phase,
            context=_context(block, offset),
        )

    def _describe(self, event: Event) -> Cause:
        rule, block, hit = event.rule, event.block, event.hit
        offset = _detail(rule, block, hit.pos)
        if rule.detail or rule.cause == "test":  # the message may be one that another rule knows better
            for other in self.rules.rules:
                is_specific = other.cause not in (None, "test", "nearby", "relayed") and not other.fallback
                if is_specific and (known := match_line(other, block, offset)):
                    offset = offset if other is rule else _detail(other, block, offset)
                    rule, hit = other, known
                    break
        archs = hit_archs(rule, block, hit)
        arch = (archs[0] if len(archs) == 1 else None) or _clang_arch(block, offset)
        text = message(rule, block, offset)
        return Cause(
            kind=rule.kind,
            line=block.line_number(offset),
            text=text,
            arch=arch,
            hint=self.hints.at(block, offset, rule, text, arch),
            source=user_source(block, offset),
            phase=event.phase,
            context=_context(block, offset),
        )


def _end_of_target(heading: Event) -> int | None:
    """Return where the output under Ninja's `FAILED:` ends: Ninja prints it whole, and then goes on counting."""
    block = heading.block
    below = block.around(heading.hit.pos, 0, LOOK_BACK)[1:]
    return next((start for start in below if _NINJA_GOES_ON.match(block.body(start))), None)


def _relayed(command: Command) -> Run | None:
    return command.before.get("relayed") or command.after.get("relayed")


def _is_build_target(command: Command) -> bool:
    """Say whether the heading names a target of the build, which explains nothing."""
    texts = [event.block.body(event.hit.pos) for event in (command.heading, command.failure) if event]
    return not texts[0].startswith(b"FAILED: ") or any(b"ninja" in text for text in texts[1:])


def _is_named(run: Run, failure: Event) -> bool:
    """Say whether a compiler's error is what failed, however much other jobs printed between the two."""
    return "source" in run.first.hit.groupdict() and _COMPILATION.search(failure.line) is not None


def _doubtful(command: Command) -> Iterator[Run]:
    for runs in (command.before, command.other_targets, command.after):
        yield from (runs[tier] for tier in RANKS if tier in runs)


def _detail(rule: Rule, block: Block, offset: int) -> int:
    """Find what is wrong under an error that opens with a heading, or above one that closes with boilerplate."""
    if rule.reason:
        above = reversed(block.around(offset, REASON_WITHIN, 0))
        return next((start for start in above if rule.reason.search(block.body(start))), offset)
    if not rule.detail or block.is_restored(offset):
        return offset
    below = block.around(offset, 0, max(DETAIL_WITHIN, rule.reach))[1:]
    own = [start for start in below if block.job(start) == block.job(offset)]
    own = list(takewhile(lambda start: not _MESSAGE_END.match(block.body(start)), own))
    own = [start for start in own if _LETTER.search(block.body(start))]  # not a progress bar
    # A message that quotes a script's traceback is explained by the exception.
    indented = takewhile(lambda start: block.indent(start) > block.indent(offset), own)
    traceback = dropwhile(lambda start: not block.body(start).startswith(b"Traceback (most"), indented)
    raised = [start for start in traceback if _RAISED.match(block.body(start))]
    return raised[-1] if raised else next((start for start in own if rule.detail.search(block.body(start))), offset)


def _clang_arch(block: Block, offset: int) -> str | None:
    """Read the target that Clang and hipcc name only after their diagnostics."""
    for line in map(block.line, block.around(offset, 0, DETAIL_WITHIN)[1:]):
        if _JOB_END.search(line):
            return stated_arch(line) if b"error" in line and b"when compiling for" in line else None
    return None


def _context(block: Block, offset: int) -> tuple[tuple[int, str], ...]:
    """Return the numbered lines around the cause, leaving out other jobs' and the later parts of long ones."""
    job, own = block.job(offset), block.line_start(offset)
    starts = [
        at for at in block.around(offset, 30, 40) if block.job(at) == job and (at == own or not block.goes_on(at))
    ]
    at = starts.index(own)
    return tuple(
        (block.line_number(start), shown(block.whole_line(start))) for start in starts[max(0, at - 3) : at + 5]
    )
