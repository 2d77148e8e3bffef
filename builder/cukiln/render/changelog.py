"""The entries of a package's changelog."""

import datetime
from email.utils import format_datetime
from typing import NamedTuple

from cukiln.common.versions import package_version
from cukiln.matrix.model import Cell, Package


class Entry(NamedTuple):
    date: datetime.date
    packager: str
    version: str  # with its release
    changes: tuple[str, ...]

    @property
    def day(self) -> str:
        return rpm_date(self.date)

    @property
    def mail_date(self) -> str:
        """The date as a Debian changelog writes it."""
        return format_datetime(datetime.datetime.combine(self.date, datetime.time(), datetime.UTC))


def rpm_date(date: datetime.date) -> str:
    weekday, month, *_ = date.ctime().split()  # English in any locale
    return f"{weekday} {month} {date.day:02} {date.year}"


def changelog(package: Package, cell: Cell, date: datetime.date) -> list[Entry]:
    """The matrix's entries, newest first as rpm demands. If none is for this version and release, one is made."""
    entries = [
        Entry(e.date, e.packager or package.packager, f"{package_version(e.version)}-{e.release}", e.changes)
        for e in sorted(package.changelog, key=lambda entry: entry.date, reverse=True)
    ]
    current = f"{package_version(package.version)}-{package.release}"
    if all(entry.version != current for entry in entries):
        newest = max([date, *(entry.date for entry in entries)])
        entries.insert(0, Entry(newest, package.packager, current, (f"Build {package.version} with CUDA {cell.cuda}",)))
    return entries
