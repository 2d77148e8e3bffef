"""`cukiln bench`: check and time built kernels on a GPU."""

import signal
import sys
from pathlib import Path

import click
from msgspec.structs import replace

from cukiln.bench.run import bench_cells, exit_code
from cukiln.bench.view import bench_lines
from cukiln.cli.options import cells_argument, out_option
from cukiln.cli.output import json_option, print_json
from cukiln.common.text import inert
from cukiln.matrix.load import load_matrix
from cukiln.matrix.sections.bench import Bench, parse_problem


def _settings(file: Path | None, allow_outside: bool) -> Bench:
    """Read the `bench` section, if there is a matrix. The GPU machine needs only the built cells."""
    if not file and not Path("matrix.yaml").exists():
        return Bench()
    matrix = load_matrix(file or "matrix.yaml", allow_outside=allow_outside)
    settings = matrix.file.bench
    return replace(settings, trace=settings.trace and str(matrix.locate(settings.trace)))


@click.command("bench")
@cells_argument
@click.option("-f", "--file", type=click.Path(path_type=Path), help="[default: matrix.yaml, if there is one]")
@click.option("--allow-outside", is_flag=True, help="Let the matrix name paths outside its own directory.")
@out_option
@click.option(
    "--shape",
    "shapes",
    multiple=True,
    type=parse_problem,
    metavar="MxNxK",
    help="A problem size to time, such as 4096x4096x4096. Repeatable.",
)
@click.option("--trace", type=click.Path(exists=True), help="Time the matmul shapes of this dispatch trace.")
@click.option("--kernels", multiple=True, metavar="GLOB", help="Only the kernels with this in their names.")
@click.option(
    "--rounds",
    type=click.IntRange(0),
    help="Samples per kernel and problem. With 0, results are checked and not timed.",
)
@click.option("--allow-unchecked", is_flag=True, help="Exit 0 even if some kernel's result could not be checked.")
@json_option
def command(
    cells: tuple[str, ...],
    file: Path | None,
    allow_outside: bool,
    out: Path,
    shapes: tuple[str, ...],
    trace: str | None,
    kernels: tuple[str, ...],
    rounds: int | None,
    allow_unchecked: bool,
    as_json: bool,
) -> None:
    """Check and time built kernels on a GPU. CELL is an id, a glob or a directory; without one, all in --out run."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    settings = _settings(file, allow_outside)
    if shapes or trace:
        settings = replace(settings, shapes=shapes, trace=trace)
    if rounds is not None:
        settings = replace(settings, rounds=rounds)
    benched = bench_cells(
        cells, out=out, settings=settings, kernels=kernels, note=lambda text: click.echo(inert(text), err=True)
    )
    if as_json:
        print_json({"cells": benched})
    else:
        click.echo("\n".join(inert(line) for cell in benched for line in bench_lines(cell)))
    sys.exit(exit_code(benched, allow_unchecked))
