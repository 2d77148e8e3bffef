"""The installed files, one tree per package, and their way into a build root."""

from __future__ import annotations

import glob
import os
import re
import shutil
import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from .. import KitError
from ..description import WORK, Description, Layout, tool
from ..driver import DRIVER_LIBRARY
from ..process import check
from .exports import needed_packages

STAGE = WORK / "stage"
OWN_NAMES = WORK / "own-names.regex"
DEVEL_REQUIRES = WORK / "devel.requires"
SONAMES = WORK / "sonames"

# Directories that the distro owns.
_SYSTEM_DIRECTORIES = ["bin", "sbin", "libexec", "include", "local/bin", "local/include", "local/lib", "local/lib64"]
_SYSTEM_DIRECTORIES += [f"share/{name}" for name in ("aclocal", "cmake", "doc", "info", "locale", "pkgconfig")]
_SYSTEM_DIRECTORIES += [f"share/man/man{section}" for section in range(1, 10)]
_OUTSIDE_PREFIX = ("etc/ld.so.conf.d", "etc/profile.d", "opt", "var/lib")


def _write_lines(file: Path, lines: Iterable[str]) -> None:
    file.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")


def place(component: str, path: Path) -> Path:
    """Where a component ("runtime", "devel", ...) keeps the file that installs as `path`."""
    staged = STAGE / component / path
    staged.parent.mkdir(parents=True, exist_ok=True)
    return staged


def entries(tree: Path) -> Iterator[Path]:
    for directory, subdirectories, files in os.walk(tree):
        subdirectories.sort()
        yield from (Path(directory, name) for name in subdirectories + sorted(files))


def is_linked_elf(path: Path) -> bool:
    if path.is_symlink() or not path.is_file():
        return False
    with path.open("rb") as file:
        header = file.read(20)
    return header[:4] == b"\x7fELF" and header[16] in (2, 3) and header[18] != 190  # 190: GPU code


def add_licences(description: Description, layout: Layout, directory: Path) -> None:
    """Stage the licence files that lie in one directory of the source."""
    home = layout.prefix / "share/licenses" / description.name / directory.name
    for file in sorted(directory.iterdir()):
        if re.match(r"LICEN[CS]E|COPYING|NOTICE", file.name, re.IGNORECASE) and file.is_file():
            shutil.copyfile(file, place("runtime", home / file.name))


def _present_sonames(description: Description, layout: Layout) -> list[str]:
    """The sonames that the matrix promises. A library that changes its own breaks the programs that use it."""
    sonames = list(description.options.get("sonames", []))
    libraries = STAGE.glob(f"*/{layout.libdir}/*.so*")
    installed = sorted(file.name for file in libraries if STAGE / "devel" not in file.parents)
    if missing := [soname for soname in sonames if soname not in installed]:
        have = ", ".join(installed) or "none"
        raise KitError(f"{missing[0]} is not among the installed libraries ({have}): update package.sonames")
    return sonames


def finish(description: Description, layout: Layout) -> None:
    """Add the licence, list what -devel requires, strip the binaries, and set modes that do not depend on the umask."""
    add_licences(description, layout, Path())
    _write_lines(DEVEL_REQUIRES, devel_requires(description))
    _write_lines(SONAMES, _present_sonames(description, layout))
    if description.options["debuginfo"]:
        (STAGE / "debuginfo").mkdir(exist_ok=True)  # it has its list even if there is no binary
    objcopy = tool("OBJCOPY", "objcopy")
    for tree in sorted(STAGE.iterdir()):
        for binary in list(filter(is_linked_elf, entries(tree))):
            binary.chmod(binary.stat().st_mode | 0o200)  # projects may install it read-only
            link = []
            if description.options["debuginfo"]:
                debug = place("debuginfo", layout.prefix / "lib/debug" / f"{binary.relative_to(tree)}.debug")
                check([objcopy, "--only-keep-debug", binary, debug])
                debug.chmod(0o644)
                link = [f"--add-gnu-debuglink={debug}"]
            check([objcopy, "--strip-unneeded", *link, binary])
    for path in entries(STAGE):
        if not path.is_symlink():
            path.chmod(0o755 if path.is_dir() or path.stat().st_mode & 0o100 else 0o644)


