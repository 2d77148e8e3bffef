from pathlib import Path

import click
import msgspec
import yaml

from cukiln.ci.jobs import SERVICES, ServiceName, check_merged, ci_jobs, job_matrix
from cukiln.ci.parts import part_matrix
from cukiln.ci.workflow import is_for_pypi, render_workflow, write_workflow
from cukiln.cli.options import backend_option, cells_argument, matrix_option
from cukiln.cli.output import json_option, print_json
from cukiln.matrix.model import Matrix
from cukiln.matrix.support import BackendName

_BEFORE_A_TAG = {
    "github": """before the first tag, in the repository's settings:
  set the source of Pages to GitHub Actions
  let only your release tags deploy to the environment github-pages
  put your key into that environment's secret CUKILN_SIGNING_KEY
""",
    "gitlab": """before the first tag, in the project's settings:
  protect your release tags
  put your key into CUKILN_SIGNING_KEY, a protected variable that is limited to the environment release
""",
}


@click.command("ci")
@cells_argument
@matrix_option
@click.option("--for", "service", type=click.Choice(list(SERVICES)), default="github", show_default=True)
@click.option(
    "--max-jobs",
    type=click.IntRange(1),
    help="Use at most this many jobs at once. Given more than there are shards, a workflow cuts them into parts.",
)
@click.option("--parts", is_flag=True, help="Print the job matrix of the parts: --max-jobs of them, over all shards.")
@click.option("--workflow", is_flag=True, help="Print a whole workflow instead of the job matrix.")
@click.option("--write", is_flag=True, help="Write that workflow into the repository.")
@click.option("--release", is_flag=True, help="Add the jobs that test, sign and publish a tag. Implies --workflow.")
@click.option(
    "--install",
    metavar="REQUIREMENT",
    help="What the workflow passes to `pip install` to get cukiln.  [default: where this copy came from]",
)
@backend_option
@click.option(
    "--check",
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="Check that the shards merged in DIR are complete and come from one commit.",
)
@json_option
def command(
    cells: tuple[str, ...],
    matrix: Matrix,
    service: ServiceName,
    max_jobs: int | None,
    parts: bool,
    workflow: bool,
    write: bool,
    release: bool,
    install: str | None,
    backend: BackendName,
    check: Path | None,
    as_json: bool,
) -> None:
    """Print a job matrix for GitHub Actions or GitLab, or write a workflow. Cells that share compiles share a job."""
    workflow = workflow or write or release
    if workflow and (check or as_json):
        raise click.UsageError("--workflow, --write and --release cannot be combined with --check or --json")
    if parts and (workflow or check or not max_jobs):
        raise click.UsageError(
            "--parts lists jobs: it needs --max-jobs, and cannot be combined with a workflow or --check"
        )
    if check:
        results = [cell.result for cell in check_merged(matrix, cells, check)]
        if as_json:
            print_json({"cells": results})
        else:
            click.echo(f"{check} is one whole run of {len(results)} cells")
    elif workflow:
        text = render_workflow(
            matrix, cells, service=service, backend=backend, max_jobs=max_jobs, install=install, release=release
        )
        if write:
            path = write_workflow(matrix, service, text)
            text = f"wrote {path}\ncommit it, with the lock that `cukiln lock --backend {backend}` writes\n"
            text += _BEFORE_A_TAG[service] * release
            text += "and on PyPI, add the workflow as a trusted publisher\n" * (release and is_for_pypi(matrix))
        click.echo(text, nl=False)
    else:
        jobs = ci_jobs(matrix, cells, service=service, max_jobs=max_jobs)
        listing = part_matrix(matrix, jobs, max_jobs, service) if parts and max_jobs else job_matrix(jobs, service)
        if service == "github" or as_json:
            click.echo(msgspec.json.encode(listing))  # one line, as $GITHUB_OUTPUT takes it
        else:
            click.echo(yaml.safe_dump({"parallel": listing}), nl=False)
