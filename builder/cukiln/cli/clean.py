import click
from rich.filesize import decimal

from cukiln.clean import AREAS, clean_caches
from cukiln.cli.output import json_option, print_json


@click.command("clean")
@click.argument("areas", nargs=-1, type=click.Choice(AREAS))
@click.option("-n", "--dry-run", is_flag=True, help="Only show the sizes.")
@click.option("--wait", is_flag=True, help="If a run is using the caches, wait for it instead of refusing.")
@json_option
def command(areas: tuple[str, ...], dry_run: bool, wait: bool, as_json: bool) -> None:
    """Empty the named caches, or all of them. Results and repositories are never touched."""
    sizes = clean_caches(areas, dry_run=dry_run, wait=wait)
    if as_json:
        print_json({"removed": not dry_run, "bytes": sizes})
        return
    for area, size in sizes.items():
        click.echo(f"{'would remove' if dry_run else 'removed'} {area}: {decimal(size)}")
