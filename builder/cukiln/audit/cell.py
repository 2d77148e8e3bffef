"""What a cell's result.json says its packages should be."""

from pathlib import Path

import msgspec

from cukiln.audit.limits import reading
from cukiln.findings import Severity

RESULT = "result.json"


class Expected(msgspec.Struct, frozen=True):
    archs: tuple[str, ...] = ()
    distro: str | None = None
    cuda: str | None = None


class _Result(msgspec.Struct):
    cell: Expected
    recipe: str


def dead_kernel_severity(recipe: str) -> Severity:
    """cukiln chooses what the cutlass recipe compiles. Other projects ship stubs on purpose."""
    return "error" if recipe == "cutlass" else "warning"


def cells_in(path: Path) -> list[Path]:
    """`path` if it is a cell's directory, or else the cells directly inside it."""
    return [path] if (path / RESULT).is_file() else sorted(file.parent for file in path.glob(f"*/{RESULT}"))


def read_cell(directory: Path) -> tuple[Expected, Severity]:
    with reading(directory / RESULT):
        result = msgspec.json.decode((directory / RESULT).read_bytes(), type=_Result)
    return result.cell, dead_kernel_severity(result.recipe)
