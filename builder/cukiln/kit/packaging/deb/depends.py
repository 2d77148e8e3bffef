"""The packages that some binaries need, from their dynamic sections."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
from collections.abc import Iterable, Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from ... import KitError
from ...cpu import this_cpu
from ...description import tool
from ...driver import DRIVER_LIBRARY
from .. import conda

# Symbol version -> the GCC release whose libstdc++6 first had it. Older ones are in every supported distro.
_LIBSTDCXX = {
    **{f"GLIBCXX_3.4.{n}": gcc for n, gcc in enumerate((5, 6, 7, 7, 8, 9, 9, 10, 11, 12, 13, 13, 14, 15, 16, 16), 21)},
    **{f"CXXABI_1.3.{n}": gcc for n, gcc in enumerate((5, 6, 7, 9, 11, 13, 14, 16, 16), 9)},
}


class Linkage(NamedTuple):
    soname: str | None
    needed: list[str]
    versions: list[str]  # of symbols, as in GLIBC_2.34
    run_path: str = ""
    is_program: bool = False


def linkage(binary: Path) -> Linkage:
    command = [tool("OBJDUMP", "objdump"), "-p", str(binary)]
    done = subprocess.run(command, env={**os.environ, "LC_ALL": "C"}, stdout=subprocess.PIPE, check=False)
    if done.returncode:
        raise KitError(f"cannot read the dynamic section of {binary}")
    listing = os.fsdecode(done.stdout)
    sonames = re.findall(r"(?m)^ +SONAME +(.+)$", listing)
    versions = re.findall(r"(?m)^ +0x\w+ 0x\w+ \d+ (\S+)$", listing.partition("Version References:")[2])
    needed = re.findall(r"(?m)^ +NEEDED +(.+)$", listing)
    run_paths = re.findall(r"(?m)^ +R(?:UN)?PATH +(.+)$", listing)
    is_program = bool(re.search(r"(?m)^ +INTERP off ", listing))
    return Linkage(sonames[0] if sonames else None, needed, versions, run_paths[-1] if run_paths else "", is_program)


def _floors(versions: set[str]) -> dict[str, str]:
    """The oldest libc6 and libstdc++6 that have these symbol versions."""
    names = {"GLIBC_2.36" if name == "GLIBC_ABI_DT_RELR" else name for name in versions}
    glibc = [name[6:] for name in names if re.fullmatch(r"GLIBC_[\d.]+", name)]
    gcc = [str(_LIBSTDCXX[name]) for name in names if name in _LIBSTDCXX]
    return {
        package: max(found, key=lambda version: [int(part) for part in version.split(".")])
        for package, found in (("libc6", glibc), ("libstdc++6", gcc))
        if found
    }


def policy_name(soname: str) -> str:
    """A library's package by Debian's policy: libfmt9 for libfmt.so.9, libpng16-16 for libpng16.so.16."""
    name = re.sub(r"\.so(\.|$)", "", re.sub(r"(\d)\.so\.", r"\1-", soname))
    return name.lower().replace("_", "-")


def guessed(sonames: Iterable[str], declared: Mapping[str, Sequence[str]]) -> dict[str, str]:
    """Guess the Depends for conda-forge's libraries that no list covers.

    `cukiln test` shows whether the guess is right.

    The real package may not follow Debian's naming policy. The development package that the matrix names then pulls it
    in.
    """
    prefix, found = conda.prefix(), {}
    for soname in sonames:
        if prefix and (record := conda.owner((prefix / "lib" / soname).resolve())):
            name, asked = policy_name(soname), conda.brought_by(record, declared)
            found[soname] = " | ".join([name, f"{name}t64", *(declared[asked][:1] if asked else ())])
    return found


def _owner(soname: str, known: Mapping[str, str], listed: Mapping[str, str]) -> str:
    for pattern, package in known.items():
        if soname == pattern or fnmatchcase(soname, pattern):
            return package
    if re.match(DRIVER_LIBRARY, soname):
        return ""
    if conda.prefix() is None and shutil.which("dpkg-query"):
        search = ["dpkg-query", "--search", f"*/lib/{this_cpu().multiarch}/{soname}"]
        listing = subprocess.run(search, capture_output=True, text=True, check=False).stdout
        if owner := re.search(r"(?m)^([a-z0-9.+-]+):", listing):
            return owner[1]
    if soname in listed:
        return listed[soname]
    raise KitError(
        f"no Debian package is known to provide {soname}; add it to the `libraries` block of control.j2, or, "
        "if the project builds it, give it an install() rule"
    )


def depends(
    binaries: Iterable[Linkage], known: Mapping[str, str], listed: Mapping[str, str] | None = None
) -> list[str]:
    """The Depends of some binaries.

    `known` maps sonames, or globs, to relations; the first match wins, and an empty relation needs nothing. `listed` is
    the distro's own list of libraries, for a build root that is not the distro's.
    """
    binaries = list(binaries)
    floors = _floors({version for binary in binaries for version in binary.versions})
    packages = {_owner(soname, known, listed or {}) for binary in binaries for soname in binary.needed} - {""}
    return [f"{name} (>= {floors[name]})" if name in floors else name for name in sorted(packages)]
