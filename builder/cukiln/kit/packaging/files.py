"""Put what a Makefile has built or installed where the distro expects it."""

from __future__ import annotations

import re
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from .. import KitError
from ..description import WORK, Layout
from .stage import entries

_LIBRARY = re.compile(r"lib.*\.(a|so(\..*)?)|pkgconfig")


def _matches(tops: Sequence[Path], pattern: str) -> list[Path]:
    found = (
        [path for path in sorted(top.glob(pattern)) if WORK.name not in path.relative_to(top).parts] for top in tops
    )
    return next(filter(None, found), [])


def copy(tops: Sequence[Path], globs: Mapping[str, Sequence[str]], root: Path, layout: Layout) -> None:
    """Install the files that the matrix lists, from the first of `tops` that has them. A directory is copied whole."""
    for kind, patterns in globs.items():
        home = root / (layout.libdir if kind == "lib" else layout.prefix / kind)
        home.mkdir(parents=True, exist_ok=True)
        taken: dict[str, Path] = {}
        for pattern in patterns:
            if not (found := _matches(tops, pattern)):
                raise KitError(f"package.install.{kind}: no file matches {pattern} after the build")
            for path in found:
                if taken.setdefault(path.name, path) != path:
                    raise KitError(f"package.install.{kind}: {taken[path.name]} and {path} have the same name")
        for name, path in taken.items():
            if path.is_symlink() and path.resolve().name in taken.keys() - {name}:
                (home / name).symlink_to(path.resolve().name)
            elif path.is_dir():
                shutil.copytree(path, home / name, symlinks=True)
            else:
                shutil.copy(path, home / name)


def _usual_directories(root: Path, layout: Layout) -> list[Path]:
    return [root / layout.libdir, *(root / layout.prefix / name for name in ("bin", "include", "lib"))]


def make_usual_directories(root: Path, layout: Layout) -> None:
    """Many Makefiles count on these being there."""
    for directory in _usual_directories(root, layout):
        directory.mkdir(parents=True, exist_ok=True)


def tidy(root: Path, layout: Layout) -> None:
    """Move libraries from `lib` to the distro's directory for them, and drop the files that distros do not ship."""
    (root / layout.prefix / "share/info/dir").unlink(missing_ok=True)
    for path in list(entries(root)):
        if path.suffix == ".la" and (path.is_symlink() or path.is_file()):
            path.unlink()
    home = root / layout.libdir
    others = [root / layout.prefix / name for name in ("lib", "lib64")]
    for directory in (directory for directory in others if directory != home and directory.is_dir()):
        for path in sorted(directory.iterdir()):
            if _LIBRARY.fullmatch(path.name) and not (home / path.name).exists():
                _move(path, home / path.name)
    for file in home.glob("pkgconfig/*.pc"):
        _point_to(file, layout)
    for directory in [*_usual_directories(root, layout), *others]:
        if directory.is_dir() and not any(directory.iterdir()):
            directory.rmdir()


def _move(path: Path, new: Path) -> None:
    if (
        path.is_symlink()
        and _LIBRARY.fullmatch(path.readlink().name)
        and path.readlink().parent.name in ("lib", "lib64")
    ):
        new.symlink_to(path.readlink().name)
        path.unlink()
    else:
        path.rename(new)


def _point_to(file: Path, layout: Layout) -> None:
    """Make a pkg-config file name the directory that the libraries are in now."""
    old = rf"(\$\{{(?:exec_)?prefix\}}|/{layout.prefix})/lib(64)?(?![\w/])"
    text = file.read_text(encoding="latin-1")
    if (new := re.sub(old, rf"\1/{layout.libdir.relative_to(layout.prefix)}", text)) != text:
        file.chmod(0o644)
        file.write_text(new, encoding="latin-1")
