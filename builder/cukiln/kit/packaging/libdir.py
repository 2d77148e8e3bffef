"""Move the libraries that a project installs to a literal `lib` or `lib64` into the distro's directory for them."""

from __future__ import annotations

import os
import re
from collections.abc import Collection
from pathlib import Path

from ..description import Layout
from .deb.depends import linkage
from .tree import entries, is_directory, is_file, is_linked_elf, make_writable, remove_if_empty

_LIBRARY = re.compile(r"lib.*\.(a|so(\..*)?)")
# A variable or a root, and the path that follows it.
_PATH = re.compile(r"(\$\{[\w.-]+\}|(?<![\w./}-])|(?<=-L))((?:/+[\w.+-]+)+)(?![\w.+-])")
_PREFIX_VARIABLES = ("${_IMPORT_PREFIX}", "${PACKAGE_PREFIX_DIR}", "${prefix}", "${exec_prefix}")
_OWN_DIRECTORY = ("${CMAKE_CURRENT_LIST_DIR}", "${pcfiledir}")


def relocate(root: Path, layout: Layout) -> None:
    """Move the libraries, unless a file refers to them in a way that cannot be corrected. The audit then warns."""
    for name in ("lib", "lib64"):
        if (old := layout.prefix / name) != layout.libdir and is_directory(root / old):
            _relocate(root, old, layout)


def _relocate(root: Path, old: Path, layout: Layout) -> None:
    libraries = [path for path in sorted((root / old).iterdir()) if _LIBRARY.fullmatch(path.name) and not path.is_dir()]
    names, home = {path.name for path in libraries}, root / layout.libdir
    pc_files = sorted((root / old).glob("pkgconfig/*.pc"))
    if (
        not (names or pc_files)
        or any(os.path.lexists(home / name) for name in names)
        or any(map(_looks_nearby, libraries))
    ):
        return
    texts = {}
    staying = {path.name for path in (root / old).iterdir()} - names - {"pkgconfig"}
    for file in filter(is_file, entries(root)):
        if file.suffix in (".cmake", ".pc"):
            texts[file] = _rewritten(
                os.fsdecode(file.read_bytes()), file.parent.relative_to(root), old, names, staying, layout
            )
    if None in texts.values():
        return
    for file, text in texts.items():
        if text is not None and os.fsencode(text) != file.read_bytes():
            make_writable(file)
            file.write_bytes(os.fsencode(text))
    # CMake looks in lib/cmake on every distro, but pkg-config does not look in lib/pkgconfig.
    moves = {path: home / path.name for path in libraries}
    moves |= {path: new for path in pc_files if not os.path.lexists(new := home / "pkgconfig" / path.name)}
    _move(root, moves)
    for directory in (root / old / "pkgconfig", root / old):
        remove_if_empty(directory, root)
    print(f"-- Moved from /{old} to /{layout.libdir}: {', '.join(path.name for path in moves)}", flush=True)


def _looks_nearby(library: Path) -> bool:
    """Whether it has a run path that leads from its own directory to another."""
    run_path = linkage(library).run_path.split(":") if is_linked_elf(library) else []
    places = (
        re.sub(r"^\$(ORIGIN|\{ORIGIN\})", lambda _: str(library.parent), entry)
        for entry in run_path
        if entry.startswith("$")
    )
    return any(Path(place).is_dir() and not library.parent.samefile(place) for place in places)


def _rewritten(
    text: str, directory: Path, old: Path, names: Collection[str], staying: Collection[str], layout: Layout
) -> str | None:
    """A CMake or pkg-config file with the libraries' new paths.

    None if it refers to one in a way that is not understood.
    """
    is_moving = directory == old / "pkgconfig"
    understood, is_redefined = 0, False

    def replace(match: re.Match[str]) -> str:
        nonlocal understood, is_redefined
        variable, path = match.groups()
        if variable in _OWN_DIRECTORY:
            base = Path("/", directory)
        elif variable in _PREFIX_VARIABLES or (variable and path.rpartition("/")[2] in names):
            base = Path("/", layout.prefix)
        elif not variable:
            base = Path("/")
        else:
            return match[0]
        target = Path(os.path.normpath(base / path.lstrip("/")))
        if target == Path("/", old):
            target, is_redefined = Path("/", layout.libdir), True
        elif target.parent == Path("/", old) and target.name in names:
            target = Path("/", layout.libdir, target.name)
            understood += 1
        elif not (is_moving and variable in _OWN_DIRECTORY):
            return match[0]
        if is_moving and variable in _OWN_DIRECTORY:
            base = Path("/", layout.libdir, "pkgconfig")
        return f"{variable}/{os.path.relpath(target, base)}"

    new = _PATH.sub(replace, text)
    if is_redefined and any(f"}}/{name}" in text for name in staying):  # as in ${libdir}/plugins
        return None
    named = [name for name in re.findall(r"/(lib[\w.+-]+)", text) if name in names]
    return new if understood == len(named) else None


def _move(root: Path, moves: dict[Path, Path]) -> None:
    """Move the files, and adjust symbolic links so that each still points at the same file."""
    for link in [path for path in entries(root) if path.is_symlink()]:
        written = link.readlink()
        target = Path(
            os.path.normpath(root / written.relative_to("/") if written.is_absolute() else link.parent / written)
        )
        if link in moves or target in moves:
            link.unlink()
            link.symlink_to(os.path.relpath(moves.get(target, target), moves.get(link, link).parent))
    for path, new in moves.items():
        new.parent.mkdir(parents=True, exist_ok=True)
        path.rename(new)
