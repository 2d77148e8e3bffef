"""Follow a build's successes and failures in order, and keep the few lines that could explain the last failure.

A step is the output of one command. Whatever an earlier step printed, the build went on, so the cause is in the last.
"""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from cukiln.logs.blocks import Block
from cukiln.logs.model import Result
from cukiln.logs.rules.schema import Rule, Tier

# An error this many lines before the next, with no failure between them, was tolerated.
REACH: dict[Tier, float] = {"decisive": 400, "test": float("inf"), "direct": 400, "indirect": 100, "nearby": 1}
# With no word of failure, an error counts only this close to the end of the log.
TAIL: dict[Tier, int] = {"decisive": 40, "test": 40, "direct": 40, "indirect": 20, "nearby": 1}


class Event(NamedTuple):
    rule: Rule
    block: Block
    hit: re.Match[bytes]
    row: int
    phase: str | None


@dataclass(slots=True)
class Run:
    """Errors of one tier that belong together."""

    first: Event
    last_row: int


@dataclass(slots=True)
class Step:
    opening: Event | None = None
    failure: Event | None = None  # the first `make: ***` or the like
    job: Event | None = None  # the first `FAILED:` or the like
    before: dict[Tier, Run] = field(default_factory=dict)  # errors before the failure
    after: dict[Tier, Run] = field(default_factory=dict)
    other_jobs: dict[Tier, Run] = field(default_factory=dict)  # errors before the job that failed

    @property
    def failed(self) -> bool:
        return bool(self.failure or self.job)


class Timeline:
    def __init__(self) -> None:
        self.step = Step()
        self.earlier: Step | None = None  # the last step before this one that failed
        self.last_block: Block | None = None
        self.ended_at: int | None = None  # the row at which the build was lost or won
        self._result: Result = "unknown"
        self._lost = False  # what follows is cleaning up
        self._in_script = False

    def add(self, event: Event) -> None:
        rule, step = event.rule, self.step
        if rule.cause:
            self._add_error(event, rule.cause)
        if rule.role in ("restart", "succeeded"):
            # mock reads stdout and stderr apart, so a script's first line can arrive after its last.
            late = rule.role == "restart" and self._lost and event.row - (self.ended_at or 0) <= 2
            self.step, self.earlier = Step(event), step if late else None
            self._lost, self._in_script = False, rule.role == "restart"
            self._result = "unknown" if self._in_script else "ok"
            self.ended_at = None if self._in_script else event.row
        elif rule.role in ("command", "passed") and not self._lost:
            if step.failed or "test" in step.before:
                self.earlier = step
            self.step = Step(event)
            if rule.role == "passed":
                self._result = "unknown" if self._in_script else "ok"
        elif rule.role == "job-failed":
            self._result = "failed"
            if not step.failed:
                step.job, step.other_jobs = event, step.before
                step.before = {"test": step.before["test"]} if "test" in step.before else {}
        elif rule.role == "failed" or rule.ends:
            self._result = "failed"
            step.failure = step.failure or event
            if rule.ends:
                self._lost, self.ended_at = True, event.row

    def _add_error(self, event: Event, tier: Tier) -> None:
        if self.step.failure:
            self.step.after.setdefault(tier, Run(event, event.row))
            return
        run = self.step.before.get(tier)
        if run and (event.row - run.last_row <= REACH[tier] or (self.step.job and tier != "nearby")):
            run.last_row = event.row
        else:
            self.step.before[tier] = Run(event, event.row)

    @property
    def rows(self) -> int:
        return self.last_block.row(self.last_block.end) if self.last_block else 0

    @property
    def result(self) -> Result:
        if any(self.rows - run.last_row <= 1 + TAIL[tier] for tier, run in self.step.before.items()):
            # Once the build has said that it succeeded, only a word of failure overturns that.
            return "ok" if self._result == "ok" and self.ended_at is not None else "failed"
        return self._result
