"""The arguments that several commands share."""

import functools
import os
from collections.abc import Callable
from pathlib import Path

import click

from cukiln.errors import CukilnError
from cukiln.matrix.load import load_matrix
from cukiln.matrix.support import BACKENDS


def _cell_ids(context: click.Context, _parameter: click.Parameter, start: str) -> list[str]:
    """Complete cell ids for the shell. A broken matrix must not print an error into the command line."""
    try:
        cells = load_matrix(context.params.get("file") or "matrix.yaml").cells
    except CukilnError:
        return []
    return [cell.id for cell in cells if cell.id.startswith(start)]


cell_argument = click.argument("cell", shell_complete=_cell_ids)
cells_argument = click.argument("cells", nargs=-1, metavar="[CELL]...", shell_complete=_cell_ids)
out_option = click.option(
    "--out",
    type=click.Path(path_type=Path),
    default="out",
    show_default=True,
    help="The output directory. Each cell has a subdirectory there.",
)
backend_option = click.option("--backend", type=click.Choice(BACKENDS), default="local", show_default=True)
locked_option = click.option("--locked", is_flag=True, help="Fail if matrix.lock is missing or stale.")


def _allow_unconfined(context: click.Context, _parameter: click.Parameter, is_given: bool) -> None:
    """Set the variable that the flag stands for, until the command ends."""
    if is_given and os.environ.get(name := "CUKILN_ALLOW_UNCONFINED") != "1":
        os.environ[name] = "1"
        context.call_on_close(lambda: os.environ.pop(name))


def matrix_option(command: Callable[..., None]) -> Callable[..., None]:
    """Add `-f` and the `--allow-*` flags to a command, and pass it the loaded `matrix`."""

    @click.option("-f", "--file", type=click.Path(path_type=Path), default="matrix.yaml", show_default=True)
    @click.option("--allow-outside", is_flag=True, help="Let the matrix name paths outside its own directory.")
    @click.option(
        "--allow-unconfined",
        is_flag=True,
        expose_value=False,
        callback=_allow_unconfined,
        help="Where no sandbox works, let the source's code reach your files and network.",
    )
    @functools.wraps(command)
    def with_matrix(file: Path, allow_outside: bool, **arguments: object) -> None:
        command(matrix=load_matrix(file, allow_outside=allow_outside), **arguments)

    return with_matrix
