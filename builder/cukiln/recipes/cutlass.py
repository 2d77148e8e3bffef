"""NVIDIA's CUTLASS kernel library."""

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

from cukiln.common.findings import Severity
from cukiln.errors import InputError
from cukiln.kit.arch import Arch
from cukiln.kit.options import Options
from cukiln.kit.recipes.cutlass.batches import forecast
from cukiln.matrix.facts import Dependency, known_dependencies
from cukiln.matrix.model import Cell, Package
from cukiln.recipes.base import About

if TYPE_CHECKING:
    from cukiln.results.model import Plan

OLDEST, NEWEST = (3, 5), (4, 7)
# The CUDA major releases that upstream supports, by the first CUTLASS release of each span.
CUDA_MAJORS = {(3, 5): (11, 12), (4, 2): (11, 12, 13)}
# A version older than CUTLASS's first kernel library is taken to be the packager's own numbering.
_FIRST_LIBRARY = (2, 0)


class Cutlass:
    has_steps = True
    makes_wheels = False
    dead_kernels: Severity = "error"

    def about(self, package: Package) -> About:
        return About(
            "Matrix multiplication kernels for NVIDIA GPUs",
            "CUTLASS is a collection of CUDA C++ templates for matrix multiplication and\n"
            "convolution. This package holds its library of compiled kernels.",
            "BSD-3-Clause",
            "https://github.com/NVIDIA/cutlass",
        )

    def refuse(self, package: Package, cells: Iterable[Cell]) -> None:
        release = _release(package)
        if not release or release > NEWEST:
            return
        if release < OLDEST:
            raise InputError(
                f"the cutlass recipe cannot build CUTLASS {_dotted(release)}", f"use CUTLASS {_dotted(OLDEST)} or later"
            )
        majors = CUDA_MAJORS[max(first for first in CUDA_MAJORS if first <= release)]
        for cell in cells:
            if (major := int(cell.cuda.split(".")[0])) not in majors:
                later = [f"CUTLASS {_dotted(first)} or later" for first, known in CUDA_MAJORS.items() if major in known]
                raise InputError(
                    f"{cell.id}: CUTLASS {_dotted(release)} does not support CUDA {cell.cuda}",
                    "use " + ", or ".join([f"CUDA {majors[-1]}", *later[:1]]),
                )

    def notes(self, package: Package) -> list[str]:
        release = _release(package)
        if not release or release <= NEWEST:
            return []
        return [
            f"CUTLASS {_dotted(release)} is newer than cukiln's data ({_dotted(NEWEST)}); it is tried with any CUDA"
        ]

    def sonames(self, package: Package, cell: Cell) -> dict[str, tuple[str, ...]]:
        abi = ".".join(package.version.split(".")[:2])
        reference = (f"libcutlass_reference.so.{abi}",) if cell.options.reference else ()
        return {"runtime": (f"libcutlass.so.{abi}",), "reference": reference}

    def components(self, cell: Cell) -> dict[str, str]:
        optional = {
            "static": "Static library",
            "reference": "Reference operations",
            "profiler": "Kernel profiler",
            "checker": "Kernel checker",
        }
        chosen = {name: optional[name] for name, wanted in _extras(cell).items() if wanted}
        return {"devel": "Headers, CMake and pkg-config files", **chosen}

    def dependencies(self, package: Package, cell: Cell) -> list[Dependency]:
        return [known_dependencies()["curand"]]

    def options_for(self, settings: dict[str, str]) -> dict[str, object]:
        """None: CUTLASS's own build system does not run."""
        return {}

    def kit_options(self, package: Package, cell: Cell) -> Options:
        self.refuse(package, [cell])
        options = cell.options
        return {
            "kernels": package.kernels if options.kernels is None else options.kernels,
            "ignore_kernels": package.ignore_kernels if options.ignore_kernels is None else options.ignore_kernels,
            "operations": package.operations,
            **_extras(cell),
        }


def _extras(cell: Cell) -> Options:
    """Which of the optional packages a cell has. `bench` prefers the checker, so `profiler` turns it on too."""
    options = cell.options
    return {
        "static": bool(options.static),
        "reference": bool(options.reference),
        "profiler": bool(options.profiler),
        "checker": bool(options.profiler if options.checker is None else options.checker),
    }


def _release(package: Package) -> tuple[int, int] | None:
    """The source's CUTLASS release as (major, minor), or None. The version of NVIDIA's wheel overrides the matrix's."""
    wheel = re.fullmatch(r"nvidia[-_.]cutlass==(.*)", package.source.pypi or "", re.IGNORECASE)
    match = re.match(r"(\d+)\.(\d+)", wheel[1] if wheel else package.version)
    release = (int(match[1]), int(match[2])) if match else None
    return release if release and release >= _FIRST_LIBRARY else None


def _dotted(release: tuple[int, int]) -> str:
    return f"{release[0]}.{release[1]}"


class Estimate(NamedTuple):
    """What the kernel library of one cell is expected to take, with nothing in the cache."""

    cpu_seconds: int
    memory: int  # MiB, of the largest compile
    size: int  # bytes, installed


_WITHOUT_KERNELS = Estimate(30, 600, 900_000)


def estimate_build(plan: "Plan") -> Estimate:
    units = [forecast(unit.kernels, list(map(Arch.of, unit.archs))) for unit in plan.units if unit.kernels]
    seconds, memory, size = zip(_WITHOUT_KERNELS, *units, strict=True)
    return Estimate(round(sum(seconds)), max(memory), sum(size))
