"""What distinguishes one cell's wheel from another's: its name and the local part of its version."""

import re
from collections.abc import Sequence

from packaging.utils import canonicalize_name

from cukiln.matrix.convert import Converter
from cukiln.matrix.model import Cell, MatrixFile
from cukiln.matrix.sections.wheels import Wheels


def settings(cell: Cell) -> Wheels:
    return cell.wheels or Wheels()


def wheel_name(cell: Cell) -> str | None:
    """The name to publish the wheel under, or None if it keeps the project's own."""
    name = settings(cell).name
    return name and name.format(
        cuda=cell.cuda.replace(".", ""),
        cuda_major=cell.cuda.partition(".")[0],
        torch=(cell.torch or "").replace(".", ""),
        arch_set=cell.arch_set.strip("._-"),
    )


def local_version(cell: Cell, *, stable_abi: bool = False) -> str:
    """What follows the + in a wheel's version, as in cu130torch2.11. With the stable ABI, no torch is named."""
    if not settings(cell).local_version:
        return ""
    torch = f"torch{cell.torch}" if cell.torch and not stable_abi else ""
    arch_set = re.findall(r"[a-z0-9]+", cell.arch_set) if cell.arch_set != "default" else []
    return ".".join([f"cu{cell.cuda.replace('.', '')}{torch}", *arch_set])


def check_names(file: MatrixFile, cells: Sequence[Cell], problems: Converter) -> None:
    """Refuse a matrix in which different wheels would have one file name."""
    wheels = file.wheels
    if not re.fullmatch(r"[1-9]\d{0,8}", file.package.release):
        problems.report(("package", "release"), "package.release: a wheel's release is a whole number, from 1")
    for key, wants_torch in (("name", "{torch}" in (wheels.name or "")), ("stable_abi", wheels.stable_abi)):
        if wants_torch and not file.torch:
            problems.report(("wheels", key), f"wheels.{key}: the matrix has no `torch` axis")
    seen: dict[object, Cell] = {}
    for cell in cells:
        local = local_version(cell, stable_abi=wheels.stable_abi)
        first = seen.setdefault(
            (canonicalize_name(wheel_name(cell) or ""), local, cell.python, cell.target.known_id, cell.cpu), cell
        )
        if fix := _what_parts(first, cell):
            problems.report(("wheels",), f"wheels: {first.id} and {cell.id} would have one file name; {fix}")
            return


def _what_parts(first: Cell, second: Cell) -> str | None:
    """A hint on how to give two cells different file names, or None if they share one wheel."""
    if first.cuda != second.cuda:
        is_major = first.cuda.partition(".")[0] != second.cuda.partition(".")[0]
        return f"put {'{cuda_major}' if is_major else '{cuda}'} in wheels.name, or keep one CUDA release"
    if first.arch_set != second.arch_set:
        return "rename an arch set" if settings(first).local_version else "put {arch_set} in wheels.name"
    if first.distro != second.distro:
        return "keep one of the distros"
    if first.torch != second.torch and not settings(first).stable_abi:
        return "put {torch} in wheels.name, or set `stable_abi: true` if the project uses only torch's stable ABI"
    return None if first.options == second.options else "give both the same options"
