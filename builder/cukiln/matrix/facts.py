"""What is known of toolkits, GPUs, distros and dependencies, read from the files in data/."""

import difflib
import re
import tomllib
from functools import cache
from pathlib import Path
from typing import Any, Literal, NamedTuple

import msgspec
from packaging.version import Version

from cukiln.kit.cpu import CPUS, X86_64, Cpu
from cukiln.matrix.convert import suggest

DATA = Path(__file__).parent / "data"
MIN_GCC = 9  # CUTLASS's README names regressions in 8.5, and older ones lack parts of C++17
# The GLIBCXX and CXXABI versions that the code of each GCC release may need. Later releases need at least the last.
_LIBSTDCXX = {
    8: ("3.4.25", "1.3.11"),
    9: ("3.4.28", "1.3.12"),
    11: ("3.4.29", "1.3.13"),
    12: ("3.4.30", "1.3.13"),
    13: ("3.4.32", "1.3.14"),
    14: ("3.4.33", "1.3.15"),
    15: ("3.4.34", "1.3.15"),
    16: ("3.4.35", "1.3.17"),
}

_DISTRO_NAMES = {
    "el": "el|epel|rhel|ubi|rocky(linux)?|alma(linux)?|centos(.?stream)?|ol|oracle(linux)?|(alma|rocky|rhel)\\+epel",
    "fedora-": "f|fc|fedora",
    "amzn-": "al|amzn|amazon.?linux",
    "leap-": "leap|(open)?suse(.?leap)?",
    "debian-": "deb|debian",
    "ubuntu-": "ubuntu",
}
_CODE_NAMES = {
    "bookworm": "debian-12",
    "trixie": "debian-13",
    "jammy": "ubuntu-22.04",
    "noble": "ubuntu-24.04",
    "resolute": "ubuntu-26.04",
    "rawhide": "fedora-rawhide",
}
_OWN_DISTRO = re.compile(r"(?P<known>.+)\.(?P<own>[a-z][a-z0-9]{0,15})")


def libstdcxx_of(gcc: int) -> tuple[str, str]:
    """The GLIBCXX and CXXABI versions of a GCC release's own library."""
    return _LIBSTDCXX[max((major for major in _LIBSTDCXX if major <= gcc), default=min(_LIBSTDCXX))]


class Toolkit(msgspec.Struct, frozen=True):
    version: str
    targets: frozenset[str] | None  # None: newer than the data, so nvcc is asked at build time
    max_gcc: int
    max_glibc: str | None = None
    conda: bool = True


class Distro(msgspec.Struct, frozen=True, kw_only=True):
    id: str
    family: Literal["el", "fedora", "amzn", "suse", "debian", "manylinux"]
    dist: str
    glibc: str
    glibcxx: str
    cxxabi: str
    gcc: int
    compat_gcc: tuple[int, ...] = ()
    compat_package: str = ""
    compat_cxx: str = ""
    renames: dict[str, str] = {}
    build_repo: str | None = None
    python: str = "python3"
    python_command: str = "python3"
    cuda_repo: str = ""
    cuda_key: str = ""
    cuda_releases: str
    cuda_cpus: tuple[str, ...] = tuple(CPUS)
    mock: str | None = None
    copr: str | None = None
    copr_fallbacks: tuple[str, ...] = ()
    image: str = ""
    cpu: Cpu = X86_64

    def __hash__(self) -> int:
        return hash(self.id)

    def on(self, cpu: Cpu) -> "Distro":
        """The same distro for a CPU. Where NVIDIA has no repository for the two, it offers no CUDA release."""
        releases = self.cuda_releases if cpu.name in self.cuda_cpus else "<0"
        return msgspec.structs.replace(self, cpu=cpu, cuda_releases=releases)

    @property
    def known_id(self) -> str:
        """Its id or, for a user-defined distro, the id of the known one that it derives from."""
        return match["known"] if (match := _OWN_DISTRO.fullmatch(self.id)) else self.id

    @property
    def format(self) -> Literal["rpm", "deb", "wheel"]:
        return "deb" if self.family == "debian" else "wheel" if self.family == "manylinux" else "rpm"

    def gcc_for(self, toolkit: Toolkit, oldest: int | None = None) -> int | None:
        """The distro's compiler for a toolkit: the default one, or else the newest that the toolkit supports."""
        candidates = [self.gcc, *filter(self._runs_code_of, sorted(self.compat_gcc, reverse=True))]
        return next((major for major in candidates if max(MIN_GCC, oldest or 0) <= major <= toolkit.max_gcc), None)

    def _runs_code_of(self, gcc: int) -> bool:
        """Whether the stock libstdc++ is new enough. EL's toolsets link what it lacks statically."""
        return self.family == "el" or self.has_libstdcxx_of(gcc)

    def has_libstdcxx_of(self, gcc: int) -> bool:
        needs = zip(libstdcxx_of(gcc), (self.glibcxx, self.cxxabi), strict=True)
        return all(Version(need) <= Version(stock) for need, stock in needs)


@cache
def _load(name: str) -> dict[str, Any]:
    return tomllib.loads((DATA / f"{name}.toml").read_text())


def shared_memory() -> dict[int, int]:
    """KiB of shared memory that one thread block can have, by compute capability."""
    return {int(capability): kib for capability, kib in _load("cuda")["shared_memory"].items()}


def renumbered() -> dict[int, int]:
    """The new compute capability of each GPU that a CUDA release renumbered, by its old one."""
    return {int(old): new for old, new in _load("cuda")["renumbered"].items()}


class Driver(NamedTuple):
    """The first driver of a CUDA release."""

    cuda: tuple[int, ...]
    ptx: tuple[int, ...]  # the newest ISA that it compiles
    version: str


