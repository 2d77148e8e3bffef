"""What the checker and the profiler share: their environment, batching, and finding which kernel failed."""

import os
import subprocess
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from cukiln.bench.model import Verdict
from cukiln.common.text import printable
from cukiln.errors import MachineError
from cukiln.matrix.sections.bench import arguments

BATCH = 64  # kernels in one process
SECONDS_TO_START, SECONDS_PER_KERNEL = 120.0, 20.0  # a program that takes longer counts as hung


class Row(NamedTuple):
    verdict: Verdict
    reason: str = ""
    milliseconds: float = 0.0
    flops: int = 0


NO_MEMORY = Row("unchecked", "the problem does not fit in memory")
DECLINED = Row("unsupported", "it does not support this problem size")


class Program(ABC):
    """An unpacked program that checks and times the kernels of an unpacked library."""

    idle_options: Sequence[str] = ()  # with these options it only looks for the GPU

    def __init__(self, path: Path, libraries: Path, kernels: Sequence[str], scratch: Path) -> None:
        self.path, self.kernels, self.scratch = path, kernels, scratch
        # Pass on the driver's settings only, so that the packages' code sees none of the user's tokens.
        self.env = {name: value for name, value in os.environ.items() if name.startswith(("CUDA_", "NVIDIA_"))}
        self.env["LD_LIBRARY_PATH"] = ":".join(filter(None, [str(libraries), os.environ.get("LD_LIBRARY_PATH")]))
        self.env["HOME"] = str(scratch)

    @abstractmethod
    def check(self, kernels: Sequence[str], problem: str) -> dict[str, Row]:
        """Compare each kernel's result with a reference. A kernel that ran has a count of flops."""

    @abstractmethod
    def time(self, kernels: Sequence[str], problem: str, iterations: int) -> dict[str, Row]:
        """Give each kernel's mean time over some launches."""

    @abstractmethod
    def _run(self, batch: Sequence[str], options: list[str]) -> tuple[dict[str, Row], str]:
        """Start the program once. Return its rows in their order, and what went wrong if anything did."""

    def require_start(self) -> None:
        if error := self._start(self.idle_options, self.scratch, 0)[1]:
            raise MachineError(
                f"{self.path.name} does not start here: {error}",
                "it needs a driver for the cell's CUDA release, and a glibc and libstdc++ as new as its distro's",
            )

    def _rows(self, kernels: Sequence[str], problem: str, options: list[str]) -> dict[str, Row]:
        """Run the kernels, and return a result row for each.

        A failure stops the program or corrupts its CUDA context, so a kernel is blamed only if it also fails on its
        own.
        """
        rows = dict.fromkeys(kernels, DECLINED)
        batches = [kernels[start : start + BATCH] for start in range(0, len(kernels), BATCH)]
        while batches:
            batch = batches.pop()
            found, error = self._run(batch, [*arguments(problem), *options])
            failed = [name for name, row in found.items() if row.verdict == "failed"]
            if len(batch) == 1:
                lost = NO_MEMORY if "std::bad_alloc" in error else Row("failed", error)
                rows |= {batch[0]: lost} if error and not failed else found
            elif error or failed:
                sound = list(found)[: list(found).index(failed[0])] if failed else list(found)
                rows |= {name: found[name] for name in sound}
                rest = [name for name in batch if name not in sound]
                suspects = failed[:1] or rest[: len(rest) // 2]
                batches += filter(None, [suspects, [name for name in rest if name not in suspects]])
            else:
                rows |= found
        return rows

    def _start(self, options: Sequence[str], directory: Path, kernels: int) -> tuple[bytes, str]:
        """Return the program's output, and what went wrong if anything did."""
        seconds = SECONDS_TO_START + SECONDS_PER_KERNEL * kernels
        try:
            done = subprocess.run(
                [self.path, *options],
                cwd=directory,
                env=self.env,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=seconds,
                check=False,
            )
        except subprocess.TimeoutExpired as late:
            return late.stdout or b"", f"no answer in {seconds:.0f} s"
        if not done.returncode:
            return done.stdout, ""
        ending = f"signal {-done.returncode}" if done.returncode < 0 else f"exit status {done.returncode}"
        said = " ".join((done.stderr or done.stdout).decode(errors="replace").split())[-300:]
        return done.stdout, printable(f"{said} ({ending})" if said else ending)
