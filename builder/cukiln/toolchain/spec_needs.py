"""Turn a spec's BuildRequires into conda-forge's packages, for the local build root."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from cukiln.kit.cpu import CPUS
from cukiln.matrix.model import Cell, Package
from cukiln.matrix.providers import Sort, provider_of

_IN_EVERY_ROOT = re.compile(
    r"gcc(-c\+\+)?|g\+\+|c\+\+[_-]compiler|c_compiler|binutils|(glibc|libstdc\+\+)-(devel|static|headers)|python3[\d.]*"
    r"|bash|(core|diff|find)utils|file|gawk|grep|sed|patch|tar|gzip|bzip2|xz|zstd|pkg-?conf(ig|-pkg-config)?|ccache"
    r"|cuda-(nvcc|crt|nvvm|compiler|minimal-build|cudart(-devel|-dev|-static)?|driver-dev(el)?|cccl(-devel)?)"
    r"|cuda-(gcc(-c\+\+)?|misc-headers|culibos-devel)|nvcc|pkgconfig\(cuda(rt)?(-[\d.]+)?\)|cmake\(CUDA(Toolkit)?\)"
    r"|libnvvm|libgomp|libomp-devel|libatomic|kernel-headers|systemd|[\w-]+-s?rpm-(macros|config)|rpm-build|rpmlib\(.*"
    r"|(gcc-toolset|devtoolset)-\d+(-[\w+-]+)?|gcc\d+(-c\+\+)?|scl-utils(-build)?"
)
_VERSIONED_GCC = re.compile(r"(?:gcc-toolset-|devtoolset-|gcc)(\d\d?)(?:-gcc)?(?:-c\+\+|-toolchain)?")
# NVIDIA's names end in a CUDA release. Other repositories leave it out.
_RELEASE = re.compile(r"(?:-\d+){1,2}$|-$")
_WHOLE_TOOLKIT = ("cuda", "cuda-toolkit", "cuda-devel", "cuda-libraries-devel", "cuda-libraries-dev")
_TOOLKIT_LIBRARIES = ("cublas", "cufft", "curand", "cusolver", "cusparse", "nppc", "nvjpeg", "nvrtc", "nvidia-ml")
_TOKEN = re.compile(r"[<>=]+\s*[^\s(),]+|(?:[^\s(),<>=]+(?:\([^\s()]*\))*)|[()]")
_ISA = re.compile(rf"\(({'|'.join(cpu.isa for cpu in CPUS.values())})\)$")
_NAMED = re.compile(r"(?:pkgconfig|cmake|python3dist)\(([\w.-]+)\)|python3-([\w.-]+)|([\w.-]+)-devel", re.ASCII)
_OPERATORS = ("and", "or", "with", "without", "if", "unless", "else")
MAX_NESTING = 20


class Needs(NamedTuple):
    conda: tuple[str, ...] = ()
    unknown: tuple[str, ...] = ()  # the requirements that cukiln knows no package for
    gcc: tuple[int, ...] = ()  # the releases of GCC that are required by name, such as gcc14-c++
    toolkits: tuple[str, ...] = ()  # the directories in /usr/local that the spec names, such as cuda-12.4


def spec_needs(requirements: Iterable[str], package: Package, cell: Cell) -> Needs:
    """Resolve requirements as rpm prints them. Their versions are ignored.

    An entry of `extra_dependencies` overrides the table for the RPM that it names.
    """
    own = {
        _stem(extra.rpm.format(cuda=cell.cuda.replace(".", "-"))) for extra in package.extra_dependencies if extra.rpm
    }
    conda: set[str] = set()
    unknown: set[str] = set()
    gcc: set[int] = set()
    for name in (name for requirement in requirements for name in _chosen(_tokens(requirement), own)):
        if versioned := _VERSIONED_GCC.fullmatch(name):
            gcc.add(int(versioned[1]))
        if (packages := _packages(name, own)) is None:
            unknown.add(name)
        conda.update(packages or ())
    return Needs(tuple(sorted(conda)), tuple(sorted(unknown)), tuple(sorted(gcc)))


def namesake(requirement: str) -> str | None:
    """Guess conda-forge's name for a library or Python package that is not in the table."""
    named = _NAMED.fullmatch(_ISA.sub("", requirement))
    return named and next(filter(None, named.groups())).lower()


def _stem(name: str) -> str:
    name = _ISA.sub("", name)
    return _RELEASE.sub("", name) if re.match(r"cuda|cccl|lib(cu|n)", name) else name


def _packages(name: str, own: set[str]) -> list[str] | None:
    """Return conda-forge's packages for one name, or None if it is not known."""
    stem = _stem(name)
    if stem in own or _IN_EVERY_ROOT.fullmatch(re.sub(r"^(/usr)?/s?bin/", "", stem)):
        return []
    wanted: list[tuple[Sort, str]]
    if stem in _WHOLE_TOOLKIT:
        wanted = [("library", library) for library in _TOOLKIT_LIBRARIES]
        wanted += [("rpm", "cuda-nvtx"), ("rpm", "cuda-profiler-api")]
    elif virtual := re.fullmatch(r"(pkgconfig|cmake)\((.+)\)", stem):
        wanted = [("cmake" if virtual[1] == "cmake" else "pkgconfig", virtual[2])]
    elif path := re.fullmatch(r"(?:/usr)?/(s?bin|include)/(.+)", stem):
        wanted = [("header" if path[1] == "include" else "program", path[2])]
    else:
        wanted = [("rpm", stem)]
    found = [provider for sort, one in wanted if (provider := provider_of(sort, one))]
    return [name for provider in found for name in (provider.conda, *provider.brings)] or None


def _tokens(requirement: str) -> Iterator[str]:
    """Yield the names, operators and brackets of a requirement, without its version comparisons."""
    return (token for token in _TOKEN.findall(requirement) if token[0] not in "<>=")


def _chosen(tokens: Iterator[str], own: set[str], depth: int = 0) -> list[str]:
    """Parse up to the next closing bracket, and return the names to install.

    Of alternatives, take the first known one.
    """
    operands: list[list[str]] = []
    operator = "and"
    for token in tokens:
        if token == ")":
            break
        if token in _OPERATORS:
            operator = token if token != "else" else operator
        else:
            operands.append(_chosen(tokens, own, depth + 1) if token == "(" and depth < MAX_NESTING else [token])
    known = [all(_packages(name, own) is not None for name in names) for names in operands]
    if operator == "or" and any(known):
        return operands[known.index(True)]
    if operator in ("if", "unless") and len(operands) > 1:
        holds = known[1] == (operator == "if")
        return operands[0] if holds else next(iter(operands[2:]), [])
    return [name for names in operands[: 1 if operator == "without" else None] for name in names]
