"""The files of one cell."""

import datetime
import os
import re
import shutil
from pathlib import Path
from typing import NamedTuple

import msgspec

from cukiln.matrix.model import Cell, Matrix
from cukiln.matrix.support import BackendName, refusal
from cukiln.render.kit import kit_archive
from cukiln.render.templates import Templates
from cukiln.render.variant import build_description, make_variant
from cukiln.toolchain.lock import Lock

KIT = "kit.pyz"
DESCRIPTION = "build.json"
_BACKEND_FILES: dict[str, BackendName] = {"Containerfile": "container", "mock.cfg": "mock"}


class Rendered(NamedTuple):
    files: dict[str, bytes | Path]
    left_out: dict[str, str]  # file -> why it cannot work


def spec_name(matrix: Matrix) -> str:
    return f"{matrix.package.name}.spec"


def patch_files(lock: Lock) -> dict[str, Path]:
    """The patches, in order, under names that are safe in a spec and a shell."""
    return {
        f"{number:04}-{re.sub(r'[^A-Za-z0-9._+-]', '_', path.name)}": path
        for number, path in enumerate(lock.patches(), 1)
    }


def _changelog_date(date: datetime.date) -> str:
    weekday, month, *_ = date.ctime().split()  # English in any locale
    return f"{weekday} {month} {date.day:02} {date.year}"


class Renderer:
    """Needs no network. With `sources`, the source archive is fetched and is one of each cell's files."""

    def __init__(self, matrix: Matrix, lock: Lock, *, sources: bool = False) -> None:
        self.matrix, self.lock = matrix, lock
        self.templates = Templates(matrix.templates)
        self.patches = patch_files(lock)
        self.common: dict[str, bytes | Path] = {KIT: kit_archive(), **self.patches}
        self.source_name = lock.source_name()
        if sources:
            self.source_name = lock.source().name
            self.common[self.source_name] = lock.source().path

    def render(self, cell: Cell) -> Rendered:
        package = self.matrix.package
        context = {
            "matrix": self.matrix.file,
            "package": package,
            "cell": cell,
            "distro": cell.target,
            "variant": make_variant(package, cell),
            "source": self.source_name,
            "patches": list(self.patches),
            "date": _changelog_date(self.lock.file.date),
        }
        left_out = {name: reason for name, backend in _BACKEND_FILES.items() if (reason := refusal(cell, backend))}
        templates = {spec_name(self.matrix): "spec.j2"} | {n: f"{n}.j2" for n in _BACKEND_FILES if n not in left_out}
        files = {name: self.templates.render(template, context).encode() for name, template in templates.items()}
        files[DESCRIPTION] = msgspec.json.format(msgspec.json.encode(build_description(package, cell))) + b"\n"
        return Rendered({**files, **self.common}, left_out)


def lay_out(files: dict[str, bytes | Path], directory: Path, epoch: int) -> Path:
    """Write a cell's files for a build. Modes and times are fixed, because a source package records them."""
    directory.mkdir(parents=True)
    for name, content in files.items():
        path = directory / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, bytes):
            path.write_bytes(content)
        else:
            shutil.copyfile(content, path)
        path.chmod(0o644)
        os.utime(path, (epoch, epoch))
    return directory
