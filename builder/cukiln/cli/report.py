"""`cukiln report`: one HTML page on a run."""

from pathlib import Path

import click

from cukiln.report.write import write_report

_DIRECTORY = click.Path(exists=True, file_okay=False, path_type=Path)


@click.command("report")
@click.argument("run", metavar="[DIR]", type=_DIRECTORY, default="out")
@click.option(
    "-o", "--out", type=click.Path(path_type=Path), metavar="FILE", help="The page.  [default: DIR/report.html]"
)
@click.option(
    "--baseline", type=_DIRECTORY, metavar="DIR", help="Also show what changed since the build in this directory."
)
def command(run: Path, out: Path | None, baseline: Path | None) -> None:
    """Write a self-contained HTML report of a build's results, and print its path. DIR defaults to out."""
    click.echo(write_report(run, out, baseline=baseline))
