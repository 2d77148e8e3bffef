"""The two conda-forge environments of a local build: the packaging tools, and a cell's compilers."""

import re
from collections.abc import Callable, Container, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from packaging.version import Version

from cukiln.common.files import digest, file_sha256
from cukiln.matrix.model import Cell, Matrix, Package
from cukiln.matrix.support import BUILDER, CROSS_GCC
from cukiln.recipes import dependencies
from cukiln.toolchain import conda, libstdcxx
from cukiln.toolchain.cross import emulator
from cukiln.toolchain.cross import prefix as cross

TOOLS_MOUNT = "/opt/tools"
COMPILERS_MOUNT = "/opt/compilers"

_SHELL = ("bash", "coreutils", "diffutils", "file", "findutils", "gawk", "grep", "patch", "sed")
_PACKAGING = ("rpm-tools=4.20", "python", "bubblewrap", "pkg-config", "tar", "gzip", "xz", "zstd", *_SHELL)
# The rest of what a distro's minimal build root has, and what builds therefore use without asking for it.
_SMALL_TOOLS = ("bzip2", "cpio", "make", "unzip", "util-linux", "which", "zip")
TOOLS = (*_PACKAGING, *_SMALL_TOOLS)
# The name of the tools in locks that cukiln 0.1 and 0.2 wrote.
_EARLIER_TOOLS = " ".join(("rpm-tools=4.20 python bubblewrap ccache pkg-config tar gzip xz zstd", *_SHELL))

# The oldest glibc of any distro, and the newest libstdc++ that nearly all have: one compile serves them all.
SYSROOT = "2.28"
GCC_BY_GLIBCXX = {"3.4.29": 11, "3.4.25": 8}
_ADJUSTED = "2"  # raise it with each change to how a prefix is made, so that older prefixes are not reused
_CONVERTED = "1"  # the same, for a change to that of a cross build alone


def lock_key(specs: Sequence[str], pinned: Container[str]) -> str:
    """An environment's name in the lock. An older lock keeps the tools that it pins, and so its packages' bytes."""
    key = " ".join(specs)
    return _EARLIER_TOOLS if tuple(specs) == TOOLS and key not in pinned and _EARLIER_TOOLS in pinned else key


def compiler_specs(package: Package, cell: Cell) -> list[str]:
    distro, subdir = cell.target, cell.cpu.conda
    usual = next((gcc for needs, gcc in GCC_BY_GLIBCXX.items() if Version(needs) <= Version(distro.glibcxx)), 8)
    if distro.format == "wheel":  # torch's headers need a recent compiler
        usual = min(distro.gcc, cell.toolkit.max_gcc)
    gcc = max(usual, cell.options.gcc or 0, 0 if cell.cpu == BUILDER else CROSS_GCC)
    names = [dependency.conda for dependency in dependencies(package, cell) if dependency.conda]
    names += [] if distro.has_libstdcxx_of(gcc) else [libstdcxx.limit(distro)]
    return [f"cuda-version={cell.cuda}", f"gxx_impl_{subdir}={gcc}", f"sysroot_{subdir}={SYSROOT}", *names]


def root_specs(matrix: Matrix, cell: Cell) -> list[str]:
    """All that a cell's build root has beside the tools. A packager's own spec adds what rpm and it need."""
    specs = compiler_specs(matrix.package, cell)
    if not matrix.package.spec or cell.target.format != "rpm":
        return specs
    names = {"make", "unzip", "which"}
    return [*specs, *sorted(names - {re.split(r"[\s<>=!~]", spec)[0] for spec in specs})]


def once_per_run(scratch: Path, install: Callable[..., Path], *arguments: object) -> Path:
    """Install an environment, or reuse the prefix from earlier in this run.

    Installing rechecks every file, which is slow.
    """
    link = scratch / f"prefix-{digest(install.__name__, arguments)[:16]}"
    if not link.is_symlink():
        prefix = install(*arguments)
        with suppress(FileExistsError):  # another thread was first
            link.symlink_to(prefix)
    return link.readlink()


def install_tools(pins: conda.Pins) -> Path:
    return conda.install(pins, TOOLS_MOUNT, lambda prefix: (prefix / "bin/sh").symlink_to("bash"), _ADJUSTED)


def install_compilers(pins: conda.Pins) -> Path:
    limit = next((name for name in pins if name.startswith(libstdcxx.LIMIT)), None)
    packages = {name: sha256 for name, sha256 in pins.items() if name != limit}
    if cross.target_of_pins(packages) == BUILDER:
        return conda.install(packages, COMPILERS_MOUNT, partial(_adjust_compilers, limit), _ADJUSTED, limit or "")

    def adjust(prefix: Path) -> None:
        _drop_run_paths(prefix)
        cross.convert(prefix, COMPILERS_MOUNT, packages)
        _adjust_compilers(limit, prefix)

    way = _ADJUSTED, _CONVERTED, digest(pins, file_sha256(emulator.SOURCE))
    return conda.install(cross.for_builder(packages), COMPILERS_MOUNT, adjust, *way)


def _adjust_compilers(limit: str | None, prefix: Path) -> None:
    """Give the tools their usual names, and have GCC link as a distro's does."""
    triple = emulator.target_of(prefix).triple
    libstdcxx.adjust(prefix, limit, triple)
    for tool in list((prefix / "bin").glob(f"{triple}-*")):
        if not (plain := tool.with_name(tool.name.removeprefix(f"{triple}-"))).exists():
            plain.symlink_to(tool.name)
    _drop_run_paths(prefix)


def _drop_run_paths(prefix: Path) -> None:
    """Stop GCC from putting its own prefix in every RPATH."""
    for specs in prefix.glob("lib/gcc/*/*/specs"):
        text = re.sub(r"-rpath \S+?/lib\b", "", specs.read_text())
        specs.unlink()  # it may be a hard link into the package cache
        specs.write_text(text)
