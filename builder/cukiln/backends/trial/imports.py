"""Install a wheel into a clean environment, with what it requires and nothing else, and import it."""

import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

import msgspec
from filelock import FileLock
from msgspec.structs import replace
from packaging.utils import canonicalize_name

from cukiln.audit.loader import Loader
from cukiln.audit.package import Package
from cukiln.backends.base import Session, Task
from cukiln.backends.local.python_root import PythonRoots, torch_requirement
from cukiln.backends.trial.root import driver_stubs, installed_prefixes, run_limited
from cukiln.backends.wheels.attempt import SCRIPT, Attempt, command
from cukiln.backends.wheels.checks import wheel_findings
from cukiln.backends.wheels.driver import stand_in_driver
from cukiln.common.cache import cache_dir
from cukiln.common.files import digest, file_sha256, write_json
from cukiln.common.findings import Finding
from cukiln.errors import InputError
from cukiln.matrix.model import Cell
from cukiln.matrix.support import BUILDER
from cukiln.matrix.wheel_names import settings
from cukiln.toolchain import compile_cache, wheels
from cukiln.toolchain.cross import emulator
from cukiln.toolchain.environments import COMPILERS_MOUNT
from cukiln.toolchain.package_index import pypi
from cukiln.toolchain.sandbox import Sandbox
from cukiln.toolchain.venv import Venv

_SYSTEM_LIBRARIES = ("libstdc++.so.6", "libgcc_s.so.1", "libatomic.so.1", "libz.so.1")  # as manylinux has them
_DATA = r"^[^/]+\.data/(?:plat|pure)lib/"
_MODULE = re.compile(rf"(?:{_DATA})?((?:\w+/)*\w+)(?:\.[\w-]+)?\.(?:so|py)")
_NEEDS_TOOLKIT = (
    "it imports where a CUDA toolkit is installed; if its users must have one, set `wheels.needs_toolkit: true`"
)
_MAX_LOGGED = 100_000  # characters of the output, from its end


def import_findings(session: Session, task: Task, loader: Loader) -> Iterator[Finding]:
    (wheel,), (package,), home = task.packages.iterdir(), loader.found.packages, loader.found.scratch / "trial"
    yield from wheel_findings(wheel, task.cell, loader)
    try:
        venv = _with_requirements(session, task.cell, package)
        wheels.unpack(wheel, home / "wheel")
    except InputError as error:
        hint = error.hint or "its metadata must allow this cell's Python and torch; patch it, or exclude the cell"
        text = f"{wheel.name} cannot be installed: {error.message}"
        yield Finding(kind="load-failed", severity="error", file=wheel.name, text=text, hint=hint)
        return
    python, *required = venv.install(session.scratch)
    cache = compile_cache.directory(session.matrix, session.cache, session.scratch)
    sandbox = venv.added_to(_bare_linux(session, task, home), [python, home / "wheel", *required], home / "venv", cache)
    stamp = int(file_sha256(wheel)[:7], 16)  # Python reuses cached bytecode if a file's time and size are unchanged
    for source in (home / "wheel").rglob("*.py"):
        os.utime(source, (stamp, stamp))
    files = wheel_modules(loader, package.headers.get("project", package.headers["name"]))
    # Import torch first, as every program that uses a torch extension does.
    modules: dict[str, str | None] = {"torch": None} if task.cell.torch else {}
    modules |= {name: _installed(file) if file in loader.binaries else None for name, file in files.items()}

    def attempt(with_toolkit: bool) -> Attempt:
        root = _with_toolkit(sandbox, installed_prefixes(session, task.cell)[1], home) if with_toolkit else sandbox
        return Attempt.of(run_limited(session, root.plus(read=SCRIPT), command(modules)))

    first = attempt(needs_toolkit := settings(task.cell).needs_toolkit)
    _log(task, first)
    toolkit_helps = first.failed and not first.ending and not needs_toolkit and not attempt(True).failed
    for finding in first.findings(files, wheel.name):
        yield replace(finding, hint=_NEEDS_TOOLKIT) if toolkit_helps and finding.severity == "error" else finding


def _installed(file: str) -> str:
    return f"{wheels.VENV_MOUNT}/{wheels.SITE}/{re.sub(_DATA, '', file)}"