def drivers() -> list[Driver]:
    """The first driver of each CUDA release, oldest first."""
    rows = _load("cuda")["drivers"].items()
    return [Driver(Version(cuda).release, Version(row["ptx"]).release, row["driver"]) for cuda, row in rows]


def capabilities() -> list[int]:
    return sorted(shared_memory())


@cache
def toolkits() -> dict[str, Toolkit]:
    known = {}
    targets: frozenset[str] = frozenset()
    for version, row in _load("cuda")["toolkits"].items():
        targets = targets.union(row.get("adds", "").split()).difference(row.get("drops", "").split())
        known[version] = Toolkit(version, targets, row["max_gcc"], row.get("max_glibc"), row.get("conda", True))
    return known


@cache
def find_toolkit(text: str) -> Toolkit:
    """Read `12.9`, `cu129` or `cuda-12-9`. Raises ValueError with a suggestion."""
    match = re.fullmatch(r"(?:cuda|cu|v)?[ _-]?([1-9]\d)(?:[._-](0|[1-9]\d?)(\.\d+)?|(\d))", text.lower(), re.ASCII)
    if not match:
        raise ValueError(f"{text!r} is not a CUDA release; write it like 12.9 or 13.0")
    version = f"{match[1]}.{match[2] or match[4]}"
    if match[3]:
        raise ValueError(f"write CUDA {text} as {version}; matrix.lock pins the exact build")
    known = toolkits()
    newest = list(known.values())[-1]
    if Version(version) > Version(newest.version):
        return Toolkit(version, None, newest.max_gcc)
    if version not in known:
        raise ValueError(f"there is no CUDA {version} to build with; choose from {', '.join(known)}, or a later one")
    return known[version]


@cache
def distros() -> dict[str, Distro]:
    return {name: msgspec.convert({"id": name, **row}, Distro) for name, row in _load("distros").items()}


@cache
def find_distro(text: str) -> Distro:
    """Read `el9`, `rocky9`, `rhel-9`, `f43`, `fedora:43` and the like. Raises ValueError with a suggestion.

    A user's own distro is named after a known one, as in `el9.site`. Without its matrix, it has that one's facts.
    """
    # A chroot's name is accepted too, except Rawhide's: in an old log that means whichever release Rawhide was then.
    name = re.sub(rf"(?<=\d)[-_]({'|'.join(CPUS)})$", "", text.strip().lower())
    name = re.sub(r"^manylinux[ _-]?2[._-](\d+)$", r"manylinux_2_\1", name)
    if match := _OWN_DISTRO.fullmatch(name):
        known = _find_known(match["known"], text)
        return msgspec.structs.replace(known, id=f"{known.id}.{match['own']}")
    return _find_known(name, text)


def _find_known(name: str, text: str) -> Distro:
    name = _CODE_NAMES.get(re.sub(r"^(debian|ubuntu|fedora)[ :_/-]", "", name), name)
    for prefix, spellings in _DISTRO_NAMES.items():
        if match := re.fullmatch(rf"(?:{spellings})[ :_/-]?(?P<release>[\d.]+)", name):
            release = match["release"].partition(".")[0] if prefix == "el" else match["release"]
            name = prefix + release
    for distro in distros().values():
        if distro.id.replace(".", "") == name.replace(".", ""):
            return distro
    close = difflib.get_close_matches(name, distros(), n=1)
    suggestion = f"did you mean {close[0]}? " if close else ""
    raise ValueError(f"unknown distro {text!r}; {suggestion}Known: {', '.join(distros())}")


class Dependency(NamedTuple):
    """One build dependency under each back end's name for it. `{cuda}` stands for a release, as in 12-9."""

    conda: str | None
    rpm: str | None
    deb: str | None
    renamed: tuple[str, str] | None = None  # the CUDA release from which its package has another name, and that name
    builds: tuple[str, ...] = ()  # where one name serves every CUDA release: a version for each, as in 2.0-1+cuda12.9
    deb_library: str | None = None  # the library package that apt must install in the same version

    def package(self, distro: Distro, cuda: str) -> str | None:
        """Its package on a distro, for a CUDA release."""
        name: str | None = {"rpm": self.rpm, "deb": self.deb}.get(distro.format)
        if self.renamed and Version(cuda) >= Version(self.renamed[0]):
            name = self.renamed[1]
        return name and distro.renames.get(name, name).format(cuda=cuda.replace(".", "-"))

    def requirements(self, distro: Distro, cuda: str) -> list[str]:
        """What a build root must install, as the distro's package manager reads it."""
        if not (name := self.package(distro, cuda)):
            return []
        older = [build for build in self.builds if Version(build.partition("+cuda")[2]) <= Version(cuda)]
        if not older:
            return [name]
        if distro.format == "rpm":
            return [f"{name} = {older[-1]}"]
        return [f"{package}={older[-1]}" for package in (name, self.deb_library) if package]


@cache
def known_dependencies() -> dict[str, Dependency]:
    return {name: msgspec.convert(list(Dependency(**row)), Dependency) for name, row in _load("dependencies").items()}


def dependency_name(text: str) -> str:
    """The table's name for `cuBLAS`, `libcublas` or `cublas`."""
    name = text.lower().replace("_", "-").removeprefix("lib")
    name = {"mpi": "openmpi", "open-mpi": "openmpi", "gfortran": "fortran"}.get(name, name)
    if name not in known_dependencies():
        raise ValueError(
            f"{text!r} is not a known dependency; {suggest(name, known_dependencies())} "
            "(any other goes under extra_dependencies, with its conda, rpm and deb names)"
        )
    return name
