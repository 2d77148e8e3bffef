"""Find the built variants of a cell's project that are meant to be installed beside it."""

from contextlib import suppress

from cukiln.backends.installed.paths import own_prefixes
from cukiln.errors import InputError
from cukiln.formats.packages import open_package
from cukiln.results.directory import CellDirectory, find_run
from cukiln.results.history import project_name
from cukiln.testing.subject import Subject, package_files


def side_by_side(subject: Subject) -> list[CellDirectory]:
    """From the cell's own output directory, one cell of its distro for each other prefix."""
    taken, chosen = set(subject.prefixes), []
    for cell in find_run(subject.directory.path.parent).finished if taken else ():
        with suppress(InputError):  # a damaged cell is reported when it is tested itself
            is_alike = (cell.result.cell.distro, cell.result.cpu) == (subject.distro.id, subject.result.cpu)
            is_alike &= cell.result.name != subject.result.name
            if not is_alike or project_name(cell.result) != project_name(subject.result) or cell.problems():
                continue
            if (prefixes := _prefixes(cell)) and taken.isdisjoint(prefixes):
                taken.update(prefixes)
                chosen.append(cell)
    return chosen


def _prefixes(cell: CellDirectory) -> list[str]:
    paths: list[str] = []
    for file in package_files(cell):
        with open_package(file) as contents:
            paths += (one.path.removeprefix(".").lstrip("/") for one, _ in contents.members if one.kind == "file")
    return own_prefixes(paths)
