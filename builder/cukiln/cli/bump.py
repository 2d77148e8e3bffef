import sys

import click

from cukiln.bump import bump_matrix
from cukiln.cli.options import backend_option, matrix_option
from cukiln.cli.output import json_option, print_json
from cukiln.common.text import inert
from cukiln.matrix.model import Matrix
from cukiln.matrix.support import BackendName

_ADVICE = {
    "applies": "applies",
    "upstream": "no longer applies: the new source seems to include its change; if so, remove it",
    "fails": "no longer applies: update it, or remove it",
}
_SHOWN = 12  # lines of what `patch` said


@click.command("bump")
@click.argument("version", required=False)
@matrix_option
@backend_option
@json_option
def command(version: str | None, matrix: Matrix, backend: BackendName, as_json: bool) -> None:
    """Move the matrix and its lock to a new upstream release: VERSION, or the newest on PyPI or among the git tags.

    Exits 1, with the files updated, if a patch no longer applies.
    """
    bump, name = bump_matrix(matrix, version, backend=backend), matrix.package.name
    needs_work = any(patch.status != "applies" for patch in bump.patches)
    if as_json:
        print_json(bump)
    elif not bump.files:
        click.echo(f"{name} is already at {bump.old}{'' if version else ', and no release is newer'}")
    else:
        lines = [f"{name}: {bump.old} -> {bump.new}; the package is now {bump.version}-{bump.release}"]
        lines += (f"  wrote {file}" for file in bump.files)
        for patch in bump.patches:
            lines.append(f"  {patch.name} {_ADVICE[patch.status]}")
            lines += (f"    {line}" for line in patch.output.splitlines()[:_SHOWN])
        lines += (f"note: {note}" for note in bump.notes)
        lines += ["when the patches are fixed, run `cukiln lock`"] * needs_work
        click.echo("\n".join(map(inert, lines)))
    sys.exit(int(needs_work))
