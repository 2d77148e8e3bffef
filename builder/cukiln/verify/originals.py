"""The packages that a rebuild is compared with: a run's results, a tree of files, a dnf repository or an index."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path, PurePosixPath
from typing import Protocol
from urllib.parse import quote, urljoin, urlsplit

from cukiln.common.downloads import is_url, public_url, url_chunks
from cukiln.errors import InputError
from cukiln.formats import repodata
from cukiln.formats.packages import SUFFIXES
from cukiln.kit.cpu import CPUS, X86_64, Cpu
from cukiln.results.directory import RESULT, find_run
from cukiln.results.model import Result
from cukiln.toolchain.package_index import project_files


class Originals(Protocol):
    def result(self, cell: str) -> Result | None:
        """The record of the cell's build, where there is one."""

    def copies(self, cell: str, name: str) -> list[Path]:
        """Every file of this name."""


def _of_cell(paths: Iterable[str], cell: str) -> list[str]:
    """Source packages have one name on every CPU. Their directories tell them apart, as a cell's id does."""

    def cpu_in(name: str) -> Cpu | None:
        return CPUS.get(name.rpartition("-")[2])

    cpus = {path: cpu_in(PurePosixPath(path).parent.name) for path in paths}
    own = [path for path, cpu in cpus.items() if cpu == (cpu_in(cell) or X86_64)]
    return own or [path for path, cpu in cpus.items() if not cpu]


class Results:
    def __init__(self, path: Path) -> None:
        self.cells = {cell.result.cell.id: cell for cell in find_run(path).finished if cell.result.status == "ok"}

    def result(self, cell: str) -> Result | None:
        return self.cells[cell].result if cell in self.cells else None

    def copies(self, cell: str, name: str) -> list[Path]:
        path = self.cells[cell].path / name
        return [path] if path.is_file() else []


class Tree:
    def __init__(self, path: Path) -> None:
        self.files: dict[str, list[Path]] = defaultdict(list)
        for file in sorted(path.rglob("*")):
            if file.suffix in SUFFIXES and file.is_file():
                self.files[file.name].append(file)
        if not self.files:
            raise InputError(f"{path} contains no package and no {RESULT}")

    def result(self, cell: str) -> None:
        return None

    def copies(self, cell: str, name: str) -> list[Path]:
        return list(map(Path, _of_cell(map(str, self.files.get(name, [])), cell)))


class Repository:
    """The packages behind a dnf `baseurl`. Only those that are asked for are downloaded."""

    def __init__(self, url: str, scratch: Path) -> None:
        try:
            _ = urlsplit(url).port
        except ValueError:
            raise InputError(f"{public_url(url)} is not a valid URL", "check the address") from None
        base, mark, query = url.partition("?")  # a signed address needs its query on every file
        self.base, self.query, self.scratch = base.rstrip("/") + "/", mark + query, scratch
        if not (primary := repodata.primary_location(self._fetch(repodata.INDEX))):
            raise InputError(f"{url} lists no packages", "give the baseurl of a dnf repository")
        self.hrefs = repodata.package_locations(self._fetch(primary))

    def result(self, cell: str) -> None:
        return None

    def copies(self, cell: str, name: str) -> list[Path]:
        named = (href for href in self.hrefs if PurePosixPath(href).name == name)
        return [self._fetch(href) for href in _of_cell(named, cell)[-1:]]

    def _fetch(self, href: str) -> Path:
        url, path = urljoin(self.base, quote(href)), self.scratch / PurePosixPath(href).name
        if not url.startswith(urljoin(self.base, "/")):
            raise InputError(f"{self.base} points to another server: {href!r}")
        return _download(url + self.query, path)


class PackageIndex:
    """The wheels of a package index."""

    def __init__(self, url: str, scratch: Path) -> None:
        self.url, self.scratch = url, scratch

    def result(self, cell: str) -> None:
        return None

    def copies(self, cell: str, name: str) -> list[Path]:
        listed = project_files(name.partition("-")[0], self.url)
        return [_download(file.url, self.scratch / name) for file in listed if file.filename == name][:1]


def _download(url: str, path: Path) -> Path:
    with path.open("wb") as file:
        file.writelines(url_chunks(url))
    return path


def open_originals(place: str, scratch: Path, of_wheels: bool = False) -> Originals:
    if is_url(place):
        return (PackageIndex if of_wheels else Repository)(place, scratch)
    if not Path(place).is_dir():
        raise InputError(f"{public_url(place)} is neither a directory nor an http(s) URL")
    return Results(Path(place)) if find_run(Path(place)).finished else Tree(Path(place))
