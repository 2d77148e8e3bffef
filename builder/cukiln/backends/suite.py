"""Make each cell's test suite from the matrix's `test` section and the patched source."""

import os
import stat
import zipfile
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from msgspec.structs import replace

from cukiln.backends.planning import planning
from cukiln.backends.workspace import KitFailure, open_workspace
from cukiln.common.files import file_sha256
from cukiln.common.outdir import OutDir
from cukiln.errors import InputError
from cukiln.matrix.model import Cell
from cukiln.matrix.wheel_names import settings
from cukiln.render import Renderer
from cukiln.results.directory import CellDirectory
from cukiln.results.suite import SUITE, SUITE_FILES, Suite, read_suite, suite_files, write_suite
from cukiln.toolchain.lockfile import Lock


class Suites:
    """The suites of one matrix. The source is unpacked once, and only if `test.files` names something."""

    def __init__(self, lock: Lock, scratch: Path) -> None:
        self.lock, self.scratch, self.section = lock, scratch, lock.matrix.file.test

    def check(self, directory: CellDirectory) -> None:
        """Before any build starts, raise an error if the source lacks a test file or a user's file is in the way."""
        if self.section.run or self.section.gpu:
            OutDir(directory.path).check([SUITE, SUITE_FILES] if self.files else [SUITE])

    def store(self, cell: Cell, directory: CellDirectory) -> None:
        """Write the suite into the directory of a cell that has just been built."""
        self._write(cell, directory, self.files)

    def refresh(self, cell: Cell, directory: CellDirectory) -> None:
        """Update the suite of a cell that was built from the lock's source.

        A changed `test` section needs no new build.
        """
        try:
            stored = read_suite(directory.path)
            files = suite_files(directory.path, stored)
        except InputError:  # damaged, so it is made anew
            self.store(cell, directory)
        else:
            self._write(cell, directory, files if stored.files == self._wanted_files else self.files, stored)

    def _write(self, cell: Cell, directory: CellDirectory, files: Path | None, stored: Suite | None = None) -> None:
        section, release = self.section, cell.cuda.replace(".", "-")
        named = (*section.requires.get("all", ()), *section.requires.get(cell.target.format, ()))
        requires = [name.replace("{cuda}", release) for name in named]
        suite = Suite(requires=tuple(requires), run=section.run, gpu=section.gpu, timeout=section.timeout)
        suite = replace(suite, needs_toolkit=bool(cell.python) and settings(cell).needs_toolkit)
        if files:
            suite = replace(suite, files=self._wanted_files, files_sha256=file_sha256(files))
        if suite != stored:
            write_suite(directory.path, suite, files)

    @property
    def _wanted_files(self) -> tuple[str, ...]:
        return self.section.files if self.section.run or self.section.gpu else ()

    @cached_property
    def files(self) -> Path | None:
        """An archive of `test.files`. Its bytes depend on those files alone."""
        if not self._wanted_files:
            return None
        cell, archive = self.lock.matrix.cells[0], self.scratch / "suite.zip"
        rendered = Renderer(self.lock.matrix, self.lock, sources=True).render(cell).files
        with planning(self.lock, {cell.id: rendered}) as (session, tools, inputs):
            try:
                workspace, _ = open_workspace(session, tools, inputs[cell.id])
            except KitFailure as failure:
                raise failure.error from None
            pack_files(workspace.directory, self._wanted_files, archive)
        return archive


def pack_files(source: Path, names: tuple[str, ...], archive: Path) -> None:
    source = source.resolve()
    if missing := [name for name in names if not (source / name).exists()]:
        raise InputError(
            f"test.files: the source has no {', '.join(missing)}", "give paths relative to the top of the source"
        )
    with zipfile.ZipFile(archive, "w") as packed:
        for path in sorted({path for name in names for path in _walk(source / name, source, ())}):
            entry = zipfile.ZipInfo(f"{path.relative_to(source)}{'/' * path.is_dir()}")
            entry.external_attr = (0o755 if path.stat().st_mode & stat.S_IXUSR else 0o644) << 16
            packed.writestr(entry, b"" if path.is_dir() else path.read_bytes())


def _walk(path: Path, source: Path, above: tuple[Path, ...]) -> Iterator[Path]:
    """List the files to pack. Links are followed, because their targets may not be among the packed files."""
    real = Path(os.path.realpath(path))
    if not real.is_relative_to(source):
        raise InputError(f"test.files: {path.relative_to(source)} links to a place outside the source")
    if real.is_file():
        yield path
    elif real.is_dir() and real not in above:
        yield path
        for child in path.iterdir():
            yield from _walk(child, source, (*above, real))
