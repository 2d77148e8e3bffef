"""Build a CMake project three ways, side by side. Run it on an idle machine; docs/speed.md has the method.

python benchmarks/project_speed.py examples/llama-cpp/matrix.yaml matrix
python benchmarks/project_speed.py examples/sphericart/matrix.yaml cold --rounds 3
python benchmarks/project_speed.py examples/sphericart/matrix.yaml archs --edit sphericart/src/cuda_base.cu
"""

import argparse
import compileall
import json
import os
import re
import shlex
import shutil
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import reduce
from pathlib import Path
from typing import Any, NamedTuple

import psutil
import yaml
from upstream import Cost, Source, same_code, show, with_sccache

import cukiln
from cukiln import load_matrix, read_result
from cukiln.common.cache import STORE, cache_dir
from cukiln.kit.cpu import X86_64
from cukiln.kit.machine import usable_cores
from cukiln.kit.process import Processes
from cukiln.kit.recipes.cmake.settings import architectures
from cukiln.matrix.model import Cell, Matrix
from cukiln.render.kinds import cxxflags
from cukiln.results.directory import CellDirectory
from cukiln.results.model import Result
from cukiln.toolchain import environments

DISTROS = ["el9", "debian-12", "fedora-39"]  # GCC 11, 12 and 13
EDIT = "#if __CUDA_ARCH__ >= 900\ntypedef int added_by_the_edit;\n#endif\n"


INSTALLING = b"-- Install configuration"  # CMake's first line once everything is compiled and linked


class Built(NamedTuple):
    """One run of C."""

    whole: Cost  # from the command to tried packages
    linked: Cost  # from the command to where A ends, if there is one cell
    result: Result  # of the first cell
    turned_off: list[str]  # the project's options for this machine's CPU


def children_cpu() -> float:
    """The CPU time of the running programs that this one has started, and of all that they have waited for."""
    seconds = 0.0
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            seconds += sum(process.cpu_times()[:4])
    return seconds


class Project:
    """A copy of a matrix, with caches that start empty."""

    def __init__(self, file: Path, work: Path, cores: int) -> None:
        self.work, self.cores = work, cores
        self.turned_off: list[str] = []  # A and B compile the same code as C
        self.file = Path(
            shutil.copytree(file.parent, work / "project", ignore=shutil.ignore_patterns("out")), file.name
        )
        self.document: dict[str, Any] = yaml.load(self.file.read_bytes(), yaml.BaseLoader)
        self.document["cuda"] = self.document["cuda"][:1]

    def matrix(self, archs: list[str], distros: list[str], **package: object) -> Matrix:
        sets = {f"set{number}": text for number, text in enumerate(archs, 1)}
        changed = {"archs": sets, "distros": distros, "package": self.document["package"] | package}
        self.file.write_text(json.dumps(self.document | changed))
        return load_matrix(self.file)

    def cukiln(self, matrix: Matrix, cache: str) -> Built:
        store = self.work / cache / STORE
        if not store.exists():
            store.mkdir(parents=True)
            for area in ("downloads", "toolchains"):
                (store / area).symlink_to(cache_dir(area))
        out = Path(tempfile.mkdtemp(dir=self.work))
        command = [sys.executable, "-m", "cukiln", "build", "-f", self.file, "--out", out, "-j", self.cores]
        log, linked, started = CellDirectory(out / matrix.cells[0].id).log, Cost(), time.monotonic()
        with ThreadPoolExecutor() as pool:
            run = pool.submit(Processes().run, command, env=os.environ | {"CUKILN_CACHE": str(store.parent)})
            while len(matrix.cells) == 1 and not linked.wall and not run.done():
                time.sleep(0.05)
                if log.exists() and INSTALLING in log.read_bytes():
                    linked = Cost(time.monotonic() - started, children_cpu())
        whole = Cost.of(run.result())
        options = re.findall(r"Turned off, so that the package runs on other CPUs: (.*)", log.read_text())
        turned_off = [name for names in options for name in names.split(", ")]
        return Built(whole, linked._replace(memory=whole.memory), read_result(log.parent), turned_off)

    def cmake(self, source: Source, cell: Cell, sccache: bool) -> Cost:
        """A or B: configure and build, with cukiln's flags. Every cell builds at one path, or sccache would miss."""
        package = source.matrix.package
        host = [*cxxflags(X86_64).split(), "-fno-lto"]
        variables = dict.fromkeys(["CMAKE_C_FLAGS", "CMAKE_CXX_FLAGS"], " ".join(host))
        variables |= {
            "CMAKE_CUDA_FLAGS": " ".join(f"-Xcompiler={flag}" for flag in host),
            "CMAKE_BUILD_TYPE": "Release",
        }
        variables |= dict.fromkeys(["BUILD_SHARED_LIBS", "CMAKE_POSITION_INDEPENDENT_CODE"], "ON")
        variables |= {"CMAKE_CUDA_ARCHITECTURES": architectures(list(cell.archs)), "CMAKE_CUDA_COMPILER": "nvcc"}
        variables |= {f"CMAKE_{language}_COMPILER_LAUNCHER": "sccache" for language in ("C", "CXX", "CUDA") if sccache}
        variables |= dict.fromkeys(self.turned_off, "OFF")
        options = [f"-D{name}={value}" for name, value in (variables | (cell.options.cmake or {})).items()]
        configure = ["cmake", "-S", package.subdirectory or ".", "-B", "plain", "-G", "Ninja", *options]
        script = f"{shlex.join(configure)} && ninja -C plain -j{self.cores} {shlex.join(package.targets)}"
        shutil.rmtree(source.root / "plain", ignore_errors=True)
        sandbox = source.with_compilers(cell.target.gcc_for(cell.toolkit), ["sccache"])
        command = with_sccache(sandbox, script, "sccache") if sccache else sandbox.command(["sh", "-c", script])
        return Cost.of(source.processes.run(command))


