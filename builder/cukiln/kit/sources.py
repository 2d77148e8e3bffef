"""Unpack the source, and put the further sources into it."""

from __future__ import annotations

import os
import shutil
import stat
import tempfile
import zipfile
from pathlib import Path
from typing import NamedTuple

from . import KitError, PlanError
from .description import Description, Layout
from .packaging import stage
from .process import check


class Further(NamedTuple):
    """An entry of `sources` in build.json."""

    archive: str  # a file beside build.json
    sha256: str | None  # the kit ignores it, but a change must make the cell stale
    place: str
    is_tree: bool
    subdirectory: str | None
    fetch: str | None


def further_sources(description: Description) -> list[Further]:
    return [Further(**entry) for entry in description.options.get("sources", ())]


def unpack(archive: Path, into: Path = Path(), subdirectory: str | None = None) -> None:
    """Unpack an archive, dropping a single top directory so that patches apply with -p1. Paths with .. are refused."""
    with tempfile.TemporaryDirectory(dir=into) as name:
        whole = top = Path(name).resolve()
        if zipfile.is_zipfile(archive) and archive.suffix != ".tar":
            with zipfile.ZipFile(archive) as contents:
                for member in contents.infolist():
                    path = Path(contents.extract(member, top))
                    if member.external_attr >> 16 & stat.S_IXUSR:
                        path.chmod(0o755)
        else:
            check(["tar", "--extract", "--no-same-owner", "--no-same-permissions", "--file", archive, "-C", top])
        entries = list(top.iterdir())
        if len(entries) == 1 and entries[0].is_dir() and not entries[0].is_symlink():
            top = entries[0]
        chosen = _chosen_directory(archive, [top, whole], subdirectory) if subdirectory else top
        for entry in list(chosen.iterdir()):
            entry.rename(into / entry.name)
        if subdirectory:  # its licence is in the parent directories, which are not copied
            for licence in sorted([*top.glob("LICEN[CS]E*"), *top.glob("*.dist-info/**/LICEN[CS]E*")]):
                if licence.is_file() and not licence.is_symlink() and not os.path.lexists(into / licence.name):
                    licence.rename(into / licence.name)


def _chosen_directory(archive: Path, tops: list[Path], subdirectory: str) -> Path:
    for top in tops:
        if (chosen := top / subdirectory).is_dir() and chosen.resolve().is_relative_to(top):
            return chosen.resolve()
    there = ", ".join(sorted(path.name for path in tops[0].iterdir() if path.is_dir())[:12]) or "none"
    raise PlanError(f"package.sources: {archive.name} has no directory {subdirectory}; those at its top are {there}")


def place(description: Description, archives: Path) -> None:
    """Put each further source in place, replacing what was there. One that goes inside another is placed after it."""
    root = Path.cwd()
    for one in sorted(further_sources(description), key=lambda one: len(Path(one.place).parts)):
        target, archive = Path(one.place), archives / one.archive
        if not Path(os.path.realpath(target.parent)).is_relative_to(root):
            raise PlanError(f"package.sources: {target} leads out of the source, through a symbolic link")
        print(f"Source {one.archive} as {target}", flush=True)
        if target.is_dir() and not target.is_symlink():
            if not one.is_tree:
                raise PlanError(f"package.sources: {target} is a directory; give `file` the path of the file itself")
            shutil.rmtree(target)
        target.parent.mkdir(parents=True, exist_ok=True)
        target.unlink(missing_ok=True)
        if not one.is_tree:
            shutil.copyfile(archive, target)
            continue
        target.mkdir()
        try:
            unpack(archive, target, one.subdirectory)
        except PlanError:
            raise
        except KitError:
            raise PlanError(f"package.sources: cannot unpack {one.archive}; `file` takes a file as it is") from None


def add_licences(description: Description, layout: Layout) -> None:
    """Stage the further sources' licence files, because their code ends up in the packages."""
    for one in further_sources(description):
        if Path(one.place).is_dir():
            stage.add_licences(description, layout, Path(one.place))
