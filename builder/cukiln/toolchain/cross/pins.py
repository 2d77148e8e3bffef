"""Split the packages of a cross build's root between the two CPUs, and pin each part in the lock."""

from collections.abc import Callable, Sequence
from functools import partial

from cukiln.kit.cpu import Cpu
from cukiln.matrix.model import Cell
from cukiln.matrix.support import BUILDER
from cukiln.toolchain import conda, libstdcxx
from cukiln.toolchain.cross import emulator, nvidia
from cukiln.toolchain.environments import SYSROOT
from cukiln.toolchain.lockfile import Lock
from cukiln.toolchain.spec_text import BUILD_TOOLS

# The root's own programs run on this C library. The compiler makes the small libraries that are preloaded into them.
_FOR_BUILDER = (f"gcc_impl_{BUILDER.conda}=11", f"sysroot_{BUILDER.conda}={SYSROOT}")
_RUNTIMES = ("libgcc", "libgomp", "libstdcxx")

Solve = Callable[[Cpu, Sequence[str]], conda.Pins]


def _runs_on_builder(spec: str, cpu: Cpu) -> bool:
    """Whether a spec is solved for this machine. A program that is not known as a build tool runs under qemu."""
    name = conda.spec_name(spec)
    is_compiler = name.endswith(f"_{cpu.conda}") or spec.startswith(libstdcxx.LIMIT)
    return is_compiler or name in BUILD_TOOLS or nvidia.is_nvidias(name)


def cross_pins(lock: Lock, cell: Cell, specs: Sequence[str], solve: Solve) -> conda.Pins:
    """All files of the root, in one mapping: conda packages of both CPUs, and wheels."""
    cpu = cell.cpu
    specs = [spec.replace(f"_impl_{BUILDER.conda}", f"_impl_{cpu.conda}") for spec in specs]  # as for gfortran
    here = [spec for spec in specs if _runs_on_builder(spec, cpu)]
    there = [*_RUNTIMES, *(spec for spec in specs if spec not in here)]
    there += ["libgfortran5"] * any(spec.startswith("gfortran") for spec in here)
    tools = lock.environment([*here, *_FOR_BUILDER, emulator.qemu_package(cpu)], partial(solve, BUILDER))
    libraries = lock.environment(list(dict.fromkeys(there)), partial(solve, cpu), cpu)
    packages = [file for file in tools if not file.startswith(libstdcxx.LIMIT)]
    wanted = nvidia.requirements(packages, cell.cuda)
    wheels = lock.wheels(" ".join(wanted), partial(nvidia.resolve, wanted, cpu), cpu)
    names = {file: conda.name_and_version(file)[0] for file in (*packages, *libraries)}
    replaced = {file for file in packages if nvidia.is_replaced(names[file])}
    # A package that serves every CPU is installed once.
    twice = {file for file in libraries if file.startswith("noarch/") and names[file] in map(names.get, packages)}
    return {
        **{file: sha256 for file, sha256 in tools.items() if file not in replaced},
        **{file: sha256 for file, sha256 in libraries.items() if file not in twice},
        **wheels,
    }
