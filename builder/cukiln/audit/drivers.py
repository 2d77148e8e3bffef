"""The oldest driver on which the packages run, for each GPU."""

from collections.abc import Iterable, Sequence

from packaging.version import Version

from cukiln.audit.coverage import fits
from cukiln.audit.device import Module
from cukiln.kit.arch import Arch
from cukiln.matrix.facts import drivers, toolkits
from cukiln.results.model import DriverNeed

_Release = tuple[int, ...]


def _first_release(target: str) -> _Release:
    """The first CUDA release that knew a target, such as 90 or 100f."""
    if target.isdigit() and int(target) <= 86:  # older than the table of toolkits
        return (11, 1) if target == "86" else (11, 0)
    known = (Version(one.version).release for one in toolkits().values() if target in (one.targets or ()))
    return next(known, (*drivers()[-1].cuda, 1))


def _release_of(arch: Arch, code: str, version: _Release) -> _Release:
    """The oldest CUDA release whose driver runs this code. For PTX, the driver must know its ISA version."""
    if code == "ptx":
        version = next((one.cuda for one in drivers() if one.ptx >= version), (*drivers()[-1].cuda, 1))
    return max(version, _first_release(arch.target))


def _driver(release: _Release) -> str:
    return next((one.version for one in drivers() if one.cuda >= release), f"newer than {drivers()[-1].version}")


def driver_needs(
    modules: Sequence[Module], sass_gpus: Iterable[int], jit_gpus: Iterable[int], cuda: str | None
) -> tuple[DriverNeed, ...]:
    """The oldest driver for each GPU.

    `cuda` is the release of the packages' CUDA runtime, which needs a driver of that major release or a later one.
    """
    forms = {(Arch.of(one.arch), one.code, one.version) for one in modules if one.kernels}
    releases = {(arch, code, _release_of(arch, code, version)) for arch, code, version in forms}
    runtime = (int(cuda.partition(".")[0]), 0) if cuda else (0, 0)

    def oldest(gpu: int, wanted: str) -> str | None:
        usable = [release for arch, code, release in releases if code == wanted and fits((arch, code), gpu)]
        return _driver(max(*usable, runtime, _first_release(str(gpu)))) if usable else None

    needs = [DriverNeed(gpu, oldest(gpu, "sass"), oldest(gpu, "ptx")) for gpu in sass_gpus]
    needs += [DriverNeed(gpu, None, oldest(gpu, "ptx")) for gpu in jit_gpus]
    return tuple(sorted(needs, key=lambda need: need.gpu))
