"""Unpack an RPM, a deb or a wheel with no package manager, writing nothing outside the destination."""

import os
import posixpath
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from cukiln.formats.limits import MAX_FILES, MAX_PATH_DEPTH, Budget
from cukiln.formats.packages import open_package
from cukiln.formats.payload import Member, Readable, chunks
from cukiln.kit.cpu import CPUS, Cpu


class Package(NamedTuple):
    headers: Mapping[str, str]  # name, version, buildtime and so on
    requires: tuple[str, ...]
    members: tuple[Member, ...]  # in archive order, with paths relative to the destination
    is_wheel: bool = False

    @property
    def cpu(self) -> Cpu | None:
        """The one that an RPM or a deb says it is for."""
        name = self.headers.get("arch") or self.headers.get("architecture")
        return next((cpu for cpu in CPUS.values() if name in (cpu.name, cpu.debian)), None)


def unpack(package: Path, destination: Path) -> Package:
    """Write a package's files, directories and links under `destination`.

    Nothing is overwritten, so several packages can share a destination. Every symbolic link is made relative and
    stays inside. Devices, ownership, times and special permission bits are dropped.
    """
    destination.mkdir(parents=True, exist_ok=True)
    root = destination.resolve()
    members: list[Member] = []
    made: set[str] = set()
    with open_package(package) as contents:
        budget = Budget(package.stat().st_size)
        for listed, stream in contents.members:
            if len(members) == MAX_FILES:
                raise ValueError(f"it has more than the limit of {MAX_FILES} files")
            member = listed._replace(path=_relative(listed.path))
            budget.spend(member.size if member.kind == "file" else 0)
            try:
                _write(member, stream, root, made)
            except (FileExistsError, NotADirectoryError, FileNotFoundError) as error:
                raise ValueError(f"{member.path} clashes with another path, or links to a missing one") from error
            members.append(member)
    return Package(contents.headers, contents.requires, tuple(members), contents.is_wheel)


def _relative(name: str) -> str:
    parts = [part for part in name.split("/") if part not in ("", ".")]
    if ".." in parts:
        raise ValueError(f"{name!r} would be written outside the package")
    if len(parts) > MAX_PATH_DEPTH or len(name) > 2048 or any(len(os.fsencode(part)) > 255 for part in parts):
        raise ValueError(f"{name[:80]!r} is too long, or more than {MAX_PATH_DEPTH} directories deep")
    return "/".join(parts) or "."


def _real(root: Path, name: str) -> Path:
    path = root / name
    if os.path.realpath(path) != str(path):
        raise ValueError(f"{name!r} passes through a symbolic link")
    return path


def _write(member: Member, stream: Readable | None, root: Path, made: set[str]) -> None:
    """`made` has the directories that were checked. Nothing is overwritten, so none of them can become a link."""
    directory = member.path if member.kind == "directory" else posixpath.dirname(member.path)
    if directory not in made:
        _real(root, directory).mkdir(parents=True, exist_ok=True)
        made.add(directory)
    path = root / member.path
    if member.kind == "file" and stream:
        with path.open("xb") as file:
            file.writelines(chunks(stream, member.size))
        path.chmod(0o755 if member.mode & 0o111 else 0o644)
    elif member.kind == "hardlink":
        source = _real(root, _relative(member.target))
        if not source.is_file():
            raise FileNotFoundError
        path.hardlink_to(source)
    elif member.kind == "symlink":
        # Resolved as if `root` were /, where .. stops climbing.
        parent = posixpath.join("/", posixpath.dirname(member.path))
        path.symlink_to(posixpath.relpath(posixpath.normpath(posixpath.join(parent, member.target)), parent))
