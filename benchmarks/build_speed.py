"""Build one sample of CUTLASS three ways, side by side. Run it on an idle machine; docs/speed.md has the method.

python benchmarks/build_speed.py cutlass-3.5 --kernels 40 --seed 7
"""

import argparse
import json
import shutil
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from sample import UNITY_BATCH, draw
from upstream import Cost, Upstream, device_seconds, same_code, show

from cukiln import load_matrix, read_result
from cukiln.kit.arch import Arch
from cukiln.kit.machine import usable_cores
from cukiln.kit.process import Processes
from cukiln.matrix.model import Cell, Matrix
from cukiln.results.model import Result


class Piece(NamedTuple):
    """A part of A's or B's work, and the round in which it runs."""

    turn: int
    label: str
    run: Callable[[], Cost]


class Scenario(NamedTuple):
    wheel: str
    cuda: str
    archs: dict[str, str]
    distros: list[str]


SCENARIOS = {
    "cutlass-3.5": Scenario("3.5.0.0", "12.6", {"fat": "52;61;75;86;89;90a"}, ["el9"]),
    "cutlass-4.2": Scenario("4.2.0.0", "13.0", {"fat": "75;86;89;90a;100a;120a"}, ["el9"]),
    "matrix": Scenario(
        "3.5.0.0", "12.6", {"fat": "75;86;89;90a", "recent": "89;90a"}, ["el9", "debian-12", "fedora-39"]
    ),
}


def write_matrix(path: Path, scenario: Scenario, kernels: list[str], ignore: list[str]) -> Matrix:
    package = {"name": "cutlass", "version": scenario.wheel[:-2], "recipe": "cutlass"}
    filters = {"source": {"pypi": f"nvidia-cutlass=={scenario.wheel}"}, "kernels": kernels, "ignore_kernels": ignore}
    path.write_text(
        json.dumps(
            {"package": package | filters, "cuda": scenario.cuda, "archs": scenario.archs, "distros": scenario.distros}
        )
    )
    return load_matrix(path)


def sampled(scenario: Scenario, count: int, seed: int, cores: int, file: Path) -> Upstream:
    """Write the matrix of a sample, and unpack the source for A and B."""
    upstream = Upstream(write_matrix(file, scenario, [], []), file.parent, cores)
    widest = upstream.matrix.cells[0].archs
    upstream.generate("default", widest)
    sample = draw(upstream.kernels("default"), count, seed)
    names = [kernel.stem for kernel in sample]
    upstream.generate("probe", widest, names)  # a filter also selects longer names
    ignore = sorted({kernel.stem for kernel in upstream.kernels("probe")} - set(names))
    upstream.matrix, upstream.filters = write_matrix(file, scenario, names, ignore), (names, ignore)
    print(f"{len(names)} kernels of {len({k.parent for k in sample})} families, seed {seed}, {cores} cores", flush=True)
    return upstream


def cell_by_cell(upstream: Upstream, batches: list[int], rounds: int) -> Iterator[Piece]:
    """B on a matrix, with one sccache per batch size. Every cell builds at the same path, or sccache would miss."""

    def build(cell: Cell, batch: int) -> Cost:
        sandbox = upstream.with_compilers(cell.target.gcc_for(cell.toolkit), ["sccache"])
        generator = upstream.generate("cell", cell.archs, *upstream.filters)
        commands = upstream.commands("cell", "objects", cell.archs, batch)
        cost = generator.plus(upstream.compile_with_sccache(sandbox, commands, f"sccache-{batch}"))
        for name in ("cell", "objects"):
            shutil.rmtree(upstream.root / name)
        return cost

    for index, cell in enumerate(upstream.matrix.cells):
        for batch in set(batches) - {1}:
            turn = index * rounds // len(upstream.matrix.cells)
            yield Piece(turn, f"B unity of {batch}, sccache", partial(build, cell, batch))


def one_cell(upstream: Upstream, batches: list[int], rounds: int) -> Iterator[Piece]:
    compilers, targets = upstream.with_compilers(), upstream.matrix.cells[0].archs
    generator = upstream.generate("sample", targets, *upstream.filters)
    recipes = {
        f"B unity of {size}": upstream.commands("sample", f"B{size}", targets, size) for size in batches if size > 1
    }
    if 1 in batches:
        recipes["A one nvcc run per file"] = [
            ([*command, "--time", f"A/{files[0].stem}.csv"], files)
            for command, files in upstream.commands("sample", "A", targets, 1)
        ]
    for label, commands in recipes.items():
        yield Piece(0, label, lambda: generator)
        for turn in range(rounds):
            yield Piece(turn, label, partial(upstream.compile, compilers, commands[turn::rounds]))


def floor(upstream: Upstream, result: Result) -> float:
    assert result.plan
    targets = upstream.matrix.cells[0].archs
    seconds = 0.0
    for unit in result.plan.units:
        live = {arch.target for arch in targets if arch.capability in {Arch.of(a).capability for a in unit.archs}}
        seconds += sum(device_seconds(upstream.root / "A" / f"{name}.csv", live) for name in unit.kernels)
    return seconds


def run(scenario: Scenario, count: int, seed: int, batches: list[int], rounds: int, cores: int, work: Path) -> None:
    """A shared machine's speed drifts, so C runs before, between and after the rounds of the others."""
    file = work / "matrix.yaml"
    upstream = sampled(scenario, count, seed, cores, file)
    cells = upstream.matrix.cells
    upstream.with_compilers()  # downloads are not timed
    pieces = list((one_cell if len(cells) == 1 else cell_by_cell)(upstream, batches, rounds))
    ours, theirs = Cost(), defaultdict[str, Cost](Cost)
    for turn in range(rounds + 1):
        out = work / f"out-{turn}"
        command = [sys.executable, "-m", "cukiln", "build", "-f", file, "--out", out, "--no-cache", "-j", cores]
        ours = ours.plus(show("  C", Cost.of(Processes().run(command))))
        result = read_result(out / cells[0].id)
        assert result.plan
        if sorted(name for unit in result.plan.units for name in unit.kernels) != sorted(upstream.filters[0]):
            raise SystemExit("the filters did not select exactly the sample; try another seed")
        for piece in (piece for piece in pieces if piece.turn == turn):
            theirs[piece.label] = theirs[piece.label].plus(show(f"  {piece.label}", piece.run()))

    ours = show("C cukiln, mean", Cost(ours.wall / (rounds + 1), ours.cpu / (rounds + 1), ours.memory))
    for label, cost in theirs.items():
        show(label, cost)
        print(f"{label} / C: {cost.wall / ours.wall:.2f}x wall, {cost.cpu / ours.cpu:.2f}x CPU")
    if len(cells) == 1 and 1 in batches:
        print(f"floor: cicc and ptxas on the live pairs, within A: {floor(upstream, result):.1f} s")
        print(same_code(sorted((upstream.root / "A").glob("*.o")), result))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenario", choices=SCENARIOS)
    parser.add_argument("--kernels", type=int, default=40)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument(
        "--batch", type=int, nargs="+", default=[1, UNITY_BATCH], help="files per nvcc run: 1 is A, any other a B"
    )
    parser.add_argument("--rounds", type=int, default=2, help="parts into which A and B are cut; C runs once more")
    parser.add_argument("-j", type=int, default=usable_cores())
    parser.add_argument("--keep", type=Path, help="work in this new directory and keep it")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        work = (args.keep or Path(temporary)).resolve()
        work.mkdir(exist_ok=not args.keep)
        run(SCENARIOS[args.scenario], args.kernels, args.seed, args.batch, args.rounds, args.j, work)


if __name__ == "__main__":
    main()
