"""The base class of the recipes that run the project's own build system."""

from collections.abc import Iterable

from cukiln.common.findings import Severity
from cukiln.kit.options import Options
from cukiln.matrix.facts import Dependency, known_dependencies
from cukiln.matrix.model import Cell, Package
from cukiln.recipes.base import About
from cukiln.recipes.placeholders import filled_values


class Project:
    has_steps = False
    makes_wheels = False
    dead_kernels: Severity = "warning"
    settings_key = "env"  # the key of `options` that sets the project's own variables
    tools: tuple[str, ...]  # by their names in the table of dependencies

    def about(self, package: Package) -> About:
        summary = package.summary or f"The {package.name} library for NVIDIA GPUs"
        return About(summary, f"{summary.rstrip('.')}.", "LicenseRef-Unknown")

    def refuse(self, package: Package, cells: Iterable[Cell]) -> None:
        """Refuse nothing: only the project's own build knows what it supports."""

    def notes(self, package: Package) -> list[str]:
        return []

    def sonames(self, package: Package, cell: Cell) -> dict[str, tuple[str, ...]]:
        return {"runtime": package.sonames}

    def components(self, cell: Cell) -> dict[str, str]:
        return {"devel": "Development files", **({"static": "Static libraries"} if cell.options.static else {})}

    def dependencies(self, package: Package, cell: Cell) -> list[Dependency]:
        return [known_dependencies()[name] for name in self.tools]

    def options_for(self, settings: dict[str, str]) -> dict[str, object]:
        return {self.settings_key: settings}

    def kit_options(self, package: Package, cell: Cell) -> Options:
        options = cell.options
        return {
            "subdirectory": package.subdirectory or ".",
            "targets": package.targets,
            "static": bool(options.static),
            "tests": bool(options.tests),
            **({"env": filled_values(options.env, cell)} if options.env else {}),
            **({"link_libraries": options.link_libraries} if options.link_libraries else {}),
            **({"include_headers": options.include_headers} if options.include_headers else {}),
        }
