"""The kit's commands. Each works in the source root, on the recipe that build.json names."""

from __future__ import annotations

import argparse
import importlib
import json
import os
import shutil
import sys
from pathlib import Path
from typing import Any

from . import KitError, PlanError, stage
from .description import WORK, Description, Layout
from .machine import usable_cores, usable_memory
from .nvcc import check_release
from .steps import write_runner
from .unpack import unpack


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="kit.pyz")
    commands = parser.add_subparsers(dest="command", required=True)
    step = commands.add_parser("step", help="carry out one step; takes a compiler's arguments")
    step.add_argument("-c", action="store_true")
    step.add_argument("-o", dest="output", type=Path, required=True)
    step.add_argument("recipe", type=Path)
    made = {
        name: commands.add_parser(name, help=text)
        for name, text in {
            "unpack": "unpack the source here",
            "plan": "write the compile units and steps as JSON",
            "build": "compile, link and stage the files of each package",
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
    made["deb"].add_argument("control", type=Path, help="the control file")
    made["deb"].add_argument("path", type=Path, help="a directory for the packages")
    return parser


def _module(name: str) -> Any:
    return importlib.import_module(f"{__package__}.{name}")


def _step(recipe_file: Path, output: Path) -> None:
    recipe = json.loads(recipe_file.read_text(encoding="utf-8"))
    module, function = recipe["action"]
    getattr(_module(module), function)(output, **recipe["arguments"])
    recipe_file.with_suffix(".ran").touch()


def limits() -> tuple[int, int]:
    """Cores and MiB. They come from the environment: rpm stores the expanded spec, which must not depend on them."""
    cores = os.environ.get("KIT_CORES") or min(usable_cores(), int(os.environ.get("RPM_BUILD_NCPUS") or 1 << 16))
    return int(cores), int(os.environ.get("KIT_MEMORY") or usable_memory())


def _dispatch(args: argparse.Namespace) -> None:
    if args.command == "step":
        _step(args.recipe, args.output)
        return
    description = Description.read(args.description)
    recipe = _module(f"{description.recipe}.recipe")
    if args.command == "unpack":
        unpack(args.path.resolve())
        recipe.arrange()
        WORK.mkdir(exist_ok=True)
        write_runner(str(Path(sys.argv[0]).resolve()))
    elif args.command == "deb":
        _module("deb.packages").write_packages(description, args.control, args.path)
    elif args.command == "plan":
        args.path.write_text(json.dumps(recipe.plan(description)), encoding="utf-8")
    else:
        layout = Layout(Path(args.prefix.lstrip("/")), Path(args.libdir.lstrip("/")))
        if args.command == "install":
            stage.install(args.path, layout)
            return
        check_release(description.cuda)
        shutil.rmtree(stage.STAGE, ignore_errors=True)
        recipe.build(description, layout, *limits())
        stage.finish(description, layout)


def main() -> None:
    try:
        _dispatch(_parser().parse_args())
    except (KitError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, PlanError) else 1)
