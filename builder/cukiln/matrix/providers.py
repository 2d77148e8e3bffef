"""Find the package that provides a header, a library, a CMake package, a pkg-config module or a program."""

import tomllib
from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import cache
from typing import Literal, NamedTuple, get_args

from cukiln.matrix.facts import DATA, known_dependencies

Sort = Literal["header", "library", "cmake", "pkgconfig", "program", "rpm"]


class Provider(NamedTuple):
    """One package under each back end's name for it. `{cuda}` stands for a release, as in 12-9."""

    conda: str
    rpm: str
    deb: str
    known: str | None = None  # its name for `package.dependencies`; without one it goes under `extra_dependencies`
    is_tool: bool = False  # a program that the build runs, not a library
    brings: tuple[str, ...] = ()  # conda packages to add, because the RPM depends on them and conda-forge's does not


def provider_of(sort: Sort, name: str) -> Provider | None:
    """Look up a provider. An RPM is named without its CUDA release, as in libcublas-devel.

    An exact name wins over a pattern; otherwise the first entry wins.
    """
    names, name = _provided()[sort], name.lower()
    return names.get(name) or next((one for pattern, one in names.items() if fnmatchcase(name, pattern)), None)


def providers() -> set[Provider]:
    return set(_provided()["rpm"].values()) | set(_provided()["library"].values())


@cache
def _provided() -> dict[Sort, dict[str, Provider]]:
    table: dict[Sort, dict[str, Provider]] = {sort: {} for sort in get_args(Sort)}
    for key, row, is_tool in _rows():
        provider = _provider(key, row, is_tool)
        own = {"rpm": f"{provider.rpm.partition('-{cuda')[0]} {row.get('alias', '')}"}
        own |= {"program": f"{key} {row.get('program', '')}"} if is_tool else {}
        for sort, names in table.items():
            for name in (row | own).get(sort, "").lower().split():
                names.setdefault(name, provider)
    return table


def _rows() -> Iterator[tuple[str, dict[str, str], bool]]:
    data = tomllib.loads((DATA / "providers.toml").read_text(encoding="utf-8"))
    for group, rows in data.items():
        yield from ((key, row, group == "tools") for key, row in rows.items())
    yield from ((key, {}, False) for key in known_dependencies() if not any(key in rows for rows in data.values()))


def _provider(key: str, row: dict[str, str], is_tool: bool) -> Provider:
    brings = tuple(row.get("brings", "").split())
    if known := known_dependencies().get(key):
        return Provider(known.conda or "", known.rpm or "", known.deb or "", key, is_tool, brings)
    rpm, deb = (key, key) if is_tool else (f"{key}-devel", f"lib{key.removeprefix('lib')}-dev")
    return Provider(row.get("conda", key), row.get("rpm", rpm), row.get("deb", deb), None, is_tool, brings)
