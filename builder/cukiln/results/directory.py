"""Find the cells of a run, read and check them, and write a new result."""

import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, TypeVar

from cukiln.common.files import PARTIAL, decode_versioned, digest, file_sha256, json_bytes, read_versioned
from cukiln.common.outdir import MANIFEST, OutDir, holding
from cukiln.errors import BuildError, CukilnError, InputError
from cukiln.results.model import FORMAT, PackageFile, Result
from cukiln.results.suite import SUITE, SUITE_FILES

RESULT, LOG, BENCH = "result.json", "build.log", "bench.json"
INSTALL_LOG = "install.log"
_T = TypeVar("_T")


def read_result(directory: Path | str) -> Result:
    return read_versioned(Path(directory, RESULT), Result, FORMAT, "build the cell again")


def decode_result(data: bytes) -> Result | None:
    """Read a result.json from an archive or a tree of logs. Another tool's, or a damaged one, gives None."""
    try:
        return decode_versioned(data, RESULT, Result, FORMAT, "")
    except InputError:
        return None


class CellDirectory:
    """One cell's directory. result.json is written last, so a directory without it has no result."""

    def __init__(self, path: Path) -> None:
        self.path, self.log = path, path / LOG

    @property
    def is_finished(self) -> bool:
        return (self.path / RESULT).is_file()

    @cached_property
    def result(self) -> Result:
        return read_result(self.path)

    def damage(self, packages: Iterable[PackageFile]) -> list[str]:
        """Describe each package file that is missing or differs from its recorded hash."""
        found = []
        for package in packages:
            path = self.path / package.name
            if path.name != package.name:
                raise InputError(f"{self.path / RESULT} names a package outside its directory: {package.name!r}")
            if not path.is_file():
                found.append(f"{path} is missing")
            elif file_sha256(path) != package.sha256:
                found.append(f"{path} does not have the sha256 in {RESULT}")
        return found

    def problems(self) -> list[str]:
        """Why the cell's packages must not be used."""
        if not self.is_finished:
            return [f"{self.path}: no {RESULT}, so its build did not finish"]
        if self.result.status != "ok" or not self.result.packages:
            reason = (self.result.error or "it made no package").partition("\n")[0]
            return [f"{self.path}: the build failed: {reason}"]
        return self.damage(self.result.packages)

    def is_up_to_date(self, inputs: str) -> bool:
        """Whether it has a complete, successful build of these inputs."""
        try:
            whole = all((self.path / name).exists() for name in OutDir(self.path).owned)
            return whole and not self.problems() and self.result.inputs == inputs
        except InputError:
            return False

    def check(self) -> None:
        """Before any build starts, raise an error if one of the user's files is in the way."""
        OutDir(self.path).check([LOG, RESULT])

    @contextmanager
    def building(self) -> Iterator[None]:
        """Set the old result aside, and start an empty log. Both are restored if the run is refused before it logs."""
        out, is_new = OutDir(self.path), not self.path.exists()
        out.sweep()
        aside = {self.path / name: self.path / PARTIAL.format(digest(name)[:32]) for name in (MANIFEST, LOG, RESULT)}
        try:
            if (self.path / MANIFEST).is_file():
                shutil.copy2(self.path / MANIFEST, aside[self.path / MANIFEST])
            out.claim([LOG, RESULT])
            for path in filter(Path.exists, (self.path / RESULT, self.log)):
                path.rename(aside[path])
            out.write({LOG: b""})
            yield
        except CukilnError:
            if not self.is_finished and not (self.log.exists() and self.log.stat().st_size):
                for path, old in aside.items():
                    if old.exists():
                        old.replace(path)
                    else:
                        path.unlink(missing_ok=True)
                if is_new:
                    shutil.rmtree(self.path, ignore_errors=True)
            raise
        finally:
            for old in aside.values():
                old.unlink(missing_ok=True)

    def finish(self, result: Result, files: Mapping[str, bytes | Path], keep: Iterable[str]) -> None:
        """Replace what an earlier build made. The log, the test suite, bench.json and the files in `keep` stay."""
        out = OutDir(self.path)
        out.remove(out.owned - {*files, LOG, BENCH, SUITE, SUITE_FILES, *keep})
        out.write({**files, RESULT: json_bytes(result)})
        self.result = result

    def read_bench(self, kind: type[_T], newest: int) -> _T | None:
        path = self.path / BENCH
        return read_versioned(path, kind, newest, "run cukiln bench again") if path.exists() else None

    def write_bench(self, run: object) -> None:
        """Replace bench.json. The caller has read it, and so knows that cukiln wrote it, even if on another machine."""
        with holding(self.path.parent, [self.path.name]):
            out = OutDir(self.path)
            out.adopt(BENCH)
            out.write({BENCH: json_bytes(run)})


class Run(NamedTuple):
    """The cells under one path."""

    finished: list[CellDirectory]
    unfinished: list[CellDirectory]  # they have a log and no result


def find_run(path: Path) -> Run:
    """The cells directly inside `path`, or the one cell that it is."""
    own = CellDirectory(path)
    inside = [] if own.is_finished else [CellDirectory(child) for child in sorted(path.glob("*"))]
    cells = [cell for cell in inside if cell.is_finished or cell.log.exists()] or [own]
    return Run([c for c in cells if c.is_finished], [c for c in cells if not c.is_finished and c.log.exists()])


def choose_cells(cells: Sequence[str], out: Path) -> list[CellDirectory]:
    """Select finished cells by directory, or by a glob of their ids in `out`. With no name, select all."""
    found = []
    for name in cells or ["*"]:
        if Path(name).is_dir():
            hits = find_run(Path(name)).finished
        else:
            hits = [cell for cell in find_run(out).finished if fnmatchcase(cell.result.cell.id, name.lower())]
        if not hits:
            raise InputError(f"no built cell matches {name!r}: there is no such {RESULT} in {out}", "build it first")
        found += [cell.path.resolve() for cell in hits]
    return list(map(CellDirectory, dict.fromkeys(found)))


def require_intact(cells: Iterable[CellDirectory]) -> None:
    """Raise one BuildError that lists every cell that is missing or failed, or whose packages have changed."""
    if problems := [problem for cell in cells for problem in cell.problems()]:
        raise BuildError("\n  ".join(["not every cell is built and intact", *problems]), "run `cukiln build` on those")
