"""The table of kernels: one row for each distinct piece of GPU code, costliest first."""

from collections.abc import Iterable

from msgspec import Struct

from cukiln.common.text import clip
from cukiln.compare.cells import BuiltCell
from cukiln.formats.symbols import short_name


class Row(Struct):
    name: str
    arch: str
    state: str  # sass, ptx or dead
    seconds: float | None
    size: int
    registers: int | None
    shared: int | None
    stack: int | None
    cells: list[str]


def kernel_rows(cells: Iterable[BuiltCell]) -> list[Row]:
    rows: dict[tuple[str, ...], Row] = {}
    for cell in cells:
        shares = _compile_shares(cell)
        for (arch, signature), kernels in cell.kernels.items():
            name = short_name(signature)
            for one in kernels:
                state = "dead" if one.dead else one.code
                new = Row(
                    clip(name, 1000), arch, state, None, one.size, one.registers, one.shared_memory, one.stack, []
                )
                row = rows.setdefault((arch, signature, one.digest), new)
                row.seconds = row.seconds or shares.get((arch, name))
                row.cells += [] if cell.id in row.cells else [cell.id]
    return sorted(rows.values(), key=lambda row: (-(row.seconds or 0), -row.size, row.name))


def _compile_shares(cell: BuiltCell) -> dict[tuple[str, str], float]:
    """Each kernel's compile time. Kernels compile in batches, so each gets an equal share of its batch's CPU time."""
    units = {unit.name: unit.kernels for unit in cell.result.plan.units} if cell.result.plan else {}
    shares: dict[tuple[str, str], float] = {}
    for job in cell.result.timings:
        match job.label.split():
            case ["CUDA", arch, unit] if not job.cached and (kernels := units.get(unit)):
                shares |= {(arch, kernel): round(job.cpu_seconds / len(kernels), 2) for kernel in kernels}
    return shares
