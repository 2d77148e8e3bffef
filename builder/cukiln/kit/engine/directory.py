"""The directory in which an action runs."""

from __future__ import annotations

import os
import stat
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path


class Directory:
    """A sandboxed program can put links into it that lead to any file of this machine, even while it is in use here.
    So it is reached only through its descriptor, and no link is followed."""

    def __init__(self, name: str | Path, parent: Directory | None = None) -> None:
        """Make it."""
        within = parent.descriptor if parent else None
        os.mkdir(name, dir_fd=within)
        self.descriptor: int = os.open(name, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=within)

    def __enter__(self) -> Directory:
        return self

    def __exit__(self, *_: object) -> None:
        self.empty()
        os.close(self.descriptor)

    def _open(self, name: str, flags: int) -> int:
        return os.open(name, flags | os.O_NOFOLLOW | os.O_NONBLOCK, 0o644, dir_fd=self.descriptor)

    def write(self, files: Mapping[str, bytes]) -> None:
        for name, data in files.items():
            with open(name, "xb", opener=self._open) as file:
                file.write(data)

    def read(self, names: Iterable[str]) -> dict[str, bytes]:
        """Those of the names that are plain files."""
        files = {}
        for name in names:
            with suppress(OSError), open(name, "rb", opener=self._open) as file:
                if stat.S_ISREG(os.fstat(file.fileno()).st_mode):
                    files[name] = file.read()
        return files

    def empty(self) -> None:
        """Remove its files. Directories stay."""
        for name in os.listdir(self.descriptor):  # noqa: PTH208
            with suppress(OSError):
                os.unlink(name, dir_fd=self.descriptor)
