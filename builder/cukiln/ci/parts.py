"""The jobs of `build --part`, where there are more jobs than shards."""

from collections.abc import Sequence

from cukiln.ci.jobs import Job, ServiceName
from cukiln.matrix.model import Matrix


def part_counts(matrix: Matrix, shards: Sequence[Job], jobs: int) -> list[int]:
    """Every shard gets a part, so that none waits for the others' to end. Each further one goes where most is left."""
    cells = {cell.id: cell for cell in matrix.cells}
    weights = [
        len(
            {
                (cell.cuda, cell.torch, arch.capability)
                for cell in map(cells.__getitem__, job.cells)
                for arch in cell.archs
            }
        )
        for job in shards
    ]
    counts = [1] * len(shards)
    for _ in range(jobs - len(shards)):
        counts[max(range(len(shards)), key=lambda index: weights[index] / counts[index])] += 1
    return counts


def part_matrix(matrix: Matrix, shards: Sequence[Job], jobs: int, service: ServiceName) -> dict[str, object]:
    """The value of GitHub's `strategy.matrix`, or of GitLab's `parallel`."""
    parts = [
        {"name": job.name, "shard": job.shard, "part": f"{number}/{count}"}
        for job, count in zip(shards, part_counts(matrix, shards, jobs), strict=True)
        for number in range(1, count + 1)
    ]
    if service == "github":
        return {"include": parts}
    return {"matrix": [{key.upper(): value for key, value in part.items()} for part in parts]}
