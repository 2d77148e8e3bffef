"""The jobs of a matrix: the shards of `build --shard`, as each CI service lists them."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from msgspec import Struct

from cukiln.errors import BuildError, InputError
from cukiln.matrix.load import select_cells
from cukiln.matrix.model import Matrix
from cukiln.results.directory import CellDirectory, require_intact
from cukiln.toolchain.shards import deal_shards

ServiceName = Literal["github", "gitlab"]


class Service(NamedTuple):
    max_jobs: int  # in one job matrix
    workflow: str  # its place in a repository
    backends: tuple[str, ...]  # the back ends that its stock runners can use


SERVICES: dict[ServiceName, Service] = {
    "github": Service(256, ".github/workflows/cukiln.yml", ("local", "container")),
    "gitlab": Service(200, ".gitlab-ci.yml", ("local",)),
}


class Job(Struct, frozen=True):
    name: str  # its first cell's id, which also names its caches
    shard: str
    cells: tuple[str, ...]


def ci_jobs(
    matrix: Matrix, cells: Sequence[str] = (), *, service: ServiceName = "github", max_jobs: int | None = None
) -> list[Job]:
    """One job per group of cells that share compiles. Past the limit, groups share jobs."""
    limit = SERVICES[service].max_jobs
    if max_jobs is not None and not 1 <= max_jobs <= limit:
        raise InputError(f"--max-jobs must be from 1 to {limit}, the most that {service} runs in one matrix")
    shards = deal_shards(matrix, select_cells(matrix, cells), max_jobs or limit)
    return [
        Job(shard[0].id, f"{number}/{len(shards)}", tuple(cell.id for cell in shard))
        for number, shard in enumerate(shards, 1)
    ]


def job_matrix(jobs: Sequence[Job], service: ServiceName) -> dict[str, object]:
    """The value of GitHub's `strategy.matrix`, or of GitLab's `parallel`."""
    if service == "github":
        return {"include": [{"name": job.name, "shard": job.shard, "cells": job.cells} for job in jobs]}
    return {"matrix": [{"NAME": job.name, "SHARD": job.shard} for job in jobs]}


def check_merged(matrix: Matrix, cells: Sequence[str], out: Path) -> list[CellDirectory]:
    """Check that the shards' results in `out` form one complete run: every cell is there, built from one source."""
    finished = [CellDirectory(out / cell.id) for cell in select_cells(matrix, cells)]
    require_intact(finished)
    origins = {(r.version, r.source.sha256, r.date, r.cukiln): cell.path for cell in finished for r in [cell.result]}
    if len(origins) > 1:
        lines = [f"{d}: version {v}, source {s[:12]}, date {day}, cukiln {c}" for (v, s, day, c), d in origins.items()]
        raise BuildError(
            "\n  ".join(["these cells come from different runs", *lines]),
            "commit matrix.lock, and build every shard from the same commit",
        )
    return finished
