"""Fill in the placeholders that depend only on the cell. The kit fills in the directories later."""

import re
from collections.abc import Iterable, Mapping

from cukiln.kit.compiler.rewrite import gencode_flags
from cukiln.matrix.model import Cell

_ARCHS = re.compile(r"(?<!\$)\{(archs|dotted_archs|sm_archs|lowest_arch|gencode)(?::([ ,;]))?\}")


def filled(value: str, cell: Cell) -> str:
    """Fill in a value's placeholders. A list takes its separator after a colon, as in `{archs:,}`."""
    lists = {
        "archs": [arch.target for arch in cell.archs],
        "dotted_archs": [arch.dotted for arch in cell.archs],
        "sm_archs": [arch.name for arch in cell.archs],
        "lowest_arch": [min(cell.archs).target],
        "gencode": gencode_flags(cell.archs),
    }
    value = _ARCHS.sub(lambda match: (match[2] or (" " if match[1] == "gencode" else ";")).join(lists[match[1]]), value)
    return value.replace("{cuda}", cell.cuda)


def filled_values(values: Mapping[str, str] | None, cell: Cell) -> dict[str, str]:
    return {name: filled(value, cell) for name, value in sorted((values or {}).items())}


def name_archs(values: Iterable[str]) -> bool:
    """Whether any of these values hands the project all of the cell's archs."""
    return any(match[1] != "lowest_arch" for value in values for match in _ARCHS.finditer(value))
