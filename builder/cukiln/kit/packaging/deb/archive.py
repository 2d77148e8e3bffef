"""The .deb container, as deb(5) has it. Its bytes depend on the files' contents and modes, and on one date."""

from __future__ import annotations

import gzip
import shutil
import tarfile
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import IO


def _write_tar(tree: Path, file: IO[bytes], epoch: int, modes: Mapping[str, int]) -> None:
    def normalise(info: tarfile.TarInfo) -> tarfile.TarInfo:
        info.uid, info.gid, info.uname, info.gname, info.mtime = 0, 0, "root", "root", epoch
        usual = 0o755 if info.isdir() or info.mode & 0o100 else 0o644
        info.mode = 0o777 if info.issym() else modes.get(info.name.removeprefix("./"), usual)
        return info

    # A low level, because fat binaries are compressed already.
    with gzip.GzipFile("", "wb", 3, file, mtime=0) as packed:  # noqa: SIM117
        with tarfile.open(fileobj=packed, mode="w", format=tarfile.GNU_FORMAT) as archive:
            archive.add(tree, ".", filter=normalise)


def write_deb(path: Path, control: Path, data: Path, epoch: int, modes: Mapping[str, int] | None = None) -> None:
    """Write a .deb. `modes` lists the files of `data` whose mode is not 0644 or 0755."""
    with path.open("wb") as deb:
        deb.write(b"!<arch>\n")
        for name, tree in (("debian-binary", None), ("control.tar.gz", control), ("data.tar.gz", data)):
            with tempfile.TemporaryFile(dir=data.parent) as member:
                if tree:
                    _write_tar(tree, member, epoch, modes if modes and tree == data else {})
                else:
                    member.write(b"2.0\n")
                size = member.tell()
                deb.write(f"{name:16}{epoch:<12}{0:<6}{0:<6}{100644:<8}{size:<10}`\n".encode())
                member.seek(0)
                shutil.copyfileobj(member, deb)
                deb.write(b"\n" * (size % 2))
