"""`cukiln audit`: check the GPU and host code inside packages."""

import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

import click
import msgspec
from rich.filesize import decimal

from cukiln.audit import audit
from cukiln.audit.waivers import recorded
from cukiln.cli.output import json_option, print_json
from cukiln.common.findings import SEVERITIES, TRIAL, Severity
from cukiln.common.text import inert, table_lines
from cukiln.errors import BuildError
from cukiln.recipes import RECIPES
from cukiln.results.directory import CellDirectory, find_run
from cukiln.results.model import Audit


@click.command("audit")
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--arch", "archs", multiple=True, help="An arch that must be present, such as 90a. Repeatable.")
@click.option("--distro", help="The distro that must be able to load the code, such as el9.")
@click.option(
    "--dead-kernels", type=click.Choice(SEVERITIES), help="The severity of a kernel that cannot work on its arch."
)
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

    def audit_cell(cell: CellDirectory) -> Audit:
        built, recipe = cell.result.cell, RECIPES.get(cell.result.recipe)
        severity = dead_kernels or (recipe.dead_kernels if recipe else "warning")
        earlier = cell.result.audit.findings if cell.result.audit else ()
        return audit(
            [cell.path],
            archs=archs or built.archs,
            distro=distro or built.distro,
            dead_kernels=severity,
            cuda=built.cuda,
            whole=True,
            waivers=recorded(earlier),
            # Only a build runs the trial, so its findings are reused.
            further=lambda *_: [one for one in earlier if TRIAL in one.phases],
        )

    runs = {path: run for path in paths if (run := find_run(path)).finished}
    audits = {str(cell.path): audit_cell(cell) for run in runs.values() for cell in run.finished}
    if loose := [path for path in paths if path not in runs]:
        audits[", ".join(map(str, loose))] = audit(
            loose, archs=archs, distro=distro, dead_kernels=dead_kernels or "error"
        )

    if as_json:
        print_json(_combined(audits))
    else:
        click.echo("\n\n".join("\n".join(audit_lines(name, one, list_kernels)) for name, one in audits.items()))
    if unfinished := [str(cell.path) for run in runs.values() for cell in run.unfinished]:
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


def audit_lines(title: str, audit: Audit, list_kernels: bool = False) -> list[str]:
    """Format an audit for the terminal. Names come from the package, so their control characters are replaced."""
    return [inert(line) for line in (title, *_lines(audit, list_kernels))]


def _lines(audit: Audit, list_kernels: bool) -> Iterator[str]:
    if audit.archs:
        yield from table_lines(
            ("arch", "code", "kernels", "dead", "size", "max registers", "max shared", "max stack"),
            [
                (
                    *(row.arch, "+".join(["SASS"] * row.sass + ["PTX"] * row.ptx), row.kernels, row.dead),
                    decimal(row.size),
                    *((row.max_registers, row.max_shared_memory, row.max_stack) if row.sass else (None,) * 3),
                )
                for row in audit.archs
            ],
        )
        by_jit = f"; from PTX on {_gpus(audit.jit_gpus)}" if audit.jit_gpus else ""
        yield f"  runs from SASS on {_gpus(audit.gpus)}{by_jit}"
        yield from _driver_lines(audit)
    else:
        yield "  no GPU code"
    if list_kernels and audit.kernels:
        yield from table_lines(
            ("arch", "code", "state", "size", "registers", "shared", "stack", "kernel"),
            [
                (
                    k.arch,
                    k.code.upper(),
                    "dead" if k.dead else "live",
                    k.size,
                    k.registers,
                    k.shared_memory,
                    k.stack,
                    k.name,
                )
                for k in audit.kernels
            ],
        )
    for finding in audit.findings:
        yield f"{finding.severity}: {finding.text} [{finding.kind}]"
        if finding.waived:
            yield f"  waived: {finding.waived}"
        if finding.hint:
            yield f"  fix: {finding.hint}"
    if not audit.findings:
        yield "no findings"


def _driver_lines(audit: Audit) -> Iterator[str]:
    """Format the table of oldest drivers. GPUs that need the same drivers share a row."""
    rows: dict[tuple[str | None, str | None], list[int]] = {}
    for need in audit.drivers:
        rows.setdefault((need.sass, need.ptx), []).append(need.gpu)
    if rows:
        heads = ("GPUs", "oldest driver, from SASS", "from PTX")
        yield from table_lines(heads, [(_gpus(gpus), *versions) for versions, gpus in rows.items()])


def _gpus(capabilities: Sequence[int]) -> str:
    return " ".join(f"{capability / 10:.1f}" for capability in capabilities) or "no GPU"
