"""The steps that the cmake, make and meson recipes share, before and after the project's own build system."""

from __future__ import annotations

import os
import shutil
from collections.abc import Sequence
from pathlib import Path

from .. import PlanError
from ..description import WORK, Description, Layout
from ..packaging import files, installed
from ..packaging.components import split
from ..packaging.stage import add_licences, entries
from .target_paths import move_to_target, paths_on_target

INSTALLED = WORK / "installed"


def source_directory(description: Description, names: Sequence[str]) -> Path:
    """The directory to build in, which must hold a file with one of these names."""
    source = Path(description.options["subdirectory"])
    if not any((source / name).is_file() for name in names):
        found = {path.parent for name in names for path in Path().rglob(name)}
        nearest = ", ".join(map(str, sorted(found, key=lambda path: (len(path.parts), path))[:5]))
        hint = f"; set package.subdirectory to one of {nearest}" if found else ""
        raise PlanError(f"the source has no {source / names[0]}{hint}")
    return source


def text_of(file: Path) -> str:
    """A file of the project's, in any encoding, or "" if it does not exist."""
    return file.read_text(encoding="latin-1") if file.is_file() else ""


def archs_hint(key: str, offer_replace: bool = False) -> str:
    """Say how to pass the archs through the project's own variable, under `options.<key>`."""
    replace = "set options.replace_archs: true if its flags are hard-coded, " if offer_replace else ""
    return f"{replace}give its own variable the value {{archs}}, {{dotted_archs}} or {{gencode}} under options.{key}"


def empty_root() -> Path:
    """The directory to install into."""
    shutil.rmtree(INSTALLED, ignore_errors=True)
    INSTALLED.mkdir()
    return INSTALLED.absolute()


def stage(description: Description, layout: Layout, build: Path | None = None) -> None:
    """Add the files that the matrix lists, take out the build's own paths, and sort it all into packages."""
    root, source = INSTALLED.absolute(), Path(description.options["subdirectory"])
    files.copy([build, source] if build else [source], description, root, layout)
    for link in filter(Path.is_symlink, list(entries(root))):
        if (target := link.readlink()).is_relative_to(root):
            link.unlink()
            link.symlink_to(os.path.relpath(target, link.parent))
    move_to_target(root, targets := paths_on_target(description, layout))
    installed.prepare(root, description, layout, {str(root): ""} | targets)
    split(root, description.options["static"])
    if source.name:
        add_licences(description, layout, source)
