"""Build a matrix of wheels three ways, side by side. Run it on an idle machine; docs/speed.md has the method.

python benchmarks/wheel_speed.py examples/grouped-gemm/matrix.yaml
"""

import argparse
import json
import shutil
import tempfile
from functools import reduce
from pathlib import Path

from project_speed import Project, ratio
from upstream import Cost, Source, same_code, show

from cukiln import load_matrix
from cukiln.backends.base import Session
from cukiln.backends.local.python_root import PythonRoots
from cukiln.backends.local.root import toolchain_of
from cukiln.backends.workspace import ROOT
from cukiln.kit.compiler.rewrite import gencode_flags
from cukiln.kit.machine import usable_cores
from cukiln.kit.recipes.cmake.settings import architectures
from cukiln.matrix.model import Cell
from cukiln.recipes.placeholders import filled_values
from cukiln.recipes.python import torch_arch_list
from cukiln.toolchain.sandbox import Sandbox
from cukiln.toolchain.venv import PYTHON
from cukiln.toolchain.wheels import VENV_MOUNT

_TOOLKIT = "/usr/local/cuda"
_CCACHE = {"CXX": "/ccache/c++", "CMAKE_C_COMPILER_LAUNCHER": "ccache", "CCACHE_DIR": "/ccache/objects"}


def _with_ccache(directory: Path) -> None:
    """Make a C++ compiler and a toolkit that go through ccache, however a project finds them."""
    (directory / "bin").mkdir(parents=True)
    (directory / "c++").symlink_to("/usr/bin/ccache")
    (directory / "bin/nvcc").write_text(f'#!/bin/sh\nexec ccache {_TOOLKIT}/bin/nvcc "$@"\n')
    (directory / "bin/nvcc").chmod(0o755)
    for name in ("include", "lib64"):
        (directory / name).symlink_to(f"{_TOOLKIT}/{name}")


class Pip:
    """A and B: one `pip wheel` per cell, with the cell's compilers and its build requirements installed already."""

    def __init__(self, source: Source, work: Path, cores: int, needs_flags: bool) -> None:
        self.source, self.work, self.cores, self.needs_flags = source, work, cores, needs_flags
        self.session = Session(source.matrix, source.lock, work, cores, memory=0, cache=False)
        self.wheels = Path(tempfile.mkdtemp(dir=work))
        _with_ccache(work / "ccache")
        self.roots = {cell.id: self._root(cell) for cell in source.matrix.cells}

    def _root(self, cell: Cell) -> Sandbox:
        root = toolchain_of(self.session.lock, cell).install(self.work)
        root = PythonRoots(self.session).pin(cell).added_to(root, self.session, self.work / cell.id)
        archs = architectures(list(cell.archs))
        env = {"TORCH_CUDA_ARCH_LIST": torch_arch_list(cell), "CUDAARCHS": archs, "FORCE_CUDA": "1"}
        env |= {"CMAKE_ARGS": f"-DCMAKE_CUDA_ARCHITECTURES={archs}", "PATH": f"{VENV_MOUNT}/bin:{root.env['PATH']}"}
        env |= dict.fromkeys(("MAX_JOBS", "CMAKE_BUILD_PARALLEL_LEVEL"), str(self.cores))
        if self.needs_flags:
            env["NVCC_APPEND_FLAGS"] = " ".join(gencode_flags(cell.archs))
        return root.plus(env=env | filled_values(cell.options.env, cell), cwd=ROOT)

    def wheel(self, cell: Cell, ccache: bool) -> Cost:
        tree = shutil.copytree(self.source.root, Path(tempfile.mkdtemp(dir=self.work), "source"), symlinks=True)
        sandbox = self.roots[cell.id].plus(write={ROOT: tree, "/ccache": self.work / "ccache", "/wheels": self.wheels})
        command = [PYTHON, "-m", "pip", "wheel", "--no-build-isolation", "--no-deps", "--no-index", "-w", "/wheels"]
        command += [f"-C{name}={value}" for name, value in filled_values(cell.options.config_settings, cell).items()]
        command += [f"./{self.source.matrix.package.subdirectory or ''}"]
        toolkit = "/ccache" if ccache else _TOOLKIT
        env = {"CUDA_HOME": toolkit, "PATH": f"{toolkit}/bin:{sandbox.env['PATH']}", **(_CCACHE if ccache else {})}
        return Cost.of(self.source.processes.run(sandbox.plus(env=env).command(command)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("matrix", type=Path)
    for axis in ("python", "torch", "archs"):
        parser.add_argument(f"--{axis}", help="in place of the matrix's")
    parser.add_argument("--arch-flags", action="store_true", help="for a project that reads no variable of archs")
    parser.add_argument("-j", type=int, default=usable_cores())
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as work:
        project = Project(args.matrix.resolve(), Path(work), args.j)
        wheels = project.document.setdefault("wheels", {})
        wheels["build_requires"] = [*wheels.get("build_requires", []), "pip"]
        axes = {axis: value for axis in ("python", "torch", "archs") if (value := getattr(args, axis))}
        project.file.write_text(json.dumps(project.document | axes))
        matrix = load_matrix(project.file)
        pip = Pip(Source(matrix, Path(work)), Path(work), args.j, args.arch_flags)
        plain, cached, ours = [], [], Cost()
        for index, cell in enumerate(matrix.cells):  # the recipes take turns, because a shared machine's speed drifts
            plain.append(show(f"  A {' '.join(cell.tags[3:])}", pip.wheel(cell, ccache=False)))
            if len(matrix.cells) > 1:  # for one cell, a cold cache only adds time
                cached.append(show(f"  B {' '.join(cell.tags[3:])}", pip.wheel(cell, ccache=True)))
            if index == (len(matrix.cells) - 1) // 2:
                ours, _, result, _ = project.cukiln(matrix, "cache")
                show("C, the matrix", ours)
                print(same_code(sorted(pip.wheels.iterdir())[:1], result), flush=True)
        ratio("A / C", show("A, the matrix", reduce(Cost.plus, plain)), ours)
        if cached:
            ratio("B / C", show("B, the matrix", reduce(Cost.plus, cached)), ours)


if __name__ == "__main__":
    main()
