"""The stage: one tree of installed files for each package, and the small tools that work on such trees."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path

from ..description import WORK, Description
from ..options import Packaging

STAGE = WORK / "stage"
DEVEL_REQUIRES = WORK / "devel.requires"  # a package on each line
# These stay under /usr whatever the prefix is, in a directory named after the package.
LICENCES, DOCUMENTS = Path("usr/share/licenses"), Path("usr/share/doc")
HEADER_SUFFIXES = (".h", ".hh", ".hpp", ".hxx", ".cuh", ".inl")


def settings(description: Description) -> Packaging:
    return description.options.get("packaging", {})


def place(component: str, path: Path) -> Path:
    """Where a component ("runtime", "devel", ...) keeps the file that installs as `path`."""
    staged = STAGE / component / path
    staged.parent.mkdir(parents=True, exist_ok=True)
    return staged


def entries(tree: Path) -> Iterator[Path]:
    for directory, subdirectories, files in os.walk(tree):
        subdirectories.sort()
        yield from map(Path(directory).joinpath, subdirectories + sorted(files))


def relative_entries(tree: Path) -> Iterator[tuple[Path, bool]]:
    """The entries in the same order, relative to the tree, each with whether it is a directory and no link."""
    for directory, subdirectories, files in os.walk(tree):
        subdirectories.sort()
        parent = Path(directory).relative_to(tree)
        yield from ((parent / name, is_directory(Path(directory, name))) for name in subdirectories)
        yield from ((parent / name, False) for name in sorted(files))


def is_file(path: Path) -> bool:
    return path.is_file() and not path.is_symlink()


def is_directory(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()


def installed_path(staged: Path) -> Path:
    """The path on the target, relative to its root, of something in the stage."""
    return Path(*staged.parts[len(STAGE.parts) + 1 :])


def staged_files() -> dict[Path, Path]:
    """Every file and link of the stage, by its path on the target."""
    trees = sorted(STAGE.glob("*"))
    return {path: tree / path for tree in trees for path, directory in relative_entries(tree) if not directory}


def remove(path: Path, top: Path) -> None:
    """Remove a file, and the directories below `top` that this leaves empty."""
    path.unlink()
    remove_if_empty(path.parent, top)


def remove_if_empty(directory: Path, top: Path) -> None:
    while directory != top and is_directory(directory) and not any(directory.iterdir()):
        directory.rmdir()
        directory = directory.parent


def make_writable(path: Path) -> None:
    """Projects may install a file read-only."""
    path.chmod(path.stat().st_mode | 0o200)


def is_linked_elf(path: Path) -> bool:
    if path.name.endswith(HEADER_SUFFIXES) or not is_file(path):
        return False
    with path.open("rb") as file:
        header = file.read(20)
    return (
        len(header) == 20 and header[:4] == b"\x7fELF" and header[16] in (2, 3) and header[18] != 190
    )  # 190: GPU code
