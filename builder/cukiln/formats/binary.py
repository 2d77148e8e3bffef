"""Read a linked host binary: the libraries, symbol versions and paths that it needs."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from elftools.elf.dynamic import DynamicSection
from elftools.elf.elffile import ELFFile
from elftools.elf.gnuversions import GNUVerNeedSection

from cukiln.formats.elf import ET_EXEC, SHT_DYNSYM, Elf, Symbol
from cukiln.kit.cpu import CPUS, Cpu

_MAX_ENTRIES = 256  # of one version table; a damaged one can claim billions
_STB_GLOBAL, _VER_FLG_WEAK = 1, 2
_SHF_ALLOC, _SHF_LARGE = 0x2, 0x10000000
# Directories that exist only while building: a home, a temporary directory, or a known build root.
_BUILD_PATH = re.compile(
    rb"/(?<![\w./$}~-]/)(?:home/[\w.-]+|root|tmp|var/tmp|builddir/build)/[\w./+@-]{1,1000}",
)
# The directories of cukiln's sandbox and containers, and of mock.
SURROUNDINGS = r"/(?:opt/(?:tools|compilers)|build/(?:rpm|source|SOURCES|packages)|builddir/build)"
_IN_SURROUNDINGS = re.compile(rf"(?:(?<![\w./$}}~)-])|(?<=-[IL])){SURROUNDINGS}(?![\w.-])[\w./+@~-]{{0,1000}}".encode())
_SIGNS_OF_SURROUNDINGS = [re.compile(start) for start in (b"/opt/", b"/build")]  # far faster to search for
_CUDA_USE = re.compile(r"(__)?(cu|nv)[a-z]*[A-Z]|npp[is]|nccl[A-Z]")
_LIBRARY_NAME = re.compile(rb"(lib(?:cu|nv|npp|nccl)[\w-]{0,40}\.so)([.\0])")
_BOTH_NAMES = rb"(?s)libcuda\.so\.1\0.{0,256}libcuda\.so\0|libcuda\.so\0.{0,256}libcuda\.so\.1\0"
_STATIC_RUNTIME = b"CUDA driver version is insufficient for CUDA runtime version"
_COMPILER_OWN = re.compile(r"/(libstdc\+\+-v3|libgcc|gcc|glibc[\w.-]*)/")  # from the start-up files that it links in
_SOURCE_SUFFIXES: tuple[str, ...] = (".c", ".cc", ".cpp", ".cxx", ".cu", ".h", ".hh", ".hpp", ".cuh", ".inl")
_SOURCE_SUFFIXES += tuple(f".{letter}{year}" for letter in "fF" for year in ("", "77", "90", "95", "03", "08"))
_IS_SOURCE = re.compile(
    rf"({'|'.join(map(re.escape, (*_SOURCE_SUFFIXES, '.tcc')))})$|/include/c[+][+]/|/include/.*/[a-z_]+$"
)


class Binary(NamedTuple):
    file: str
    soname: str  # or the file's name
    has_soname: bool
    is_program: bool
    cpu: Cpu | None  # whose dynamic loader can take it; None for a static program or firmware
    needed: tuple[str, ...]
    versions: frozenset[tuple[str, str]]  # (libc.so.6, GLIBC_2.34)
    search_path: tuple[str, ...]  # RPATH and RUNPATH
    has_runpath: bool
    defined: frozenset[str]
    unversioned: frozenset[str]  # undefined symbols that have no symbol version
    span: int  # the bytes that 32-bit relocations must reach across
    source_paths: tuple[str, ...]
    other_paths: tuple[str, ...]  # paths into the build's directories, other than those of source files
    uses_cuda: bool
    replaceable: frozenset[str] = frozenset()  # with GPU code: its own symbols that another binary can interpose
    opened: tuple[str, ...] = ()  # libraries that it may pass to dlopen, and names only without a version


def build_paths(data: memoryview) -> list[str]:
    return sorted({path.decode() for path in _BUILD_PATH.findall(data)})


def surroundings(data: memoryview) -> list[str]:
    """The paths in `data` that lead into the directories of a build."""
    starts = (sign.start() for pattern in _SIGNS_OF_SURROUNDINGS for sign in pattern.finditer(data))
    return sorted({match[0].decode() for start in starts if (match := _IN_SURROUNDINGS.match(data, start))})


def read_binary(path: Path, elf: Elf, file: str) -> Binary:
    tags: dict[str, list[str]] = {"needed": [], "soname": [], "rpath": [], "runpath": []}
    versions, is_symbolic = set(), False
    with path.open("rb") as stream:
        for section in ELFFile(stream).iter_sections():
            if isinstance(section, DynamicSection) and section["sh_type"] != "SHT_NOBITS":
                for tag in section.iter_tags():
                    is_symbolic |= tag["d_tag"] == "DT_SYMBOLIC"
                    for name, values in tags.items():
                        values += [getattr(tag, name)] if hasattr(tag, name) else []
            elif isinstance(section, GNUVerNeedSection):
                for library, needs in islice(section.iter_versions(), _MAX_ENTRIES):
                    strong = (need for need in islice(needs, _MAX_ENTRIES) if not need["vna_flags"] & _VER_FLG_WEAK)
                    versions |= {(str(library.name), str(need.name)) for need in strong}

    symbols = list(elf.symbols(SHT_DYNSYM))
    table = elf.named(".gnu.version")
    version_indexes = table.cast("H").tolist() if len(table) == 2 * len(symbols) > 0 else [0] * len(symbols)
    near = [s for s in elf.sections if s.flags & _SHF_ALLOC and not s.flags & _SHF_LARGE]
    if near and max(near, key=lambda s: s.address).name == ".nv_fatbin":  # nothing has to reach across it
        near = [s for s in near if s.name != ".nv_fatbin"]
    paths = {path for name in (".rodata", ".debug_str", ".debug_line_str") for path in build_paths(elf.named(name))}
    imports = (symbol.name for symbol in symbols if not symbol.section)
    return Binary(
        file=file,
        soname=next(iter(tags["soname"]), path.name),
        has_soname=bool(tags["soname"]),
        is_program=not tags["soname"] and (elf.type == ET_EXEC or ".interp" in elf.by_name),
        cpu=next((cpu for cpu in CPUS.values() if cpu.elf_machine == elf.machine and elf.named(".dynamic")), None),
        needed=tuple(tags["needed"]),
        versions=frozenset(versions),
        search_path=tuple(entry for value in tags["runpath"] or tags["rpath"] for entry in value.split(":") if value),
        has_runpath=bool(tags["runpath"]),
        defined=frozenset(symbol.name for symbol in symbols if symbol.section),
        unversioned=frozenset(
            symbol.name
            for symbol, version in zip(symbols, version_indexes, strict=True)
            if not symbol.section and symbol.info >> 4 == _STB_GLOBAL and version < 2
        ),
        span=max((s.address + s.size for s in near), default=0) - min((s.address for s in near), default=0),
        source_paths=tuple(
            sorted(path for path in paths if path.endswith(_SOURCE_SUFFIXES) and not _COMPILER_OWN.search(path))
        ),
        other_paths=tuple(path for path in surroundings(elf.named(".rodata")) if not _IS_SOURCE.search(path)),
        # The static runtime names the driver, which it opens itself.
        uses_cuda=any(map(_CUDA_USE.match, imports)) or bool(re.search(rb"libcuda\.so", elf.named(".rodata"))),
        replaceable=_replaceable(elf, symbols) if ".nv_fatbin" in elf.by_name and not is_symbolic else frozenset(),
        opened=_opened(elf) if any(symbol.name in ("dlopen", "dlmopen") for symbol in symbols) else (),
    )


def _replaceable(elf: Elf, symbols: Sequence[Symbol]) -> frozenset[str]:
    """The binary's own symbols that another can interpose.

    A relocation that names a symbol binds to the first binary that exports it, unless the symbol is protected.
    """
    tables = (elf.named(name) for name in (".rela.dyn", ".rela.plt"))
    rows = {row for table in tables if len(table) % 24 == 0 < len(table) for row in table.cast("I")[3::6].tolist()}
    named = (symbols[row] for row in rows if row < len(symbols))
    return frozenset(symbol.name for symbol in named if symbol.section and not symbol.other & 3)


def _opened(elf: Elf) -> tuple[str, ...]:
    """The unversioned library names that a binary may pass to dlopen.

    A name that also occurs with a version, or the start of one, is only a fallback and does not count.
    """
    strings = elf.named(".rodata")
    found = Counter((name.decode(), end) for name, end in _LIBRARY_NAME.findall(strings))
    # The static runtime names the driver too, and the linker keeps only the first copy of a repeated string.
    if found["libcuda.so", b"\0"] and re.search(_STATIC_RUNTIME, strings) and not re.search(_BOTH_NAMES, strings):
        found["libcuda.so", b"."] -= 1
    return tuple(sorted(name for name, end in found if end == b"\0" and found[name, b"."] <= 0))
