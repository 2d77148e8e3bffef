"""What the kit asks of a recipe, and how it finds one."""

from __future__ import annotations

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, cast

from ..description import Description, Layout
from ..engine.service import Engine


class Recipe(Protocol):
    """The module `<name>/recipe.py`. Its functions run in the source root."""

    def arrange(self) -> None:
        """Adjust the unpacked source, before the patches are applied."""

    def plan(self, description: Description) -> dict[str, Any]:
        """List the compile units and their estimated seconds, as far as they are known before the build."""

    def build(self, description: Description, layout: Layout, engine: Engine) -> None:
        """Compile, link, and stage one tree of files per package."""

    def project_version(self, description: Description) -> str | None:
        """After the build: the version that the project states for itself, if it states one."""

    def archs_hint(self, description: Description, directory: Path) -> str:
        """How to pass the cell's archs to a project that ignores them. `directory` is where it ran nvcc."""


class Tested(Protocol):
    """A recipe that can run the project's own tests, after the build."""

    def test(self, description: Description) -> None: ...


if TYPE_CHECKING:
    from .cmake import recipe as cmake
    from .cutlass import recipe as cutlass
    from .make import recipe as make
    from .meson import recipe as meson
    from .python import recipe as python

    _CHECKED: list[Recipe] = [cmake, cutlass, make, meson, python]  # so that mypy checks each against the Protocol


def recipe_for(description: Description) -> Recipe:
    """Import the cell's recipe. A source package does not contain the others."""
    return cast("Recipe", import_module(f".{description.recipe}.recipe", __package__))
