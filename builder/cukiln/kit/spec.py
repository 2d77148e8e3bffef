"""The kit's part in a packager's own spec, whatever its build system.

python -m kit.spec build TOOLKIT SOURCE_ROOT COMMAND...   runs %build, with the engine as its compilers
python -m kit.spec installed BUILD_ROOT                   ends %install
"""

from __future__ import annotations

import os
import subprocess
import sys
from pathlib import Path

from . import KitError, downloads, sources
from .description import WORK, Description
from .packaging import stage, version
from .packaging.installed import fix_archive_times
from .recipes.base import recipe_for
from .recipes.watch import watched_engine

_PLACED = WORK / "placed"


def build(toolkit: str, root: Path, command: list[str]) -> None:
    os.environ["PATH"] = f"{toolkit}/bin:{os.environ['PATH']}"
    inputs = Path(os.environ.pop("PYTHONPATH")).parent  # PYTHONPATH names kit.pyz, which is among the spec's sources
    description = Description.read(inputs / "build.json")
    root.mkdir(parents=True, exist_ok=True)
    os.chdir(root)
    WORK.mkdir(exist_ok=True)
    if not _PLACED.exists():  # %prep is the packager's, and %build may be run again
        sources.place(description, inputs)
        _PLACED.touch()
        stage.begin()
    with watched_engine(description, root) as running:
        if code := subprocess.call(command, env=running.env):
            downloads.report(description)
            sys.exit(code)


def installed(build_root: Path) -> None:
    """Check the installed files at the end of %install.

    The spec may have changed directory by now, so the source root is looked for in rpm's build directory and one below.
    """
    fix_archive_times(build_root)
    top = Path(os.environ.get("RPM_BUILD_DIR", "."))
    if placed := [*top.glob(str(_PLACED)), *top.glob(f"*/{_PLACED}")]:
        os.chdir(max(placed, key=lambda path: path.stat().st_mtime_ns).parents[1])
        description = Description.read(Path(os.environ["PYTHONPATH"]).parent / "build.json")
        version.check(description, recipe_for(description).project_version(description))
        stage.inspect_root(description, build_root)


if __name__ == "__main__":
    phase, *arguments = sys.argv[1:]
    if phase == "build":
        try:
            build(arguments[0], Path(arguments[1]), arguments[2:])
        except KitError as error:
            sys.exit(f"error: {error}")
    else:
        installed(Path(arguments[0]))
