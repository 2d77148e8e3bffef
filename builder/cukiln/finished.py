"""Read finished cells from result directories, for the commands that must not act on a failed or damaged one."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from cukiln.errors import BuildError, InputError
from cukiln.files import file_sha256
from cukiln.result import LOG, RESULT, PackageFile, Result, read_result


class Finished(NamedTuple):
    directory: Path
    result: Result


def cell_directories(path: Path) -> list[Path]:
    """The cells of a run's directory, or the one cell that `path` is. A cell that never finished has only its log."""
    if not path.is_dir():
        raise InputError(f"{path} is not a directory", "give the --out directory of `cukiln build`")
    for candidates in (sorted(path.iterdir()), [path]):
        if cells := [cell for cell in candidates if (cell / RESULT).exists() or (cell / LOG).exists()]:
            return cells
    raise InputError(f"{path} holds no built cell", "give the --out directory of `cukiln build`")


def read_finished(directories: Iterable[Path]) -> list[Finished]:
    """Raises one BuildError that lists every cell that is missing or failed, or whose packages have changed."""
    cells, problems = [], []
    for directory in directories:
        if not (directory / RESULT).exists():
            problems.append(f"{directory}: no {RESULT}, so its build did not finish")
            continue
        result = read_result(directory)
        cells.append(Finished(directory, result))
        if result.status != "ok" or not result.packages:
            reason = (result.error or "it made no package").partition("\n")[0]
            problems.append(f"{directory}: the build failed: {reason}")
        else:
            problems += filter(None, (_damage(directory, package) for package in result.packages))
    if problems:
        raise BuildError("\n  ".join(["not every cell is built and intact", *problems]), "run `cukiln build` on those")
    return cells


def _damage(directory: Path, package: PackageFile) -> str | None:
    path = directory / package.name
    if path.name != package.name:
        raise InputError(f"{directory / RESULT} names a package outside its directory: {package.name!r}")
    if not path.is_file():
        return f"{path} is missing"
    return None if file_sha256(path) == package.sha256 else f"{path} does not have the sha256 in {RESULT}"
