"""Find a release of a matrix's source, on PyPI or among git tags, and say how the matrix would name it."""

import re
from collections.abc import Mapping
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from msgspec.structs import replace
from packaging.utils import canonicalize_name
from packaging.version import Version

from cukiln.common.cache import scratch_dir
from cukiln.common.downloads import public_url
from cukiln.common.tags import Naming, is_same_version, likely_naming, naming_of, parse_version
from cukiln.errors import InputError
from cukiln.matrix.model import Matrix, Source
from cukiln.toolchain.git_sources import list_refs
from cukiln.toolchain.package_index import project_files, pypi
from cukiln.toolchain.source_files import run_git
from cukiln.toolchain.sources import Wanted

_ARCHIVE = r"\.(?:whl|zip|tar(?:\.(?:gz|bz2|xz|zst))?|tgz|tbz2|txz)"
# The addresses of a tag's files on GitHub, GitLab and Gitea.
_OF_A_TAG = re.compile(
    r"(?P<repository>https?://.+?)/(?:"
    r"(?:-/archive|-/releases|releases/download)/(?P<directory>[^/]+)/.+"
    rf"|archive/(?:refs/tags/)?(?P<file>.+?)(?:{_ARCHIVE}|/[^/]+{_ARCHIVE}))"
)
_ON_PYPI = re.compile(rf"https://(?:files\.pythonhosted\.org|pypi\.io|pypi\.org)/.*/([^/]+)-(\d[^/-]*){_ARCHIVE}")
_NAME_ONE = "name the version, as in `cukiln bump 1.2.0`"


class Move(NamedTuple):
    """A move from one release to another, with upstream's version numbers."""

    old: str
    new: str
    source: Source  # any sha256 is still the old one


def find_move(matrix: Matrix, wanted: str | None) -> Move:
    """Find the move to the wanted version or tag or, without one, to the newest release."""
    source, version = matrix.package.source, matrix.package.version
    if source.pypi:
        project, old = source.pypi.split("==")
        new = _choose(_on_pypi(project), old, wanted, f"PyPI's {project}")
        return Move(old, new, replace(source, pypi=f"{project}=={new}"))
    if source.git:
        return _move_git(matrix, wanted)
    if source.url and (on_pypi := _ON_PYPI.fullmatch(source.url)):
        releases = _on_pypi(on_pypi[1])
        new = _choose(releases, on_pypi[2], wanted, f"PyPI's {on_pypi[1]}")
        return Move(on_pypi[2], new, replace(source, url=public_url(releases[new]).partition("#")[0]))
    if source.url:
        return _move_url(source, source.url, version, wanted)
    if not (path := matrix.locate(str(source.path))).is_dir():
        new = _named(wanted, f"{source.path} is a file, so cukiln cannot tell its newest release")
        return Move(version, new, replace(source, path=_with_version(str(source.path), version, new)))
    if wanted:
        return Move(version, _named(wanted, ""), source)
    # A tag outside HEAD's history would describe other code.
    tags = run_git(path, "tag", "--merged", "HEAD").stdout.split()
    releases = _releases(tags, _naming(tags, version, matrix.package.name))
    return Move(version, _choose(releases, version, None, f"the git history of {path}"), source)


def _on_pypi(project: str) -> dict[str, str]:
    """The URL of each release's source distribution or, failing that, of its pure wheel."""
    files = [file for file in project_files(canonicalize_name(project), pypi()) if file.version and not file.is_yanked]
    pure = {str(file.version): file.url for file in files if file.filename.endswith("-none-any.whl")}
    return pure | {str(file.version): file.url for file in files if file.package_type == "sdist"}


def _move_git(matrix: Matrix, wanted: str | None) -> Move:
    source, version = matrix.package.source, matrix.package.version
    commits = _tags(Wanted(matrix).repository)
    at_commit = [tag for tag, commit in commits.items() if commit == source.commit]
    own = [source.tag] if source.tag and source.tag in commits else at_commit
    naming = next(filter(None, (naming_of(tag, version) for tag in own)), None)
    naming = naming or (likely_naming(own[0]) if own == [source.tag] else None)
    naming = naming or _naming(list(commits), version, matrix.package.name)
    old = next(filter(None, map(naming.version_in, own)), version)
    if wanted and wanted in commits and not naming.version_in(wanted):  # upstream has changed the way it names its tags
        naming = likely_naming(wanted) or naming
    releases = _releases(list(commits), naming)
    new = _choose(releases, old, wanted, public_url(str(source.git)))
    tag = releases.get(new, source.tag)
    return Move(old, new, replace(source, tag=source.tag and tag, commit=source.commit and commits.get(str(tag))))


