"""Split a matrix between machines without splitting up shared compiles."""

import re
from collections.abc import Sequence

from cukiln.errors import InputError
from cukiln.matrix.model import Cell, Matrix
from cukiln.toolchain.environments import compiler_specs


def sharing_groups(matrix: Matrix, cells: Sequence[Cell]) -> list[list[Cell]]:
    """Cells in one group have the same toolchain and are linked by common archs."""
    groups: list[list[Cell]] = []
    reach: list[set[object]] = []
    for cell in cells:
        keys: set[object] = {(*compiler_specs(matrix.package, cell), arch.capability) for arch in cell.archs}
        members = [cell]
        for index in reversed([index for index, other in enumerate(reach) if other & keys]):
            members, keys = groups.pop(index) + members, reach.pop(index) | keys
        groups.append(members)
        reach.append(keys)
    return groups


def take_shard(matrix: Matrix, cells: Sequence[Cell], shard: str) -> tuple[Cell, ...]:
    """Part I of N, counted from 1. A part is empty when there are fewer groups than parts."""
    match = re.fullmatch(r"(\d{1,4})/(\d{1,4})", shard)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise InputError(f"--shard {shard!r} is not I/N with I from 1 to N, as in 2/4")
    mine = {cell.id for group in sharing_groups(matrix, cells)[int(match[1]) - 1 :: int(match[2])] for cell in group}
    return tuple(cell for cell in cells if cell.id in mine)
