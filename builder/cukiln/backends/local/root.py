"""A cell's build root on `local`, and the command that builds the cell there. The build and the shell share both."""

from pathlib import Path

from cukiln.backends.base import Session, Task
from cukiln.backends.local.root_packages import root_pins, root_specs
from cukiln.backends.local.spec_compilers import with_compiler_names, with_default_headers
from cukiln.backends.local.spec_query import needs_of
from cukiln.backends.local.worker import Toolchain
from cukiln.common.files import digest
from cukiln.kit.compiler import settings, toolkit
from cukiln.kit.engine import broker
from cukiln.matrix.model import Cell, Matrix
from cukiln.matrix.support import BUILDER
from cukiln.render.files import KIT
from cukiln.render.kinds import INPUTS, LDFLAGS, PACKAGES, TOP, cxxflags, kind_of, limits
from cukiln.render.native import keeps_native
from cukiln.render.rpm_macros import distro_macros, install_scripts
from cukiln.toolchain import compile_cache, environments
from cukiln.toolchain.build_root import with_distro_layout
from cukiln.toolchain.environments import COMPILERS_MOUNT, TOOLS_MOUNT
from cukiln.toolchain.gcc_specs import without_native
from cukiln.toolchain.lockfile import Lock
from cukiln.toolchain.os_release import with_os_release
from cukiln.toolchain.sandbox import Sandbox

BROKER = "broker"  # the directory of the broker's socket, in a cell's home
_NVCC, _REAL_NVCC, _ENGINE = f"{COMPILERS_MOUNT}/bin/nvcc", "/opt/engine/nvcc", "/opt/engine/broker"
_SETTINGS = "/tmp/kit-settings.json"  # a fixed path, because a build system may clear the environment

# In addition to the macros of the cell's distro.
_MACROS = {
    "build_ldflags": LDFLAGS,
    "kit_python": "python3",
    "build_mtime_policy": "clamp_to_source_date_epoch",
    "__os_install_post": "%{nil}",
    "_smp_build_ncpus": "${KIT_CORES}",  # not the number itself, because the source package contains the expanded spec
}


def toolchain_of(lock: Lock, cell: Cell) -> Toolchain:
    return Toolchain(lock.environment(environments.TOOLS), root_pins(lock, cell))


def rpm_macros(matrix: Matrix, cell: Cell) -> dict[str, str]:
    if cell.target.format != "rpm":
        return {}
    scripts = {"__os_install_post": install_scripts(cell.target)} if matrix.package.spec else {}
    return distro_macros(cell.target) | {"optflags": cxxflags(cell.cpu)} | _MACROS | scripts


def build_command(matrix: Matrix, cell: Cell) -> list[str]:
    return kind_of(cell).command(matrix.package, cell, rpm_macros(matrix, cell), check_root=False)


def cell_sandbox(session: Session, task: Task, root: Sandbox, home: Path, top: Path, cores: int) -> Sandbox:
    """Add a cell's files to the sandbox of its toolchain. The build runs in `top`; generated files go into `home`.

    The engine is mounted over nvcc, so no path to nvcc can bypass it.
    """
    (home / BROKER).mkdir(parents=True)
    specs = root_specs(session.lock, task.cell)
    engine = {"KIT_ENGINE": f"{_ENGINE}/{broker.SOCKET}", "KIT_NVCC": _REAL_NVCC, settings.VARIABLE: _SETTINGS}
    # The specs decide which of the installed headers a build can see.
    engine |= compile_cache.environment(digest(toolchain_of(session.lock, task.cell), sorted(specs)))
    real = root.read[COMPILERS_MOUNT] / "bin/nvcc"
    env = {"CXX": "g++", "CXXFLAGS": cxxflags(task.cell.cpu), "SOURCE_DATE_EPOCH": str(session.lock.epoch)}
    sandbox = with_distro_layout(root, home, specs, is_debian=task.cell.target.format == "deb")
    launcher = toolkit.launcher_script(f"{TOOLS_MOUNT}/bin/python3", f"{INPUTS}/{KIT}", _NVCC, **engine)
    for nvcc in (home / "nvcc", sandbox.read["/usr"] / "local/cuda/bin/nvcc"):
        toolkit.write_script(nvcc, launcher)
    if not keeps_native(task.cell.options):
        sandbox = without_native(sandbox, home)
    if task.cell.cpu != BUILDER:  # for another CPU, rpm ignores the %optflags of its command line
        (home / "rpmrc").write_text(f"optflags: {task.cell.cpu} {cxxflags(task.cell.cpu)}\n", encoding="ascii")
        sandbox = sandbox.plus(read={"/tmp/.rpmrc": home / "rpmrc"})
    if session.matrix.package.spec:
        sandbox = with_compiler_names(sandbox, home, needs_of(session.lock, task.cell))
        sandbox = with_os_release(with_default_headers(sandbox, home), task.cell.target, home)
    return sandbox.plus(
        read={INPUTS: task.inputs, _NVCC: home / "nvcc", _REAL_NVCC: real, _ENGINE: home / BROKER},
        write={
            TOP: top,
            PACKAGES: task.packages,
            compile_cache.MOUNT: compile_cache.directory(session.matrix, session.cache, session.scratch),
        },
        env=env | engine | limits(cores, session.memory),
    )
