"""Any Meson project that installs its targets."""

from cukiln.kit.options import Options
from cukiln.matrix.model import Cell, Package
from cukiln.recipes.placeholders import filled_values, name_archs
from cukiln.recipes.project import Project


class Meson(Project):
    settings_key = "meson"
    tools = ("cmake", "meson", "ninja")  # Meson finds dependencies with CMake too, and the kit edits run paths with it

    def kit_options(self, package: Package, cell: Cell) -> Options:
        options = cell.options
        return super().kit_options(package, cell) | {
            "meson": filled_values(options.meson, cell),
            "own_archs": name_archs([*(options.meson or {}).values(), *(options.env or {}).values()]),
        }
