"""Turn each of a matrix's sources into one archive in the cache, named by its hash."""

import logging
import os
import re
import stat
import tarfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from operator import attrgetter
from pathlib import Path
from shutil import copyfile, move
from typing import Annotated
from urllib.parse import unquote, urlsplit

import msgspec

from cukiln.common.cache import SOURCES, cache_dir, hold, remove_unless_held, scratch_dir, sources_lock
from cukiln.common.downloads import public_url, url_chunks
from cukiln.common.files import Sha256, file_sha256, replacing
from cukiln.errors import BuildError, CukilnError, InputError
from cukiln.matrix.model import FurtherSource, Matrix, Source
from cukiln.toolchain.git_sources import Checkout, commit_of
from cukiln.toolchain.package_index import project_files, pypi
from cukiln.toolchain.source_files import check_single_file, source_files

KEPT = "the lock keeps the old commit until you run `cukiln lock --update`"
_SUFFIX = re.compile(r"\.(whl|zip|tar(\.(gz|bz2|xz|zst))?|tgz|tbz2|txz)$")


class Archive(msgspec.Struct, frozen=True):
    name: Annotated[str, msgspec.Meta(pattern=r"^\w[\w.+~-]*\Z")]
    sha256: Sha256

    @property
    def path(self) -> Path:
        return cache_dir(SOURCES) / self.sha256


class PinnedSource(msgspec.Struct, frozen=True, omit_defaults=True):
    request: Source
    archive: Archive
    commit: Annotated[str, msgspec.Meta(pattern=r"^[0-9a-f]{40,64}\Z")] | None = None  # the commit that its tag named
    without: tuple[str, ...] = ()  # the submodules that were left out, or that other sources replace


class Wanted:
    """One of a matrix's sources: the main one, or an entry of `package.sources`."""

    def __init__(self, matrix: Matrix, entry: FurtherSource | None = None) -> None:
        self.matrix, self.entry = matrix, entry
        self.source = entry.origin if entry else matrix.package.source
        self.place = Path(entry.place if entry else "")
        others = (Path(other.place) for other in matrix.package.sources if other.is_tree and other != entry)
        self.supplied = {str(other.relative_to(self.place)) for other in others if other.is_relative_to(self.place)}
        self.supplied |= {name.rstrip("/") for name in self.source.without}
        self.absent: dict[str, str] = {}  # once it is obtained: the commits of the submodules that it lacks

    def __str__(self) -> str:
        return f"the source of {self.entry.fetch or self.place.name}" if self.entry else "the source"

    @property
    def request(self) -> Source:
        return public_source(self.source)

    def is_pinned_by(self, pin: PinnedSource) -> bool:
        return pin.request == self.request and self.supplied.issuperset(pin.without)

    @property
    def local_path(self) -> Path | None:
        """The source's path on this machine, if it is local."""
        source = self.source
        for url in filter(None, (source.url, source.git)):
            if url.startswith("file:"):
                return self.matrix.locate(unquote(_url_path(url)))
        relative = source.path or (source.git if source.git and source.git[0] in "./" else None)
        return self.matrix.locate(relative) if relative else None

    @property
    def repository(self) -> str:
        return str(self.local_path or self.source.git)

    @property
    def archive_name(self) -> str:
        """The archive's expected file name. For PyPI this is a guess, which the index overrides."""
        package, source = self.matrix.package, self.source
        if source.pypi:
            stem = re.sub(r"[-_.]+(?=.*==)", "_", source.pypi.lower()).replace("==", "-")
            return stem + ("-py3-none-any.whl" if stem.startswith("nvidia_cutlass-") else ".tar.gz")
        suffix = _SUFFIX.search(_url_path(source.url) if source.url else source.path or "")
        if not self.entry:
            return f"{package.name}-{package.version}{suffix[0] if suffix else '.tar'}"  # tar finds the compression
        stem = re.sub(r"^\W|[^\w.+-]", "_", self.place.name, flags=re.ASCII)[-100:].lstrip(".+-")
        return stem + (suffix[0] if suffix else "" if source.url else ".tar") * self.entry.is_tree


def public_source(source: Source) -> Source:
    """A source without the secrets in its URL, for the lock. The hash or the commit still identifies the bytes."""
    url, git = (address and public_url(address) for address in (source.url, source.git))
    return msgspec.structs.replace(source, url=url, git=git)


def check_tag(wanted: Wanted, pinned: PinnedSource, outcome: str) -> None:
    """Warn if a tag no longer names the pinned commit. The pin stays either way."""
    if not (pinned.commit and (tag := wanted.source.tag)):
        return
    log = logging.getLogger(__name__)
    try:
        with scratch_dir() as scratch:
            now = commit_of(wanted.repository, tag, scratch)
    except InputError as error:
        log.warning("cannot tell whether %s has moved: %s", tag, error.message)
        return
    if now != pinned.commit:
        log.warning("%s of %s has moved from %s to %s; %s", tag, pinned.request.git, pinned.commit, now, outcome)


