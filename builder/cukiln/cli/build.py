import re
import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn, cast

import click

from cukiln.build import build_cells
from cukiln.cli.display import build_summary, live_progress, repeat_command
from cukiln.cli.interrupt import interruptible
from cukiln.cli.options import backend_option, cells_argument, locked_option, matrix_option, out_option
from cukiln.cli.output import json_option, print_json
from cukiln.matrix.model import Matrix
from cukiln.matrix.support import BackendName

if TYPE_CHECKING:
    from cukiln.backends.local.part import PartResult


def _mebibytes(_context: click.Context, _parameter: click.Parameter, text: str | None) -> int | None:
    if text is None:
        return None
    if not (size := re.fullmatch(r"(\d+(?:\.\d+)?) ?([MG])i?B?", text, re.IGNORECASE)):
        raise click.BadParameter("write a size like 6G or 800M")
    return max(1, int(float(size[1]) * (1024 if size[2] in "Gg" else 1)))


def _finish_part(done: "PartResult", as_json: bool) -> NoReturn:
    if as_json:
        print_json(done)
    else:
        for share in done.shares:
            outcome = f"FAILED: {share.error}; see {share.log}" if share.error else f"{share.units} of {share.of} units"
            click.echo(f"{share.cell}  {outcome}")
        click.echo(f"\nwrote {done.file}")
    sys.exit(done.exit_code)


@click.command("build")
@cells_argument
@matrix_option
@out_option
@backend_option
@click.option(
    "-j",
    "--jobs",
    type=click.IntRange(1),
    help="Run at most this many compilers at once.  [default: the number of cores]",
)
@click.option(
    "--memory",
    callback=_mebibytes,
    metavar="SIZE",
    help="The memory that all compilers may use together, as in 6G.  [default: what is free]",
)
@click.option("--no-cache", is_flag=True, help="Do not use the compile cache. Downloads are still reused.")
@locked_option
@click.option("--shard", metavar="I/N", help="Build only shard I of N. Cells that share compiles stay together.")
@click.option(
    "--part", metavar="I/N", help="Local back end: only compile share I of N of the cells, into one file in --out."
)
@click.option(
    "--parts",
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="Local back end: take the compiles from the parts in DIR.",
)
@click.option("--scheduler", metavar="ADDRESS", help="Local back end: send the compiles to this Dask cluster.")
@click.option("--image", metavar="NAME", help="Container back end: also make a runtime image, tagged NAME:<cell>.")
@click.option("--push", is_flag=True, help="Container back end: push the runtime images.")
@json_option
def command(
    cells: tuple[str, ...],
    matrix: Matrix,
    out: Path,
    backend: BackendName,
    jobs: int | None,
    memory: int | None,
    no_cache: bool,
    locked: bool,
    shard: str | None,
    part: str | None,
    parts: Path | None,
    as_json: bool,
    **backend_options: object,
) -> None:
    """Build, audit and package cells. CELL is an id or a glob; without one, all are built."""
    if part is not None:
        scheduler = cast("str | None", backend_options.pop("scheduler"))
        if parts or backend != "local" or any(backend_options.values()):
            raise click.UsageError("--part needs the local back end, and cannot be combined with --parts")
        from cukiln.part import build_part

        with interruptible(), live_progress() as progress:
            limits: dict[str, Any] = {"jobs": jobs, "memory": memory, "scheduler": scheduler, "progress": progress}
            done = build_part(matrix, part, cells, out=out, cache=not no_cache, locked=locked, shard=shard, **limits)
        _finish_part(done, as_json)
    with interruptible(), live_progress() as progress:
        results = build_cells(
            matrix,
            cells,
            out=out,
            backend=backend,
            jobs=jobs,
            memory=memory,
            cache=not no_cache,
            locked=locked,
            shard=shard,
            parts=parts,
            backend_options=backend_options,
            progress=progress,
        )
        remedies = {}
        if any(result.status == "failed" for result in results):
            from cukiln.starter.remedies import known_remedies  # slow to import, and a good build never needs it

            remedies = known_remedies(matrix, results, out)
    if as_json:
        print_json({"cells": results, "remedies": remedies})
    else:
        click.echo("\n".join(build_summary(results, out, partial(repeat_command, matrix), remedies)))
    sys.exit(max(result.exit_code for result in results) if results else 0)
