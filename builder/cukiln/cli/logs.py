"""`cukiln logs`: find why a build failed."""

import sys
from pathlib import Path

import click

from cukiln.cli.output import json_option, print_json
from cukiln.common.findings import SEVERITIES, Finding
from cukiln.common.text import inert
from cukiln.errors import BuildError
from cukiln.logs import exports
from cukiln.logs.analysis import Selection, analyze_all, follow, selected_builds
from cukiln.logs.arch_logs import arch_lines
from cukiln.logs.archs import parse_arch
from cukiln.logs.model import Analysis
from cukiln.logs.rules import load_rules
from cukiln.logs.screen import summary_lines

_COLOURS = {"cause:": "red", ">": "red", "error": "red", "warning": "yellow", "note": "cyan"}


@click.command("logs")
@click.argument("paths", nargs=-1, required=True)
@click.option("--arch", "archs", multiple=True, help="Only findings on this architecture: sm_90a, 86, gfx942.")
@click.option("--cell", "cells", multiple=True, help="Only the cells that match this glob.")
@click.option("--severity", "severities", multiple=True, type=click.Choice(SEVERITIES), help="Only this severity.")
@click.option("--kind", "kinds", multiple=True, help="Only the kinds of finding that match this glob.")
@click.option("--phase", "phases", multiple=True, help="Only findings in this phase: prep, build, check.")
@click.option(
    "--rules",
    "rule_files",
    multiple=True,
    type=Path,
    metavar="FILE",
    help="A YAML file with your own rules, and findings to hide.",
)
@click.option("--failed", is_flag=True, help="Treat the build as failed, even if its log does not say so.")
@click.option("--all", "everything", is_flag=True, help="Print every finding, not one screen.")
@click.option("--raw", is_flag=True, help="Print the log's own lines for --arch.")
@click.option("--follow", "following", is_flag=True, help="Watch one running build until it ends.")
@click.option(
    "--format", "style", type=click.Choice(["text", "json", "markdown", "sarif", "github"]), help="Default: text."
)
@json_option
@click.option(
    "--fail-on",
    type=click.Choice(["cause", *SEVERITIES]),
    help="Exit 1 on a failed build (cause), or on a finding of this severity or worse.",
)
def command(
    paths: tuple[str, ...],
    archs: tuple[str, ...],
    cells: tuple[str, ...],
    severities: tuple[str, ...],
    kinds: tuple[str, ...],
    phases: tuple[str, ...],
    rule_files: tuple[Path, ...],
    failed: bool,
    everything: bool,
    raw: bool,
    following: bool,
    style: str | None,
    as_json: bool,
    fail_on: str | None,
) -> None:
    """Find why a build failed, and other problems, in its log.

    Each of PATHS is a log (plain, gzip, xz or zstd), a result directory, a zip or tar archive, a URL, or - for standard
    input.
    """
    if as_json and style not in (None, "json"):
        raise click.UsageError(f"--json contradicts --format {style}")
    if raw and (not archs or following or style or as_json or fail_on):
        raise click.UsageError(
            "--raw needs --arch, and cannot be combined with --follow, --format, --json or --fail-on"
        )
    if following and len(paths) > 1:
        raise click.UsageError("--follow takes one log")
    selection = Selection(tuple(map(parse_arch, archs)), cells, severities, kinds, phases)
    if raw:
        _print_raw(paths, selection)
        return
    rules = load_rules(rule_files)
    if following:
        analysis = follow(paths[0], rules, selection, _report, failed=failed or None)
    else:
        analysis = analyze_all(paths, rules, selection, failed=failed or None)
    _print(analysis, "json" if as_json else style, everything)
    if fail_on and _fails(analysis, fail_on):
        sys.exit(BuildError.exit_code)


def _print_raw(paths: tuple[str, ...], selection: Selection) -> None:
    for build in selected_builds(paths, selection):
        for log in build.logs:
            for arch, line in arch_lines(log.chunks):
                if arch in selection.archs:
                    click.echo(inert(line[:-1].decode(errors="replace")))


def _report(finding: Finding) -> None:
    arch = f" on {finding.arch}" if finding.arch else ""
    click.echo(inert(f"line {finding.line}: {finding.kind}{arch}: {finding.text}"), err=True)


def _print(analysis: Analysis, style: str | None, everything: bool) -> None:
    match style:
        case "json":
            print_json(analysis)
        case "sarif":
            print_json(exports.sarif(analysis))
        case "markdown":
            click.echo(exports.markdown(analysis))
        case "github":
            for line in exports.annotations(analysis):
                click.echo(line)
        case _:
            for line in summary_lines(analysis, everything=everything):
                click.secho(line, fg=_COLOURS.get(line.partition(" ")[0]))


def _fails(analysis: Analysis, threshold: str) -> bool:
    if threshold == "cause":
        return analysis.summary.result == "failed"
    worst = min((SEVERITIES.index(finding.severity) for finding in analysis.findings), default=len(SEVERITIES))
    return threshold in SEVERITIES[worst:]