def obtain(wanted: Wanted, pinned: PinnedSource | None, use: ExitStack) -> PinnedSource:
    """Fetch a source unless the cache has the pinned bytes. Bytes that differ from the pin stop the build.

    The archive stays in the cache at least until `use` is closed. If an error closes it, a new archive is removed
    again, except that a download is kept when the error is the machine's, such as a lost network.
    """
    with sources_lock():
        if pinned and _hold_if_intact(pinned.archive, use):
            return pinned
    source, commit, without = wanted.source, None, []
    expected = source.sha256 or (pinned.archive.sha256 if pinned else None)
    with scratch_dir() as scratch:
        file, name = scratch / "source", wanted.archive_name
        if source.pypi:
            name, published = _from_pypi(source.pypi, pinned.archive if pinned else None, file)
            expected = expected or published
        elif source.git:
            commit = _tagged_commit(wanted, pinned, scratch)
            checkout = Checkout(scratch / "git", pinned.without if pinned else wanted.supplied, wanted.matrix.locate)
            checkout.add(wanted.repository, commit or str(source.commit), checkout.top)
            if unknown := [name for name in source.without if name.rstrip("/") not in checkout.without]:
                raise InputError(f"without: {wanted} has no submodule {unknown[0]}", "give its path, or remove it")
            _pack(checkout.top, checkout.files, file)
            without = checkout.without
        elif source.url and not source.url.startswith("file:"):
            _download(source.url, file)
        else:
            _from_this_machine(wanted, file)
        archive = Archive(name, file_sha256(file))
        if expected and archive.sha256 != expected:
            raise BuildError(
                f"hash mismatch for the source {name}: expected {expected}, got {archive.sha256}",
                "if you trust the new bytes, update sha256 in the matrix and run `cukiln lock --update`",
            )
        with sources_lock():
            if not _hold_if_intact(archive, use):
                with replacing(archive.path) as partial:
                    move(file, partial)
                use.enter_context(_unless_refused(archive.path, CukilnError if wanted.local_path else InputError))
                hold(archive.path, use)
    return PinnedSource(wanted.request, archive, commit, tuple(without))


def _tagged_commit(wanted: Wanted, pinned: PinnedSource | None, scratch: Path) -> str | None:
    source = wanted.source
    if pinned and pinned.commit:
        check_tag(wanted, pinned, KEPT)
        return pinned.commit
    commit = commit_of(wanted.repository, source.tag, scratch) if source.tag else None
    if commit and source.commit and commit != source.commit:
        raise BuildError(
            f"{source.tag} of {wanted.request.git} is commit {commit}, not {source.commit}",
            "find out why it has moved; then update `commit`, or remove `tag`",
        )
    return commit


def _from_this_machine(wanted: Wanted, file: Path) -> None:
    path, is_tree = wanted.local_path, not wanted.entry or wanted.entry.is_tree
    if path and path.is_dir() and is_tree:
        chosen = source_files(path.resolve(), wanted.matrix, wanted.supplied)
        wanted.absent = {str(wanted.place / name): commit for name, commit in chosen.absent.items()}
        _pack(path.resolve(), chosen.files, file)
    elif path and path.is_file():
        if wanted.entry:
            check_single_file(path)
        copyfile(path, file)
    else:
        problem = "is not a file" if path and path.exists() else "does not exist"
        raise InputError(f"{wanted.matrix.path}: the source {wanted.source.path or wanted.source.url} {problem}")


def _hold_if_intact(archive: Archive, use: ExitStack) -> bool:
    if intact := archive.path.is_file() and file_sha256(archive.path) == archive.sha256:
        hold(archive.path, use)
    return intact


@contextmanager
def _unless_refused(path: Path, refusal: type[CukilnError]) -> Iterator[None]:
    try:
        yield
    except refusal:
        remove_unless_held(path)
        raise


def _url_path(url: str) -> str:
    try:
        return urlsplit(url).path
    except ValueError:
        raise InputError(f"the source {public_url(url)} is not a valid URL", "check the address") from None


def _download(url: str, file: Path) -> None:
    with file.open("wb") as output:
        output.writelines(url_chunks(url))


def _from_pypi(requirement: str, pinned: Archive | None, file: Path) -> tuple[str, str | None]:
    from packaging.version import Version

    project, version = requirement.split("==")
    if not (releases := project_files(project, pypi())):
        raise InputError(f"PyPI has no project {project!r}")
    wanted = {version, str(Version(version)), *(version + ".0" * zeros for zeros in (1, 2))}
    usable = [r for r in releases if r.package_type == "sdist" or r.filename.endswith("-none-any.whl")]
    files = [r for r in usable if (r.filename == pinned.name if pinned else r.version in wanted)]
    if not files:
        versions = list(dict.fromkeys(str(release.version) for release in usable))
        raise InputError(f"PyPI has no source or pure wheel of {requirement}", f"it has {', '.join(versions[-12:])}")
    chosen = min(files, key=lambda release: (release.package_type != "sdist", release.filename))
    if not re.fullmatch(r"[\w.+-]+", chosen.filename):
        raise InputError(f"the index offers a file with an unsafe name: {chosen.filename!r}")
    _download(chosen.url, file)
    return chosen.filename, chosen.digests.get("sha256")


def _pack(top: Path, files: Iterable[Path], archive: Path) -> None:
    """An uncompressed tar whose bytes depend on the files' names, content and executable bits alone."""
    with tarfile.open(archive, "w", format=tarfile.GNU_FORMAT) as tar:
        for path in sorted(files, key=attrgetter("parts")):
            member, status = tarfile.TarInfo("/".join(["source", *path.parts[len(top.parts) :]])), path.lstat()
            if stat.S_ISLNK(status.st_mode):
                target = path.readlink()
                if target.is_absolute() and (real := Path(os.path.realpath(target))).is_relative_to(top):
                    target = Path(os.path.relpath(real, path.parent))  # the source is built in another place
                member.type, member.linkname = tarfile.SYMTYPE, str(target)
                tar.addfile(member)
            elif stat.S_ISDIR(status.st_mode):
                member.type, member.mode = tarfile.DIRTYPE, 0o755
                tar.addfile(member)
            elif stat.S_ISREG(status.st_mode):
                member.size, member.mode = status.st_size, 0o755 if status.st_mode & 0o100 else 0o644
                with path.open("rb") as content:
                    tar.addfile(member, content)
