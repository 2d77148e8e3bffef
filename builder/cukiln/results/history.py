"""Record which matrix made each cell of an output directory, and whether the cell is now out of date with it."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import msgspec
from filelock import FileLock

from cukiln.common.cache import cache_dir
from cukiln.common.files import digest, read_versioned, write_json
from cukiln.errors import InputError
from cukiln.results.directory import CellDirectory, find_run
from cukiln.results.model import Result

FORMAT = 1
HISTORY = ".cukiln-builds"


class Origin(msgspec.Struct, frozen=True):
    matrix: str  # its path, from the output directory
    project: str
    inputs: str  # as in the result that this is about
    definition: str  # a hash of what the matrix said of the cell, with its source and patches
    patches: str | None = None  # a hash
    left_behind: bool = False


class _History(msgspec.Struct):
    format: int = FORMAT
    cells: dict[str, Origin] = {}


def project_name(result: Result) -> str:
    """The matrix's package.name, in a spelling that RPM and deb cells share."""
    return result.name.partition(f"-cuda{result.cell.cuda}")[0].lower().replace("_", "-")


def _read(out: Path) -> dict[str, Origin]:
    path = out / HISTORY
    return read_versioned(path, _History, FORMAT, "run `cukiln build` again").cells if path.exists() else {}


def origin_of(cell: CellDirectory) -> Origin | None:
    """The record of which matrix made a cell. None for a cell that was copied from elsewhere."""
    path = cell.path.resolve()
    origin = _read(path.parent).get(path.name)
    return origin if origin and origin.inputs == cell.result.inputs else None


def note_build(out: Path, matrix: Path, definitions: Mapping[str, str], patches: str, built: Sequence[Result]) -> None:
    """Record a build of some cells. `definitions` has every cell that the matrix holds now, by id."""
    if not built:
        return
    out = out.resolve()
    name, project = ascii(os.path.relpath(matrix.resolve(), out))[1:-1], project_name(built[0])
    with FileLock(cache_dir("locks") / digest(ascii(out), HISTORY)):
        before: dict[str, Origin] = {}
        with suppress(InputError):
            before = _read(out)
        cells = dict(before) or _guess(out, name, definitions, built[0])
        cells |= {r.cell.id: Origin(name, project, r.inputs, definitions[r.cell.id], patches) for r in built}
        for cell, origin in cells.items():
            # A matrix file that is gone has been renamed, or the output directory has been moved.
            if origin.matrix == name or (origin.project == project and not os.path.lexists(out / origin.matrix)):
                behind = definitions.get(cell) != origin.definition
                cells[cell] = msgspec.structs.replace(origin, matrix=name, left_behind=behind)
        if cells != before:
            write_json(out / HISTORY, _History(cells=cells))


def _guess(out: Path, matrix: str, definitions: Mapping[str, str], new: Result) -> dict[str, Origin]:
    """Make up a history for a directory that has none: the cells of the same project are taken to be this matrix's."""
    cells = {}
    for cell in find_run(out).finished:
        with suppress(InputError):
            if project_name(old := cell.result) == project_name(new):
                same = (old.version, old.source) == (new.version, new.source)
                definition = definitions.get(cell.path.name, "") if same else ""
                cells[cell.path.name] = Origin(matrix, project_name(new), old.inputs, definition)
    return cells
