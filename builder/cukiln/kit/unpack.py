"""Unpack a source archive into the working directory."""

from __future__ import annotations

import stat
import tempfile
import zipfile
from pathlib import Path

from .process import check


def unpack(archive: Path) -> None:
    """A single top directory is dropped, so patches always apply with -p1. Both tools refuse paths that climb out."""
    with tempfile.TemporaryDirectory(dir=".") as name:
        top = Path(name)
        if zipfile.is_zipfile(archive) and archive.suffix != ".tar":
            with zipfile.ZipFile(archive) as contents:
                for member in contents.infolist():
                    path = Path(contents.extract(member, top))
                    if member.external_attr >> 16 & stat.S_IXUSR:
                        path.chmod(0o755)
        else:
            check(["tar", "--extract", "--no-same-owner", "--no-same-permissions", "--file", archive, "-C", top])
        entries = list(top.iterdir())
        if len(entries) == 1 and entries[0].is_dir() and not entries[0].is_symlink():
            entries = list(entries[0].iterdir())
        for entry in entries:
            entry.rename(entry.name)
