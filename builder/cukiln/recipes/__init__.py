"""What each recipe needs and makes. How it compiles is in the kit, under the same name."""

from cukiln.matrix.facts import Dependency, known_dependencies
from cukiln.matrix.model import Cell, Package
from cukiln.matrix.mpi import find_mpi
from cukiln.recipes.base import Recipe
from cukiln.recipes.cmake import CMake
from cukiln.recipes.cutlass import Cutlass
from cukiln.recipes.make import Make
from cukiln.recipes.meson import Meson
from cukiln.recipes.python import Python

RECIPES: dict[str, Recipe] = {
    "cutlass": Cutlass(),
    "cmake": CMake(),
    "make": Make(),
    "meson": Meson(),
    "python": Python(),
}

NVCC = Dependency("cuda-nvcc-impl", "cuda-nvcc-{cuda}", "cuda-nvcc-{cuda}")
CUDA_RUNTIME = Dependency("cuda-cudart-dev", "cuda-cudart-devel-{cuda}", "cuda-cudart-dev-{cuda}")
DRIVER_STUBS = Dependency("cuda-driver-dev", "cuda-driver-devel-{cuda}", "cuda-driver-dev-{cuda}")
BASE_DEPENDENCIES = (NVCC, CUDA_RUNTIME, Dependency("cuda-cudart-static", None, None), DRIVER_STUBS)


def recipe_for(package: Package) -> Recipe:
    return RECIPES[package.recipe]


def dependencies(package: Package, cell: Cell) -> list[Dependency]:
    named = [known_dependencies()[name] for name in sorted(package.dependencies)]
    extra = [Dependency(names.conda, names.rpm, names.deb) for names in package.extra_dependencies]
    if (mpi := find_mpi(package.dependencies, cell.target)) and mpi.renamed:
        extra.append(Dependency("patchelf", None, None))  # to put the distro's sonames in place of conda-forge's
    return list(dict.fromkeys([*BASE_DEPENDENCIES, *recipe_for(package).dependencies(package, cell), *named, *extra]))
