import sys
import textwrap

import click

from cukiln.cli.output import json_option, print_json
from cukiln.doctor import SUBJECTS, diagnose
from cukiln.errors import MachineError
from cukiln.matrix.support import BACKENDS


@click.command("doctor")
@click.argument("subjects", nargs=-1, type=click.Choice(SUBJECTS))
@json_option
def command(subjects: tuple[str, ...], as_json: bool) -> None:
    """Say which back ends work here, and how to fix the others.

    Exits 3 if one that you name does not work or, when you name none, if no back end works.
    """
    checks = diagnose(subjects)
    if as_json:
        print_json({"checks": checks})
    else:
        for check in checks:
            text = "works" if check.ok else f"no: {check.problem}" + (f"\nfix: {check.fix}" if check.fix else "")
            click.echo(f"{check.name:11}{textwrap.indent(text, ' ' * 11).lstrip()}")
    fine = all(check.ok for check in checks) if subjects else any(c.ok for c in checks if c.name in BACKENDS)
    sys.exit(0 if fine else MachineError.exit_code)
