"""The packages that a rebuild is held against: a run's results, a tree of published files, or a dnf repository."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import Protocol
from urllib.parse import quote, urljoin
from xml.parsers import expat

from cukiln.errors import InputError
from cukiln.logs import streams
from cukiln.result import RESULT, Result, cells_in, read_result

_SUFFIXES = (".rpm", ".deb")


class Originals(Protocol):
    def result(self, cell: str) -> Result | None:
        """The record of the cell's build, where there is one."""

    def copies(self, cell: str, name: str) -> list[Path]:
        """Every file of this name."""


class Results:
    def __init__(self, path: Path) -> None:
        found = ((read_result(directory), directory) for directory in cells_in(path))
        self.cells = {result.cell.id: (result, directory) for result, directory in found if result.status == "ok"}

    def result(self, cell: str) -> Result | None:
        return self.cells[cell][0] if cell in self.cells else None

    def copies(self, cell: str, name: str) -> list[Path]:
        path = self.cells[cell][1] / name
        return [path] if path.is_file() else []


class Tree:
    def __init__(self, path: Path) -> None:
        self.files: dict[str, list[Path]] = defaultdict(list)
        for file in sorted(path.rglob("*")):
            if file.suffix in _SUFFIXES and file.is_file():
                self.files[file.name].append(file)
        if not self.files:
            raise InputError(f"{path} holds no package and no {RESULT}")

    def result(self, cell: str) -> None:
        return None

    def copies(self, cell: str, name: str) -> list[Path]:
        return self.files.get(name, [])


class Repository:
    """Behind a dnf `baseurl`. Only the packages that are asked for are downloaded."""

    def __init__(self, url: str, scratch: Path) -> None:
        self.base, self.scratch = url.rstrip("/") + "/", scratch
        primary = next((href for kind, href in self._locations("repodata/repomd.xml") if kind == "primary"), None)
        if not primary:
            raise InputError(f"{url} lists no packages", "give the baseurl of a dnf repository")
        self.hrefs = {PurePosixPath(href).name: href for _, href in self._locations(primary)}

    def result(self, cell: str) -> None:
        return None

    def copies(self, cell: str, name: str) -> list[Path]:
        if name not in self.hrefs:
            return []
        with (self.scratch / name).open("wb") as file:
            file.writelines(self._fetch(self.hrefs[name]))
        return [self.scratch / name]

    def _fetch(self, href: str) -> Iterator[bytes]:
        url = urljoin(self.base, quote(href))
        if not url.startswith(urljoin(self.base, "/")):
            raise InputError(f"{self.base} points to another server: {href!r}")
        return streams.url_chunks(url)

    def _locations(self, href: str) -> list[tuple[str, str]]:
        """Each location in a metadata file, with the type of the entry that it belongs to."""
        found, kind = [], ""

        def start(tag: str, attributes: dict[str, str]) -> None:
            nonlocal kind
            if tag in ("data", "package"):
                kind = attributes.get("type", "")
            elif tag == "location" and "href" in attributes:
                found.append((kind, attributes["href"]))

        parser = expat.ParserCreate()
        parser.StartElementHandler = start
        try:
            for chunk in streams.decoded(self._fetch(href), href)[1]:
                parser.Parse(chunk)
            parser.Parse(b"", True)
        except expat.ExpatError as error:
            raise InputError(f"cannot read {self.base}{href}: {error}") from None
        return found


def open_originals(place: str, scratch: Path) -> Originals:
    if streams.is_url(place):
        return Repository(place, scratch)
    if not Path(place).is_dir():
        raise InputError(f"{place} is neither a directory nor an http(s) URL")
    return Results(Path(place)) if cells_in(Path(place)) else Tree(Path(place))
