"""Publish cells. Everything is checked and signed before the first repository changes."""

import logging
import re
from collections import defaultdict
from collections.abc import Container, Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from cukiln.common.cache import scratch_dir
from cukiln.common.downloads import public_url
from cukiln.common.files import PARTIAL
from cukiln.common.outdir import OutDir, holding
from cukiln.errors import BuildError, InputError
from cukiln.matrix.facts import distros
from cukiln.publish.apt import Apt
from cukiln.publish.dnf import Dnf
from cukiln.publish.index import Index, write_front_page
from cukiln.publish.layout import Layout
from cukiln.publish.ledger import LEDGER, Ledger, MadeFrom, read_ledger
from cukiln.publish.repository import Repository
from cukiln.publish.signing import Signer
from cukiln.results.directory import CellDirectory, find_run, require_intact
from cukiln.results.gate import require_tested
from cukiln.results.history import origin_of, project_name

_LAYOUTS: dict[str, Layout] = {".rpm": Dnf(), ".deb": Apt(), ".whl": Index()}


class Published(Struct, frozen=True):
    distro: str  # for wheels, the variant
    repo_file: str  # a .repo file for dnf and zypper, a .sources file for apt, or a requirements file for pip
    url: str
    key: str | None
    added: tuple[str, ...]  # file names; packages that were there already are not listed


class Publication(Struct, frozen=True):
    repositories: tuple[Published, ...]


def publish_cells(
    paths: Sequence[Path | str] = ("out",), *, out: Path | str = "repo", url: str | None = None, key: str | None = None
) -> Publication:
    """Add the packages of runs or cells to `out/<distro>/` or `out/<variant>/`. `url` is where `out` is served."""
    if url is not None:
        _check_url(url)
    cells = [cell for path in paths for cell in cells_in(Path(path))]
    _refuse_left_behind(cells)
    require_intact(cells)
    for warning in require_tested(cells):
        logging.getLogger(__name__).warning(warning)
    by_distro: dict[str, list[CellDirectory]] = defaultdict(list)
    for cell in cells:
        if not re.fullmatch(r"\w[\w.+-]*", distro := _directory(cell), re.ASCII):
            raise InputError(f"{cell.path} is for the unknown distro {distro!r}")
        by_distro[distro].append(cell)

    signer = None if key is None else Signer(key)
    # Publications run one at a time, even for different distros, because each reads all the ledgers.
    with scratch_dir() as scratch, holding(Path(out), [LEDGER]):
        repositories = {
            name: Repository(Path(out, name), _repository_name(members[0]), _layout(members[0]), signer, scratch / name)
            for name, members in by_distro.items()
        }
        for name, members in by_distro.items():
            for cell in members:
                for package in cell.result.packages:
                    repositories[name].offer(cell.path / package.name, package.sha256, cell.result.target_cpu)
        ledgers = _stored_ledgers(Path(out)) | {name: repository.ledger for name, repository in repositories.items()}
        _refuse_clashes(repositories.values(), ledgers)
        _record_sources(cells, ledgers)
        for repository in repositories.values():
            repository.prepare(url)
        _sweep(Path(out), repositories)
        for repository in repositories.values():
            repository.commit()
        if indexes := [one for one in repositories.values() if isinstance(one.layout, Index)]:
            write_front_page(Path(out), ledgers, indexes[0].url.rpartition("/")[0])
    published = (
        Published(name, str(r.client_file), r.url, r.ledger.key, tuple(path.name for path in r.new.values()))
        for name, r in repositories.items()
    )
    return Publication(tuple(published))


def _sweep(out: Path, publishing: Container[str]) -> None:
    """Remove the partial files that killed publications left, in whichever repositories they were writing."""
    for partial in out.glob(PARTIAL.format("[0-9a-f]" * 32)):  # of the wheels' front page
        partial.unlink()
    for path in filter(Path.is_dir, out.iterdir()):
        with suppress(InputError, PermissionError):  # not a repository of this user's
            directory = OutDir(path)
            # A publication that was killed at its first write left nothing but a partial manifest.
            was_begun = all(file.is_dir() or file.match(PARTIAL.format("*")) for file in path.rglob("*"))
            if path.name in publishing or LEDGER in directory.owned or was_begun:
                directory.sweep()


