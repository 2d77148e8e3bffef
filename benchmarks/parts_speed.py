"""Build a matrix as parts and a last step, then as one job. Run it on an idle machine; docs/speed.md has the method.

python benchmarks/parts_speed.py cutlass-3.5 --kernels 400 --seed 7
python benchmarks/parts_speed.py benchmarks/matrices/ggml.yaml
python benchmarks/parts_speed.py benchmarks/matrices/mamba.yaml --archs "80 90"
"""

import argparse
import compileall
import json
import os
import shutil
import sys
import tempfile
from pathlib import Path

import yaml
from build_speed import SCENARIOS, sampled
from upstream import Cost, show

import cukiln
from cukiln import load_matrix, read_result
from cukiln.backends.base import Session
from cukiln.backends.local import create
from cukiln.common.cache import STORE, cache_dir, scratch_dir
from cukiln.kit.machine import usable_cores
from cukiln.kit.process import Processes
from cukiln.results.model import Result
from cukiln.toolchain.lockfile import Lock


def copied(file: Path, work: Path, axes: dict[str, str]) -> Path:
    """A copy of a matrix's directory, with some of its axes replaced."""
    copy = (
        shutil.copytree(file.parent, work / "project", symlinks=True, ignore=shutil.ignore_patterns("out")) / file.name
    )
    copy.write_text(json.dumps(yaml.load(copy.read_bytes(), yaml.BaseLoader) | axes))
    return copy


def download(file: Path) -> None:
    """Lock the matrix and install its toolchains, so that neither is timed. The second round checks the first's."""
    matrix = load_matrix(file)
    for _ in range(2):
        with Lock(matrix).in_use() as lock, scratch_dir() as scratch:
            backend = create(Session(matrix, lock, scratch, cores=1, memory=0))
            for cell in matrix.cells:
                backend.pin(cell)
            lock.source()
            backend.install(list(matrix.cells))
            lock.keep_changes()


def runner(file: Path, name: str, cores: int, *words: object) -> Cost:
    """One `cukiln build`, with the usual downloads and an empty compile cache of its own."""
    home = file.parent.parent / "runners" / name
    (home / STORE).mkdir(parents=True)
    for area in ("downloads", "toolchains"):
        (home / STORE / area).symlink_to(cache_dir(area))
    env = {key: value for key, value in os.environ.items() if key != "CUKILN_REMOTE_CACHE"} | {
        "CUKILN_CACHE": str(home)
    }
    outcome = Processes().run([sys.executable, "-m", "cukiln", "build", "-f", file, "-j", cores, *words], env=env)
    (home / "output.txt").write_text(outcome.output)
    print(*(line for line in outcome.output.splitlines(keepends=True) if "warning:" in line), sep="", end="")
    shutil.rmtree(home / STORE)
    # A package that the audit refuses was still built, and can be compared.
    is_packaged = outcome.code == 1 and "the audit failed" in outcome.output
    return show(
        f"{name}, with a failed audit" if is_packaged else name,
        Cost.of(outcome._replace(code=outcome.code - is_packaged)),
    )


def results(file: Path, out: Path) -> list[Result]:
    return [read_result(out / cell.id) for cell in load_matrix(file).cells]


def run(file: Path, parts: int, cores: int, work: Path) -> None:
    download(file)
    costs = [
        runner(file, f"part {number}", cores, "--part", f"{number}/{parts}", "--out", work / "parts" / str(number))
        for number in range(1, parts + 1)
    ]
    # The trial of a wheel installs its requirements, which is not to be timed either.
    runner(file, "warm-up", cores, "--parts", work / "parts", "--out", work / "warm-up")
    last = runner(file, "last step", cores, "--parts", work / "parts", "--out", work / "last")
    one = runner(file, "one job", cores, "--out", work / "one")

    slowest, cpu = max(cost.wall for cost in costs), [cost.cpu for cost in costs]
    size = sum(path.stat().st_size for path in (work / "parts").rglob("*.cukiln-part"))
    print(
        f"The parts hold {size / 1e6:.0f} MB. The largest share is {max(cpu) * parts / sum(cpu):.2f}x the mean, by CPU"
    )
    whole, joined = results(file, work / "one"), results(file, work / "last")
    compiles = [one for result in joined for one in result.timings if one.label.startswith(("CUDA ", "HOST ", "CXX "))]
    print(f"The last step ran {sum(not one.cached for one in compiles)} of {len(compiles)} compiles itself")
    print(f"One job / (slowest part + last step): {one.wall:.0f} s / {slowest + last.wall:.0f} s = ", end="")
    print(f"{one.wall / (slowest + last.wall):.2f}x")
    if [result.packages for result in whole] != [result.packages for result in joined]:
        raise SystemExit("the packages differ")
    print(f"All {sum(len(result.packages) for result in whole)} packages have the same bytes")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("project", help=f"a matrix file, or a sample of CUTLASS: {', '.join(SCENARIOS)}")
    parser.add_argument("--kernels", type=int, default=40, help="in the sample")
    parser.add_argument("--seed", type=int, default=1, help="of the sample")
    for axis in ("archs", "python", "torch"):
        parser.add_argument(f"--{axis}", help="in place of the matrix file's")
    parser.add_argument("--parts", type=int, default=8)
    parser.add_argument("-j", type=int, default=usable_cores())
    parser.add_argument("--keep", type=Path, help="work in this new directory and keep it")
    args = parser.parse_args()
    compileall.compile_dir(Path(cukiln.__file__).parent, quiet=1)  # as pip does when it installs cukiln
    with tempfile.TemporaryDirectory() as temporary:
        work = (args.keep or Path(temporary)).resolve()
        work.mkdir(exist_ok=not args.keep)
        if args.project in SCENARIOS:
            (file := work / "project/matrix.yaml").parent.mkdir()
            sampled(SCENARIOS[args.project], args.kernels, args.seed, args.j, file)
        else:
            axes = {axis: value for axis in ("archs", "python", "torch") if (value := getattr(args, axis))}
            file = copied(Path(args.project).resolve(), work, axes)
        run(file, args.parts, args.j, work)


if __name__ == "__main__":
    main()
