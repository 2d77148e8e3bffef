"""A cell's test suite: the matrix's `test` section and the files that it names.

`build` stores both beside the packages, so that `test` and `publish` need neither the matrix nor the source.
"""

from pathlib import Path

from msgspec import Struct

from cukiln.common.files import digest, file_sha256, json_bytes, read_versioned
from cukiln.common.outdir import OutDir
from cukiln.errors import InputError

FORMAT = 1
SUITE, SUITE_FILES = "suite.json", "suite.zip"


class Suite(Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    files: tuple[str, ...] = ()  # paths in the source
    files_sha256: str = ""  # of suite.zip, which holds them
    requires: tuple[str, ...] = ()  # for this cell's kind of package
    run: tuple[str, ...] = ()
    gpu: tuple[str, ...] = ()
    timeout: int = 0  # seconds, for each command
    needs_toolkit: bool = False  # the wheel compiles at run time

    @property
    def is_empty(self) -> bool:
        return not (self.run or self.gpu or self.needs_toolkit)

    def commands(self, step: str) -> tuple[str, ...]:
        return {"run": self.run, "gpu": self.gpu}.get(step, ())

    def identity(self, step: str) -> str:
        """A hash of what a step runs. It is empty for the steps that depend on the packages alone."""
        return digest(self.commands(step), self.requires, self.files_sha256)[:16] if step in ("run", "gpu") else ""


def read_suite(cell: Path) -> Suite:
    """Read a cell's suite. It is empty if the matrix has no `test` section."""
    path = cell / SUITE
    if path.exists() or SUITE in OutDir(cell).owned:
        return read_versioned(path, Suite, FORMAT, "run `cukiln build` again")
    return Suite()


def suite_files(cell: Path, suite: Suite) -> Path | None:
    """The archive of the suite's files, if it has any."""
    if not suite.files:
        return None
    if not (path := cell / SUITE_FILES).is_file() or file_sha256(path) != suite.files_sha256:
        raise InputError(f"{path} is missing or damaged", "copy or build the cell again")
    return path


def write_suite(cell: Path, suite: Suite, files: Path | None) -> None:
    contents: dict[str, bytes | Path] = {}
    if not suite.is_empty:
        contents = {**({SUITE_FILES: files} if files else {}), SUITE: json_bytes(suite)}
    out = OutDir(cell)
    if not out.owned:  # some ways of copying a cell drop its hidden manifest
        out.recognise([SUITE, SUITE_FILES] if not read_suite(cell).is_empty else [])
    out.write(contents)
    out.remove({SUITE, SUITE_FILES} - contents.keys())