def own_names(files: Sequence[Path]) -> str:
    """A regular expression of what rpm would find that these files provide. A soname is always some file's name."""
    names = {file.name for file in files if re.search(r"\.so($|\.)", file.name) and file.suffix != ".debug"}
    names |= {f"pkgconfig({file.stem})" for file in files if file.suffix == ".pc"}
    # Brackets, because rpm eats backslashes.
    plain = (re.sub(r"[.+()$|]", r"[\g<0>]", name) for name in sorted(names))
    exact = (re.sub(r"(\[[.+()$|]\])|[^\w,=@~-]", lambda match: match[1] or ".", name) for name in plain)
    return "|".join([*exact, f"{DRIVER_LIBRARY}[.0-9]*"])


def devel_requires(description: Description) -> list[str]:
    """The packages that the staged CMake and pkg-config files need."""
    return needed_packages(entries(STAGE / "devel"), description.options["export_signs"])


def _listed(path: Path) -> str:
    """A path as `%files` reads it. Each rpm release escapes in its own way, but to all of them `?` is any character."""
    if re.search(r"[\x00-\x1f\x7f\udc80-\udcff]", str(path)):
        raise KitError(f"cannot package {str(path)!r}: rpm takes no name with a control character, or not in UTF-8")
    if re.search(r'[%"\\*?\[\]{}]', str(path)):
        return re.sub(r"""[%"'\\*?\[\]{} ]""", "?", f"/{path}")
    return f'"/{path}"'


def install(root: Path, layout: Layout) -> None:
    """Merge the trees into `root`, and list each one's files."""
    system = _system_directories(layout)
    for tree in sorted(STAGE.iterdir()):
        for staged in entries(tree):
            path = staged.relative_to(tree)
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            if staged.is_symlink() or staged.is_file():
                shutil.copy(staged, root / path, follow_symlinks=False)
            elif path not in system:
                (root / path).mkdir(exist_ok=True)
    write_lists(root, layout)
    OWN_NAMES.write_text(own_names(list(entries(STAGE))), encoding="utf-8")


def _system_directories(layout: Layout) -> set[Path]:
    shared = [layout.prefix / name for name in (*_SYSTEM_DIRECTORIES, "share/licenses", "lib/debug")]
    shared += [layout.libdir / "cmake", layout.libdir / "pkgconfig", *map(Path, _OUTSIDE_PREFIX)]
    return {directory for path in shared for directory in (path, *path.parents)}


def _as_installed(root: Path, path: Path) -> list[Path]:
    """What a distro's scripts have made of a file: they compress manuals, compile Python and remove libtool's files."""
    plain = re.sub(r"\.(gz|bz2|xz|zst)$", "", path.name)
    forms = (path.with_name(plain + ending) for ending in (".gz", ".bz2", ".xz", ".zst", ""))
    found = [path] if os.path.lexists(root / path) else [form for form in forms if os.path.lexists(root / form)]
    if path.suffix == ".py":
        cache = path.with_name("__pycache__")
        compiled = sorted((root / cache).glob(f"{glob.escape(path.stem)}.*.pyc"))
        found += [cache, *(cache / file.name for file in compiled)] if compiled else []
    return found


def write_lists(root: Path, layout: Layout) -> None:
    """Write each tree's `%files` list to .kit/<component>.files and, less the sonames that the spec names, .others."""
    system, licences = _system_directories(layout), layout.prefix / "share/licenses"
    named = (
        {_listed(layout.libdir / soname) for soname in SONAMES.read_text(encoding="utf-8").split()}
        if SONAMES.exists()
        else ()
    )
    for tree in sorted(STAGE.iterdir()):
        lines = []
        for path in (path for staged in entries(tree) for path in _as_installed(root, staged.relative_to(tree))):
            if (root / path).is_symlink() or (root / path).is_file():
                mark = "%license " if licences in path.parents else "%config(noreplace) " * (path.parts[0] == "etc")
                lines.append(mark + _listed(path))
            elif path not in system:
                lines.append(f"%dir {_listed(path)}")
        _write_lines(WORK / f"{tree.name}.files", dict.fromkeys(lines))
        _write_lines(WORK / f"{tree.name}.others", (line for line in dict.fromkeys(lines) if line not in named))


if __name__ == "__main__":  # python -m kit.packaging.stage ROOT PREFIX LIBDIR
    write_lists(Path(sys.argv[1]), Layout(*(Path(name.lstrip("/")) for name in sys.argv[2:])))
