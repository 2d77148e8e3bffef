"""A run's jobs, laid out in lanes, and the headers that cost them most."""

import heapq
from collections.abc import Iterable
from typing import NamedTuple

from cukiln.compare.cells import BuiltCell
from cukiln.results.model import HeaderCost, Timing

MAX_BARS = 3000
MAX_IDLE = 2.0  # seconds; cells of one directory may come from runs that are days apart


class Bar(NamedTuple):
    job: Timing
    stage: str
    lane: int
    start: float


class Timeline(NamedTuple):
    bars: list[Bar]  # the longest jobs, longest first
    jobs: int
    cached: int
    lanes: int
    seconds: float
    cpu_seconds: dict[str, float]  # by stage


def lay_out_jobs(cells: Iterable[BuiltCell]) -> Timeline:
    """Lay out the jobs in lanes. A job that several cells share is drawn once."""
    jobs = sorted({job for cell in cells for job in cell.result.timings}, key=lambda job: (job.started, job.label))
    bars, busy_until, cpu_seconds = [], list[float](), dict[str, float]()
    origin = end = jobs[0].started if jobs else 0.0
    for job in jobs:
        origin += max(0.0, job.started - end - MAX_IDLE)
        end = max(end, job.started + job.seconds)
        # Times are rounded, so a job may seem to start just before the last one ends.
        lane = next((lane for lane, until in enumerate(busy_until) if until <= job.started + 0.002), len(busy_until))
        busy_until[lane : lane + 1] = [job.started + job.seconds]
        stage = "cached" if job.cached else job.label.partition(" ")[0].lower()
        cpu_seconds[stage] = cpu_seconds.get(stage, 0) + job.cpu_seconds
        bars.append(Bar(job, stage, lane, job.started - origin))
    longest = heapq.nlargest(MAX_BARS, bars, key=lambda bar: bar.job.seconds)
    cached = sum(job.cached for job in jobs)
    return Timeline(longest, len(jobs), cached, len(busy_until), max(end - origin, 0.001), cpu_seconds)


def costliest_headers(cells: Iterable[BuiltCell]) -> list[HeaderCost]:
    """Each header as it is in the cell where it costs most. Cells share their compiles, so a sum would mislead."""
    costs = sorted((header for cell in cells for header in cell.result.headers), key=lambda header: header.size)
    return heapq.nlargest(10, {header.name: header for header in costs}.values(), key=lambda header: header.size)
