import sys

import click

from cukiln.backends.shell import kept
from cukiln.backends.shell.base import BACKENDS
from cukiln.backends.shell.run import open_shell
from cukiln.build import refuse_impossible
from cukiln.cli.display import PlainProgress
from cukiln.cli.interrupt import interruptible
from cukiln.cli.options import cell_argument, locked_option, matrix_option
from cukiln.errors import InputError
from cukiln.matrix.load import select_cells
from cukiln.matrix.model import Matrix
from cukiln.matrix.support import BackendName


@click.command("shell")
@cell_argument
@click.argument("words", nargs=-1, metavar="[-- COMMAND...]")
@matrix_option
@click.option(
    "--backend",
    type=click.Choice(BACKENDS),
    help="Where to open the shell.  [default: the back end of the failed build, or local]",
)
@click.option(
    "-j",
    "--jobs",
    type=click.IntRange(1),
    help="Run at most this many compilers at once.  [default: the number of cores]",
)
@locked_option
def command(
    cell: str, words: tuple[str, ...], matrix: Matrix, backend: BackendName | None, jobs: int | None, locked: bool
) -> None:
    """Open a cell's build root, on the tree of its failed build or else on the patched source.

    Runs COMMAND there, or bash, and exits with its status. There, /build/step runs one step of the build.
    """
    chosen, *others = select_cells(matrix, [cell])
    if others:
        raise InputError(f"{cell!r} matches {len(others) + 1} cells", f"name one, such as {chosen.id}")
    backend = backend or (tree.backend if (tree := kept.find(matrix, chosen.id)) else "local")
    refuse_impossible([chosen], backend)
    with interruptible():
        code = open_shell(matrix, chosen, backend, words, jobs=jobs, locked=locked, progress=PlainProgress())
    sys.exit(code)
