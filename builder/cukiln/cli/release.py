from pathlib import Path

import click

from cukiln.cli.output import json_option, print_json
from cukiln.common.text import counted
from cukiln.publish.release import release_cells

_DIRECTORY = click.Path(path_type=Path)


@click.command("release")
@click.argument("path", type=_DIRECTORY, default="out", metavar="[DIR]")
@click.option(
    "--site", type=_DIRECTORY, default="public", show_default=True, help="A new directory, to deploy to Pages."
)
@click.option("--pypi", type=_DIRECTORY, help="A new directory, for the wheels to upload to PyPI.")
@click.option("--url", envvar="CUKILN_SITE_URL", help="Where the site is served.  [default: the project's Pages]")
@click.option(
    "--replace-site", is_flag=True, envvar="CUKILN_REPLACE_SITE", help="Replace a site that Pages already serves."
)
@json_option
def command(path: Path, site: Path, pypi: Path | None, url: str | None, replace_site: bool, as_json: bool) -> None:
    """In a CI job for a tag: sign the run in DIR, attach it to the tag's release, and write the site for Pages.

    The site holds the repositories, with the packages of every earlier release. CUKILN_SIGNING_KEY holds the key.
    """
    release = release_cells(path, site=site, pypi=pypi, url=url, replace_site=replace_site)
    if as_json:
        print_json(release)
        return
    click.echo(f"{release.tag}: {counted(len(release.uploaded), 'file')} attached")
    click.echo(f"{site}: the site for {release.url}, with {counted(release.kept, 'earlier package')}")
    click.echo("".join(f"  {file}\n" for file in release.client_files), nl=False)
    if pypi:
        click.echo(f"{pypi}: {counted(len(release.for_pypi), 'wheel')} for PyPI")
