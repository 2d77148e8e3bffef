"""What the rest of cukiln asks of a recipe."""

from collections.abc import Iterable
from typing import NamedTuple, Protocol

from cukiln.common.findings import Severity
from cukiln.kit.options import Options
from cukiln.matrix.facts import Dependency
from cukiln.matrix.model import Cell, Package


class About(NamedTuple):
    """Defaults for the package's metadata."""

    summary: str
    description: str
    license: str
    url: str | None = None


class Recipe(Protocol):
    # Whether the kit can list the compile steps in advance, so that cukiln can schedule them across cells.
    has_steps: bool
    # Whether its packages are Python wheels, and not RPMs or debs.
    makes_wheels: bool
    # The severity of a kernel that cannot work. Some projects ship such stubs on purpose.
    dead_kernels: Severity

    def about(self, package: Package) -> About: ...

    def refuse(self, package: Package, cells: Iterable[Cell]) -> None:
        """Raise an error if the recipe cannot build this package for one of the cells."""

    def notes(self, package: Package) -> list[str]:
        """What a user should know about the package before it is built."""

    def sonames(self, package: Package, cell: Cell) -> dict[str, tuple[str, ...]]:
        """The libraries that are known before the build, by the component that holds them."""

    def components(self, cell: Cell) -> dict[str, str]:
        """The subpackages beside the runtime one, with what each holds."""

    def dependencies(self, package: Package, cell: Cell) -> list[Dependency]:
        """What it needs beyond nvcc, the CUDA runtime, a C++ compiler and Python."""

    def options_for(self, settings: dict[str, str]) -> dict[str, object]:
        """For `init`: the matrix's `options` that give the project's own variables these values."""

    def kit_options(self, package: Package, cell: Cell) -> Options:
        """Its own entries in build.json."""
