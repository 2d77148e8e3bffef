"""Split a matrix between machines, keeping together the cells that share compiles."""

import re
from collections.abc import Sequence

from cukiln.errors import InputError
from cukiln.matrix.model import Cell, Matrix
from cukiln.toolchain.environments import root_specs


def _compiles(matrix: Matrix, cell: Cell) -> set[object]:
    toolchain = *root_specs(matrix, cell), cell.torch  # most kernels of an extension include torch's headers
    return {(toolchain, arch.capability) for arch in cell.archs}


def sharing_groups(matrix: Matrix, cells: Sequence[Cell]) -> list[list[Cell]]:
    """Group the cells that share compiles: they have the same toolchain, and are connected by common archs."""
    groups: list[list[Cell]] = []
    reach: list[set[object]] = []
    for cell in cells:
        keys = _compiles(matrix, cell)
        members = [cell]
        for index in reversed([index for index, other in enumerate(reach) if other & keys]):
            members, keys = groups.pop(index) + members, reach.pop(index) | keys
        groups.append(members)
        reach.append(keys)
    return groups


def deal_shards(matrix: Matrix, cells: Sequence[Cell], parts: int) -> list[tuple[Cell, ...]]:
    """Split the groups into at most `parts` shards: the one with most archs first, each to the lightest shard."""
    groups = sharing_groups(matrix, cells)
    weights = [len({key for cell in group for key in _compiles(matrix, cell)}) for group in groups]
    loads = [0] * min(parts, len(groups))
    shard_of: dict[str, int] = {}
    for weight, group in sorted(zip(weights, groups, strict=True), key=lambda pair: -pair[0]):
        lightest = loads.index(min(loads))
        loads[lightest] += weight
        shard_of |= {cell.id: lightest for cell in group}
    return [tuple(cell for cell in cells if shard_of[cell.id] == shard) for shard in range(len(loads))]


def take_shard(matrix: Matrix, cells: Sequence[Cell], shard: str) -> tuple[Cell, ...]:
    """Part I of N, counted from 1. A part is empty when there are fewer groups than parts."""
    match = re.fullmatch(r"(\d{1,4})/(\d{1,4})", shard)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise InputError(f"--shard {shard!r} is not I/N with I from 1 to N, as in 2/4")
    index, shards = int(match[1]) - 1, deal_shards(matrix, cells, int(match[2]))
    return shards[index] if index < len(shards) else ()
