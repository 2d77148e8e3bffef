"""The wheel format: a zip file with its metadata in a .dist-info directory."""

import calendar
import email.message
import io
import re
import zipfile
from collections.abc import Iterator

import msgspec

from cukiln.formats.limits import MIB
from cukiln.formats.payload import Contents, Member, Readable

MAGIC = b"PK\x03\x04"
_RECORDED = "cukiln.json"  # in .dist-info: what the wheel was built for. kit/recipes/python/metadata.py writes it


def open_wheel(file: io.FileIO) -> Contents:
    """Open a wheel. Its `requires` are other Python packages, in PEP 508's syntax.

    The version and the release are the matrix's; the wheel's own version combines them. (cukiln 0.2 stored the release
    as a build tag.) For a wheel that cukiln built, the other headers come from its cukiln.json.
    """
    try:
        archive = zipfile.ZipFile(file)
        metadata, wheel = (_headers(archive, name) for name in ("METADATA", "WHEEL"))
        recorded = msgspec.json.decode(_read(archive, _RECORDED) or "{}", type=dict[str, str])
    except (RuntimeError, OSError, msgspec.DecodeError) as error:  # encrypted, an unknown compressor, or damaged
        raise ValueError(error) from error
    version, _, local = str(metadata.get("Version", "")).partition("+")
    headers = {
        "name": str(metadata.get("Name", "")),
        "version": version,
        "local version": local,
        "release": str(wheel.get("Build", "1")),
        "python": str(metadata.get("Requires-Python", "")),
    } | recorded
    return Contents(headers, tuple(map(str, metadata.get_all("Requires-Dist", ()))), _members(archive), is_wheel=True)


def _headers(archive: zipfile.ZipFile, name: str) -> email.message.Message:
    return email.message_from_string(_read(archive, name))


def _read(archive: zipfile.ZipFile, name: str) -> str:
    """A file of the .dist-info directory; empty if there is none."""
    for member in archive.namelist():
        if re.fullmatch(rf"[^/]+\.dist-info/{re.escape(name)}", member):
            with archive.open(member) as stream:
                return stream.read(MIB).decode(errors="replace")
    return ""


def _members(archive: zipfile.ZipFile) -> Iterator[tuple[Member, Readable | None]]:
    try:
        for info in archive.infolist():
            mode, mtime = info.external_attr >> 16 & 0o7777 or 0o644, calendar.timegm((*info.date_time, 0, 0, 0))
            member = Member(info.filename, "directory" if info.is_dir() else "file", mode, mtime)
            with archive.open(info) as stream:
                yield member._replace(size=info.file_size), stream
    except (RuntimeError, OSError) as error:
        raise ValueError(error) from error