def ratio(label: str, theirs: Cost, ours: Cost) -> None:
    print(f"{label}: {theirs.wall / ours.wall:.2f}x wall, {theirs.cpu / ours.cpu:.2f}x CPU", flush=True)


def settle(source: Source) -> None:
    """Neither C's downloads are timed, nor its check of a toolchain whose files another install has just linked to."""
    for _ in range(2):
        source.with_compilers()
        environments.install_tools(source.lock.environment(environments.TOOLS))


def cold_cell(project: Project, source: Source, archs: str, rounds: int) -> None:
    """C and A take turns on one cell, with empty caches. C is charged for all that comes before the install."""
    one = project.matrix([archs], DISTROS[:1])
    source.with_compilers(one.cells[0].target.gcc_for(one.cells[0].toolkit), ["sccache"])  # downloads are not timed
    settle(source)
    linked, whole, plain = [], [], []
    for number in range(rounds):
        built = project.cukiln(one, f"cold{number}")
        if not built.linked.wall:
            raise SystemExit("the log does not show where the install begins")
        project.turned_off = built.turned_off
        linked.append(show("  C until it installs", built.linked))
        whole.append(show("  C with packaging and trial", built.whole))
        plain.append(show("  A", project.cmake(source, one.cells[0], sccache=False)))
    print(same_code(sorted((source.root / "plain").rglob("*.cu.o")), built.result), flush=True)
    ratio("One cold cell, packaging and trial aside, A / C", reduce(Cost.plus, plain), reduce(Cost.plus, linked))
    ratio("One cold cell, the whole, A / C", reduce(Cost.plus, plain), reduce(Cost.plus, whole))


def matrix_scenario(project: Project, sets: list[str]) -> None:
    """The recipes take turns, cell by cell, because a shared machine's speed drifts."""
    whole = project.matrix(sets, DISTROS)
    source = Source(whole, project.work)
    for cell in whole.cells:  # downloads are not timed
        source.with_compilers(cell.target.gcc_for(cell.toolkit), ["sccache"])
    cold_cell(project, source, sets[0], rounds=1)
    plain, cached, ours = [], [], Cost()
    for index, cell in enumerate(whole.cells):
        plain.append(show(f"  A {cell.id}", project.cmake(source, cell, sccache=False)))
        cached.append(show(f"  B {cell.id}", project.cmake(source, cell, sccache=True)))
        if index == len(whole.cells) // 2 - 1:
            ours = show("C, the matrix", project.cukiln(project.matrix(sets, DISTROS), "whole").whole)
    ratio("The matrix, A / C", show("A, the matrix", reduce(Cost.plus, plain)), ours)
    ratio("The matrix, B / C", show("B, the matrix", reduce(Cost.plus, cached)), ours)
    theirs = show("B, again", reduce(Cost.plus, [project.cmake(source, cell, sccache=True) for cell in whole.cells]))
    bumped = project.matrix(sets, DISTROS, version=f"{whole.package.version}.1")
    ratio("After a version bump, B / C", theirs, show("C, again", project.cukiln(bumped, "whole").whole))


def archs_scenario(project: Project, edit: str) -> None:
    settle(Source(project.matrix(["75"], DISTROS[:1]), project.work))
    first = show("Four archs", project.cukiln(project.matrix(["75 80 86 90"], DISTROS[:1]), "cache").whole)
    fifth = show("A fifth", project.cukiln(project.matrix(["75 80 86 89 90"], DISTROS[:1]), "cache").whole)
    print(f"A fifth arch costs {fifth.cpu / first.cpu:.0%} of the first build's CPU time")
    # The lines go at the end of the file. Anywhere else they could move a __LINE__, which every arch reads.
    added = "".join(f"+{line}\n" for line in EDIT.splitlines())
    project.file.with_name("edit.patch").write_text(f"--- a/{edit}\n+++ b/{edit}\n@@ -999999,0 +1000000,3 @@\n{added}")
    patches = [*project.document["package"].get("patches", []), "edit.patch"]
    cost, _, result, _ = project.cukiln(project.matrix(["75 80 86 89 90"], DISTROS[:1], patches=patches), "cache")
    show("An edit for sm_90", cost)
    print("It compiled:", ", ".join(timing.label for timing in result.timings[:-1] if not timing.cached))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("matrix", type=Path)
    parser.add_argument("scenario", choices=["matrix", "cold", "archs"])
    parser.add_argument(
        "--sets", nargs=2, default=["86", "80 86"], help="two arch sets that overlap; cold takes the first"
    )
    parser.add_argument("--rounds", type=int, default=1, help="cold: how often C and A take turns")
    parser.add_argument("--edit", help="archs: the CUDA source to edit")
    parser.add_argument("-j", type=int, default=usable_cores())
    args = parser.parse_args()
    compileall.compile_dir(Path(cukiln.__file__).parent, quiet=1)  # as pip does when it installs cukiln
    with tempfile.TemporaryDirectory() as work:
        project = Project(args.matrix.resolve(), Path(work), args.j)
        if args.scenario == "matrix":
            matrix_scenario(project, args.sets)
        elif args.scenario == "cold":
            source = Source(project.matrix(args.sets[:1], DISTROS[:1]), project.work)
            cold_cell(project, source, args.sets[0], args.rounds)
        else:
            archs_scenario(project, args.edit or parser.error("archs needs --edit"))


if __name__ == "__main__":
    main()
