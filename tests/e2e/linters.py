"""Run lintian or rpmlint on finished packages. docs/packages.md gives the reason for each error that is accepted."""

import re
import subprocess
from pathlib import Path

_MANUAL = (Path(__file__).parents[2] / "docs/packages.md").read_text().partition("## lintian and rpmlint")[2]
ACCEPTED = {tag for row in re.findall(r"(?m)^\| \w+ \| (.*?) \|", _MANUAL) for tag in re.findall(r"`(.*?)`", row)}


def lint_errors(cell):
    if debs := sorted(cell.glob("*.deb")):
        command, error = ["lintian", "--allow-root", "--display-level", ">=error", *debs], r"(?m)^E: \S+ (\S+)"
    else:
        command, error = ["rpmlint", *sorted(cell.glob("*.rpm"))], r": E: (\S+)"
    said = subprocess.run(command, capture_output=True, text=True, check=False)
    errors = set(re.findall(error, said.stdout))
    assert errors, f"it did not run, since the examples have accepted errors: {said.stderr}"
    return errors - ACCEPTED
