"""Bench built cells: unpack, check, time in interleaved rounds, write bench.json."""

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from fnmatch import fnmatchcase
from pathlib import Path

from msgspec import Struct

from cukiln.bench.gpu import Device
from cukiln.bench.install import ENABLE, Reach, can_bench, install
from cukiln.bench.measure import Measurer
from cukiln.bench.model import BenchRun, read_bench
from cukiln.common.cache import scratch_dir
from cukiln.errors import CukilnError, InputError, MachineError
from cukiln.kit.cpu import this_cpu
from cukiln.matrix.sections.bench import Bench, parse_problem
from cukiln.results.directory import BENCH, CellDirectory, choose_cells

MAX_TRACED = 16  # shapes taken from a trace


class Benched(Struct, frozen=True):
    id: str
    run: BenchRun | None = None
    error: str | None = None  # why there is no run
    exit_code: int = 0  # of that error; 0 for a cell that has nothing to bench


def bench_cells(
    cells: Sequence[str] = (),
    *,
    out: Path | str = "out",
    settings: Bench = Bench(),  # noqa: B008 (frozen)
    kernels: Sequence[str] = (),
    note: Callable[[str], None] = lambda _text: None,
) -> list[Benched]:
    """Check and time the kernels of built cells on the first visible GPU, and write each cell's bench.json.

    `cells` are directories, or globs of the ids in `out`. `kernels` are globs of kernel names.
    """
    device = Device()
    results = {cell: cell.result for cell in choose_cells(cells, Path(out))}
    if not any(map(can_bench, results.values())):
        raise InputError("no chosen cell has a checker package; only the cutlass recipe makes one", ENABLE)
    if not any(can_bench(result) and result.target_cpu == this_cpu() for result in results.values()):
        raise MachineError(f"no chosen cell with a checker package is for this machine's CPU, {this_cpu()}")
    problems = [*settings.shapes, *(_traced(Path(settings.trace), note) if settings.trace else ())]
    done: dict[CellDirectory, Benched] = {}
    measurers: dict[CellDirectory, Measurer] = {}
    with scratch_dir() as scratch:
        for index, (directory, result) in enumerate(results.items()):
            if not can_bench(result):
                done[directory] = Benched(result.cell.id, error="it has no checker package")
                continue
            if result.target_cpu != this_cpu():
                done[directory] = Benched(result.cell.id, error=f"it is for {result.cpu}, and this machine is not")
                continue
            note(f"Checking {result.cell.id} on {device.gpu.name}")
            try:
                _refuse_foreign_file(directory)
                measurers[directory] = _check(directory, scratch / str(index), device, kernels, problems)
            except CukilnError as error:
                done[directory] = Benched(result.cell.id, error=str(error), exit_code=error.exit_code)
        # The cells alternate too, so that a comparison between two of them does not measure drift.
        timed = [measurer for measurer in measurers.values() if measurer.has_timings]
        for number in range(settings.rounds if timed else 0):
            note(f"Timing, round {number + 1} of {settings.rounds}")
            for measurer in timed:
                with device.watching(measurer.clocks):
                    measurer.time_round(settings.iterations)
    for directory, measurer in measurers.items():
        done[directory] = _save(directory, device, measurer, settings)
    return [done[directory] for directory in results]


def exit_code(cells: Sequence[Benched], allow_unchecked: bool = False) -> int:
    verdicts = {verdict for cell in cells if cell.run for verdict in cell.run.verdicts().values()} - {"unsupported"}
    if verdicts - {"passed", "unchecked" if allow_unchecked else "passed"}:
        return 1
    return max(cell.exit_code for cell in cells) or (0 if verdicts else MachineError.exit_code)


def _refuse_foreign_file(cell: CellDirectory) -> None:
    try:
        read_bench(cell.path)
    except InputError:
        raise InputError(
            f"{cell.path / BENCH} was not written by this version of cukiln, so it was not overwritten", "move it"
        ) from None


def _traced(path: Path, note: Callable[[str], None]) -> list[str]:
    problems = traced_problems(path)
    if len(problems) > MAX_TRACED:
        note(f"{path} has {len(problems)} shapes; the {MAX_TRACED} with the most arithmetic are timed")
    return problems[:MAX_TRACED]


def _check(cell: CellDirectory, root: Path, device: Device, globs: Sequence[str], problems: Sequence[str]) -> Measurer:
    programs = install(cell, root)
    kernels = [name for name in programs[0].kernels if any(fnmatchcase(name, f"*{glob}*") for glob in globs or [""])]
    if not kernels:
        raise InputError(f"no kernel matches {', '.join(globs)}", "`cukiln plan --kernels` lists them")
    reach = Reach(cell.result, device.gpu.capability)
    if not all(map(reach.obstacle, kernels)):
        for program in programs:
            program.require_start()
    measurer = Measurer(programs, kernels, reach, problems)
    measurer.check()
    return measurer


def _save(cell: CellDirectory, device: Device, measurer: Measurer, settings: Bench) -> Benched:
    run = BenchRun(
        cell=cell.result.cell.id,
        inputs=cell.result.inputs,
        date=datetime.now(UTC).isoformat(timespec="seconds"),
        gpu=device.gpu,
        driver=device.driver,
        driver_cuda=device.driver_cuda,
        iterations=settings.iterations,
        clocks=tuple(measurer.clocks),
        measurements=measurer.measurements,
    )
    _refuse_foreign_file(cell)
    cell.write_bench(run)
    return Benched(run.cell, run)


def traced_problems(path: Path) -> list[str]:
    """The matmul shapes in a trace, those with the most arithmetic first."""
    from cukiln.logs import analyze  # slow to import, and only a trace needs it

    work: Counter[str] = Counter()
    for document in analyze(path).documents:
        for matmul in document.data["shapes"] if document.format == "max-trace" else ():
            with suppress(ValueError):  # the trace names no shape, or an empty one
                m, n, k = map(int, matmul["shape"].split("x"))
                work[parse_problem(matmul["shape"])] += matmul["count"] * m * n * k
    if not work:
        raise InputError(f"{path} names no matmul shapes", f"run `cukiln logs {path}` to see what cukiln finds in it")
    return [problem for problem, _ in work.most_common()]
