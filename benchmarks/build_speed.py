"""Build one sample of CUTLASS three ways, side by side. Run it on an idle machine; docs/speed.md has the method.

python benchmarks/build_speed.py cutlass-3.5 --kernels 40 --seed 7
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from sample import UNITY_BATCH, draw
from upstream import Cost, Upstream, device_seconds

from cukiln import load_matrix, read_result
from cukiln.audit import audit
from cukiln.kit.arch import Arch
from cukiln.kit.machine import usable_cores
from cukiln.kit.process import Processes
from cukiln.matrix.model import Matrix
from cukiln.result import Result


class Scenario(NamedTuple):
    wheel: str
    cuda: str
    archs: dict[str, str]
    distros: list[str]


SCENARIOS = {
    "cutlass-3.5": Scenario("3.5.0.0", "12.6", {"fat": "52;61;75;86;89;90a"}, ["el9"]),
    "cutlass-4.2": Scenario("4.2.0.0", "13.0", {"fat": "75;86;89;90a;100a;120"}, ["el9"]),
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


def upstream_archs(archs: tuple[Arch, ...]) -> list[Arch]:
    """Upstream gets the `a` target wherever its CuTe kernels need one."""
    return [arch._replace(suffix="a") if arch.capability >= 90 else arch for arch in archs]


def check_same_code(objects: Path, result: Result) -> str:
    assert result.audit
    theirs = {(k.name, k.arch): k.digest for k in audit(sorted(objects.glob("*.o"))).kernels if k.code == "sass"}
    pairs = [(theirs.get((k.name, k.arch)), k.digest) for k in result.audit.kernels if k.code == "sass"]
    shared = [(their, our) for their, our in pairs if their]
    same = sum(their == our for their, our in shared)
    return f"SASS equal to A's: {same} of the {len(shared)} kernel and arch pairs that both hold; C holds {len(pairs)}"


def run(scenario: Scenario, count: int, seed: int, batches: list[int], cores: int, work: Path) -> None:
    file = work / "matrix.yaml"
    matrix = write_matrix(file, scenario, [], [])
    upstream = Upstream(matrix, work, cores)
    widest = upstream_archs(matrix.cells[0].archs)
    upstream.generate("default", widest)
    sample = draw(upstream.kernels("default"), count, seed)
    names = [kernel.stem for kernel in sample]
    upstream.generate("probe", widest, names)  # a filter also selects longer names
    ignore = sorted({kernel.stem for kernel in upstream.kernels("probe")} - set(names))
    matrix = write_matrix(file, scenario, names, ignore)
    compilers = upstream.with_compilers()
    print(
        f"{len(names)} kernels of {len({k.parent for k in sample})} families, seed {seed}, {cores} cores",
        flush=True,
    )

    costs: dict[str, Cost] = {}

    def record(label: str, cost: Cost) -> None:
        costs[label] = cost
        print(f"{label:28} {cost.wall:7.1f} s wall {cost.cpu:7.1f} s CPU {cost.memory:6} MiB", flush=True)

    command = [sys.executable, "-m", "cukiln", "build", "-f", file, "--out", work / "out", "--no-cache", "-j", cores]
    record("C cukiln", Cost.of(Processes().run(command)))
    result = read_result(work / "out" / matrix.cells[0].id)
    assert result.plan
    if sorted(kernel for unit in result.plan.units for kernel in unit.kernels) != sorted(names):
        raise SystemExit("the filters did not select exactly the sample; try another seed")

    if len(matrix.cells) > 1:
        for batch in batches:
            total = Cost()
            for cell in matrix.cells:
                name = f"{cell.id}-{batch}"
                sandbox = upstream.with_compilers(cell.target.gcc_for(cell.toolkit), ["sccache"])
                total = total.plus(upstream.generate(name, cell.archs, names, ignore))
                commands = upstream.commands(name, f"{name}-objects", cell.archs, batch)
                total = total.plus(upstream.compile_with_sccache(sandbox, commands, f"sccache-{batch}"))
            record(f"B unity of {batch}, sccache", total)
    else:
        targets = upstream_archs(matrix.cells[0].archs)
        generator = upstream.generate("sample", targets, names, ignore)
        for batch in batches:
            commands = upstream.commands("sample", f"B{batch}", targets, batch)
            record(f"B unity of {batch}", generator.plus(upstream.compile(compilers, commands)))
        commands = [([*c, "--time", f"A/{f[0].stem}.csv"], f) for c, f in upstream.commands("sample", "A", targets, 1)]
        record("A one nvcc run per file", generator.plus(upstream.compile(compilers, commands)))
        live = {k: {Arch.of(a).capability for a in unit.archs} for unit in result.plan.units for k in unit.kernels}
        floor = sum(
            device_seconds(
                upstream.root / "A" / f"{name}.csv", {a.target for a in targets if a.capability in live[name]}
            )
            for name in names
        )
        device = sum(timing.cpu_seconds for timing in result.timings if timing.label.startswith("CUDA"))
        print(f"floor: cicc and ptxas on the live pairs, within A: {floor:.1f} s; C's device steps: {device:.1f} s CPU")
        print(check_same_code(upstream.root / "A", result))
    ours = costs.pop("C cukiln")
    for label, cost in costs.items():
        print(f"{label} / C: {cost.wall / ours.wall:.2f}x wall, {cost.cpu / ours.cpu:.2f}x CPU")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenario", choices=SCENARIOS)
    parser.add_argument("--kernels", type=int, default=40)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--batch", type=int, nargs="+", default=[UNITY_BATCH], help="unity batch sizes to try")
    parser.add_argument("-j", type=int, default=usable_cores())
    parser.add_argument("--keep", type=Path, help="work in this new directory and keep it")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        work = (args.keep or Path(temporary)).resolve()
        work.mkdir(exist_ok=not args.keep)
        run(SCENARIOS[args.scenario], args.kernels, args.seed, args.batch, args.j, work)


if __name__ == "__main__":
    main()
