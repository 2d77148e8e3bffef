from pathlib import Path

import click

from cukiln.cli.output import json_option, print_json
from cukiln.common.text import counted
from cukiln.publish import publish_cells


@click.command("publish")
@click.argument("paths", nargs=-1, type=click.Path(path_type=Path), metavar="[DIR]...")
@click.option(
    "--out",
    type=click.Path(path_type=Path),
    default="repo",
    show_default=True,
    help="The output directory. Each distro gets a repository there.",
)
@click.option(
    "--url",
    help="The URL at which --out is served, for the .repo and .sources files.  [default: the last one given, "
    "or file://]",
)
@click.option("--key", help="Sign with this key from your GnuPG keyring.")
@json_option
def command(paths: tuple[Path, ...], out: Path, url: str | None, key: str | None, as_json: bool) -> None:
    """Put built packages into repositories for dnf, apt and pip.

    DIR is the output of `cukiln build`, or one cell in it, and defaults to out.
    """
    publication = publish_cells(paths or ["out"], out=out, url=url, key=key)
    if as_json:
        print_json(publication)
        return
    for repository in publication.repositories:
        signed = f"signed with {repository.key}" if repository.key else "unsigned (--key signs)"
        takes_key = not repository.repo_file.endswith(".txt")
        added = counted(len(repository.added), "package")
        click.echo(f"{repository.repo_file}: {added} added{f', {signed}' * takes_key}")
