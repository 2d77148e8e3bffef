"""Follow a build's commands in order, and keep the few lines that could explain its failure.

Each job's output is split into commands. The job survived whatever an earlier command printed, so the cause is usually
in the last one. A failure counts until the log shows that it was ignored, or that a retry succeeded.
"""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from cukiln.logs.blocks import Block
from cukiln.logs.rules.schema import Rule, Tier

# An error this many lines before the next, with no failure between them, was tolerated.
REACH: dict[Tier, float] = {
    "decisive": 400,
    "test": float("inf"),
    "direct": 400,
    "indirect": 100,
    "nearby": 1,
    "relayed": 40,
}
INDENTED_REACH = 15
JOB_REACH = 40  # lines that a failed job is taken to print; later ones are other jobs'
MAX_JOBS = 8  # that are remembered at once, since each keeps blocks of the log alive
MAX_FAILURES = 20

_FATAL: tuple[Tier, ...] = ("decisive", "test", "direct")
_SEPARATORS = ("command", "passed", "finished", "tolerated")
_CI_STEP = b"##[group]Run "
# After a failed step, a CI job runs only steps that report or clean up. If it builds or tests, the step was allowed to
# fail.
_MORE_WORK = re.compile(
    rb"(?i)actions/(?:checkout|setup-)|\b(?:c?make|ninja|meson|configure|bazel|cargo|nvcc|gcc|clang|msbuild|dotnet|mvn|gradlew?"
    rb"|npm|yarn|pip|uv|conda|apt-get|dnf|ctest|pytest|tox|nox|build|compile|install|tests?)\b"
)
_AFTERMATH = re.compile(
    rb"(?i)Run (?:cat|tail|head|echo|ls|find|grep|tar|zip|cp|mv|rm|if|for)\b|report|upload|cover|codecov|summar|clean"
    rb"|\blogs?\b|notif|publish|artifact|stats|stop|\bdown\b|result|comment|cache"
)
_EXIT_TRAP = re.compile(
    rb"(?i)\+ \w*(?:clean_?up|teardown|finish|on_?(?:exit|err(?:or)?)|(?:exit|err(?:or)?)_?(?:handler|trap))\b"
)


class Event(NamedTuple):
    """A line that a rule matched, with its position in the log."""

    rule: Rule
    block: Block
    hit: re.Match[bytes]
    row: int
    phase: str | None

    @property
    def indent(self) -> int:
        return self.block.indent(self.hit.pos)

    @property
    def line(self) -> bytes:
        return self.block.line(self.hit.pos)


@dataclass(slots=True)
class Run:
    """Errors of one tier that belong together."""

    first: Event
    last_row: int


@dataclass(slots=True)
class Command:
    """The errors and failure messages, such as make's `***`, in the output of one command."""

    opening: Event | None = None
    failure: Event | None = None  # the first `make: ***` or the like
    heading: Event | None = None  # the first `FAILED:` or the like, under which a failed target's output stands
    past_first_target: bool = False  # a second such heading has come
    waiting: bool = False  # it has failed, and the commands that follow are make's other jobs, or an exit trap
    doomed_at: int | None = None  # the row of the first line that shows that the whole command failed
    survived: bool = False  # the log says that its failure was ignored
    before: dict[Tier, Run] = field(default_factory=dict)  # errors before the failure
    after: dict[Tier, Run] = field(default_factory=dict)
    other_targets: dict[Tier, Run] = field(default_factory=dict)  # errors before the heading

    @property
    def failed(self) -> bool:
        """Whether the log reports a failure that nothing later resolved."""
        return bool(self.failure or self.heading)

    def add_error(self, event: Event, tier: Tier) -> None:
        if self.failure:
            self.after.setdefault(tier, Run(event, event.row))
            return
        run = self.before.get(tier)
        if run and _continues(run, event, tier):
            run.last_row = event.row
        elif not (run and self.heading and (tier != "nearby" or self._is_another_targets(event, run))):
            self.before[tier] = Run(event, event.row)

    def _is_another_targets(self, event: Event, run: Run) -> bool:
        return self.past_first_target or event.row - run.last_row > JOB_REACH

    def add_heading(self, event: Event) -> None:
        if self.failed:
            self.past_first_target = True
            return
        self.heading, self.other_targets = event, self.before
        self.before = {"test": self.before["test"]} if "test" in self.before else {}


