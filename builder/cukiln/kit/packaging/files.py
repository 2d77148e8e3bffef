"""Install the files that the matrix lists under `package.install`, and tidy up after `make install`."""

from __future__ import annotations

import os
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from .. import KitError
from ..description import WORK, Description, Layout
from .paths import resolve
from .tree import DOCUMENTS, LICENCES, entries, remove_if_empty, settings


def replaces_install(description: Description) -> bool:
    """Whether the matrix lists the programs or libraries itself. Other files are added to what the project installs."""
    return any(place.rstrip("/") in ("bin", "lib", "include") for place in description.options.get("install", ()))


def _matches(tops: Sequence[Path], pattern: str) -> list[Path]:
    found = (
        [path for path in sorted(top.glob(pattern)) if WORK.name not in path.relative_to(top).parts] for top in tops
    )
    return next(filter(None, found), [])


def copy(tops: Sequence[Path], description: Description, root: Path, layout: Layout) -> None:
    """Copy the listed files.

    Each glob is taken from the first of `tops` that has a match. Directories are copied whole.
    """
    globs: Mapping[str, Sequence[str]] = description.options.get("install", {})
    named = {
        "data": layout.prefix / "share" / settings(description).get("stem", description.name),
        "doc": DOCUMENTS / description.name,
        "license": LICENCES / description.name,
    }
    for place, patterns in globs.items():
        home = root / named.get(place, resolve(place, layout))
        if not home.resolve().is_relative_to(root.resolve()):
            raise KitError(f"package.install.{place}: the project installs a link there; name the link's target")
        home.mkdir(parents=True, exist_ok=True)
        taken: dict[str, Path] = {}
        for pattern in patterns:
            if not (found := _matches(tops, pattern)):
                raise KitError(f"package.install.{place}: no file matches {pattern} after the build")
            for path in found:
                if taken.setdefault(path.name, path) != path:
                    raise KitError(f"package.install.{place}: {taken[path.name]} and {path} have the same name")
        for name, path in taken.items():
            if os.path.lexists(home / name) and not (path.is_dir() and (home / name).is_dir()):
                raise KitError(f"package.install.{place}: /{(home / name).relative_to(root)} is installed already")
            if path.is_symlink() and path.resolve().name in taken.keys() - {name}:
                (home / name).symlink_to(path.resolve().name)
            elif path.is_dir():
                shutil.copytree(path, home / name, symlinks=True, dirs_exist_ok=True)
            else:
                shutil.copy(path, home / name)


def _usual_directories(root: Path, layout: Layout) -> list[Path]:
    return [root / layout.libdir, *(root / layout.prefix / name for name in ("bin", "include", "lib"))]


def make_usual_directories(root: Path, layout: Layout) -> None:
    """Create the standard directories under the prefix. Many Makefiles assume that they exist."""
    for directory in _usual_directories(root, layout):
        directory.mkdir(parents=True, exist_ok=True)


def tidy(root: Path, layout: Layout) -> None:
    """Drop the files that distros do not ship, and the usual directories that stayed empty."""
    (root / layout.prefix / "share/info/dir").unlink(missing_ok=True)
    for path in list(entries(root)):
        if path.suffix == ".la" and (path.is_symlink() or path.is_file()):
            path.unlink()
    for directory in [*_usual_directories(root, layout), root / layout.prefix / "lib64"]:
        remove_if_empty(directory, root)
