"""A directory that cukiln writes into. A manifest lists what it wrote, and nothing else is replaced or removed."""

import fcntl
import os
import re
import shutil
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import takewhile
from pathlib import Path
from typing import IO

from cukiln.common.files import MAX_RECORD, PARTIAL, check_size, replacing
from cukiln.errors import CukilnError, InputError

MANIFEST = ".cukiln-files"
PART_SUFFIX = ".cukiln-part"  # in the names of the files that `build --part` writes
LOCK = ".cukiln-lock"
_NAME = re.compile(r"(?:[^/\x00-\x1f\ufffd]{1,255}(?:/|\Z)){1,8}")  # a manifest line of any other form is damaged


class OutDir:
    """An output directory and its manifest. Nothing is created until a name is claimed."""

    def __init__(self, path: Path) -> None:
        self.path = path
        if not next(place for place in (path, *path.parents) if os.path.lexists(place)).is_dir():
            raise InputError(f"cannot make the directory {path}: a file is in the way", "choose another --out")
        self._manifest = path / MANIFEST
        text = ""
        if self._manifest.is_file():
            check_size(self._manifest, MAX_RECORD, "restore it, or choose another --out")
            text = self._manifest.read_text(encoding="utf-8-sig", errors="replace")
        self.owned = set(filter(self._inside, text.split("\n")))
        self._saved = set(self.owned)

    def _inside(self, name: str) -> bool:
        if not _NAME.fullmatch(name):
            return False
        if "/" not in name:
            return name not in (".", "..")
        parent = Path(os.path.realpath((self.path / name).parent))
        return ".." not in Path(name).parts and parent.is_relative_to(os.path.realpath(self.path))

    def check(self, names: Iterable[str]) -> None:
        """Raise an error if one of the user's files has one of these names."""
        for name in sorted(set(names) - self.owned):
            if os.path.lexists(path := self.path / name) or not self._inside(name):
                raise InputError(
                    f"{path} was not written by cukiln, so it was not overwritten", "move it, or choose another --out"
                )

    def claim(self, names: Iterable[str]) -> None:
        """List names in the manifest before writing them, so a killed run's files still count as cukiln's."""
        names = set(names)
        self.check(names)
        for parent in {(self.path / name).parent for name in names}:
            parent.mkdir(parents=True, exist_ok=True)
        self.owned |= names
        if self.owned != self._saved:
            self._save()

    def recognise(self, names: Iterable[str]) -> None:
        """Treat these files as cukiln's although the manifest lacks them. The next write adds them to it."""
        self.owned.update(filter(self._inside, names))

    def adopt(self, name: str) -> None:
        """Add to the manifest a file that cukiln wrote elsewhere and the user copied here."""
        self.owned.add(name)
        self._save()

    def write(self, files: dict[str, bytes | Path]) -> None:
        """Write each file atomically, from bytes or as a copy of another file."""
        self.claim(files)
        for name, content in files.items():
            with replacing(self.path / name) as partial:
                if isinstance(content, Path):
                    shutil.copyfile(content, partial)
                else:
                    partial.write_bytes(content)

    def remove(self, names: Iterable[str]) -> None:
        if gone := self.owned.intersection(names):
            for name in gone:
                (self.path / name).unlink(missing_ok=True)
            self.owned -= gone
            self._save()

    def sweep(self) -> None:
        """Remove the partial files of a killed run. Call it only while holding this directory's lock."""
        for partial in self.path.rglob(PARTIAL.format("[0-9a-f]" * 32)):
            partial.unlink()

    def _save(self) -> None:
        with replacing(self._manifest) as partial:
            partial.write_text("".join(f"{name}\n" for name in sorted(self.owned)), encoding="utf-8")
        self._saved = set(self.owned)


@contextmanager
def holding(root: Path, names: Iterable[str]) -> Iterator[None]:
    """Lock these subdirectories of `root` against other runs, waiting for any run that has one.

    `root` gets a manifest at once, so that it is left out of any local source that is packed from then on. If the block
    raises a cukiln error, whatever was created only for the lock is removed again.
    """
    OutDir(root)  # raises an error if the root cannot be a directory
    offsets = sorted(zlib.crc32(name.encode()) for name in names)  # one byte of the lock file per name
    while True:
        made = list(takewhile(lambda path: not path.exists(), (root / LOCK, root, *root.parents)))
        root.mkdir(parents=True, exist_ok=True)
        before = {path.name for path in root.iterdir()}
        with (root / LOCK).open("a") as file:
            for offset in offsets:
                fcntl.lockf(file, fcntl.LOCK_EX, 1, offset)
            if not os.fstat(file.fileno()).st_nlink:  # another run removed the lock file while this one waited
                continue
            if not (root / MANIFEST).exists():
                (root / MANIFEST).touch()
            try:
                yield
            except CukilnError:
                _unmake(root, before, made, file)
                raise
            return


def _unmake(root: Path, before: set[str], made: list[Path], lock: IO[str]) -> None:
    with suppress(OSError):  # another run holds a part of the lock, or has put something here
        fcntl.lockf(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        if {path.name for path in root.iterdir()} - before - {LOCK} == {MANIFEST}:
            (root / MANIFEST).unlink()
        for path in made:
            if path.name == LOCK:
                path.unlink()
            else:
                path.rmdir()