def _continues(run: Run, event: Event, tier: Tier) -> bool:
    """Say whether the error belongs to the run: it is close to it, or indented under it like a `Caused by`."""
    gap = event.row - run.last_row
    reach = event.rule.reach if event.rule is run.first.rule else 0
    return gap <= max(reach, REACH[tier]) or (gap <= INDENTED_REACH and event.indent > run.first.indent)


class _Failure(NamedTuple):
    target: bytes | None  # a later success of this target cancels the failure
    depth: int  # its indentation: a tool that finishes has survived what was indented under it

    def is_made_good_by(self, line: bytes) -> bool:
        return bool(self.target and re.search(rb"(?:\b|lib)%s(?![\w/])" % re.escape(self.target), line))


class Job:
    """One of the streams of output that a log interleaves, or the whole of a log that has only one."""

    def __init__(self, name: bytes | None) -> None:
        self.name = name
        self.command = Command()
        self.earlier: Command | None = None  # the last command before this one that failed
        self.earlier_in_command = False  # only successes have come since, and no new command
        self.lost: Event | None = None  # the line at which the build failed for good; what follows is clean-up
        self.fatal_error: Event | None = None  # the last one that was not ignored or retried
        self.plain_error: Event | None = None  # likewise, of exceptions and lines that only say `error:`
        self.outlived_a_step = False  # it went on after a CI step that failed, and was perhaps allowed to
        self._failures: list[_Failure] = []

    @property
    def failed(self) -> bool:
        """Whether the log reports a failure that nothing later resolved."""
        return bool(self.lost or self._failures)

    @property
    def given_up(self) -> bool:
        """Whether the outermost tool has reported that the build failed. Only a new build resets that."""
        return self.lost is not None and self.lost.rule.role == "failed"

    def add(self, event: Event, *, cleaning_up: bool) -> None:
        role = event.rule.role
        if role == "command":
            self._see_command(event)
        if event.rule.cause:
            self.command.add_error(event, event.rule.cause)
            if event.rule.cause in _FATAL and event.rule.severity == "error":
                self.fatal_error = event
            elif event.rule.kind in ("tool-error", "exception"):
                self.plain_error = event
        if role == "restart" or (role == "succeeded" and not self.given_up):
            self._start_again(event)
        elif role == "tolerated" and not self.given_up:
            self._forgive()
            self._next_command(event)
        elif role in _SEPARATORS and not (cleaning_up or self.lost):
            self._resolve(event)
            if not (role == "command" and self.command.waiting):
                self._next_command(event)
        elif role == "waiting":
            self.command.waiting = True
        elif role in ("failed", "job-failed", "replay", "verdict") or event.rule.ends:
            self.add_failure(event)

    def add_failure(self, event: Event) -> None:
        role, command = event.rule.role, self.command
        # A compiler may fail as part of a feature check. A build tool's failure is always real.
        if command.doomed_at is None and role != "replay" and event.rule.kind != "compiler-failed":
            command.doomed_at = event.row
        if len(self._failures) < MAX_FAILURES:
            target = event.rule.title.encode() if event.rule.title else event.hit.groupdict().get("key")
            is_nested = role == "failed" and event.rule.kind != "tests-failed"  # test runners pad their counts
            self._failures.append(_Failure(target, event.indent if is_nested else 0))
        if role == "job-failed":
            command.add_heading(event)
        elif role == "replay" and not command.failed:
            self._start_replay(event)
        elif role != "verdict":
            command.failure = command.failure or event
        if event.rule.ends and not self.given_up:
            self.lost = event

    def _see_command(self, event: Event) -> None:
        """Tell from a command that follows an error whether the job is cleaning up, or has survived."""
        command, text = self.command, event.block.body(event.hit.pos)
        if text.startswith(_CI_STEP):
            command.waiting = False
            if self.lost and _MORE_WORK.search(text) and not _AFTERMATH.search(text):
                self._forgive()
                self.earlier, self.earlier_in_command = command if command.before else self.earlier or command, False
                self.command = Command()
                self.outlived_a_step = True
        elif _EXIT_TRAP.match(text) and any(event.row - run.last_row <= 3 for run in command.before.values()):
            command.waiting, command.failure = True, command.failure or event

    def _start_replay(self, event: Event) -> None:
        """Start a command for the repeated output. A verbose wrapper repeats none, so errors just above are kept."""
        if any(event.row - run.last_row <= INDENTED_REACH for run in self.command.before.values()):
            self.command.failure, self.command.doomed_at = event, event.row
            self.earlier, self.earlier_in_command = self.command, True
        self.command = Command(event)

    def _forgive(self) -> None:
        self._failures, self.lost, self.fatal_error, self.plain_error = [], None, None, None
        for command in filter(None, (self.command, self.earlier)):
            command.survived = True

    def _start_again(self, event: Event) -> None:
        # mock reads stdout and stderr apart, so a script's first line can arrive after its last.
        late = event.rule.role == "restart" and self.lost is not None and event.row - self.lost.row <= 2
        kept = self.earlier if self.outlived_a_step and event.rule.role == "succeeded" else None
        self._forgive()
        self.command, self.earlier = Command(event), self.command if late else kept

    def _resolve(self, success: Event) -> None:
        if success.rule.role == "command" or not (self._failures or self.fatal_error or self.plain_error):
            return
        if any(failure.is_made_good_by(success.line) for failure in self._failures):
            self._forgive()
        elif success.rule.role == "finished":
            self._failures = [failure for failure in self._failures if failure.depth <= success.indent]
            if self.fatal_error and self.fatal_error.indent > success.indent:
                self.fatal_error = None
            if self.plain_error and self.plain_error.indent > success.indent:
                self.plain_error = None

    def _next_command(self, opening: Event) -> None:
        command, earlier, is_command = self.command, self.earlier, opening.rule.role == "command"
        # A parallel job can report its success between another job's error and make's failure message.
        overtaken = not is_command and not earlier and "direct" in command.before
        explains = command.before or command.after or not earlier
        has_failed = command.failed or command.doomed_at is not None
        worth_keeping = "test" in command.before or (has_failed and explains)
        if (worth_keeping or overtaken) and not self.holds_first_failure():
            self.earlier, self.earlier_in_command = command, True
        if is_command:
            self.earlier_in_command = False
        self.command = Command(opening)

    def holds_first_failure(self) -> bool:
        """Say whether the earlier command holds the first of several failures, of which the current one is a later."""
        earlier = self.earlier
        if not earlier or earlier.survived:
            return False
        if "test" in earlier.before:
            return self.earlier_in_command or "test" in self.command.before
        has_reason = "direct" in earlier.before or "indirect" in earlier.before
        return self.earlier_in_command and earlier.doomed_at is not None and has_reason


