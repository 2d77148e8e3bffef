"""A cell's build root on `local`, and the command that builds the cell there. The build and the shell share both."""

import re
from pathlib import Path

from msgspec.structs import replace

from cukiln.backends.base import Session, Task
from cukiln.backends.local.compiler_names import with_compiler_names
from cukiln.backends.local.spec_query import needs_of
from cukiln.backends.local.worker import Toolchain
from cukiln.errors import MachineError
from cukiln.matrix.facts import MIN_GCC
from cukiln.kit.engine import broker, service
from cukiln.matrix.model import Cell, Matrix
from cukiln.render.files import KIT
from cukiln.render.kinds import CXXFLAGS, INPUTS, LDFLAGS, PACKAGES, TOP, kind_of, limits
from cukiln.render.rpm_macros import distro_macros, install_scripts
from cukiln.toolchain import compile_cache, environments
from cukiln.toolchain.build_root import with_distro_layout
from cukiln.toolchain.environments import COMPILERS_MOUNT, TOOLS_MOUNT
from cukiln.toolchain.lockfile import Lock
from cukiln.toolchain.sandbox import Sandbox

BROKER = "broker"  # the directory of the broker's socket, in a cell's home
_NVCC, _REAL_NVCC, _ENGINE = f"{COMPILERS_MOUNT}/bin/nvcc", "/opt/engine/nvcc", "/opt/engine/broker"
_END_OF_NAME = re.compile(r"[\s<>=!~]")  # in a conda spec

# Beside those of the cell's distro.
_MACROS = {
    "optflags": CXXFLAGS,
    "build_ldflags": LDFLAGS,
    "kit_python": "python3",
    "build_mtime_policy": "clamp_to_source_date_epoch",
    "__os_install_post": "%{nil}",
    "_smp_build_ncpus": "${KIT_CORES}",  # not the number: the source package holds the expanded spec
}


def toolchain_of(lock: Lock, cell: Cell) -> Toolchain:
    tools, specs = lock.environment(environments.TOOLS), root_specs(lock, cell)
    try:
        return Toolchain(tools, lock.environment(specs))
    except MachineError as error:
        if not needs_of(lock, cell).conda:
            raise
        escape = "to do without one of the spec's BuildRequires, list it as {rpm: NAME} under package.extra_dependencies"
        raise MachineError(error.message, f"{error.hint}; {escape}") from None


def root_specs(lock: Lock, cell: Cell) -> list[str]:
    """The conda packages of a cell's root: its toolchain, and what a packager's own spec requires."""
    needs = needs_of(lock, cell)
    usable = [gcc for gcc in needs.gcc if MIN_GCC <= gcc <= cell.toolkit.max_gcc]
    if usable and not cell.options.gcc:
        cell = replace(cell, options=replace(cell.options, gcc=max(usable)))
    specs = environments.root_specs(lock.matrix, cell)
    named = {_END_OF_NAME.split(spec)[0] for spec in specs}
    return [*specs, *(spec for spec in needs.conda if _END_OF_NAME.split(spec)[0] not in named)]


def rpm_macros(matrix: Matrix, cell: Cell) -> dict[str, str]:
    if cell.target.format != "rpm":
        return {}
    scripts = {"__os_install_post": install_scripts(cell.target)} if matrix.package.spec else {}
    return distro_macros(cell.target) | _MACROS | scripts


def build_command(matrix: Matrix, cell: Cell) -> list[str]:
    return kind_of(cell).command(matrix.package, cell, rpm_macros(matrix, cell), check_root=False)


def cell_sandbox(session: Session, task: Task, root: Sandbox, home: Path, top: Path, cores: int) -> Sandbox:
    """Add a cell's files to the sandbox of its toolchain. It builds in `top`, and `home` gets what is made for it.

    The engine is mounted over nvcc, so no path to nvcc goes past it.
    """
    (home / BROKER).mkdir(parents=True)
    engine = {"KIT_ENGINE": f"{_ENGINE}/{broker.SOCKET}", "KIT_NVCC": _REAL_NVCC}
    engine |= compile_cache.environment(toolchain_of(session.lock, task.cell).id)
    (home / "nvcc").write_text(service.script(f"{TOOLS_MOUNT}/bin/python3", f"{INPUTS}/{KIT}", _NVCC, **engine))
    (home / "nvcc").chmod(0o755)
    real = root.read[COMPILERS_MOUNT] / "bin/nvcc"
    env = {"CXX": "g++", "CXXFLAGS": CXXFLAGS, "SOURCE_DATE_EPOCH": str(session.lock.epoch)}
    sandbox = with_distro_layout(root, home, root_specs(session.lock, task.cell), is_debian=task.cell.target.format == "deb")
    if session.matrix.package.spec:
        sandbox = with_compiler_names(sandbox, home, needs_of(session.lock, task.cell).gcc)
    return sandbox.plus(
        read={INPUTS: task.inputs, _NVCC: home / "nvcc", _REAL_NVCC: real, _ENGINE: home / BROKER},
        write={
            TOP: top,
            PACKAGES: task.packages,
            compile_cache.MOUNT: compile_cache.directory(session.matrix, session.cache, session.scratch),
        },
        env=env | engine | limits(cores, session.memory),
    )
