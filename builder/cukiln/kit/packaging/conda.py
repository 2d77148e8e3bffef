"""The conda-forge packages of a `local` build root, from their records in conda-meta."""

from __future__ import annotations

import json
import re
import shutil
from collections.abc import Collection
from functools import cache
from pathlib import Path
from typing import NamedTuple

from ..description import tool

# cukiln adds these to each prefix.
DEPENDS = ".cukiln-depends.json"  # the specs that each package depends on
LICENCES = ".cukiln-licences"  # a directory for each package that has licence files


class Record(NamedTuple):
    name: str
    version: str
    depends: tuple[str, ...]  # names
    files: frozenset[str]


def prefix() -> Path | None:
    """The environment that the compiler comes from. None where it is the distro's."""
    compiler = shutil.which(tool("CXX", "g++"))
    home = Path(compiler).resolve().parents[1] if compiler else None
    return home if home and (home / DEPENDS).is_file() else None


@cache
def _records(home: Path) -> dict[str, Record]:
    records, specs = {}, json.loads((home / DEPENDS).read_text(encoding="utf-8"))
    for file in sorted(home.glob("conda-meta/*.json")):
        note = json.loads(file.read_text(encoding="utf-8"))
        depends = [re.split(r"[\s<>=!~\[]", spec)[0] for spec in specs.get(note["name"], ())]
        files = frozenset(note.get("files", ()))
        records[note["name"]] = Record(note["name"], note["version"], tuple(depends), files)
    return records


def owner(path: Path) -> Record | None:
    """The package that holds a file, given by its real path."""
    if not (home := prefix()) or not path.is_relative_to(home):
        return None
    name = str(path.relative_to(home))
    return next((record for record in _records(home).values() if name in record.files), None)


def brought_by(record: Record, asked: Collection[str]) -> str | None:
    """The explicitly requested package that depends on this one most directly."""
    home = prefix()
    records = _records(home) if home else {}
    chain = [record.name]
    for name in chain:  # the loop appends to the list
        if name in asked:
            return name
        chain += [one.name for one in records.values() if name in one.depends and one.name not in chain]
    return None
