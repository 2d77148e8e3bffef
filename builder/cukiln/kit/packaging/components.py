"""Sort installed files into the runtime, -devel and -static packages."""

from __future__ import annotations

import re
from pathlib import Path

from .. import KitError
from .tree import HEADER_SUFFIXES, STAGE, is_directory, place, relative_entries

_DEVEL_DIRECTORY = re.compile(r"(^|/)(include|cmake|pkgconfig|aclocal|man/man3)(/|$)")
_DEVEL_SUFFIXES = (*HEADER_SUFFIXES, ".cmake", ".pc", ".a")


def component(path: Path, link_target: str | None, static: bool) -> str:
    """The package of an installed file. `link_target` is where it points, if it is a symbolic link."""
    if static and path.suffix == ".a":
        return "static"
    # libx.so is a development file only if it links to a versioned library. Otherwise programs load it at run time.
    for_linker = path.suffix == ".so" and re.search(r"\.so\.\d|\d\.so$", link_target or "")
    if for_linker or path.suffix in _DEVEL_SUFFIXES or _DEVEL_DIRECTORY.search(str(path.parent)):
        return "devel"
    return "runtime"


def split(installed: Path, static: bool) -> None:
    found = [(path, directory, installed / path) for path, directory in relative_entries(installed)]
    files = {path: file for path, _, file in found if file.is_symlink() or file.is_file()}
    if not files:
        raise KitError(
            "the project installed nothing; turn on its install rules, or list the files under package.install"
        )
    directories = [file for _, directory, file in found if directory]
    empty = [path for path in directories if not any(path.iterdir())]
    for path, file in files.items():
        file.rename(place(component(path, str(file.readlink()) if file.is_symlink() else None, static), path))
    for directory in empty:
        path = directory.relative_to(installed)
        place("devel" if _DEVEL_DIRECTORY.search(str(path)) else "runtime", path).mkdir(exist_ok=True)
    for directory in directories:
        if not (mode := directory.stat().st_mode) & 0o004:  # it is private, and stays so
            for staged in filter(is_directory, (tree / directory.relative_to(installed) for tree in STAGE.iterdir())):
                staged.chmod(mode | 0o700)
    if static and not (STAGE / "static").exists():
        raise KitError("`static` is set, but the project installed no static library; set the option that builds one")
    for name in ("runtime", "devel"):
        (STAGE / name).mkdir(exist_ok=True)
