"""One cell's measurements: first each kernel's result, then its time, a round at a time."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from cukiln.bench.install import Reach
from cukiln.bench.model import Clocks, Measurement
from cukiln.bench.problems import edge_problems, timed_problems
from cukiln.bench.program import NO_MEMORY, Program, Row


class Measurer:
    """Checks and times a cell's kernels. Each goes to the first program that can check it."""

    def __init__(
        self, programs: Sequence[Program], kernels: Sequence[str], reach: Reach, problems: Sequence[str]
    ) -> None:
        self.clocks: list[Clocks] = []
        self._programs, self._kernels, self._reach, self._problems = programs, kernels, reach, problems
        self._found: dict[tuple[str, str], Measurement] = {}
        self._timed: dict[tuple[str, Program], list[str]] = defaultdict(list)  # kernels, by problem and program

    @property
    def measurements(self) -> tuple[Measurement, ...]:
        return tuple(self._found[key] for key in sorted(self._found))

    @property
    def has_timings(self) -> bool:
        return any(self._timed.values())

    def _record(self, kernel: str, problem: str, row: Row) -> None:
        self._found[kernel, problem] = Measurement(kernel, problem, row.verdict, (), row.flops, row.reason)

    def check(self) -> None:
        kernels = []
        for kernel in self._kernels:
            if obstacle := self._reach.obstacle(kernel):
                self._record(kernel, "", Row("unsupported", obstacle))
            else:
                kernels.append(kernel)
        choices = [(kernel, problems) for kernel in kernels for problems in edge_problems(kernel)]
        while choices:
            self._check((kernel, problems[0]) for kernel, problems in choices)
            choices = [
                (kernel, rest)
                for kernel, (problem, *rest) in choices
                if rest and self._found[kernel, problem].verdict == "unsupported"
            ]
        timed = [(kernel, problem) for kernel in kernels for problem in timed_problems(kernel, self._problems)]
        for kernel, problem, program in self._check(timed):
            self._timed[problem, program].append(kernel)
        accepting = {one.kernel for one in self._found.values() if one.verdict != "unsupported"}
        for kernel in kernels:
            if kernel not in accepting and self._reach.is_native(kernel):
                self._record(
                    kernel, "", Row("unchecked", "it supports none of the problem sizes; add a shape that it supports")
                )

    def _check(self, trials: Iterable[tuple[str, str]]) -> list[tuple[str, str, Program]]:
        """Record a verdict for each kernel and problem. Return those that may be timed, each with its program."""
        by_problem = defaultdict(list)
        for kernel, problem in dict.fromkeys(trials):
            by_problem[problem].append(kernel)
        sound = []
        for problem, kernels in by_problem.items():
            for program in self._programs:
                rows = program.check(kernels, problem)
                for kernel, row in rows.items():
                    self._record(kernel, problem, row)
                    if row.verdict in ("passed", "unchecked") and row.flops:
                        sound.append((kernel, problem, program))
                kernels = [kernel for kernel, row in rows.items() if row.verdict == "unchecked" and row != NO_MEMORY]
        return sound

    def time_round(self, iterations: int) -> None:
        for (problem, program), kernels in self._timed.items():
            rows = program.time(kernels, problem, iterations)
            for kernel in list(kernels):
                row, before = rows[kernel], self._found[kernel, problem]
                if row.verdict != "failed" and row.milliseconds > 0:
                    self._found[kernel, problem] = replace(before, samples=(*before.samples, row.milliseconds))
                else:
                    self._record(kernel, problem, Row("failed", f"while timed: {row.reason or 'it gave no time'}"))
                    kernels.remove(kernel)
