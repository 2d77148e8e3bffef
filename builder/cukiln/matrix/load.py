"""Load a matrix file and select cells from it."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path

import msgspec

from cukiln.errors import InputError
from cukiln.matrix.convert import INVALID, Converter, suggest
from cukiln.matrix.document import read_document
from cukiln.matrix.expand import expand
from cukiln.matrix.model import Cell, FurtherSource, Matrix, MatrixFile, Package, key_owners
from cukiln.matrix.values import python_release, torch_release

_SOURCE_FORMS = ({"pypi"}, {"url", "sha256"}, {"path"}, {"pypi", "sha256"}, {"path", "sha256"})
_REVISIONS = ({"commit"}, {"tag"}, {"commit", "tag"})
_GIT_FORMS = tuple({"git", *revision, *more} for revision in _REVISIONS for more in ((), ("without",)))
_PLACE_FORMS = ({"into"}, {"fetch"}, {"file"}, {"download"}, {"fetch", "file"})
_WRITTEN_IN_A_SPEC = {"requires", "devel_requires", "epoch", "provides", "conflicts", "obsoletes", "files"}
_WRITTEN_IN_A_SPEC |= {"subpackages", "prefix", "carry"}
_GIVE_A_SOURCE = "give `pypi`, `url` with `sha256`, `git` with `commit` or `tag`, or `path`"


def load_matrix(path: Path | str = "matrix.yaml", *, allow_outside: bool = False) -> Matrix:
    """Read, validate and expand a matrix. Raises one InputError that lists every problem."""
    path = Path(path)
    problems = Converter(path)
    file: MatrixFile = problems.convert(read_document(path), MatrixFile)
    cells: tuple[Cell, ...] = ()
    if file is not INVALID:
        if file.package is not INVALID and not problems.has_problem_in(("package", "source")):
            _check_source(file, problems)
        if file.package is not INVALID:
            _check_further_sources(file.package, problems)
            _check_recipe_keys(file.package, problems)
        if not any(axis is INVALID for axis in (file.cuda, file.archs, file.distros)):
            # A selector with a bad value removed would match too much, and cause false errors.
            broken = {key: () for key in ("exclude", "include", "overrides") if problems.has_problem_in((key,))}
            cells = expand(msgspec.structs.replace(file, **broken), problems)
            if file.package is not INVALID:
                _check_wheels(file, cells, problems)
                _check_spec_options(cells, problems)
    problems.raise_problems()
    return Matrix(path.absolute(), file, cells, allow_outside)


def _check_source(file: MatrixFile, problems: Converter) -> None:
    if set(msgspec.to_builtins(file.package.source)) not in (*_SOURCE_FORMS, *_GIT_FORMS):
        problems.report(("package", "source"), f"package.source: {_GIVE_A_SOURCE}")


def _check_further_sources(package: Package, problems: Converter) -> None:
    places: set[str] = set()
    for index, entry in enumerate(package.sources):
        if problems.has_problem_in(where := ("package", "sources", index)):
            continue
        if not (problem := _problem_with(entry, package)) and entry.place in places:
            problem = "an earlier entry goes to the same place; remove one"
        if problem:
            problems.report(where, f"package.sources: {problem}")
        places.add(entry.place)


def _problem_with(entry: FurtherSource, package: Package) -> str | None:
    origin = set(msgspec.to_builtins(entry.origin))
    if {key for key in ("into", "fetch", "file", "download") if getattr(entry, key)} not in _PLACE_FORMS:
        return "say where it goes, with one of the keys `into`, `fetch`, `file` and `download`"
    # As with PyPI, TLS protects the first download, and the lock's hash protects all later ones.
    if origin == {"url"} and str(entry.origin.url).startswith("http:"):
        return "an http:// download can be altered in transit; add its sha256"
    if origin not in (*_SOURCE_FORMS, *_GIT_FORMS, {"url"}):
        return _GIVE_A_SOURCE
    if not entry.is_tree and (entry.git or entry.subdirectory):
        return (
            f"{'file' if entry.file else 'download'} takes one file as it is, so it cannot be combined with git "
            "or subdirectory"
        )
    if (entry.fetch or entry.download) and package.recipe in ("cutlass", "make", "meson"):
        return f"fetch and download are for CMake; the {package.recipe} recipe takes into and file"
    return None


def _check_recipe_keys(package: Package, problems: Converter) -> None:
    recipe = package.recipe
    owners = {key: " or ".join(names) for key, names in key_owners().items() if recipe not in names}
    for place in list(problems.lines):
        in_options = place[:1] == ("options",) or place[:1] in (("include",), ("overrides",))
        if place[:-1] != ("package",) and not (in_options and place[-2:-1] == ("options",)):
            continue
        key = str(place[-1])
        # Under a packager's own spec, only the cmake recipe's macros go through the kit.
        unread = (*_WRITTEN_IN_A_SPEC, *(() if recipe == "cmake" else ("env", "make", "configure", "meson")))
        if package.spec and key in unread:
            problems.report(place, f"{place[-2]}.{key}: has no effect on your own spec; write it there")
        elif not package.spec and key in ("rpm_define", "rpm_with", "rpm_without"):
            problems.report(place, f"options.{key}: is for your own spec; set package.spec, or remove it")
        elif key in owners and not (package.spec and key == "replace_archs"):
            problems.report(place, f"{place[-2]}.{key}: belongs to the {owners[key]} recipe, not {recipe}; remove it")


def _check_spec_options(cells: Sequence[Cell], problems: Converter) -> None:
    """Report switches that contradict each other, and a macro with an open bracket, which would swallow later lines."""

    def report(key: str, message: str) -> None:
        place = next((place for place in problems.lines if place[-2:] == ("options", key)), ())
        problems.report(place, f"options.{key}: {message}")

    for options in (cell.options for cell in cells):
        for name in set(options.rpm_with or ()) & set(options.rpm_without or ()):
            report("rpm_without", f"{name} is also under rpm_with; keep one")
        for name, value in (options.rpm_define or {}).items():
            if any(value.count(opening) > value.count(closing) for opening, closing in ("{}", "()", "[]")):
                report("rpm_define", f"the value of {name} opens a bracket that it does not close")


def _check_wheels(file: MatrixFile, cells: Sequence[Cell], problems: Converter) -> None:
    """Check that the python recipe, the `python` axis and manylinux distros are used together or not at all."""
    recipe = file.package.recipe
    if recipe == "python" and not file.python and not problems.has_problem_in(("python",)):
        problems.report(("package", "recipe"), "the python recipe needs releases to build for, like `python: [3.12]`")
    for key in ("python", "torch", "wheels"):
        if recipe != "python" and (key,) in problems.lines:
            problems.report((key,), f"{key}: belongs to the python recipe, not {recipe}; remove it")
    for distro in {cell.distro for cell in cells if (cell.target.format == "wheel") != (recipe == "python")}:
        fix = (
            "wheels are for manylinux, like manylinux_2_28"
            if recipe == "python"
            else "manylinux needs the python recipe"
        )
        problems.report(("distros",), f"distros: the {recipe} recipe does not build for {distro}; {fix}")
    for cell in cells:  # an entry of `include` may bring any release
        try:
            _ = cell.python and python_release(cell.python), cell.torch and torch_release(cell.torch)
        except ValueError as error:
            problems.report(("include",), f"include: {error}")


def select_cells(matrix: Matrix, patterns: Sequence[str] = ()) -> tuple[Cell, ...]:
    """The cells whose ids match any of the globs; all of them if there is none."""
    ids = [cell.id for cell in matrix.cells]
    chosen = set() if patterns else set(ids)
    for pattern in patterns:
        hits = [name for name in ids if fnmatchcase(name, pattern.lower())]
        if not hits:
            raise InputError(f"no cell matches {pattern!r}", suggest(pattern, ids[:20] if "*" in pattern else ids))
        chosen.update(hits)
    return tuple(cell for cell in matrix.cells if cell.id in chosen)