class Timeline:
    """The jobs of one log. Lines that name no job are those of the wrapper, or of the only job."""

    def __init__(self) -> None:
        self.main = Job(None)
        self.jobs = {self.main.name: self.main}
        self.last_block: Block | None = None
        self.outermost_make = 1  # the depth of the make whose end is the build's
        self.succeeded_at: int | None = None  # the row at which the whole build last said so

    def add(self, event: Event) -> None:
        name, role = event.block.job(event.hit.pos), event.rule.role
        if role in ("succeeded", "cleaning-up"):
            self.succeeded_at = event.row
        elif role == "restart" and name is None:
            self.succeeded_at = None
        if name is None:
            self._tell_jobs(event)
        self._job(name).add(event, cleaning_up=self.main.lost is not None)

    def _tell_jobs(self, event: Event) -> None:
        """Apply a line of the outermost tool to the jobs: it can end them all, or name the one that failed."""
        if event.rule.role in ("restart", "succeeded") and not self.main.given_up:
            self.jobs = {name: job for name, job in self.jobs.items() if name is None or job.given_up}
        elif event.rule.role == "failed":
            for name, job in self.jobs.items():
                if name and len(name) > 2 and name in event.line:
                    job.add_failure(event)

    def _job(self, name: bytes | None) -> Job:
        if name not in self.jobs:
            if len(self.jobs) > MAX_JOBS:
                named = [job for job in self.jobs.values() if job.name]
                # Forget the oldest job or, among failed jobs, the newest: the first failure is the one that matters.
                unfailed = (job for job in named if not job.failed)
                dull = min(unfailed, key=lambda job: (bool(job.fatal_error), bool(job.command.before)), default=None)
                del self.jobs[(dull or named[-1]).name]
            self.jobs[name] = Job(name)
        return self.jobs[name]

    @property
    def ended(self) -> bool:
        return self.succeeded_at is not None or any(job.lost for job in self.jobs.values())

    @property
    def rows(self) -> int:
        return self.last_block.row(self.last_block.end) if self.last_block else 0