def _check_url(url: str) -> None:
    # dnf splits a list of URLs at commas and semicolons.
    if not re.fullmatch(r"(https?|ftp|file)://(?:(?![,;#?])[!-~])+", url):
        raise InputError(f"--url {public_url(url)!r} must be an http(s), ftp or file URL with no space or , ; # ?")
    if public_url(url) != url:
        logging.getLogger(__name__).warning("the login in --url is not published; each client must add its own")


def cells_in(path: Path) -> list[CellDirectory]:
    """The cells of a run, finished or not, or the one cell that `path` is."""
    run = find_run(path)
    if not (cells := run.finished + run.unfinished):
        problem = "holds no built cell" if path.is_dir() else "is not a directory"
        raise InputError(f"{path} {problem}", "give the --out directory of `cukiln build`")
    return cells


def _layout(cell: CellDirectory) -> Layout:
    return _LAYOUTS.get(Path(cell.result.packages[0].name).suffix, _LAYOUTS[".rpm"])


def _directory(cell: CellDirectory) -> str:
    return _layout(cell).directory(cell.result)


def _repository_name(cell: CellDirectory) -> str:
    """The matrix's package.name, spelled as a repository id allows."""
    stem = cell.result.name.partition(f"-cuda{cell.result.cell.cuda}")[0]
    return re.sub(r"[^A-Za-z0-9_.-]", "_", stem)


def _stored_ledgers(out: Path) -> dict[str, Ledger]:
    ledgers = {}
    for path in sorted(out.glob(f"*/{LEDGER}")):
        with suppress(InputError):  # not cukiln's, or damaged; that is reported when that distro is published
            ledgers[path.parent.name] = read_ledger(path.parent)
    return ledgers


def _refuse_left_behind(cells: Sequence[CellDirectory]) -> None:
    if old := [str(c.path) for c in cells if c.is_finished and (origin := origin_of(c)) and origin.left_behind]:
        raise BuildError(
            "\n  ".join(["these cells are out of date with their matrix, so nothing was published", *old]),
            "build them again, or delete those that the matrix no longer has",
        )


def _refuse_clashes(repositories: Iterable[Repository], ledgers: dict[str, Ledger]) -> None:
    if clashes := {identity for repository in repositories for identity in repository.clashes}:
        names = sorted(Path(identity.place).stem for identity in clashes)
        raise BuildError(
            "\n  ".join(
                ["these packages are already published with different contents, so nothing was published", *names]
            ),
            _next_release({identity.version for identity in clashes}, ledgers),
        )


def _next_release(versions: set[str], ledgers: dict[str, Ledger]) -> str:
    """Advise a release above every one that these versions have had, on any distro."""
    releases = [e.release for ledger in ledgers.values() for e in ledger.packages.values() if e.version in versions]
    releases += [made.release for ledger in ledgers.values() for made in ledger.sources if made.version in versions]
    last = max(int(re.split(r"\D", release)[0] or 0) for release in releases)
    return f"set `release: {last + 1}` under `package:` in the matrix, and build again"


def _made_from(cell: CellDirectory) -> MadeFrom:
    result, origin = cell.result, origin_of(cell)
    patches = origin.patches if origin else None
    known = distros().get(result.cell.distro)
    release = result.release.removesuffix(known.dist) if known else re.sub(r"[.~][a-z]+[\d.]*$", "", result.release)
    return MadeFrom(project_name(result), result.version, release, result.source.sha256, patches)


def _record_sources(cells: Sequence[CellDirectory], ledgers: dict[str, Ledger]) -> None:
    """Check that each version and release comes from one source, in every cell and in all earlier publications."""
    seen = {made: f"what {name} already holds" for name, ledger in ledgers.items() for made in ledger.sources}
    for cell in cells:
        made = _made_from(cell)
        for other, place in seen.items():
            same_name = (made.project, made.version, made.release) == (other.project, other.version, other.release)
            other_patches = made.patches and other.patches and made.patches != other.patches
            if same_name and (made.source != other.source or other_patches):
                raise BuildError(
                    f"{cell.path} and {place} are both {made.project} {made.version}-{made.release}, but were made "
                    "from different sources, so nothing was published",
                    f"build both from one source, or {_next_release({made.version}, ledgers)}",
                )
        seen.setdefault(made, str(cell.path))
        if made not in (sources := ledgers[_directory(cell)].sources):
            sources.append(made)
