"""Upstream's recipe and its unity build, run in cukiln's sandbox with the same source, compilers and flags.

Neither links nor packages, and neither builds the reference operations.
"""

import csv
import shlex
from collections.abc import Sequence
from functools import reduce
from pathlib import Path
from typing import NamedTuple

from cukiln.audit import audit
from cukiln.backends.workspace import ROOT, unpack_command
from cukiln.formats.symbols import signatures
from cukiln.kit.arch import Arch, with_default_ptx
from cukiln.kit.compiler.nvcc import gencode
from cukiln.kit.cpu import X86_64
from cukiln.kit.pool import as_finished
from cukiln.kit.process import Outcome, Processes
from cukiln.kit.recipes.cutlass import compiles
from cukiln.matrix.model import Matrix
from cukiln.render import Renderer
from cukiln.render.files import lay_out, patch_files
from cukiln.render.kinds import INPUTS, cxxflags
from cukiln.results.model import Result
from cukiln.toolchain import environments
from cukiln.toolchain.lockfile import Lock
from cukiln.toolchain.sandbox import Sandbox

# nvcc would pass this one to the device side too, where it does not compile.
_HOST_FLAGS = [flag for flag in (*cxxflags(X86_64).split(), *compiles.HOST_FLAGS) if flag != "-D_GLIBCXX_ASSERTIONS"]
_FLAGS = [*compiles.COMMON_FLAGS, *compiles.NVCC_FLAGS, *(f"-Xcompiler={flag}" for flag in _HOST_FLAGS)]
_CORE = ["handle.cu", "operation_table.cu", "singleton.cu", "util.cu", "reduction/reduction_device.cu"]
_CORE += ["reduction/init_reduction_operations.cu"]


class Cost(NamedTuple):
    wall: float = 0.0
    cpu: float = 0.0
    memory: int = 0  # MiB, of the largest process

    def plus(self, other: "Cost") -> "Cost":
        return Cost(self.wall + other.wall, self.cpu + other.cpu, max(self.memory, other.memory))

    @classmethod
    def of(cls, outcome: Outcome) -> "Cost":
        if outcome.code:
            raise SystemExit(outcome.output[-4000:])
        return cls(outcome.seconds, outcome.cpu_seconds, outcome.memory)


def show(label: str, cost: Cost) -> Cost:
    print(f"{label:32} {cost.wall:7.1f} s wall {cost.cpu:7.1f} s CPU {cost.memory:6} MiB", flush=True)
    return cost


def same_code(objects: list[Path], result: Result) -> str:
    """Hold a cell's SASS against that of plain nvcc's objects. Kernels pair by signature, which no path shapes."""
    assert result.audit
    sides = [[k for k in kernels if k.code == "sass"] for kernels in (audit(objects).kernels, result.audit.kernels)]
    names = signatures(kernel.name for side in sides for kernel in side)
    theirs, ours = ({(names[k.name], k.arch, k.digest) for k in side} for side in sides)
    pairs = {kernel[:2] for kernel in theirs}
    shared = sum(kernel[:2] in pairs for kernel in ours)
    return f"SASS equal to A's: {len(ours & theirs)} of the {shared} kernels that both hold; C holds {len(ours)}"


def with_sccache(sandbox: Sandbox, script: str, cache: str) -> list[object]:
    """The server runs the compilers, so it shares one sandbox with the whole script."""
    start = "SCCACHE_START_SERVER=1 SCCACHE_NO_DAEMON=1 sccache & until [ -S /tmp/sccache ]; do sleep 0.05; done"
    stop = f"status=$?; sccache --stop-server >> {cache}.statistics; wait; exit $status"
    environment = {"SCCACHE_DIR": f"{ROOT}/{cache}", "SCCACHE_SERVER_UDS": "/tmp/sccache"}
    return sandbox.plus(env=environment).command(["sh", "-c", f"{start}; {script}; {stop}"])


class Source:
    """A matrix's source, unpacked and patched, and sandboxes in which to build it without cukiln."""

    def __init__(self, matrix: Matrix, directory: Path) -> None:
        self.matrix, self.root = matrix, directory / "source"
        self.lock, self.processes = Lock(matrix), Processes()
        files = Renderer(matrix, self.lock, sources=True).render(matrix.cells[0]).files
        tools = environments.install_tools(self.lock.environment(environments.TOOLS))
        sandbox = Sandbox(tools, read={INPUTS: lay_out(files, directory / "inputs", self.lock.epoch)})
        self.root.mkdir()
        self.sandbox = sandbox.plus(write={ROOT: self.root}, cwd=ROOT)
        Cost.of(
            self.processes.run(
                self.sandbox.command(unpack_command("python3", self.lock.source().name, patch_files(self.lock)))
            )
        )

    def with_compilers(self, gcc: int | None = None, more: Sequence[str] = ()) -> Sandbox:
        specs = environments.compiler_specs(self.matrix.package, self.matrix.cells[0])
        specs = [f"gxx_impl_linux-64={gcc}" if gcc and spec.startswith("gxx") else spec for spec in specs]
        prefix = environments.install_compilers(self.lock.environment([*specs, *more]))
        return self.sandbox.plus(read={environments.COMPILERS_MOUNT: prefix})


