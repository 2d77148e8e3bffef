"""The modes and marks that a package records for its files, where they are not the usual ones.

The staged files themselves get 0644 or 0755, so that the build's later steps can read them whoever runs them.
"""

from __future__ import annotations

import json
import stat
from pathlib import Path
from typing import NamedTuple

from ..description import WORK
from . import findings
from .tree import STAGE, entries, installed_path, is_linked_elf

_FILE = WORK / "marks.json"


class Marks(NamedTuple):
    """The unusual modes and the marks of files, keyed by their paths on the target."""

    modes: dict[str, int]
    kinds: dict[str, str]  # "doc" or "config"

    def kind(self, path: Path) -> str | None:
        return self.kinds.get(str(path), "config" if path.parts[0] == "etc" else None)

    def save(self) -> None:
        _FILE.write_text(json.dumps(self), encoding="utf-8")

    @classmethod
    def load(cls) -> Marks:
        return cls(*json.loads(_FILE.read_text(encoding="utf-8"))) if _FILE.exists() else cls({}, {})


def normalise_modes(marks: Marks) -> None:
    """Give the staged files the usual modes, and record the modes of those that are private.

    Libraries and development files are made readable anyway. A private mode on one comes from a careless copy.
    """
    widened = []
    for staged in entries(STAGE):
        if stat.S_ISLNK(mode := staged.lstat().st_mode):
            continue
        if stat.S_IMODE(mode) != (usual := 0o755 if stat.S_ISDIR(mode) or mode & 0o100 else 0o644):
            staged.chmod(usual)
        if mode & 0o004 or str(path := installed_path(staged)) in marks.modes or not path.parts:
            continue
        if {STAGE / "devel", STAGE / "static"} & {*staged.parents} or (".so" in path.name and is_linked_elf(staged)):
            widened.append(path)
        else:
            marks.modes[str(path)] = mode & 0o750
    if widened:
        text = f"{findings.first_of(widened)} was installed readable only by its owner, but is packaged readable by all"
        hint = "to keep it private, give it a `mode` under package.files"
        findings.report("file-mode", "warning", widened[0], text, hint, widened)
