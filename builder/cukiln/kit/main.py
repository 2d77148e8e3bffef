"""The kit's commands. Each works in the source root, on the recipe that build.json names."""

from __future__ import annotations

import argparse
import json
import os
import sys
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, cast

from . import KitError, PlanError, downloads, sources
from .compiler.nvcc import check_release
from .compiler.toolkit import plain_path
from .description import WORK, Description, Layout
from .engine.service import Engine
from .packaging import stage
from .process import check
from .recipes import values
from .recipes.watch import watched_engine


class Recipe(Protocol):
    """The module `<name>/recipe.py`. Its functions run in the source root."""

    def arrange(self) -> None:
        """Adjust the unpacked source, ahead of the patches."""

    def plan(self, description: Description) -> dict[str, Any]:
        """List the compile units and their estimated seconds, as far as they are known before the build."""

    def build(self, description: Description, layout: Layout, engine: Engine) -> None:
        """Compile, link, and stage one tree of files per package."""


class Tested(Protocol):
    """A recipe that can run the project's own tests, after the build."""

    def test(self, description: Description) -> None: ...


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="kit.pyz")
    commands = parser.add_subparsers(dest="command", required=True)
    made = {
        name: commands.add_parser(name, help=text)
        for name, text in {
            "unpack": "unpack the source here",
            "plan": "write the compile units and steps as JSON",
            "build": "compile, link and stage the files of each package",
            "check": "run the project's tests",
            "install": "copy the staged files into a build root",
            "deb": "write the staged files as Debian packages",
        }.items()
    }
    for command in made.values():
        command.add_argument("description", type=Path, help="build.json")
    for name in ("unpack", "plan", "install"):
        made[name].add_argument("path", type=Path, help="the archive, the JSON file or the build root")
    for name in ("build", "install"):
        made[name].add_argument("--prefix", default="/usr")
        made[name].add_argument("--libdir", default="/usr/lib64")
    made["unpack"].add_argument("patches", type=Path, nargs="*", help="applied in order, with -p1 and no fuzz")
    made["deb"].add_argument("control", type=Path, help="the control file")
    made["deb"].add_argument("path", type=Path, help="a directory for the packages")
    return parser


if TYPE_CHECKING:
    from .recipes.cmake import recipe as cmake
    from .recipes.cutlass import recipe as cutlass
    from .recipes.make import recipe as make
    from .recipes.meson import recipe as meson

    _CHECKED: list[Recipe] = [cmake, cutlass, make, meson]


def _recipe(name: str) -> Recipe:
    """Only the one that is used is loaded."""
    return cast("Recipe", import_module(f".recipes.{name}.recipe", __package__))


def _dispatch(args: argparse.Namespace) -> None:
    description = Description.read(args.description)
    recipe = _recipe(description.recipe)
    if args.command == "unpack":
        sources.unpack(args.path.resolve())
        recipe.arrange()
        sources.place(description, args.description.resolve().parent)
        for patch in args.patches:
            print(f"Patch {patch}", flush=True)
            check(["patch", "-p1", "--fuzz=0", "--no-backup-if-mismatch", "-f", "-i", patch])
        WORK.mkdir(exist_ok=True)
    elif args.command == "deb":
        from .packaging.deb.packages import write_packages

        write_packages(description, args.control, args.path)
    elif args.command == "plan":
        args.path.write_text(json.dumps(recipe.plan(description)), encoding="utf-8")
    elif args.command == "check":
        cast("Tested", recipe).test(values.apply(description))
    else:
        layout = Layout(Path(args.prefix.lstrip("/")), Path(args.libdir.lstrip("/")))
        if args.command == "install":
            stage.install(args.path, layout)
            return
        description = values.apply(description)
        check_release(description.cuda)
        stage.begin()
        with downloads.reported_on_failure(description), watched_engine(description) as running:
            recipe.build(description, layout, running)
        sources.add_licences(description, layout)
        stage.finish(description, layout)


def main() -> None:
    os.environ["PATH"] = plain_path()
    try:
        _dispatch(_parser().parse_args())
    except (KitError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, PlanError) else 1)
