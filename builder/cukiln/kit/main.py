"""The kit's commands. Each works in the source root, on the recipe that build.json names."""

from __future__ import annotations

import argparse
import json
import os
import sys
from pathlib import Path
from typing import cast

from . import KitError, PlanError, downloads, sources
from .compiler.nvcc import check_release
from .compiler.toolkit import plain_path
from .description import WORK, Description, Layout
from .packaging import stage, version
from .process import check
from .recipes import values
from .recipes.base import Tested, recipe_for
from .recipes.watch import watched_engine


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


def _dispatch(args: argparse.Namespace) -> None:
    description = Description.read(args.description)
    recipe = recipe_for(description)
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
        version.check(description, recipe.project_version(description))
        stage.finish(description, layout)


def main() -> None:
    os.environ["PATH"] = plain_path()
    try:
        _dispatch(_parser().parse_args())
    except (KitError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, PlanError) else 1)
