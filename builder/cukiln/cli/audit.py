"""`cukiln audit`: check the GPU and host code inside packages."""

import sys
from pathlib import Path

import click
import msgspec

from cukiln.audit import Audit, audit
from cukiln.audit.cell import Expected, read_expected
from cukiln.audit.view import audit_lines
from cukiln.cli.output import json_option, print_json
from cukiln.errors import BuildError
from cukiln.findings import SEVERITIES, Severity
from cukiln.finished import cell_directories
from cukiln.result import RESULT, cells_in


@click.command("audit")
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--arch", "archs", multiple=True, help="An arch that must be present, such as 90a. Repeatable.")
@click.option("--distro", help="The distro that must be able to load the code, such as el9.")
@click.option("--dead-kernels", type=click.Choice(SEVERITIES), help="How grave a dead kernel is.")
@click.option("--kernels", "list_kernels", is_flag=True, help="List every kernel.")
@json_option
def command(
    paths: tuple[Path, ...],
    archs: tuple[str, ...],
    distro: str | None,
    dead_kernels: Severity | None,
    list_kernels: bool,
    as_json: bool,
) -> None:
    """Check the GPU and host code inside packages.

    PATH is an RPM, deb, wheel, library, object, cubin or directory. Each cell's directory is checked against its
    own result.json; all other paths are checked together. Exits 1 if a finding is an error, or a run has an
    unfinished cell.
    """

    def run(group: list[Path], expected: Expected, severity: Severity) -> Audit:
        return audit(
            group,
            archs=archs or expected.archs,
            distro=distro or expected.distro,
            dead_kernels=dead_kernels or severity,
            cuda=expected.cuda,
        )

    audits = {str(cell): run([cell], *read_expected(cell / RESULT)) for path in paths for cell in cells_in(path)}
    if loose := [path for path in paths if not cells_in(path)]:
        audits[", ".join(map(str, loose))] = run(loose, Expected(), "error")

    if as_json:
        print_json(_combined(audits))
    else:
        click.echo("\n\n".join("\n".join(audit_lines(name, one, list_kernels)) for name, one in audits.items()))
    started = [cell for path in paths if path not in loose for cell in cell_directories(path)]
    if unfinished := [str(cell) for cell in started if not (cell / RESULT).exists()]:
        raise BuildError(f"not audited, as the build did not finish: {', '.join(unfinished)}", "run `cukiln build`")
    if not all(one.passed for one in audits.values()):
        sys.exit(BuildError.exit_code)


def _combined(audits: dict[str, Audit]) -> object:
    if len(audits) == 1:
        return next(iter(audits.values()))
    return {
        "findings": [{**msgspec.structs.asdict(f), "path": name} for name, one in audits.items() for f in one.findings],
        "audits": audits,
    }
