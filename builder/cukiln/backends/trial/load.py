"""Load each library and program with the lock's own dynamic loader, binding every symbol. No `main` runs."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator

from packaging.version import Version

from cukiln.audit.contents import PYTHON_FIX, named_requirements
from cukiln.audit.loader import SYSTEM_LIBRARY, TOOLKIT_LIBRARY, is_from_elsewhere, undefined_finding
from cukiln.backends.trial.root import MOUNT, PACKAGES, STUBS, Root
from cukiln.common.findings import Finding, Severity
from cukiln.formats.binary import Binary
from cukiln.kit.driver import DRIVER_LIBRARY
from cukiln.matrix.libraries import presence
from cukiln.matrix.mpi import find_mpi
from cukiln.toolchain import environments
from cukiln.toolchain.environments import COMPILERS_MOUNT

_UNDEFINED = re.compile(r"(?m)^(?:undefined symbol: |symbol )([^\s,]+).*\t\((.*)\)$")


def missing_library(user: Binary, name: str) -> Finding:
    return Finding(
        kind="missing-library",
        severity="error",
        file=user.file,
        text=f"{user.file} needs {name}, which is in neither the packages nor their dependencies",
        hint="if the project builds or bundles it, install it or link it statically; "
        "otherwise name its package under `dependencies` or `extra_dependencies`",
    )


def _is_too_new(root: Root, binary: Binary) -> bool:
    """Whether a binary needs a later glibc than the root's. Such a binary was prebuilt, not built here."""
    needs = (name for one in root.loader.closures[binary.file].own.values() for _, name in one.versions)
    versions = (name.removeprefix("GLIBC_") for name in needs if re.fullmatch(r"GLIBC_([\d.]+|ABI_\w+)", name))
    return any(version.startswith("ABI") or Version(version) > Version(environments.SYSROOT) for version in versions)


def load_findings(root: Root) -> Iterator[Finding]:
    yield from _python_findings(root)
    for binary in root.loader.binaries.values():
        outside = root.loader.closures[binary.file].outside
        for name, user in outside.items():
            yield from _outside_findings(root, name, user)
        is_static = binary.is_program and not binary.needed
        if not is_static and all(map(root.locate, outside)) and not _is_too_new(root, binary):
            yield from _load(root, binary)


def _python_findings(root: Root) -> Iterator[Finding]:
    """Report Python modules that were built for the kit's own Python, which a build finds if the matrix names none."""
    for file in root.loader.binaries:
        tag = re.search(r"\.cpython-(\d)(\d+)\w*-", file)
        python = tag and f"bin/python{tag[1]}.{tag[2]}"
        if python and (root.sandbox.tools / python).exists() and not (root.compilers / python).exists():
            text = f"{file} is a module for the build tools' {python[4:]}, not for the Python of {root.cell.distro}"
            yield Finding(kind="python-module", severity="error", file=file, text=text, hint=PYTHON_FIX)


def _outside_findings(root: Root, name: str, user: Binary) -> Iterator[Finding]:
    found = root.loader.found
    if SYSTEM_LIBRARY.match(name) or re.match(DRIVER_LIBRARY, name):
        return
    if not root.locate(name) and not TOOLKIT_LIBRARY.match(name):
        yield missing_library(user, name)
    elif not any(one.startswith(f"{name}(") for one in found.requires or ()) and not named_requirements(found):
        text = f"{user.file} needs {name}, which its package does not require"
        hint = "require the package that provides it, or leave rpm's automatic requirements on"
        yield Finding(kind="missing-library", severity="error", file=user.file, text=text, hint=hint)
    elif not is_from_elsewhere(name):
        yield from _foreign_findings(root, name, user)


