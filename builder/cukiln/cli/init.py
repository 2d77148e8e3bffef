import re
import shlex
import sys
from functools import partial
from pathlib import Path

import click

from cukiln.cli.options import out_option
from cukiln.cli.output import json_option, print_json
from cukiln.common.text import printable
from cukiln.errors import InputError
from cukiln.starter import Started, write_starter
from cukiln.starter.write import existing_starter, matrix_path


def _words(_context: click.Context, _parameter: click.Parameter, values: tuple[str, ...]) -> list[str]:
    return [word for value in values for word in re.findall(r"[^;,\s]+", value)]


def _say(text: str) -> None:
    click.echo(printable(text), err=True)


@click.command("init")
@click.argument("origin", required=False, type=click.Path(), metavar="[DIRECTORY|ARCHIVE|NAME==VERSION|SPEC|LOG]")
@click.option("-f", "--file", type=click.Path(path_type=Path), help="The file to write.  [default: matrix.yaml]")
@click.option("--cuda", multiple=True, callback=_words, metavar="LIST", help="CUDA releases, as in 12.9,13.0.")
@click.option("--archs", multiple=True, callback=_words, metavar="LIST", help="GPU archs, as in 80,90a.")
@click.option("--distro", multiple=True, callback=_words, metavar="LIST", help="Distros, as in el9,fedora-43.")
@click.option(
    "--recipe",
    type=click.Choice(["cmake", "make", "meson", "python", "cutlass"]),
    help="The build system to use, if the project has several.",
)
@click.option("--subdirectory", metavar="DIR", help="Where in the source the top build file is, if that is not clear.")
@click.option(
    "--no-run", is_flag=True, help="Only read the project's files. This is quick and offline, but guesses the options."
)
@click.option("--build", is_flag=True, help="Then build, and edit the matrix where a failure has a known remedy.")
@click.option("-j", "--jobs", type=click.IntRange(1), help="With --build: at most this many compilers at once.")
@out_option
@click.option(
    "--allow-outside", is_flag=True, help="With --build: let an existing matrix name paths outside its directory."
)
@json_option
def command(
    origin: str | None,
    file: Path | None,
    cuda: list[str],
    archs: list[str],
    distro: list[str],
    recipe: str | None,
    subdirectory: str | None,
    no_run: bool,
    build: bool,
    jobs: int | None,
    out: Path,
    allow_outside: bool,
    as_json: bool,
) -> None:
    """Write a starter matrix. An existing file is never overwritten.

    For a CMake, Meson, autotools or Make project, in a directory, an archive or a PyPI release, it runs the build
    system in the sandbox to learn what the project needs. It also starts from a Python extension, a spec, or the path
    or URL of a Copr or mock log. Where there is no code, it describes a small CUTLASS build.

    With --build it then builds, and edits the matrix until the build succeeds or it knows no further fix. If the matrix
    exists, it starts from that.
    """
    if build and no_run:
        raise InputError("--build runs the project's build, and --no-run forbids that", "give only one of them")
    if build and matrix_path(origin, file).is_file():
        started = existing_starter(
            origin,
            matrix_path(origin, file),
            allow_outside,
            cuda=cuda,
            archs=archs,
            distros=distro,
            recipe=recipe,
            subdirectory=subdirectory,
        )
        heading = "Using"
    else:
        started = write_starter(
            origin,
            file,
            cuda=cuda,
            archs=archs,
            distros=distro,
            recipe=recipe,
            subdirectory=subdirectory,
            run=not no_run,
            say=_say,
        )
        heading = "Wrote"
    if not as_json:
        click.echo(f"{heading} {started.file}: {', '.join(started.cells)}")
        for note in started.notes:
            click.echo(f"  check: {printable(note)}")
    if build:
        sys.exit(_build(started, out, jobs, keep_cuda=bool(cuda), as_json=as_json))
    if as_json:
        print_json({"file": str(started.file), "cells": started.cells, "notes": started.notes})
    else:
        where = "" if started.file == Path("matrix.yaml") else f" -f {shlex.quote(str(started.file))}"
        click.echo(f"Next: cukiln build{where}")


def _build(started: Started, out: Path, jobs: int | None, *, keep_cuda: bool, as_json: bool) -> int:
    # These are slow to import, and a plain init needs none of them.
    from cukiln.cli.display import build_summary, live_progress, repeat_command
    from cukiln.cli.interrupt import interruptible
    from cukiln.starter.remedies import known_remedies
    from cukiln.starter.repair import build_and_repair

    with interruptible(), live_progress() as progress:
        matrix, results, changes = build_and_repair(
            started.matrix, out=out, jobs=jobs, keep_cuda=keep_cuda, progress=progress, say=_say
        )
    left = known_remedies(matrix, results, out) if keep_cuda else {}
    left = {cell: remedy for cell, remedy in left.items() if "cuda" in remedy.edit}
    if as_json:
        told = {"file": str(started.file), "cells": [cell.id for cell in matrix.cells], "notes": started.notes}
        print_json(told | {"changes": changes, "results": results, "remedies": left})
    else:
        listed = ["", f"Changed in {started.file}:", *(f"  {one.summary()}" for one in changes), ""] if changes else []
        click.echo("\n".join([*listed, *build_summary(results, out, partial(repeat_command, matrix), left)]))
    return max(result.exit_code for result in results)