class Upstream(Source):
    def __init__(self, matrix: Matrix, directory: Path, cores: int) -> None:
        super().__init__(matrix, directory)
        self.cores = cores
        self.filters: tuple[list[str], list[str]] = [], []  # the sample's kernels, and those to ignore

    def generate(
        self, name: str, archs: Sequence[Arch], kernels: Sequence[str] = (), ignore: Sequence[str] = ()
    ) -> Cost:
        (self.root / name).mkdir()
        command = ["python3", "python/cutlass_library/generator.py", "--disable-cutlass-package-imports"]
        command += ["--curr-build-dir", name, "--architectures", ";".join(arch.target for arch in archs)]
        command += ["--cuda-version", self.matrix.cells[0].cuda, "--log-level", "warning"]
        command += ["--kernels", ",".join(kernels), "--ignore-kernels", ",".join(ignore)]
        return Cost.of(self.processes.run(self.sandbox.command(command)))

    def kernels(self, name: str) -> list[Path]:
        return sorted(file.relative_to(self.root) for file in (self.root / name).glob("generated/*/*/*/cutlass*.cu"))

    def libraries(self, name: str) -> list[list[Path]]:
        """The .cu files of each of upstream's libraries: the core, and one per family."""
        generated = self.root / name / "generated"
        core = [Path("tools/library/src", file) for file in _CORE]
        core += [file.relative_to(self.root) for file in sorted(generated.glob("*/all_*.cu"))]
        families = sorted(path for path in generated.glob("*/*/*") if path.is_dir())
        return [core, *([file.relative_to(self.root) for file in sorted(family.glob("*.cu"))] for family in families)]

    def commands(self, name: str, out: str, archs: Sequence[Arch], batch: int) -> list[tuple[list[str], list[Path]]]:
        """One nvcc command per file, or per `batch` files of one library, with the files that it compiles."""
        (self.root / out).mkdir()
        commands = []
        for files in self.libraries(name):
            for start in range(0, len(files), batch):
                members = files[start : start + batch]
                source = members[0]
                if len(members) > 1:
                    source = Path(out, f"unity_{members[0].stem}.cu")
                    (self.root / source).write_text("".join(f'#include "../{file}"\n' for file in members))
                command = ["nvcc", *_FLAGS, *map(gencode, with_default_ptx(list(archs))), "-c", str(source)]
                commands.append(([*command, "-o", f"{out}/{source.stem}.o"], members))
        return commands

    def compile(self, sandbox: Sandbox, commands: list[tuple[list[str], list[Path]]]) -> Cost:
        """Longest first. The wall time leaves out idle cores at the end, which a whole library hardly has."""
        ordered = [sandbox.command(command) for command, _ in sorted(commands, key=lambda entry: -_weight(entry[1]))]
        costs = [
            Cost.of(outcome) for _, outcome in as_finished(self.processes.run, ordered, self.cores, self.processes.stop)
        ]
        total = reduce(Cost.plus, costs)
        return total._replace(wall=total.wall / self.cores)

    def compile_with_sccache(self, sandbox: Sandbox, commands: list[tuple[list[str], list[Path]]], cache: str) -> Cost:
        ordered = sorted(commands, key=lambda entry: -_weight(entry[1]))
        listing = self.root / f"{cache}.commands"
        listing.write_text("".join(f"sccache {shlex.join(command)}\n" for command, _ in ordered))
        script = f"xargs -d '\\n' -n 1 -P {self.cores} sh -c < {listing.name}"
        return Cost.of(self.processes.run(with_sccache(sandbox, script, cache)))


def _weight(files: list[Path]) -> float:
    return sum(
        6 if file.name.startswith("cutlass3x") else 4 if file.name.startswith("cutlass") else 1 for file in files
    )


def device_seconds(report: Path, targets: set[str]) -> float:
    """The time of cicc and ptxas for some targets, from a file written by `nvcc --time`."""
    with report.open() as file:
        rows = [[field.strip() for field in row] for row in csv.reader(file)]
    stages = [row for row in rows if row[1] in ("cicc", "ptxas") and row[4].partition("_")[2] in targets]
    return sum(float(row[-2]) for row in stages) / 1000
