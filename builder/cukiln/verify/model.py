"""What `verify` returns."""

from typing import Literal

from msgspec import Struct

from cukiln.audit.diff import Difference

PackageStatus = Literal[
    "identical",
    "signed",  # identical but for the header that signing rewrites
    "unpublished",  # a source or debug package that a repository does not carry
    "different",
    "missing",  # rebuilt, but not among the originals
    "extra",  # among the originals, but not rebuilt
]


class PackageCheck(Struct, frozen=True):
    name: str
    status: PackageStatus
    differences: tuple[Difference, ...] = ()

    @property
    def passed(self) -> bool:
        return self.status in ("identical", "signed", "unpublished")


class Drift(Struct, frozen=True):
    """The packages that only one of the two build roots held."""

    gone: tuple[str, ...] = ()
    new: tuple[str, ...] = ()


class CellCheck(Struct, frozen=True, kw_only=True):
    cell: str
    status: Literal["verified", "different", "failed"]
    exit_code: int = 0
    error: str | None = None  # why a build failed
    packages: tuple[PackageCheck, ...] = ()
    drift: Drift = Drift()
    other_inputs: bool = False  # the original came from another matrix, lock or cukiln


class ClockUse(Struct, frozen=True):
    """A line of the source that asks the compiler for the time."""

    file: str
    line: int
    macro: str


class Verification(Struct, frozen=True):
    varied: dict[str, str]  # what the rebuild ran under
    cells: tuple[CellCheck, ...]
    clock_uses: tuple[ClockUse, ...] = ()

    @property
    def exit_code(self) -> int:
        return max((cell.exit_code for cell in self.cells), default=0)
