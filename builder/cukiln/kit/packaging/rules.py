"""Apply the matrix's `package.files` to the stage."""

from __future__ import annotations

import difflib
import os
import re
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from .. import KitError
from ..description import WORK, Layout
from ..options import Rule
from . import components
from .marks import Marks
from .paths import glob_pattern, matched_part, resolve
from .tree import STAGE, entries, is_directory, place

_UNSORTED = WORK / "unsorted"


class _Entry(NamedTuple):
    """A file, a link or a directory, and what the rules have made of it so far."""

    source: Path
    component: str
    is_directory: bool
    stands_alone: bool  # it is not a directory, or is one that the project left empty
    is_assigned: bool = False  # a rule has named its package
    mode: int | None = None
    mark: str | None = None


_Entries = dict[Path, _Entry]  # by the path on the target


def apply(rules: Sequence[Rule], layout: Layout, static: bool) -> Marks:
    if not rules:
        return Marks({}, {})
    shutil.rmtree(_UNSORTED, ignore_errors=True)
    STAGE.rename(_UNSORTED)
    found: _Entries = {}
    for tree in sorted(_UNSORTED.iterdir()):
        (STAGE / tree.name).mkdir(parents=True)
        for path in entries(tree):
            directory = is_directory(path)
            entry = _Entry(path, tree.name, directory, not directory or not any(path.iterdir()))
            found[path.relative_to(tree)] = entry
    for rule in rules:
        found = _apply(rule, found, layout, static)
    return _restage(found)


def _matches(rule: Rule, found: _Entries, layout: Layout) -> tuple[dict[Path, Path], set[Path]]:
    """Each path that the rule covers, with the outermost match above it; and the paths that its globs name."""
    covered: dict[Path, Path] = {}
    named: set[Path] = set()
    for written in rule["match"]:
        try:
            pattern = glob_pattern(written, layout)
        except re.error as error:
            raise KitError(f"package.files: {written} is not a glob: {error.msg}") from None
        hits = {path: top for path in found if (top := matched_part(pattern, path))}
        if not hits and not rule.get("optional"):
            close = difflib.get_close_matches(f"/{resolve(written, layout)}", [f"/{path}" for path in found], n=1)
            nearest = f" (the nearest is {close[0]})" if close else ""
            raise KitError(
                f"package.files: no installed file matches {written}{nearest}; correct it, or add `optional: true`"
            )
        covered = hits | covered
        named |= {path for path in hits if pattern.fullmatch(str(path))}
    return covered, named


def _apply(rule: Rule, found: _Entries, layout: Layout, static: bool) -> _Entries:
    covered, named = _matches(rule, found, layout)
    result = {path: entry for path, entry in found.items() if path not in covered}
    if rule.get("exclude"):
        return result
    destination, tops = rule.get("move"), sorted(set(covered.values()))
    if destination and not destination.endswith("/") and len(tops) > 1:
        raise KitError(
            f"package.files: /{tops[0]} and /{tops[1]} cannot both become {destination}; to move them into a "
            "directory, end it with a /"
        )
    new_paths = {path: _moved(path, top, destination, layout) for path, top in covered.items()}
    for path, new in new_paths.items():
        entry = found[path]
        link = str(entry.source.readlink()) if entry.source.is_symlink() else None
        if link and new != path:
            _repoint(entry.source, path, new, new_paths)
        if "package" in rule:
            entry = entry._replace(component=rule["package"], is_assigned=True)
        elif new != path and not entry.is_assigned and entry.component in ("runtime", "devel", "static"):
            entry = entry._replace(component=components.component(new, link, static))
        # `bin/*` and `share/x/**` mean files. A directory gets the mode only if a rule names it outright.
        is_meant = path in named and (not entry.is_directory or path in {resolve(one, layout) for one in rule["match"]})
        if "mode" in rule and is_meant:
            entry = entry._replace(mode=rule["mode"])
        if new in result and not (entry.is_directory and result[new].is_directory):
            raise KitError(
                f"package.files: /{path} cannot move to /{new}, which is taken; to move it into a directory, end "
                "that with a /"
            )
        result[new] = entry._replace(mark=rule.get("mark", entry.mark))
    return result


def _moved(path: Path, top: Path, destination: str | None, layout: Layout) -> Path:
    if not destination:
        return path
    return resolve(destination, layout) / path.relative_to(top.parent if destination.endswith("/") else top)


def _repoint(link: Path, old: Path, new: Path, moves: dict[Path, Path]) -> None:
    """Adjust a symbolic link that moves, so that it keeps its target, or follows the target if that moves too."""
    target = Path(os.path.normpath(Path("/", old.parent, link.readlink())).lstrip("/"))
    link.unlink()
    link.symlink_to(os.path.relpath(f"/{moves.get(target, target)}", f"/{new.parent}"))


def _restage(found: _Entries) -> Marks:
    marks = Marks({}, {})
    for path, entry in sorted(found.items()):
        if blocking := [one for one in path.parents if one in found and not found[one].is_directory]:
            raise KitError(f"package.files: /{path} would be inside /{blocking[0]}, which is not a directory")
        if entry.is_directory and entry.stands_alone:
            place(entry.component, path).mkdir(exist_ok=True)
        elif entry.stands_alone:
            entry.source.rename(place(entry.component, path))
        if entry.mode is not None:
            marks.modes[str(path)] = entry.mode
        elif entry.is_directory and not entry.source.stat().st_mode & 0o004:
            marks.modes[str(path)] = entry.source.stat().st_mode & 0o750
        if entry.mark:
            marks.kinds[str(path)] = entry.mark
    return marks
