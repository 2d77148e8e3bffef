"""Format a bench run for the terminal."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from statistics import median

from cukiln.bench.model import BenchRun, Measurement
from cukiln.bench.run import Benched
from cukiln.common.text import counted

_SHOWN = 10  # lines per list; bench.json has the rest


def bench_lines(cell: Benched) -> Iterator[str]:
    run = cell.run
    if not run:
        yield from f"{cell.id}: {'error' if cell.exit_code else 'skipped'}: {cell.error}".splitlines()
        return
    verdicts = run.verdicts()
    counts = Counter(verdicts.values())
    tally = ", ".join(f"{count:,} {verdict}" for verdict, count in sorted(counts.items()))
    yield f"{cell.id} on {run.gpu.name}, driver {run.driver}: {counted(len(verdicts), 'kernel')}: {tally}"
    if set(counts) == {"unsupported"}:
        yield f"  none of them runs on sm_{run.gpu.capability}"
    for verdict in ("incorrect", "failed", "unchecked"):
        worst = {one.kernel: one for one in run.measurements if one.verdict == verdict == verdicts[one.kernel]}
        yield from _first(
            [f"  {verdict}: {one.kernel}{one.problem and ' at '}{one.problem}: {one.reason}" for one in worst.values()]
        )
    yield from _timings(run)
    if throttled := sorted({reason for clocks in run.clocks for reason in clocks.throttled}):
        yield f"  the GPU was throttled: {', '.join(throttled)}"


def _timings(run: BenchRun) -> Iterator[str]:
    by_problem: dict[str, list[Measurement]] = defaultdict(list)
    for one in sorted((one for one in run.measurements if one.samples), key=lambda one: median(one.samples)):
        by_problem[one.problem].append(one)
    for problem, timed in by_problem.items():
        yield f"  {problem}, median of {counted(len(run.clocks), 'round')}:"
        times = [(median(one.samples), one) for one in timed]
        yield from _first([f"  {ms:10.4f} ms {one.flops / ms / 1e9:7.1f} TFLOP/s  {one.kernel}" for ms, one in times])


def _first(lines: list[str]) -> list[str]:
    return lines if len(lines) <= _SHOWN else [*lines[:_SHOWN], f"    and {len(lines) - _SHOWN:,} more in bench.json"]
