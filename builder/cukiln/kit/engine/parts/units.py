"""Cut a call into units, and run only some of them.

A CUDA source has a unit for each virtual arch: its preprocessor, cicc and ptxas. The host's stages need the launch
stubs that one arch's cicc writes, so they belong to that arch's unit. A C or C++ source is one unit.
"""

from __future__ import annotations

from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from ...compiler.listing import CICC, COMPILE, CUDAFE, FATBINARY, HOST, LINK, PTXAS, Stage
from ...process import Outcome
from ..cached_call import CachedCall
from ..graph import Graph, Job


class Unit(NamedTuple):
    source: str  # as the call names it
    arch: str  # empty for C and C++
    has_host: bool


def _ancestors(job: Job) -> list[Job]:
    return [job, *(ancestor for need in job.needs for ancestor in _ancestors(need))]


def jobs_by_unit(graph: Graph) -> dict[Unit, list[Job]]:
    """The jobs whose results can be cached, with all that they need."""
    found: dict[Unit, list[Job]] = {}
    if graph.runs_gcc and not graph.of_kind(LINK):
        found = {Unit(job.source, "", True): [job] for job in graph.of_kind(COMPILE)}
    for cicc in graph.of_kind(CICC):
        jobs = [*_ancestors(cicc), *(job for job in graph.of_kind(PTXAS) if cicc in job.needs)]
        hosts = [job for job in graph.of_kind(HOST) if cicc in job.needs]
        for host in hosts:
            jobs += [one for need in host.needs if need.kind == CUDAFE for one in _ancestors(need)]
            jobs += [host, *(need for need in host.needs if need.kind == FATBINARY)] if host.is_action else []
        found[Unit(cicc.source, str(cicc.stage.arch), bool(hosts))] = jobs
    return found


def can_split(graph: Graph) -> bool:
    """A host compile that runs in place is cached only with its whole call."""
    return all(job.is_action for job in graph.of_kind(HOST))


def run_units(call: CachedCall, units: Collection[Unit]) -> Outcome:
    """Fill the caches for some of a call's units. Its output is whole only if they are all."""
    graph, every = call.graph, jobs_by_unit(call.graph)
    if not graph.of_kind(LINK) and every.keys() <= set(units):
        return call.run()
    if call.cache and call.cache.get(call.cache.key(str(Path.cwd()), *call.key_parts())):
        return Outcome(0)  # an earlier build has left the whole call, which now goes into the part
    wanted = [job for unit, jobs in every.items() if unit in units for job in jobs]
    never = Job(graph.jobs[0].stage, len(graph.jobs))  # it has ended with no outcome, so no job that needs it runs
    never.ended.set()
    for job in graph.jobs:
        if job not in wanted:
            job.needs = [*job.needs, never]
        elif job.kind == FATBINARY:
            _keep_images(job, [need for need in job.needs if need in wanted])
    messages = call.pipeline.run().output
    return Outcome(int(not all(job.outcome and not job.outcome.code for job in wanted)), messages)


def _keep_images(fatbinary: Job, makers: list[Job]) -> None:
    """The host compile sees only the C code around the fat binary, which is the same for any images."""
    lacking = {file for need in fatbinary.needs if need not in makers for file in need.stage.outputs}
    fatbinary.stage = Stage([word for word in fatbinary.stage.words if word.rpartition("=")[2] not in lacking])
    fatbinary.needs = makers
