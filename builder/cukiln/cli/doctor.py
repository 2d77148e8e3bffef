import sys
import textwrap
from pathlib import Path

import click

from cukiln.cli.output import json_option, print_json
from cukiln.doctor import SUBJECTS, Check, diagnose
from cukiln.errors import MachineError
from cukiln.matrix.load import load_matrix
from cukiln.matrix.support import BACKENDS

_SANDBOXES = {
    None: "",
    "bubblewrap": ", in the bubblewrap sandbox",
    "landlock": ", in the Landlock sandbox",
    "unconfined": ", unconfined: builds can reach your files and network",
}


@click.command("doctor")
@click.argument("subjects", nargs=-1, type=click.Choice(SUBJECTS))
@click.option("--online", is_flag=True, help="Also check that each cell's image, repositories and packages exist.")
@click.option("--cell", "cells", multiple=True, metavar="CELL", help="With --online: only the cells that match.")
@click.option(
    "-f", "--file", type=click.Path(path_type=Path), help="With --online: the matrix.  [default: matrix.yaml]"
)
@click.option("--allow-outside", is_flag=True, help="Let the matrix name paths outside its own directory.")
@json_option
def command(
    subjects: tuple[str, ...],
    online: bool,
    cells: tuple[str, ...],
    file: Path | None,
    allow_outside: bool,
    as_json: bool,
) -> None:
    """Say which back ends work here, and how to fix the others.

    Exits 3 if one that you name does not work or, when you name none, if no back end works. --online checks the
    matrix's cells on the back ends that you name, or else on those that work, and exits 3 if one lacks something.
    """
    if (cells or file) and not online:
        raise click.UsageError("--cell and --file need --online")
    matrix = load_matrix(file or "matrix.yaml", allow_outside=allow_outside) if online else None
    checks = diagnose(subjects)
    fine = all(check.ok for check in checks) if subjects else any(c.ok for c in checks if c.name in BACKENDS)
    if matrix:
        from cukiln.doctor.online import ONLINE_BACKENDS, diagnose_online  # slow to import

        wanted = subjects or [check.name for check in checks if check.ok]
        if not (backends := [name for name in ONLINE_BACKENDS if name in wanted]):
            raise click.UsageError(f"--online checks {', '.join(ONLINE_BACKENDS)}; name one")
        found = diagnose_online(matrix, backends, cells)
        checks, fine = checks + found, fine and all(check.ok for check in found)
    if as_json:
        print_json({"checks": checks})
    else:
        width = max(11, *(len(check.name) + 2 for check in checks))
        for check in checks:
            click.echo(f"{check.name:{width}}{textwrap.indent(_verdict(check), ' ' * width).lstrip()}")
    sys.exit(0 if fine else MachineError.exit_code)


def _verdict(check: Check) -> str:
    lines = (
        [f"works{_SANDBOXES[check.sandbox]}"]
        if check.ok
        else [f"no: {check.problem}", *([f"fix: {check.fix}"] if check.fix else [])]
    )
    return "\n".join([*lines, *([f"not checked: {', '.join(check.unchecked)}"] if check.unchecked else [])])
