"""Load a run for `compare` and `report`: the cell directories under one path."""

from collections import defaultdict
from functools import cached_property
from pathlib import Path

from cukiln.bench.model import read_bench
from cukiln.common.findings import Finding
from cukiln.errors import InputError
from cukiln.formats.kernels import Kernel
from cukiln.formats.symbols import signatures
from cukiln.results.directory import RESULT, CellDirectory, find_run
from cukiln.results.verdict import read_verdict


class BuiltCell:
    def __init__(self, cell: CellDirectory) -> None:
        self.directory, self.result = cell.path, cell.result
        self.id = self.result.cell.id
        bench = read_bench(cell.path)
        self.bench_is_stale = bool(bench and bench.inputs != self.result.inputs)  # it ran on an earlier build
        self.bench = None if self.bench_is_stale else bench
        self.verdict = read_verdict(cell)

    @property
    def findings(self) -> tuple[Finding, ...]:
        """The audit's findings, then the log's."""
        return (*(self.result.audit.findings if self.result.audit else ()), *self.result.findings)

    @cached_property
    def kernels(self) -> dict[tuple[str, str], list[Kernel]]:
        """The kernels, by arch and signature. Static kernels from several sources may share both."""
        listed = self.result.audit.kernels if self.result.audit else ()
        names = signatures(kernel.name for kernel in listed)
        found = defaultdict(list)
        for kernel in listed:
            found[kernel.arch, names[kernel.name]].append(kernel)
        return dict(found)

    def compile_seconds(self, arch: str) -> float | None:
        """CPU time of an arch's device code. Unknown if any of it came from the cache."""
        jobs = [timing for timing in self.result.timings if timing.label.startswith(f"CUDA {arch} ")]
        return round(sum(job.cpu_seconds for job in jobs), 1) if jobs and not any(job.cached for job in jobs) else None


def read_run(path: Path) -> dict[str, BuiltCell]:
    """The cells of an output directory, or the one cell that `path` is, by id."""
    cells: dict[str, BuiltCell] = {}
    for cell in map(BuiltCell, find_run(path).finished):
        if (other := cells.setdefault(cell.id, cell)) is not cell:
            raise InputError(f"{other.directory} and {cell.directory} both contain {cell.id}", "name one of the two")
    if not cells:
        raise InputError(f"{path} contains no {RESULT}", "give the --out directory of a build, or one cell in it")
    return cells
