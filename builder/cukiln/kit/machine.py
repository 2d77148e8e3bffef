"""The cores and memory that this process may use, within its cgroup's limits."""

from __future__ import annotations

import math
import os
from collections.abc import Iterator
from pathlib import Path

CGROUPS = Path("/sys/fs/cgroup")
MEMBERSHIP = Path("/proc/self/cgroup")


def _limits(controller: str, names: tuple[str, ...]) -> Iterator[list[int]]:
    """The numbers in the named files, for this process's cgroup and each above it."""
    for line in MEMBERSHIP.read_text().splitlines():
        _, controllers, group = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            own = Path(group.lstrip("/"))
            for level in (own, *own.parents):
                files = [CGROUPS / controllers / level / name for name in names]
                words = [word for file in files if file.exists() for word in file.read_text().split()]
                if words and all(word.isdigit() for word in words):
                    yield [int(word) for word in words]


def usable_cores() -> int:
    quotas = _limits("cpu", ("cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us"))
    return min([len(os.sched_getaffinity(0)), *(math.ceil(quota / period) for quota, period in quotas)])


def usable_memory() -> int:
    """MiB for compilers, with a tenth kept back for everything else."""
    meminfo = dict(line.split()[:2] for line in Path("/proc/meminfo").read_text().splitlines())
    limits = [limit for (limit,) in _limits("memory", ("memory.max", "memory.limit_in_bytes"))]
    return int(min([int(meminfo["MemAvailable:"]) << 10, *limits]) * 0.9) >> 20


def limits() -> tuple[int, int]:
    """The limits on cores and MiB. They come from the environment, because the stored spec must not depend on them."""
    cores = os.environ.get("KIT_CORES") or min(usable_cores(), int(os.environ.get("RPM_BUILD_NCPUS") or 1 << 16))
    return int(cores), int(os.environ.get("KIT_MEMORY") or usable_memory())