def _move_url(source: Source, url: str, version: str, wanted: str | None) -> Move:
    of_a_tag = _OF_A_TAG.fullmatch(url.partition("?")[0].partition("#")[0])
    tag = unquote(of_a_tag["directory"] or of_a_tag["file"]) if of_a_tag else ""
    naming = naming_of(tag, version) or (None if re.fullmatch(r"[0-9a-f]{7,}", tag) else likely_naming(tag))
    old = (naming and naming.version_in(tag)) or version
    if wanted or not (of_a_tag and naming):
        named = naming.version_in(wanted) if naming and wanted else None
        new = named or _named(wanted, f"cukiln cannot list the releases of {public_url(url)}")
    else:
        repository = of_a_tag["repository"]
        new = _choose(_releases(list(_tags(repository)), naming), old, None, public_url(repository))
    return Move(old, new, replace(source, url=_with_version(url, old, new)))


def _with_version(address: str, old: str, new: str) -> str:
    """A path or a URL with the new version in place of the old one, also in a directory like `v4.1/` for 4.1.6."""
    start = address.index(urlsplit(address).netloc) + len(urlsplit(address).netloc)
    old_series, new_series = (".".join(version.split(".")[:2]) for version in (old, new))

    def renamed(part: str) -> str:
        if old_series != old and part.removeprefix("v") == old_series:
            return part.replace(old_series, new_series)
        naming = naming_of(part, old)
        return naming.prefix + new.replace(".", naming.separator) + renamed(naming.suffix) if naming else part

    path, *query = re.split(r"(?=\?)", address[start:], maxsplit=1)
    changed = address[:start] + "/".join(map(renamed, path.split("/"))) + "".join(query)
    if changed == address and not is_same_version(old, new):
        raise InputError(
            f"the source {public_url(address)} does not contain the version {old}, so cukiln cannot work out "
            f"the address of {new}",
            "change package.source and package.version by hand, and run `cukiln lock`",
        )
    return changed


def _tags(repository: str) -> dict[str, str]:
    """The commit of each tag."""
    with scratch_dir() as scratch:
        listed = list_refs(repository, "the tags", scratch, "refs/tags/*")
    tags = {name.removeprefix("refs/tags/"): commit for name, commit in listed.items()}
    return {name: tags.get(f"{name}^{{}}", commit) for name, commit in tags.items() if not name.endswith("^{}")}


def _naming(tags: list[str], version: str, project: str) -> Naming:
    """How the project names its tags: like the current version's tag or, if it has none, like most of its tags."""
    usual = [Naming(prefix + v) for prefix in ("", f"{project}-", "release-") for v in ("v", "")]
    own = [naming for tag in sorted(tags, key=len) if (naming := naming_of(tag, version))]
    return own[0] if own else max(usual, key=lambda naming: len(_releases(tags, naming)))


def _releases(tags: list[str], naming: Naming) -> dict[str, str]:
    return {version: tag for tag in tags if (version := naming.version_in(tag))}


def _choose(releases: Mapping[str, str], old: str, wanted: str | None, where: str) -> str:
    """One of the keys of `releases`, or `old` if none is newer."""
    known = sorted(filter(parse_version, releases), key=Version)
    if wanted:
        bare = wanted.removeprefix("v")
        chosen = [version for version in known if releases[version] == wanted or is_same_version(version, bare)]
        if not chosen:
            raise InputError(f"{where} has no release {wanted}", f"its newest are {', '.join(known[-8:]) or 'none'}")
        return bare if bare in chosen else chosen[0]
    if not known:
        raise InputError(f"{where} has no release that cukiln can find", _NAME_ONE)
    if not (current := parse_version(old.replace("~", ""))):
        raise InputError(f"cukiln cannot tell which releases are newer than {old}", _NAME_ONE)
    # A tag like 20240131 among dotted versions marks a snapshot.
    known = [version for version in known if "." in version or "." not in old]
    newer = [v for v in known if Version(v) > current and (current.is_prerelease or not Version(v).is_prerelease)]
    return newer[-1] if newer else old


def _named(wanted: str | None, why_needed: str) -> str:
    if not wanted:
        raise InputError(why_needed, _NAME_ONE)
    if not re.fullmatch(r"\d[\w.+~-]*", version := wanted.removeprefix("v"), re.ASCII):
        raise InputError(f"{wanted!r} is not a version", _NAME_ONE)
    return version
