import click

from cukiln.cli.options import backend_option, locked_option, matrix_option
from cukiln.lock import lock_matrix
from cukiln.matrix.model import Matrix
from cukiln.matrix.support import BackendName


@click.command("lock")
@matrix_option
@backend_option
@click.option(
    "--update", is_flag=True, help="Pin everything again, at the newest versions, and set the build date to today."
)
@locked_option
def command(matrix: Matrix, backend: BackendName, update: bool, locked: bool) -> None:
    """Pin the source, patches, toolchains and build date in matrix.lock. Existing pins are kept."""
    if update and locked:
        raise click.UsageError("--update changes the lock, which --locked forbids")
    click.echo(f"{lock_matrix(matrix, backend=backend, update=update, locked=locked)} is up to date")
