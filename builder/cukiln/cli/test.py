"""`cukiln test`: install built cells as a user would, and run their tests."""

import sys
from pathlib import Path

import click

from cukiln.cli.interrupt import interruptible
from cukiln.cli.options import cells_argument, out_option
from cukiln.cli.output import json_option, print_json
from cukiln.common.text import inert
from cukiln.matrix.load import load_matrix
from cukiln.results.verdict import STEPS
from cukiln.testing.run import run_tests
from cukiln.testing.view import tested_lines


@click.command("test")
@cells_argument
@click.option("-f", "--file", type=click.Path(path_type=Path), help="[default: matrix.yaml, if there is one]")
@click.option("--allow-outside", is_flag=True, help="Let the matrix name paths outside its own directory.")
@out_option
@click.option("--oldest", is_flag=True, help="Wheels: take the oldest releases that the requirements allow.")
@click.option("--unpacked", is_flag=True, help="Use no container and no index: unpack the packages on this machine.")
@click.option("--unconfined", is_flag=True, help="Let commands that run outside a container reach your files.")
@click.option(
    "--require",
    multiple=True,
    type=click.Choice(STEPS),
    help="Exit 3 if this step could not run, such as gpu. Repeatable.",
)
@json_option
def command(
    cells: tuple[str, ...],
    file: Path | None,
    allow_outside: bool,
    out: Path,
    oldest: bool,
    unpacked: bool,
    unconfined: bool,
    require: tuple[str, ...],
    as_json: bool,
) -> None:
    """Install built cells as a user would, and run their tests.

    CELL is an id, a glob or a directory; without one, all in --out are tested.
    """
    has_matrix = file or Path("matrix.yaml").exists()  # a GPU machine needs only the built cells
    matrix = load_matrix(file or "matrix.yaml", allow_outside=allow_outside) if has_matrix else None
    with interruptible():
        tested = run_tests(
            matrix,
            cells,
            out=out,
            oldest=oldest,
            unpacked=unpacked,
            unconfined=unconfined,
            require=require,
            note=lambda text: click.echo(inert(text), err=True),
        )
    if as_json:
        print_json({"cells": tested})
    else:
        click.echo("\n".join(inert(line) for cell in tested for line in tested_lines(cell)))
    codes = {cell.exit_code for cell in tested} - {0}
    sys.exit(min(codes, default=0))  # a failed test (1) takes precedence over a missing tool (3)
