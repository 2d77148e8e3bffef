import click

from cukiln.cli.output import print_json
from cukiln.matrix.schema import json_schema


@click.command("schema")
@click.option("--json", is_flag=True, expose_value=False, help="No effect: the output is always JSON.")
def command() -> None:
    """Print the JSON Schema of matrix.yaml, for editors."""
    print_json(json_schema())