def _log(task: Task, attempt: Attempt) -> None:
    """Append the import's output to the log. The traceback of an import that only lacked a GPU is left out."""
    if attempt.failed:
        lines = ["Step: import", attempt.output[-_MAX_LOGGED:], attempt.ending and f"error: {attempt.ending}"]
        with task.log.open("a", encoding="utf-8") as log:
            log.writelines(f"{line}\n" for line in lines if line)


def _with_requirements(session: Session, cell: Cell, wheel: Package) -> Venv:
    """Resolve what a user's pip would install with the wheel. Only the torch release is taken from the build.

    The result does not affect any package, so it is stored in the cache and not in the lock. It is resolved again when
    the lock's date changes.
    """
    built_with = PythonRoots(session).pin(cell).venv
    wanted = sorted({*wheel.requires, *([torch_requirement(cell.torch)] if cell.torch else [])})
    key = digest(wanted, built_with.version, cell.cpu.name, built_with.torch_index, pypi(), session.lock.epoch)
    record = cache_dir("toolchains") / f"requires-{key[:16]}.json"
    with FileLock(record.with_suffix(".lock")):
        try:
            pins = msgspec.json.decode(record.read_bytes(), type=dict[wheels.WheelFile, str])
        except (FileNotFoundError, msgspec.DecodeError):
            pins = wheels.resolve(wanted, built_with.version, built_with.torch_index, cpu=cell.cpu) if wanted else {}
            write_json(record, pins)
    return built_with._replace(packages=pins)


def _with_toolkit(sandbox: Sandbox, compilers: Path, home: Path) -> Sandbox:
    """Add nvcc, GCC and the toolkit's files, as a user has them. The toolkit's libraries stay off the loader's path."""
    (toolkit := home / "cuda").mkdir()
    places = {
        "bin": "bin",
        "nvvm": "nvvm",
        "targets": "targets",
        "include": f"{emulator.target_of(compilers).toolkit}/include",
        "lib64": f"{emulator.target_of(compilers).toolkit}/lib",
    }
    for name, place in places.items():
        (toolkit / name).symlink_to(f"/opt/toolkit/{place}")
    env = {"CUDA_HOME": "/usr/local/cuda", "PATH": "/usr/local/cuda/bin:/usr/bin"}
    return sandbox.plus(read={"/opt/toolkit": compilers, "/usr/local/cuda": toolkit}, env=env)


def _bare_linux(session: Session, task: Task, home: Path) -> Sandbox:
    """A root with the C and C++ runtimes and a stand-in for the driver, but no toolkit."""
    tools, compilers = installed_prefixes(session, task.cell)
    (home / "linux/lib").mkdir(parents=True)
    mounts = {COMPILERS_MOUNT: home / "linux"}
    for part in {BUILDER.sysroot, task.cell.cpu.sysroot}:
        (home / "linux" / part).mkdir(parents=True)
        mounts[f"{COMPILERS_MOUNT}/{part}"] = compilers / part
    if task.cell.cpu != BUILDER:
        shutil.copytree(compilers / emulator.DIRECTORY, home / "linux" / emulator.DIRECTORY, symlinks=True)
    libraries = {name: compilers / "lib" / name for name in _SYSTEM_LIBRARIES}
    libraries |= stand_in_driver(session, tools, compilers, driver_stubs(compilers), home / "driver")
    for name, library in libraries.items():
        if library.exists():
            (home / "linux/lib" / name).touch()
            mounts[f"{COMPILERS_MOUNT}/lib/{name}"] = library.resolve()
    return Sandbox(tools, read=mounts, cwd="/tmp")


def wheel_modules(loader: Loader, project: str) -> dict[str, str]:
    """The modules to import: first the project's top-level packages, then each extension module with its file."""
    names = {
        file: match[1].replace("/", ".") for file in sorted(loader.found.files) if (match := _MODULE.fullmatch(file))
    }
    extensions = {
        names[file]: file
        for file, binary in loader.binaries.items()
        if file in names and f"PyInit_{names[file].rpartition('.')[2]}" in binary.defined
    }
    with_code = {file.partition("/")[0] for file in loader.binaries}
    tops = {name.removesuffix(".__init__"): file for file, name in names.items() if file.endswith(".py")}
    tops = {name: file for name, file in tops.items() if "." not in name}
    own = {n: f for n, f in tops.items() if n in with_code or canonicalize_name(n) == canonicalize_name(project)}
    return (own or tops) | extensions
