"""Remove the build's own paths and times from the installed files."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Mapping
from pathlib import Path

from ..cpu import MULTIARCH
from ..description import WORK, Description, Layout
from ..process import check
from . import foreign, libdir
from .deb.depends import linkage
from .tree import entries, is_linked_elf, settings

_SEARCHED_ANYWAY = re.compile(rf"(/usr)?/lib(64|/(?:{MULTIARCH}))?")
_SET_RUN_PATH = """\
if("$ENV{NEW}" STREQUAL "")
  file(RPATH_REMOVE FILE "$ENV{FILE}")
else()
  file(RPATH_CHANGE FILE "$ENV{FILE}" OLD_RPATH "$ENV{OLD}" NEW_RPATH "$ENV{NEW}")
endif()
"""


def prepare(root: Path, description: Description, layout: Layout, paths_on_target: Mapping[str, str]) -> None:
    """Make an installed tree fit for the target."""
    mpi_libdir = settings(description).get("mpi_libdir")
    rename_paths(root, paths_on_target)
    if mpi_libdir:
        names = (f"libmpi{part}.so" for part in ("", "cxx", "fort", "_mpifh", "_usempif08", "_usempi_ignore_tkr"))
        rename_paths(root, {f"/usr/lib64/{name}": f"{mpi_libdir}/{name}" for name in names})
    libdir.relocate(root, layout)
    foreign.carry(root, description, layout)
    trim_run_paths(root, [mpi_libdir])
    foreign.rename_needed(root, description)
    fix_archive_times(root)


def rename_paths(root: Path, targets: Mapping[str, str]) -> None:
    """Replace each of these directories in the CMake and pkg-config files. The first that matches counts."""
    pattern = re.compile(rf"({'|'.join(map(re.escape, targets))})(?!\w)")
    for path in entries(root):
        if path.suffix in (".cmake", ".pc") and path.is_file() and not path.is_symlink():
            text = os.fsdecode(path.read_bytes())
            if pattern.search(text):
                path.chmod(path.stat().st_mode | 0o200)
                path.write_bytes(os.fsencode(pattern.sub(lambda match: targets[match[0]], text)))


def _is_useful(entry: str, binary: Path, root: Path) -> bool:
    """Whether a run path leads to a directory of the package."""
    origin = re.match(r"\$(ORIGIN|\{ORIGIN\})(?=/|$)", entry)
    place = f"/{binary.parent.relative_to(root)}{entry[origin.end() :]}" if origin else entry
    if not place.startswith("/") or (not origin and _SEARCHED_ANYWAY.fullmatch(os.path.normpath(place))):
        return False
    return "$" in place or (root / os.path.normpath(place).lstrip("/")).is_dir()  # only the loader knows $LIB


def trim_run_paths(root: Path, kept: Collection[str | None] = ()) -> None:
    """Keep the run paths by which the package finds its own libraries, and those in `kept`. Drop all others."""
    script = WORK / "run-path.cmake"
    for binary in filter(is_linked_elf, entries(root)):
        old = linkage(binary).run_path
        useful = (entry for entry in old.split(":") if entry in kept or _is_useful(entry, binary, root))
        new = ":".join(dict.fromkeys(useful))
        if new != old:
            script.write_text(_SET_RUN_PATH, encoding="utf-8")
            binary.chmod(binary.stat().st_mode | 0o200)
            check(["cmake", "-P", script], env={**os.environ, "FILE": str(binary), "OLD": old, "NEW": new})


def fix_archive_times(root: Path) -> None:
    """Not every `ar` is deterministic by default. Give the members of static libraries one time, owner and mode."""
    for path in entries(root):
        if path.suffix == ".a" and path.is_file() and not path.is_symlink():
            path.chmod(path.stat().st_mode | 0o200)
            with path.open("r+b") as archive:
                is_archive = archive.read(8) == b"!<arch>\n"
                while is_archive and len(header := archive.read(60)) == 60:
                    size = int(header[48:58])
                    if header[16:28].strip():  # the table of long names has none
                        archive.seek(-44, os.SEEK_CUR)
                        archive.write(f"{0:<12}{0:<6}{0:<6}{644:<8}".encode() + header[48:])
                    archive.seek(size + size % 2, os.SEEK_CUR)