def _foreign_findings(root: Root, name: str, user: Binary) -> Iterator[Finding]:
    """Report a conda-forge library that the distro lacks, or warn if that is unknown.

    After the warning, `publish` refuses the cell until `test` has installed it.
    """
    distro, mpi = root.cell.target, find_mpi(root.session.matrix.package.dependencies, root.cell.target)
    has, instead = presence(distro, name)
    if has or (mpi and name in mpi.sonames):
        return
    ways = [f"bundle it, with `options: {{carry: [{name.partition('.so')[0]}]}}`", "link it statically"]
    if instead:
        ways.append(f"pin conda-forge's package to the version of {instead[-1]} under `extra_dependencies`")
    hint = f"{'; '.join(ways)}; or build on {'`mock` or ' * (distro.format == 'rpm')}`container`, with the distro's own"
    if has is None:
        problem, hint = (
            f"and it is not known whether {distro.id} has it",
            f"run `cukiln test` to find out. If the distro lacks it, {hint}",
        )
    else:
        problem = f"which {distro.id} lacks" + (f": it has {', '.join(instead)}" if instead else "")
    yield Finding(
        kind="foreign-library",
        severity="warning" if has is None else "error",
        file=user.file,
        text=f"{user.file} needs conda-forge's {name}, {problem}",
        hint=hint,
        sources=(name,),
    )


def _loader(root: Root, binary: Binary) -> list[str]:
    """The loader's command for a binary.

    Run paths may be absolute, so it is given the libraries that the audit found.
    """
    closure = root.loader.closures[binary.file]
    own = root.directory / "needed" / str(list(root.loader.binaries).index(binary.file))
    own.mkdir(parents=True)
    for name, library in closure.by_name.items():
        if "/" not in name:
            (own / name).symlink_to(posixpath.join(PACKAGES, library.file))
    system = [f"{COMPILERS_MOUNT}/{path}" for path in root.library_directories]
    directories = [f"{MOUNT}/needed/{own.name}", STUBS, *system]
    program = f"{system[0]}/{posixpath.basename(root.cell.cpu.loader)}"
    loaded = ["", posixpath.join(PACKAGES, binary.file), *(f"{directories[0]}/{name}" for name in closure.by_name)]
    return [program, "--inhibit-cache", "--inhibit-rpath", ":".join(loaded), "--library-path", ":".join(directories)]


def _load(root: Root, binary: Binary) -> Iterator[Finding]:
    loader, path = _loader(root, binary), posixpath.join(PACKAGES, binary.file)
    bound = root.run(["env", "LD_TRACE_LOADED_OBJECTS=1", "LD_BIND_NOW=1", "LD_WARN=1", *loader, path])
    if refusal := re.search(r"(?m)^.*(version `.*' not found|error while loading).*", bound.output):
        yield _failure(binary, "error", refusal[0], "link it against the libraries that the packages ship or require")
        return
    # A plug-in: the program that loads it may define its symbols and prepare its start-up.
    if binary not in root.loader.entry_points:
        return
    closure, undefined = root.loader.closures[binary.file], defaultdict(set)
    for symbol, where in _UNDEFINED.findall(bound.output):
        user = closure.by_name.get(posixpath.basename(where)) or (binary if where == path else None)
        undefined[user].add(symbol)
    for user, symbols in undefined.items():
        if user and (missing := root.loader.unexplained(user, symbols)):
            yield undefined_finding(user, missing, is_fatal=True)
    if not undefined and not binary.is_program and not re.search(r"[\s:]", path):
        idle = [f"{COMPILERS_MOUNT}/{root.cell.cpu.sysroot}/usr/bin/getconf", "PAGESIZE"]
        yield from _start(root, binary, ["env", f"LD_PRELOAD={path}", "LD_BIND_NOW=1", *loader, *idle])


def _start(root: Root, library: Binary, command: list[str]) -> Iterator[Finding]:
    """Run a library's initialisers. Those that call CUDA may fail only because there is no GPU here."""
    started = root.run(command, seconds=20)
    if started.code:
        said = [line for line in started.output.splitlines() if line.strip() and not line.isdigit()]
        why = f"its start-up code ends with status {started.code}" + "".join(f": {line.strip()}" for line in said[-1:])
        if any(one.uses_cuda for one in root.loader.closures[library.file].own.values()):
            yield _failure(library, "warning", f"without a GPU, {why}", "keep CUDA calls out of global constructors")
        else:
            yield _failure(library, "error", why, "look at its global constructors and destructors")


def _failure(binary: Binary, severity: Severity, why: str, hint: str) -> Finding:
    text = f"{binary.file} does not load: {re.sub(rf'{PACKAGES}|{MOUNT}/needed/[0-9]+/', '', why)[-500:]}"
    return Finding(kind="load-failed", severity=severity, file=binary.file, text=text, hint=hint)
