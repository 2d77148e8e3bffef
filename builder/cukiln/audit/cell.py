"""What a cell's result.json says its packages should be."""

from pathlib import Path

import msgspec

from cukiln.audit.limits import reading
from cukiln.findings import Severity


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


def read_expected(result_file: Path) -> tuple[Expected, Severity]:
    with reading(result_file):
        result = msgspec.json.decode(result_file.read_bytes(), type=_Result)
    return result.cell, dead_kernel_severity(result.recipe)
