"""The wheel format: a zip file."""

import calendar
import io
import zipfile
from collections.abc import Iterator

from cukiln.audit.member import Contents, Member, Readable

MAGIC = b"PK\x03\x04"


def open_wheel(file: io.FileIO) -> Contents:
    return Contents({}, None, _members(file))


def _members(file: io.FileIO) -> Iterator[tuple[Member, Readable | None]]:
    try:
        with zipfile.ZipFile(file) as archive:
            for info in archive.infolist():
                mode, mtime = info.external_attr >> 16 & 0o7777 or 0o644, calendar.timegm((*info.date_time, 0, 0, 0))
                member = Member(info.filename, "directory" if info.is_dir() else "file", mode, mtime)
                with archive.open(info) as stream:
                    yield member._replace(size=info.file_size), stream
    except (RuntimeError, OSError) as error:  # encrypted, an unknown compressor, or an offset outside the file
        raise ValueError(error) from error
