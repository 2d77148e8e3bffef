"""Which cells are possible, and on which back ends."""

import platform
from collections.abc import Iterable
from functools import cache
from typing import Literal, get_args

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from cukiln.errors import MachineError
from cukiln.kit.arch import TEGRA, Arch
from cukiln.kit.cpu import AARCH64, CPUS, X86_64
from cukiln.matrix.facts import Distro, Toolkit, find_toolkit, renumbered, toolkits
from cukiln.matrix.model import Cell

BackendName = Literal["local", "container", "mock", "copr"]
BACKENDS: tuple[BackendName, ...] = get_args(BackendName)

BUILDER = X86_64  # the CPU that `local` runs on. It builds for the others with cross compilers
CROSS_GCC = 14  # the oldest of those that it uses
_BESIDE_ARM = (*TEGRA, 121)  # GPUs that come on one chip with an Arm CPU
_JETSON_IN_SBSA = Version("13.0")  # before this release, Jetson has a toolkit of its own


def arch_refusal(toolkit: Toolkit, arch: Arch) -> str | None:
    """Why a toolkit cannot compile for an arch, with a fix."""
    if toolkit.targets is None or arch.target in toolkit.targets:
        return None
    able = [known.version for known in toolkits().values() if arch.target in (known.targets or ())]
    if not able:
        close = sorted(toolkit.targets, key=lambda target: (abs(Arch.of(target).capability - arch.capability), target))
        return f"no CUDA release has {arch.name}; did you mean {close[0]}?"
    for old, new in renumbered().items():
        for here, there, verb in ((old, new, "became"), (new, old, "was still")):
            other = arch.target.replace(str(here), str(there))
            if arch.capability == here and other in toolkit.targets:
                return f"CUDA {toolkit.version} has no {arch.name}: that GPU {verb} sm_{other}; write {other}"
    if Version(able[-1]) < Version(toolkit.version):
        return f"CUDA {toolkit.version} dropped {arch.name}; use {able[-1]} or exclude it"
    return f"CUDA {toolkit.version} has no {arch.name}; use {able[0]} or later, or exclude it"


def cpu_refusal(cell: Cell, arch: Arch) -> str | None:
    """Why no machine with the cell's CPU can run an arch's code. A matrix without `cpus` is not held to this."""
    if cell.named_cpu and cell.cpu != AARCH64 and arch.capability in _BESIDE_ARM and not arch.has_ptx:
        return (
            f"{arch.name} exists only in machines with an {AARCH64} CPU; give it an arch set of its own, "
            f"and exclude that with `{{archs: NAME, cpu: {cell.cpu}}}`"
        )
    if cell.cpu == AARCH64 and arch.capability in TEGRA and Version(cell.cuda) < _JETSON_IN_SBSA:
        return f"{arch.name} is a Jetson GPU, which CUDA {cell.cuda} for Arm servers does not run on; use 13.0 or later"
    return None


def refusal(cell: Cell, backend: BackendName) -> str | None:
    """Why a back end cannot build a cell, with a fix; None if it can."""
    if backend == "local" and cell.cpu != BUILDER and cell.options.keep_native:
        return (
            f"`keep_native` means this machine's CPU, which is not {cell.cpu}; name a CPU instead, as with -mcpu=grace"
        )
    if backend == "local" and cell.cpu != BUILDER and cell.static_toolkit:
        shared = cell.static_toolkit[0].removesuffix("-static")
        return f"NVIDIA's wheels for {cell.cpu} have no {shared}-static; depend on {shared}, or build natively"
    return _refusal(cell.cuda, cell.target, cell.options.cudart == "shared", cell.options.gcc, backend)


def require_machine(backend: BackendName, cells: Iterable[Cell] = ()) -> None:
    """Refuse a machine that cannot run a back end for these cells. Only `local` and `copr` build for another CPU."""
    here, usable = platform.machine(), [BUILDER.name] if backend == "local" else list(CPUS)
    if platform.system() != "Linux" or here not in usable:
        is_arm = (platform.system(), here) == ("Linux", AARCH64.name)
        fix = "on this machine, pass --backend container or mock" if is_arm else "use a container or a virtual machine"
        raise MachineError(f"the {backend} back end needs Linux on {' or '.join(usable)}", fix)
    if backend in ("container", "mock") and (other := next((one for one in cells if one.cpu.name != here), None)):
        raise MachineError(
            f"the {backend} back end builds only for this machine's CPU, {here}, and {other.id} is for {other.cpu}",
            f"list {here} under `cpus`, and choose its cells with '*-{here}'; `local` and `copr` build for other CPUs",
        )


def able_backends(cell: Cell) -> list[BackendName]:
    return [backend for backend in BACKENDS if not refusal(cell, backend)]


@cache
def _refusal(cuda: str, distro: Distro, shared_cudart: bool, gcc: int | None, backend: BackendName) -> str | None:
    toolkit = find_toolkit(cuda)
    repository = f"NVIDIA's {distro.cuda_repo} repository has CUDA {distro.cuda_releases}, not {cuda}"
    if distro.cpu.name not in distro.cuda_cpus:
        repository = f"NVIDIA's {distro.cuda_repo} repository has no CUDA for {distro.cpu}"
    in_repository = cuda in SpecifierSet(distro.cuda_releases)
    if shared_cudart and not in_repository:
        return f"nothing would provide a shared cudart: {repository}; use `cudart: static`"
    if gcc and gcc > toolkit.max_gcc:
        able = next((f"use CUDA {k.version} or later, or " for k in toolkits().values() if k.max_gcc >= gcc), "")
        return f"CUDA {cuda} needs GCC {toolkit.max_gcc} or older, and `gcc` asks for {gcc}; {able}ask for an older GCC"
    if backend == "local" and distro.cpu != BUILDER and toolkit.max_gcc < CROSS_GCC:
        first = next(known.version for known in toolkits().values() if known.max_gcc >= CROSS_GCC)
        return f"the cross compiler for {distro.cpu} is GCC {CROSS_GCC}, too new for CUDA {cuda}; use {first} or later"
    if backend == "local":
        return None if toolkit.conda else f"conda-forge has no nvcc {cuda}; use CUDA 12.0 or later"
    if distro.format == "wheel":
        return "it builds against a distro's packages, which a wheel must not depend on; use the local back end"
    if backend != "container" and not (distro.mock if backend == "mock" else distro.copr):
        return f"{backend} has no chroot for {distro.id}; use the local or container back end"
    if toolkit.max_glibc and Version(distro.glibc) > Version(toolkit.max_glibc):
        fixed = next(k for k in toolkits().values() if Version(k.max_glibc or distro.glibc) >= Version(distro.glibc))
        return (
            f"CUDA {cuda}'s math headers clash with {distro.id}'s glibc {distro.glibc}; "
            f"use CUDA {fixed.version} or later, or the local back end"
        )
    if not distro.gcc_for(toolkit):
        return f"CUDA {cuda} needs GCC {toolkit.max_gcc} or older, which {distro.id} lacks; use the local back end"
    if not distro.gcc_for(toolkit, gcc):
        return f"{distro.id} has no GCC {gcc} or later that CUDA {cuda} supports; use the local back end"
    fix = "use one of those, or the local back end" if distro.cpu.name in distro.cuda_cpus else "use the local back end"
    return None if in_repository else f"{repository}; {fix}"
