"""What each recipe needs and makes. How it compiles is in the kit, under the same name."""

from cukiln.matrix.model import Cell, Package
from cukiln.recipes.base import Dependency, Recipe
from cukiln.recipes.cutlass import Cutlass

RECIPES: dict[str, Recipe] = {"cutlass": Cutlass()}

BASE_DEPENDENCIES = (
    Dependency("cuda-nvcc-impl", "cuda-nvcc-{cuda}", "cuda-nvcc-{cuda}"),
    Dependency("cuda-cudart-dev", "cuda-cudart-devel-{cuda}", "cuda-cudart-dev-{cuda}"),
    Dependency("cuda-cudart-static", None, None),
    Dependency("cuda-driver-dev", "cuda-driver-devel-{cuda}", "cuda-driver-dev-{cuda}"),
)


def recipe_for(package: Package) -> Recipe:
    return RECIPES[package.recipe]


def dependencies(package: Package, cell: Cell) -> list[Dependency]:
    return [*BASE_DEPENDENCIES, *recipe_for(package).dependencies(package, cell)]
