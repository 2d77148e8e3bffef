"""Make conda-forge's GCC link against a libstdc++ that the distro has.

conda-forge has only the newest shared libstdc++, in which some old functions have a newer default version. So the
linker gets a copy in which the older versions are the defaults. The newer ones stay, hidden, for the conda-forge
libraries that name them.

Where the compiler is newer than the distro's library, this does what Red Hat's gcc-toolset does: what the distro lacks
comes from the compiler's static library, and stays private to each binary. All else is the distro's, so a process has
one set of streams, locales and exception handlers.
"""

import re
import struct
from collections import defaultdict
from pathlib import Path

from cukiln.formats.ar import read_ar
from cukiln.formats.elf import SHT_DYNSYM, SHT_SYMTAB, Elf, is_elf
from cukiln.matrix.facts import Distro, libstdcxx_of

LIMIT = "libstdc++<="  # starts the entry, among a toolchain's packages, that names the distro's symbol versions
_SHARED, _NONSHARED = "libstdc++_shared.so", "libstdc++_nonshared.a"
_NOT_DEFAULT, _STB_GLOBAL, _STV_HIDDEN = 0x8000, 1, 2

_Numbers = tuple[int, ...]


def limit(distro: Distro) -> str:
    return f"{LIMIT}{distro.glibcxx},{distro.cxxabi}"


def adjust(prefix: Path, limit: str | None, triple: str) -> None:
    """Adjust a compiler's prefix for a distro's libstdc++. With no `limit`, the distro's is new enough."""
    for archive in prefix.glob(f"lib/gcc/{triple}/*/libstdc++.a"):
        home = archive.parent
        versions = limit.removeprefix(LIMIT).split(",") if limit else libstdcxx_of(int(home.name.partition(".")[0]))
        library = bytearray((prefix / "lib/libstdc++.so.6").read_bytes())
        offered = _lower_defaults(library, dict(zip(("GLIBCXX", "CXXABI"), versions, strict=True)), bool(limit))
        (home / _SHARED).write_bytes(library)
        link_name = home / "libstdc++.so"
        link_name.unlink(missing_ok=True)
        if limit:
            (home / _NONSHARED).write_bytes(_nonshared(bytearray(archive.read_bytes()), offered))
            link_name.write_text(f"GROUP ( {_SHARED} {_NONSHARED} )\n")
            _replace(home / "libgcc_s.so", "GROUP ( -lgcc libgcc_s.so.1 )\n")  # newer arithmetic helpers, likewise
            _start_streams_in_each_program(prefix)
        else:
            link_name.symlink_to(_SHARED)
        # A project's own -L flags would find these.
        for other in (prefix / "lib/libstdc++.so", *prefix.glob("*/lib/libstdc++.so")):
            other.unlink(missing_ok=True)
            other.symlink_to("../" * (len(other.relative_to(prefix).parts) - 1) + str(link_name.relative_to(prefix)))


def _replace(path: Path, text: str) -> None:
    path.unlink(missing_ok=True)  # it may be a hard link into the package cache
    path.write_text(text)


def _start_streams_in_each_program(prefix: Path) -> None:
    """Make each program construct std::cout.

    From GCC 13, <iostream> leaves that to the library; older ones do not do it.
    """
    for header in (*prefix.glob("lib/gcc/*/*/include/c++/iostream"), *prefix.glob("*/include/c++/*/iostream")):
        marker = r"(?m)^.*_ZSt21ios_base_library_initv.*$"
        _replace(header, re.sub(marker, "  static ios_base::Init __ioinit;", header.read_text()))


def _numbers(version: str) -> _Numbers:
    return tuple(map(int, re.findall(r"\d+", version)))


def _version_names(elf: Elf) -> dict[int, str]:
    """The versions that a library defines, by their indices."""
    section, names, offset = elf.by_name[".gnu.version_d"], {}, 0
    table, strings = elf.read(section), bytes(elf.read(elf.sections[section.link]))
    for _ in range(section.info):
        index, first, following = struct.unpack_from("<4xH6xII", table, offset)
        (start,) = struct.unpack_from("<I", table, offset + first)
        names[index] = strings[start : strings.index(0, start)].decode()
        offset += following
    return names


def _lower_defaults(library: bytearray, newest: dict[str, str], hide_new: bool) -> set[str]:
    """Make each symbol's default version its latest up to `newest`, and return the symbols that have such a version.

    With `hide_new`, the other symbols are hidden. Otherwise they stay, and the audit reports any binary that uses one.
    """
    elf = Elf(memoryview(library))
    names, indices = _version_names(elf), elf.named(".gnu.version").cast("H")
    old: dict[str, list[tuple[_Numbers, int]]] = defaultdict(list)
    new: dict[str, list[int]] = defaultdict(list)
    for row, symbol in enumerate(elf.symbols(SHT_DYNSYM)):
        if symbol.section and (name := names.get(indices[row] & ~_NOT_DEFAULT)):
            family, _, version = name.rpartition("_")
            if family in newest and _numbers(version) > _numbers(newest[family]):
                new[symbol.name].append(row)
            else:
                old[symbol.name].append((_numbers(version), row))
    for name, rows in new.items():
        for row in rows if name in old or hide_new else ():
            indices[row] |= _NOT_DEFAULT
        if name in old:
            indices[max(old[name])[1]] &= ~_NOT_DEFAULT
    return {name for name, rows in old.items() if any(not indices[row] & _NOT_DEFAULT for _, row in rows)}


def _nonshared(archive: bytearray, offered: set[str]) -> bytearray:
    """A copy of the static library that defers to the shared one for every symbol it offers, and exports nothing."""
    for _, member in read_ar(memoryview(archive)):
        if not is_elf(member):
            continue
        elf = Elf(member)
        table = elf.read(next((section for section in elf.sections if section.type == SHT_SYMTAB), None))
        for row, symbol in enumerate(list(elf.symbols(SHT_SYMTAB))):
            if not (symbol.section and symbol.info >> 4):  # undefined or local
                continue
            if symbol.name in offered:
                struct.pack_into("<BBHQQ", table, row * 24 + 4, _STB_GLOBAL << 4 | symbol.info & 0xF, 0, 0, 0, 0)
            else:
                table[row * 24 + 5] = _STV_HIDDEN
    return archive
