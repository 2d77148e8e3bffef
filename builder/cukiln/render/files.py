"""The files of one cell."""

import io
import os
import re
import shutil
import zipfile
from functools import cache
from pathlib import Path
from typing import NamedTuple, cast

import msgspec

import cukiln.kit
from cukiln.errors import InputError
from cukiln.matrix.model import Cell, Matrix
from cukiln.matrix.support import BackendName, refusal
from cukiln.render.changelog import changelog, rpm_date
from cukiln.render.kinds import LDFLAGS, cxxflags, kind_of
from cukiln.render.own_spec import own_spec
from cukiln.render.root import make_root
from cukiln.render.templates import Templates
from cukiln.render.upstream import carried_sources, source_note, source_url
from cukiln.render.variant import Variant, build_description, debug_description, make_variant
from cukiln.toolchain.lockfile import Lock
from cukiln.toolchain.spec_text import further_files

KIT = "kit.pyz"
DESCRIPTION = "build.json"
DEBUG_DESCRIPTION = "build-debuginfo.json"
CONTAINERFILE = "Containerfile"
_ALSO_RUNS = {"python": ("cmake",)}  # a wheel may be built by CMake
_BACKEND_FILES: dict[str, BackendName] = {CONTAINERFILE: "container", "mock.cfg": "mock"}


class Rendered(NamedTuple):
    files: dict[str, bytes | Path]
    left_out: dict[str, str]  # file -> why it cannot work


def patch_files(lock: Lock) -> dict[str, Path]:
    """The patches, in order, under names that are safe in a spec and a shell. With a user's spec they keep theirs."""
    numbered = not lock.matrix.package.spec
    return {
        f"{number:04}-" * numbered + re.sub(r"[^A-Za-z0-9._+-]", "_", path.name): path
        for number, path in enumerate(lock.patches(), 1)
    }


class Renderer:
    """Renders cells without a network. With `sources`, the source archive is fetched and added to each cell's files."""

    def __init__(self, matrix: Matrix, lock: Lock, *, sources: bool = False) -> None:
        self.matrix, self.lock = matrix, lock
        self.templates = Templates(matrix.templates, {"package.spec": own_spec(matrix)} if matrix.package.spec else {})
        self.patches = patch_files(lock)
        self.common: dict[str, bytes | Path] = {
            KIT: kit_archive(matrix.package.recipe, bool(matrix.package.spec)),
            **self.patches,
        }
        self.source_name = lock.source_name()
        if sources:
            self.source_name = lock.source().name
            self.common[self.source_name] = lock.source().path
            lock.sources()
        self.further = carried_sources(lock)
        if sources:
            self.common |= {one.name: lock.sources()[one.for_kit.place].path for one in self.further}
        own = {KIT, DESCRIPTION, DEBUG_DESCRIPTION, *_BACKEND_FILES, f"{matrix.package.name}.spec", self.source_name}
        for path in further_files(matrix).values():
            if path.name in (*own, *(one.name for one in self.further)):
                raise InputError(f"{path}: the source package has another file of this name", "rename it")
            self.common[path.name] = path

    def _variant(self, cell: Cell) -> Variant:
        own = self.matrix.templates
        return make_variant(self.matrix.package, cell, own_template=bool(own and (own / "spec.j2").exists()))

    def context(self, cell: Cell) -> dict[str, object]:
        """What every template sees."""
        package = self.matrix.package
        return {
            "matrix": self.matrix.file,
            "package": package,
            "cell": cell,
            "distro": cell.target,
            "variant": self._variant(cell),
            "source": self.source_name,
            "source_url": source_url(package.source, self.source_name),
            "source_note": source_note(package.source, self.lock.pin_of()),
            "sources": self.further,
            "patches": list(self.patches),
            "date": rpm_date(self.lock.file.date),
            "changelog": changelog(package, cell, self.lock.file.date),
            "epoch": self.lock.epoch,
            "root": make_root(self.matrix, self.lock, cell),
            "cxxflags": cxxflags(cell.cpu),
            "ldflags": LDFLAGS,
        }

    def render(self, cell: Cell) -> Rendered:
        package, context = self.matrix.package, self.context(cell)
        left_out = {name: reason for name, backend in _BACKEND_FILES.items() if (reason := refusal(cell, backend))}
        templates = kind_of(cell).templates(package)
        templates |= {name: f"{name}.j2" for name in _BACKEND_FILES if name not in left_out}
        files = {name: self.templates.render(template, context).encode() for name, template in templates.items()}
        descriptions = {DESCRIPTION: build_description(package, cell)}
        if self._variant(cell).distro_debuginfo:
            descriptions[DEBUG_DESCRIPTION] = debug_description(package, cell)
        further = {"sources": [one.for_kit._asdict() for one in self.further], "absent": self.lock.absent_submodules}
        for description in descriptions.values():
            cast("dict[str, object]", description["options"]).update({key: one for key, one in further.items() if one})
        files |= {name: msgspec.json.format(msgspec.json.encode(value)) + b"\n" for name, value in descriptions.items()}
        # Rendered files win, in case the lock gives the archive a name like mock.cfg.
        return Rendered({**self.common, **files}, left_out)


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


def _is_run(file: Path, recipe: str, own_spec: bool) -> bool:
    """Whether a build with this recipe runs a file of the kit. The probe is only for `init`."""
    top, *below = file.parts
    if top == "recipes" and len(below) > 1:
        return below[0] in (recipe, *_ALSO_RUNS.get(recipe, ()))
    return top != "probe" and (top != "spec.py" or own_spec)


@cache
def kit_archive(recipe: str | None = None, own_spec: bool = False) -> bytes:
    """kit.pyz, with the parts that a recipe runs, or else all. It is uncompressed, so it does not depend on zlib."""
    package = Path(cukiln.kit.__file__).parent
    files = {name: (package / name).read_bytes() for name in ("README", "LICENSE")}
    sources = sorted(path for path in package.rglob("*") if path.suffix in (".py", ".h", ".c", ".cpp"))
    sources = [path for path in sources if not recipe or _is_run(path.relative_to(package), recipe, own_spec)]
    files |= {f"kit/{path.relative_to(package)}": path.read_bytes() for path in sources}
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, data in {"__main__.py": b"from kit.main import main\n\nmain()\n", **files}.items():
            archive.writestr(zipfile.ZipInfo(name), data)
    return buffer.getvalue()
