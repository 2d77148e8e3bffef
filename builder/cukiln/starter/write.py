"""Choose what to start from, and write the matrix."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from cukiln.common.downloads import is_url, public_url
from cukiln.errors import InputError
from cukiln.kit.arch import Arch
from cukiln.matrix.facts import find_distro, find_toolkit
from cukiln.matrix.load import load_matrix
from cukiln.matrix.model import Matrix
from cukiln.starter.archive import archive_source, unpacked
from cukiln.starter.ask import asked_draft
from cukiln.starter.build_file import build_file_in, is_project, refusal, top_build_file
from cukiln.starter.build_log import log_draft
from cukiln.starter.draft import Draft, cutlass_draft
from cukiln.starter.make_meson import other_draft
from cukiln.starter.project import project_draft
from cukiln.starter.python import builds_cuda, has_python_project, is_library_too, python_draft
from cukiln.starter.spec import spec_draft, specs_in
from cukiln.toolchain.source_files import run_git


class Started(NamedTuple):
    file: Path
    cells: list[str]
    notes: list[str]  # what the user should check; also at the top of the file
    matrix: Matrix


class _Choice(NamedTuple):
    """The user's options that choose among a project's build systems."""

    recipe: str | None
    subdirectory: str | None
    wants_wheels: bool | None  # by the distros that were given


def matrix_path(origin: str | Path | None, file: Path | None) -> Path:
    """Return where the matrix goes: `file`, or else matrix.yaml in the directory `origin` or the current one."""
    return file or Path(origin if origin and Path(origin).is_dir() else ".", "matrix.yaml")


def write_starter(
    origin: str | Path | None = None,
    file: Path | None = None,
    *,
    cuda: Sequence[str] = (),
    archs: Sequence[str] = (),
    distros: Sequence[str] = (),
    recipe: str | None = None,
    subdirectory: str | None = None,
    run: bool = True,
    say: Callable[[str], None] = lambda text: None,
) -> Started:
    """Write a matrix that loads, and never over a file.

    `origin` is a directory, an archive, a PyPI release, a spec, or a build log's path or URL; by default, the
    directory of `file`. `file` defaults to matrix.yaml: in `origin` if that is a directory, or else here.
    With `run`, the project's build system is asked in the sandbox, and `say` hears what is learned.
    """
    origin, file = str(origin or (file.parent if file else ".")), matrix_path(origin, file)
    exists = InputError(
        f"{file} exists, and init never overwrites", "remove it, name another file with -f, or build on it with --build"
    )
    if os.path.lexists(file):
        raise exists
    wants_wheels = any(name.lower().startswith("manylinux") for name in distros) if distros else None
    with _read(origin, file, _Choice(recipe, subdirectory, wants_wheels), run) as (draft, tree):
        draft.cuda, draft.archs = list(cuda) or draft.cuda, list(archs) or draft.archs
        draft.distros = list(distros) or draft.distros
        draft.matrix(file)
        file.parent.mkdir(parents=True, exist_ok=True)
        if tree and run and (not draft.makes_wheels or draft.uses_cmake):
            draft = asked_draft(draft, file, say)
        if tree and not draft.package["version"] and (tree / ".git").exists():
            draft.set_version(run_git(tree, "describe", "--tags", "--abbrev=0").stdout)
    matrix = draft.matrix(file)
    paths = filter(None, (matrix.package.source.path, matrix.package.spec))
    matrix = replace(matrix, allow_outside=any(Path(path).parts[:1] == ("..",) for path in paths))
    if matrix.allow_outside:
        draft.notes.append("the source is outside this file's directory, so commands need --allow-outside")
    try:
        with file.open("x", encoding="utf-8") as output:
            output.write(draft.text())
    except FileExistsError:
        raise exists from None
    return Started(file, [cell.id for cell in matrix.cells], draft.checks(), matrix)


def existing_starter(
    origin: str | None,
    file: Path,
    allow_outside: bool,
    *,
    cuda: Sequence[str],
    archs: Sequence[str],
    distros: Sequence[str],
    recipe: str | None,
    subdirectory: str | None,
) -> Started:
    """Load an existing matrix for `init --build`. It must agree with the options that the user gave."""
    matrix = load_matrix(file, allow_outside=allow_outside)
    cells, package = matrix.cells, matrix.package
    own = {(matrix.root / path).resolve() for path in (".", package.source.path, package.spec) if path}
    if origin and origin != package.source.pypi and Path(origin).resolve() not in own:
        raise InputError(
            f"{file} exists, and builds another source than {public_url(origin)}", "name another file with -f"
        )
    try:
        stated: dict[str, tuple[set[object], set[object]]] = {
            "--cuda": ({find_toolkit(one).version for one in cuda}, {cell.cuda for cell in cells}),
            "--archs": ({Arch.of(one) for one in archs}, {arch for cell in cells for arch in cell.archs}),
            "--distro": ({find_distro(one).id for one in distros}, {cell.distro for cell in cells}),
            "--recipe": ({recipe} if recipe else set(), {package.recipe}),
            "--subdirectory": ({Path(subdirectory)} if subdirectory else set(), {Path(package.subdirectory or ".")}),
        }
    except ValueError as error:
        raise InputError(str(error)) from None
    for option, (asked, written) in stated.items():
        if asked and asked != written:
            raise InputError(
                f"{file} exists, and does not agree with {option}", f"leave out {option}, or edit the file"
            )
    return Started(file, [cell.id for cell in cells], [], matrix)


@contextmanager
def _read(origin: str, file: Path, choice: _Choice, run: bool) -> Iterator[tuple[Draft, Path | None]]:
    """Yield the draft for `origin` and, if it is a project whose build system can run, its directory."""
    path, home = Path(origin), file.parent
    if choice.recipe == "cutlass":
        yield cutlass_draft(), None
    elif source := archive_source(origin, home):
        with unpacked(source, file) as tree:
            if not (draft := _project(tree, source, choice)):
                raise refusal(tree, origin)
            yield draft, tree
    elif origin.endswith(".spec") and not is_url(origin):
        yield spec_draft(path, home, run), None
    elif is_url(origin) or (not path.is_dir() and path != home):
        yield log_draft(origin), None
    elif draft := _project(path, {"path": os.path.relpath(path.resolve(), home.resolve())}, choice):
        draft.notes += [f"to build with its own spec, start from that: cukiln init {spec}" for spec in specs_in(path)]
        yield draft, path
    elif specs := specs_in(path):
        if len(specs) > 1:
            raise InputError(f"{path} has {len(specs)} specs", f"name one, as in: cukiln init {specs[0]}")
        yield spec_draft(specs[0], home, run), None
    elif any(path.glob("builder-live.log*")) or any(path.glob("root.log*")):
        yield log_draft(origin), None
    elif is_project(path):
        raise refusal(path, "this directory" if origin == "." else origin)
    else:
        yield cutlass_draft(), None


def _project(directory: Path, source: dict[str, str], choice: _Choice) -> Draft | None:
    recipe, subdirectory, wants_wheels = choice
    inner = directory / (subdirectory or ".")
    if subdirectory and (Path(subdirectory).is_absolute() or ".." in Path(subdirectory).parts or not inner.is_dir()):
        raise InputError(f"the source has no directory {subdirectory}", "give a path from its top, without ..")
    if recipe == "python" and has_python_project(inner):
        return _python(inner, source, subdirectory)
    top = build_file_in(inner, recipe) if subdirectory else top_build_file(directory, recipe)
    if recipe and not top:
        raise InputError(f"the source has no build file for the {recipe} recipe", "leave out --recipe")
    draft = (project_draft if top.name == "CMakeLists.txt" else other_draft)(directory, top, source) if top else None
    if recipe or not builds_cuda(inner):
        if subdirectory and not draft:
            raise InputError(f"{subdirectory} has no build file", "name the directory of the top build file")
        return draft
    if not draft or wants_wheels or (wants_wheels is None and not is_library_too(inner)):
        return _python(inner, source, subdirectory)
    draft.notes.append("this packages the library; for wheels of its Python bindings, run init with --recipe python")
    return draft


def _python(directory: Path, source: dict[str, str], subdirectory: str | None) -> Draft:
    draft = python_draft(directory, source)
    draft.package["subdirectory"] = subdirectory or draft.package.get("subdirectory")
    return draft
