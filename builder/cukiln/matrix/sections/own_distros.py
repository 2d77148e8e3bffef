"""The `own_distros` section: distros that derive from known ones."""

from typing import Annotated

import msgspec
from msgspec import Struct
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import Version

from cukiln.kit.cpu import CPUS
from cukiln.matrix.convert import Parse, Split
from cukiln.matrix.facts import Distro, distros, find_distro, libstdcxx_of
from cukiln.matrix.values import DistroPackage, Shape, doc, shaped


def _own_id(text: str) -> str:
    if (distro := find_distro(text)).id == distro.known_id:
        raise ValueError(f"{distro.id} is a known distro; name your own after it, like {distro.id}.site")
    return distro.id


def _symbol_version(library: str, example: str) -> Parse:
    def parse(text: str) -> str:
        Shape(r"\d{1,3}(\.\d{1,3}){1,2}", f"write it like {example}", False)(text)
        oldest = min(Version(getattr(distro, library)) for distro in distros().values() if distro.format != "wheel")
        if Version(text) < oldest:
            raise ValueError(f"{text} is older than any that cukiln builds for; the oldest is {oldest}")
        return text

    return Parse(parse)


def _major(text: str) -> int:
    return int(Shape(r"[1-9]\d?", "give the major version, like 14", False)(text))


def _releases(text: str) -> str:
    try:
        return str(SpecifierSet(f"=={text}" if text[:1].isdigit() else text))
    except InvalidSpecifier:
        raise ValueError(f'{text!r} is not a version specifier; write it like ">=13.0"') from None


OwnDistroId = Annotated[str, Parse(_own_id)]
Major = Annotated[int, Parse(_major)]
Word = Annotated[str, shaped(r"\w[\w.-]*", "use letters, digits and . _ -")]
Pattern = Annotated[str, shaped(r"[\w/]([\w./+-]|\{\})*", "use letters, digits and . / + _ -, and {} for the version")]
Tag = Annotated[str, shaped(r"[.~+][A-Za-z0-9.]*[A-Za-z0-9]", "start with . ~ or +, then letters, digits and dots")]


class OwnDistro(Struct, frozen=True):
    """How a user-defined distro differs from the known one that it derives from."""

    dist: Annotated[Tag | None, doc("The tag after a package's release, like .el9")] = None
    glibc: Annotated[str | None, _symbol_version("glibc", "2.39"), doc("Its glibc")] = None
    glibcxx: Annotated[str | None, _symbol_version("glibcxx", "3.4.33"), doc("Its newest GLIBCXX version")] = None
    cxxabi: Annotated[str | None, _symbol_version("cxxabi", "1.3.15"), doc("Its newest CXXABI version")] = None
    gcc: Annotated[Major | None, doc("The major version of its default GCC")] = None
    compat_gcc: Annotated[tuple[Major, ...] | None, Split(), doc("The other major versions that it packages")] = None
    compat_package: Annotated[Pattern | None, doc("Their package, with {} for the version")] = None
    compat_cxx: Annotated[Pattern | None, doc("Their command, with {} for the version")] = None
    renames: Annotated[dict[DistroPackage, DistroPackage], doc("Its own package names, keyed by the usual ones")] = {}
    python: Annotated[DistroPackage | None, doc("Its package of Python 3.9 or later")] = None
    python_command: Annotated[Word | None, doc("The command that runs that Python")] = None
    build_repo: Annotated[Word | None, doc("The repository of development packages to enable in its image")] = None
    cuda_repo: Annotated[Word | None, doc("NVIDIA's repository for it, like rhel9")] = None
    cuda_key: Annotated[Word | None, doc("The name of that repository's key, without .pub")] = None
    cuda_releases: Annotated[str | None, Parse(_releases), doc("The CUDA releases in that repository")] = None

    def derive(self, name: str) -> Distro:
        """The full description of the distro. If it sets a default GCC, its libstdc++ is at least that GCC's."""
        known = find_distro(name)
        changes = {key: value for key, value in msgspec.structs.asdict(self).items() if value is not None}
        if self.cuda_repo:  # what is known of the usual repository does not hold for this one
            changes["cuda_cpus"] = tuple(CPUS)
        if self.gcc:
            for key, version in zip(("glibcxx", "cxxabi"), libstdcxx_of(self.gcc), strict=True):
                changes.setdefault(key, max(version, getattr(known, key), key=Version))
        return msgspec.structs.replace(known, **{**changes, "renames": known.renames | self.renames})
