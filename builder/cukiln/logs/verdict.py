"""Decide whether a build failed or succeeded.

It failed if a tool reported a failure that nothing resolved, or if the log ends in an error. It succeeded only if the
outermost tool says so, or if the log ends where a tool has finished, with no fatal error before and no `error:` near
the end. Anything else is unknown.
"""

from cukiln.logs.blocks import Block
from cukiln.logs.commands import Job, Timeline
from cukiln.logs.ending import AT_WORK, DIAGNOSTIC, EPILOGUE, WENT_ON, ending, ends_in_project, tail
from cukiln.logs.model import Result
from cukiln.logs.rules import RuleSet
from cukiln.logs.rules.schema import Tier

# If no tool reports a failure, an error counts only within this many lines of the end.
TAIL: dict[Tier, int] = {"decisive": 40, "test": 40, "direct": 40, "indirect": 12, "nearby": 3, "relayed": 3}
DETAIL = 40  # lines that may be indented under any error
LONG_DIAGNOSTIC = 2000  # lines of notes that may follow a compiler's error


def verdict(rules: RuleSet, timeline: Timeline, *, wrapped: bool, is_document: bool) -> Result:
    """Judge a log. If it is `wrapped` in a tool that reports its own success, a step's success is not enough."""
    last, jobs = timeline.last_block, timeline.jobs.values()
    if last is None:
        return "unknown"
    if any(job.failed for job in jobs):
        return "failed"
    announced = timeline.succeeded_at is not None
    in_project = ends_in_project(rules, last)
    if any(_ends_in_error(job, last, timeline.rows, announced or in_project, is_document) for job in jobs):
        return "failed"
    if announced:
        since = tail(last, min(EPILOGUE, timeline.rows - (timeline.succeeded_at or 0) - 1))
        result: Result = "unknown" if any(AT_WORK.match(last.body(start)) for start in since) else "ok"
    elif is_document or (last.flat and last.soft):
        result = "unknown"
    else:
        result = "ok" if in_project else ending(rules, last, timeline.outermost_make)
    late_error = any(job.plain_error and timeline.rows - job.plain_error.row <= EPILOGUE for job in jobs)
    in_doubt = any(job.fatal_error or job.outlived_a_step for job in jobs) or (
        not announced and (wrapped or late_error)
    )
    return "unknown" if result == "ok" and in_doubt else result


def _ends_in_error(job: Job, last: Block, rows: int, after_success: bool, is_document: bool) -> bool:
    for tier, run in job.command.before.items():
        following = rows - run.last_row - 1
        is_noise = after_success and tier in ("nearby", "relayed", "indirect")  # cleaning up
        if is_noise or following > (LONG_DIAGNOSTIC if tier == "direct" else DETAIL):
            continue
        starts = tail(last, following)
        if _is_about_it(tier, last, starts, is_document) or _is_under(run.first.indent, last, starts):
            return True
    return False


def _is_under(depth: int, last: Block, starts: list[int]) -> bool:
    """Say whether all that follows an error is its detail: lines indented under it, and headings like `Caused by:`."""
    details = {start for start in starts if last.indent(start) > depth and not WENT_ON.match(last.body(start))}
    return 0 < len(details) <= DETAIL and all(start in details or last.body(start).endswith(b":") for start in starts)


def _is_about_it(tier: Tier, last: Block, starts: list[int], is_document: bool) -> bool:
    """Say whether the lines after an error are still about it."""
    texts = [last.body(start) for start in starts]
    if any(map(WENT_ON.match, texts)):
        return False
    long_diagnostic = tier == "direct" and (is_document or any(map(DIAGNOSTIC.search, texts[-3:])))
    return len(texts) <= TAIL[tier] or long_diagnostic
