"""Which shared libraries a distro has, as far as that is known offline."""

import gzip
import tomllib
from fnmatch import fnmatchcase
from functools import cache
from typing import NamedTuple

import msgspec

from cukiln.matrix.facts import DATA, Distro

_DEBIAN = ("debian-12", "debian-13")  # tools/debian_libraries.py writes their lists


class _Table(msgspec.Struct):
    everywhere: list[str]
    nowhere: list[str]
    versions: dict[str, dict[str, list[str]]]


class Listing(NamedTuple):
    packages: dict[str, str]  # by soname
    is_complete: bool


class Presence(NamedTuple):
    has: bool | None  # None: unknown
    instead: tuple[str, ...] = ()  # its other versions of the library


@cache
def _table() -> _Table:
    return msgspec.convert(tomllib.loads((DATA / "libraries.toml").read_text(encoding="utf-8")), _Table)


@cache
def listing(distro_id: str) -> Listing:
    """The libraries in the loader's directories. Only Debian's are listed."""
    if distro_id not in _DEBIAN:
        return Listing({}, False)
    head, *lines = gzip.decompress((DATA / f"{distro_id}.libraries.gz").read_bytes()).decode().splitlines()
    return Listing(dict(line.split(" ", 1) for line in lines), head == "# complete")


def everywhere() -> list[str]:
    """Globs of the sonames that every distro has."""
    return _table().everywhere


def presence(distro: Distro, soname: str) -> Presence:
    table, listed = _table(), listing(distro.known_id)
    if soname in listed.packages or any(fnmatchcase(soname, glob) for glob in table.everywhere):
        return Presence(True)
    if any(fnmatchcase(soname, glob) for glob in table.nowhere):
        return Presence(False)
    if distro.id != distro.known_id:  # a user's own distro may have more than the one that it derives from
        return Presence(None)
    stem = soname.partition(".so")[0]
    versions = (
        one for glob, ones in table.versions.get(distro.id, {}).items() if fnmatchcase(stem, glob) for one in ones
    )
    others = [f"{stem}.so.{version}" for version in versions]
    if soname in others:
        return Presence(True)
    others += [name for name in listed.packages if name.startswith(f"{stem}.so.")]
    return Presence(False, tuple(others)) if others or listed.is_complete else Presence(None)


@cache
def debian_relations(distro_id: str) -> str:
    """Lines of a soname and the Depends for it. Ubuntu takes its packages' names from one Debian or the other."""
    relations: dict[str, dict[str, None]] = {}
    for source in [distro_id] if distro_id in _DEBIAN else _DEBIAN:
        for soname, package in listing(source).packages.items():
            relations.setdefault(soname, {})[package] = None
    return "".join(f"{soname} {' | '.join(names)}\n" for soname, names in sorted(relations.items()))
