"""A project with a Makefile, or with a configure script that writes one."""

from cukiln.kit.options import Options
from cukiln.matrix.model import Cell, Package
from cukiln.recipes.placeholders import filled, filled_values, name_archs
from cukiln.recipes.project import Project


class Make(Project):
    settings_key = "make"
    tools = ("cmake", "make")  # the kit edits run paths with CMake

    def kit_options(self, package: Package, cell: Cell) -> Options:
        options = cell.options
        values = [*(options.make or {}).values(), *(options.env or {}).values(), *(options.configure or ())]
        return super().kit_options(package, cell) | {
            "make": filled_values(options.make, cell),
            "configure": [filled(word, cell) for word in options.configure or ()],
            "install": package.install,
            "own_archs": name_archs(values),
        }
