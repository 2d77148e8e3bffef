"""The root of a trial: the cell's packages unpacked into one tree, beside the lock's system libraries and toolkit."""

import os
import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from cukiln.audit.loader import Loader
from cukiln.backends.base import Session
from cukiln.backends.local.root import toolchain_of
from cukiln.kit.driver import DRIVER_LIBRARY
from cukiln.kit.process import Outcome
from cukiln.matrix.model import Cell
from cukiln.matrix.mpi import find_mpi
from cukiln.render.layout import Layout, make_layout
from cukiln.render.variant import variant_name
from cukiln.toolchain import environments
from cukiln.toolchain.cross.emulator import target_of
from cukiln.toolchain.environments import COMPILERS_MOUNT
from cukiln.toolchain.sandbox import Sandbox

MOUNT = "/trial"
PACKAGES, STUBS = f"{MOUNT}/packages", f"{MOUNT}/stubs"
_SECONDS = 600  # a package's own code runs here, and may never end


@dataclass(frozen=True)
class Root:
    session: Session
    cell: Cell
    loader: Loader
    directory: Path  # at MOUNT, where nothing can be written
    compilers: Path
    sandbox: Sandbox

    @property
    def packages(self) -> Path:
        return self.directory / "packages"

    @property
    def layout(self) -> Layout:
        package = self.session.matrix.package
        return make_layout(package, self.cell, variant_name(package, self.cell))

    @property
    def library_directories(self) -> tuple[str, ...]:
        """In the compilers' prefix. glibc comes first, and the newest libstdc++: the audit checks its versions."""
        cpu = self.cell.cpu
        return f"{cpu.sysroot}/lib64", f"{cpu.sysroot}/usr/lib64", "lib", f"{cpu.toolkit}/lib"

    def locate(self, name: str) -> str | None:
        """Where the sandbox has a library that is not the packages' own."""
        if "/" in name:
            return None
        if (self.directory / "stubs" / name).is_symlink():
            return f"{STUBS}/{name}"
        holders = (path for path in self.library_directories if os.path.lexists(self.compilers / path / name))
        return next((f"{COMPILERS_MOUNT}/{path}/{name}" for path in holders), None)

    def run(self, argv: Sequence[str], seconds: int = _SECONDS, sandbox: Sandbox | None = None) -> Outcome:
        return run_limited(self.session, sandbox or self.sandbox, argv, seconds)


def run_limited(session: Session, sandbox: Sandbox, argv: Sequence[str], seconds: int = _SECONDS) -> Outcome:
    """Run a command with a limit on its time and its output."""
    script = f"set -o pipefail; exec 2>/dev/null; timeout -s KILL {seconds} {shlex.join(argv)} 2>&1 | head -c 20M"
    return session.processes.run(sandbox.command(["bash", "-c", script]))


def installed_prefixes(session: Session, cell: Cell) -> tuple[Path, Path]:
    """The prefixes of the tools and of the compilers."""
    pins = toolchain_of(session.lock, cell)
    tools = environments.once_per_run(session.scratch, environments.install_tools, pins.tools)
    return tools, environments.once_per_run(session.scratch, environments.install_compilers, pins.compilers)


def driver_stubs(compilers: Path) -> dict[str, Path]:
    """The toolkit's stubs of the driver's libraries, by soname."""
    stubs = (compilers / target_of(compilers).toolkit).glob("lib/stubs/*.so")
    return {f"{stub.name}.1": stub for stub in stubs if re.match(DRIVER_LIBRARY, stub.name)}


def make_root(session: Session, cell: Cell, loader: Loader) -> Root:
    """Move the audit's unpacked files into one root. It is removed along with the audit's scratch directory."""
    found, (tools, compilers) = loader.found, installed_prefixes(session, cell)
    directory = found.scratch / "trial"
    for name in ("stubs", "packages/usr/include", "packages/usr/bin"):
        (directory / name).mkdir(parents=True)
    for tree in found.trees:
        merge_tree(tree, directory / "packages")
    for soname, stub in driver_stubs(compilers).items():
        (directory / "stubs" / soname).symlink_to(COMPILERS_MOUNT / stub.relative_to(compilers))
    mpi = find_mpi(session.matrix.package.dependencies, cell.target)
    for conda_name, distro_name in mpi.renamed.items() if mpi else ():
        (directory / "stubs" / distro_name).symlink_to(f"{COMPILERS_MOUNT}/lib/{conda_name}")
    sandbox = Sandbox(tools, read={MOUNT: directory, COMPILERS_MOUNT: compilers}, cwd="/tmp")
    return Root(session, cell, loader, directory, compilers, sandbox)


def merge_tree(tree: Path, into: Path) -> None:
    """Move one package's files into the root. If two packages have a file, the first wins. Links are not followed."""
    for entry in list(tree.iterdir()):
        target = into / entry.name
        if not os.path.lexists(target):
            entry.rename(target)
        elif all(path.is_dir() and not path.is_symlink() for path in (entry, target)):
            merge_tree(entry, target)
