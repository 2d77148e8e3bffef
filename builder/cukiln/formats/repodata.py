"""RPM headers and repository metadata, through createrepo_c."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import createrepo_c  # type: ignore[import-untyped]

from cukiln.errors import InputError
from cukiln.kit.cpu import Cpu

INDEX = "repodata/repomd.xml"
Header = Any  # a createrepo_c.Package; the library has no type hints


def read_header(path: Path, location: str | None = None) -> Header:
    try:
        header = createrepo_c.package_from_rpm(str(path), location_href=location)
    except (OSError, createrepo_c.CreaterepoCError) as error:
        raise InputError(f"{path} is not a readable RPM: {error}") from None
    header.time_file = header.time_build
    return header


def make_metadata(headers: Sequence[Header], directory: Path) -> dict[str, Path]:
    """The files that the index names, by their place in a repository; the index itself is at `directory / INDEX`.

    The bytes depend on the packages alone. Every distro's package manager reads gzip.
    """
    with createrepo_c.RepositoryWriter(directory, len(headers), compression=createrepo_c.GZ) as writer:
        for header in headers:
            writer.add_pkg(header)
    time = max(header.time_build for header in headers)
    index = createrepo_c.Repomd()
    index.set_revision(str(time))
    for record in writer.repomd.records:
        record.set_timestamp(time)
        index.set_record(record)
    (directory / INDEX).write_text(index.xml_dump(), encoding="utf-8")
    return {record.location_href: directory / record.location_href for record in index.records}


def primary_location(index: Path) -> str | None:
    """Where a repository's index says that its list of packages is."""
    return metadata_location(index, "primary")


def metadata_location(index: Path, kind: str) -> str | None:
    with _reading(index):
        records = createrepo_c.Repomd(str(index)).records
    return next((str(record.location_href) for record in records if record.type == kind), None)


def package_locations(primary: Path) -> list[str]:
    found: list[str] = []
    with _reading(primary):
        createrepo_c.xml_parse_primary(str(primary), pkgcb=lambda package: found.append(package.location_href))
    return list(filter(None, found))


def file_owners(filelists: Path, paths: set[str], cpu: Cpu) -> list[tuple[str, str]]:
    """Look up absolute paths in a repository's file index. Return (package, path) for each that is there."""
    found: list[tuple[str, str]] = []

    def look(package: Header) -> None:
        if package.arch in (cpu.name, "noarch"):
            found.extend(
                (package.name, path) for _, parent, name, *_ in package.files if (path := parent + name) in paths
            )

    with _reading(filelists):
        createrepo_c.xml_parse_filelists(str(filelists), pkgcb=look)
    return found


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, createrepo_c.CreaterepoCError) as error:
        raise InputError(f"cannot read the repository's {path.name}: {error}") from None
