"""Any CMake project with install rules."""

from cukiln.kit.options import Options
from cukiln.matrix.model import Cell, Package
from cukiln.recipes.placeholders import filled_values
from cukiln.recipes.project import Project


class CMake(Project):
    settings_key = "cmake"
    tools = ("cmake", "ninja")

    def kit_options(self, package: Package, cell: Cell) -> Options:
        return super().kit_options(package, cell) | {
            "cmake": filled_values(cell.options.cmake, cell),
            "skip_tests": cell.options.skip_tests,
            "install": package.install,
            "replace_archs": bool(cell.options.replace_archs),
        }
