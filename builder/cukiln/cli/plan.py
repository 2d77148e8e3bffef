from typing import TYPE_CHECKING, Any

import click
import msgspec

import cukiln
from cukiln.cli.options import cells_argument, matrix_option
from cukiln.cli.output import json_option, print_json
from cukiln.common.text import counted
from cukiln.matrix.load import select_cells
from cukiln.matrix.model import Cell, Matrix
from cukiln.matrix.support import BACKENDS, refusal
from cukiln.recipes import recipe_for
from cukiln.recipes.cutlass import estimate_build

if TYPE_CHECKING:
    from cukiln.results.model import Plan


@click.command("plan")
@cells_argument
@matrix_option
@click.option(
    "--kernels",
    is_flag=True,
    help="Also show which kernels would be compiled. Fetches the source and runs its generator.",
)
@click.option("-v", "--verbose", is_flag=True, help="Say why a back end cannot build a cell, and name every kernel.")
@json_option
def command(cells: tuple[str, ...], matrix: Matrix, kernels: bool, verbose: bool, as_json: bool) -> None:
    """Show the cells of a matrix and the back ends that can build each. CELL is an id or a glob."""
    chosen = select_cells(matrix, cells)
    recipe_for(matrix.package).refuse(matrix.package, chosen)
    notes = recipe_for(matrix.package).notes(matrix.package)
    rows = [_row(cell, notes) for cell in chosen]
    plans = cukiln.plan_kernels(matrix, cells) if kernels else {}
    if as_json:
        print_json({"cells": [row | (_plan_keys(plans[row["id"]]) if kernels else {}) for row in rows]})
        return
    widths = [max(len(row["id"]) for row in rows), max(len(" ".join(row["archs"])) for row in rows)]
    lines = []
    for row in rows:
        lines.append(f"{row['id']:{widths[0]}}  {' '.join(row['archs']):{widths[1]}}  {', '.join(row['backends'])}")
        lines += [f"  note: {note}" for note in row["notes"]]
        if verbose:
            lines += [f"  not on {backend}: {reason}" for backend, reason in row["refused"].items()]
        if kernels:
            lines += _plan_lines(plans[row["id"]], verbose)
    click.echo("\n".join(lines))


def _row(cell: Cell, notes: list[str]) -> dict[str, Any]:
    refused = {backend: reason for backend in BACKENDS if (reason := refusal(cell, backend))}
    if cell.toolkit.targets is None:
        notes = [
            *notes,
            f"CUDA {cell.cuda} is newer than cukiln's data; the build asks its nvcc which archs it supports",
        ]
    return {
        "id": cell.id,
        "cuda": cell.cuda,
        "archs": [str(arch) for arch in cell.archs],
        "distro": cell.distro,
        **({"python": cell.python, "torch": cell.torch} if cell.python else {}),
        **({"cpu": cell.named_cpu} if cell.named_cpu else {}),
        "backends": [backend for backend in BACKENDS if backend not in refused],
        "refused": refused,
        "notes": notes,
    }


def _plan_keys(plan: "Plan") -> dict[str, Any]:
    return msgspec.structs.asdict(plan) | {"estimate": estimate_build(plan)._asdict()}


def _estimate_line(plan: "Plan") -> str:
    seconds, memory, size = estimate_build(plan)
    time = f"{seconds / 3600:,.1f} hours" if seconds >= 7200 else counted(max(1, round(seconds / 60)), "minute")
    return (
        f"  expected: {time} of CPU time, {memory / 1024:.1f} GiB of memory per compile, a {size / 1e6:,.0f} MB library"
    )


def _plan_lines(plan: "Plan", verbose: bool) -> list[str]:
    by_archs: dict[str, list[tuple[str, ...]]] = {}
    for unit in plan.units:
        by_archs.setdefault(" ".join(unit.archs), []).append(unit.kernels)
    groups = [
        (f"compiled once for {archs}, in {len(units)} unit{'s' * (len(units) > 1)}", [k for u in units for k in u])
        for archs, units in sorted(by_archs.items())
    ]
    groups += [(f"promoted from {c.arch} to {c.to}: {c.reason}", list(c.kernels)) for c in plan.promoted]
    groups += [(f"left out of {c.arch}: {c.reason}", list(c.kernels)) for c in plan.left_out]
    lines = []
    for what, names in groups:
        if names:
            lines.append(f"  {len(names):6,} kernel{'s' if len(names) > 1 else ' '} {what}")
            lines += [f"           {name}" for name in sorted(names) if verbose]
    return [*lines, _estimate_line(plan)]
