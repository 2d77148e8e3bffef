"""Solve and install conda-forge environments. rattler and the channel are imported late: a warm build needs neither."""

import asyncio
import fcntl
import os
import re
import shutil
import struct
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Annotated

import msgspec
from filelock import FileLock

from cukiln.common.cache import cache_dir
from cukiln.common.files import digest, file_sha256, write_json
from cukiln.errors import MachineError
from cukiln.kit.cpu import CPUS, X86_64, Cpu, this_cpu
from cukiln.kit.packaging.conda import DEPENDS, LICENCES
from cukiln.toolchain import prefixes

PackageFile = Annotated[str, msgspec.Meta(pattern=r"^[\w-]+/\w[\w.+-]*-[\w.+!]+-[\w.+]+\Z")]  # <subdir>/<file name>
Pins = Mapping[str, str]  # package file -> sha256

# Solve for a fixed virtual machine, so that the result is the same on every host.
_MACHINE = {"__glibc": "2.28", "__linux": "4.18", "__unix": "0"}
_LICENCES_NOTE = f"{LICENCES}/README"  # a prefix without this file is from an older cukiln, and gets its licences added


class _Index(msgspec.Struct):
    """A conda package's info/index.json."""

    name: str
    depends: list[str] = []


class _Listed(msgspec.Struct):
    path: str = msgspec.field(name="_path")
    path_type: str = "hardlink"
    sha256: str | None = None


class _Listing(msgspec.Struct):
    """A conda package's info/paths.json."""

    paths: list[_Listed]


def spec_name(spec: str) -> str:
    return re.split(r"[\s<>=!~\[]", spec.rpartition("::")[2].strip())[0].lower()


def name_and_version(file: str) -> tuple[str, str]:
    name, version, _ = _stem(file).rsplit("-", 2)
    return name, version


def solve(specs: Sequence[str], cpu: Cpu | None = None) -> Pins:
    """For a CPU, or else for this machine's."""
    import rattler
    from rattler.package import BuildString

    from cukiln.toolchain.channel import Channel

    machine = [
        rattler.GenericVirtualPackage(rattler.PackageName(name), rattler.Version(version), BuildString("0"))
        for name, version in _MACHINE.items()
    ]
    channel = Channel()
    subdirs = (cpu or this_cpu()).conda, "noarch"
    failure = f"cannot get {', '.join(specs)} from {channel.public}" + f" for {cpu}" * (cpu not in (None, this_cpu()))
    if not (indexes := {subdir: path for subdir in subdirs if (path := channel.index(subdir))}):
        raise MachineError(f"{failure}: it has no repodata.json", "check the address in CUKILN_CONDA_CHANNEL")
    try:
        named = rattler.Channel("conda-forge")  # so that a spec may name it, whichever mirror serves it
        repodata = [rattler.SparseRepoData(named, subdir, path) for subdir, path in indexes.items()]
        records = asyncio.run(rattler.solve_with_sparse_repodata(specs, repodata, virtual_packages=machine))
    except Exception as error:  # rattler's errors share no base class
        raise MachineError(
            f"{failure}: {error}", "check that the channel has this release; CUKILN_CONDA_CHANNEL names a mirror"
        ) from None
    return {f"{r.subdir}/{r.file_name}": bytes(r.sha256 or b"").hex() for r in sorted(records, key=str)}


def install(pins: Pins, mount: str | None = None, adjust: Callable[[Path], None] | None = None, *way: str) -> Path:
    """Install pinned packages once and return their prefix. If it was damaged since, it is repaired.

    With `mount`, the files are made to work at that path inside the sandbox. `adjust` runs on a new copy, which is then
    moved, so it must not write that copy's path into a file. `way` is part of the cache key, and distinguishes copies
    that are adjusted differently.
    """
    prefix = cache_dir("toolchains") / digest(pins, mount, *way)[:16]

    def make(model: Path, damaged: set[str]) -> None:
        _drop_damaged_packages(pins, prefix, damaged)
        _link(pins, model, mount or str(prefix))
        _restamp_bytecode(model)
        _copy_licences(pins, model)
        indexes = (_index(_package_cache(pins) / _stem(file)) for file in pins)
        write_json(model / DEPENDS, {index.name: index.depends for index in indexes})
        if adjust:
            adjust(model)

    ignored = None if mount else "__pycache__"  # outside the sandbox, Python writes there
    return prefixes.installed(prefix, make, ignored, required=_LICENCES_NOTE)


def _copy_licences(pins: Pins, prefix: Path) -> None:
    """Copy each package's licence files into the prefix.

    conda does not install them, but a bundled library needs them.
    """
    (prefix / LICENCES).mkdir()
    for file in pins:
        package = _package_cache(pins) / _stem(file)
        if (texts := package / "info/licenses").is_dir():
            shutil.copytree(texts, prefix / LICENCES / _index(package).name, copy_function=shutil.copyfile)
    (prefix / _LICENCES_NOTE).write_text("The licence files of each package.\n", encoding="ascii")


def depends(prefix: Path) -> dict[str, list[str]]:
    """For each package in a prefix, the specs of those that it depends on."""
    return msgspec.json.decode((prefix / DEPENDS).read_bytes(), type=dict[str, list[str]])


def _index(package: Path) -> _Index:
    return msgspec.json.decode((package / "info/index.json").read_bytes(), type=_Index)


def _package_cache(pins: Pins) -> Path:
    """Where packages are unpacked. Two CPUs' packages may have one name, so each CPU has its own directory."""
    others = {file.partition("/")[0] for file in pins} & {cpu.conda for cpu in CPUS.values() if cpu != X86_64}
    return cache_dir("-".join(["downloads/conda", *sorted(others)]))


def tool_prefix(*specs: str) -> Path:
    """The prefix of helper programs that do not affect any package, and so are not in the lock."""
    record = cache_dir("toolchains") / f"tool-{digest(specs)[:16]}.json"
    with FileLock(record.with_suffix(".lock")):
        try:
            pins: Pins = msgspec.json.decode(record.read_bytes(), type=dict[PackageFile, str])
        except (FileNotFoundError, ValueError, msgspec.DecodeError):
            pins = solve(specs)
            write_json(record, pins)
    return install(pins)


def _restamp_bytecode(prefix: Path) -> None:
    """Fix bytecode that is dated a second before its source, which Python would otherwise recompile at every start."""
    for compiled in prefix.glob("lib/python3*/**/__pycache__/*.pyc"):
        source = compiled.parent.with_name(f"{compiled.name.partition('.')[0]}.py")
        data = compiled.read_bytes()
        if source.is_file() and len(data) > 16:
            flags, mtime, size = struct.unpack_from("<III", data, 4)
            status = source.stat()
            if not flags and size == status.st_size and mtime != int(status.st_mtime):
                compiled.unlink()  # it is a hard link into the package cache
                compiled.write_bytes(data[:8] + struct.pack("<I", int(status.st_mtime) & 0xFFFFFFFF) + data[12:])


def _stem(file: str) -> str:
    return Path(file).name.removesuffix(".conda").removesuffix(".tar.bz2")


def _drop_damaged_packages(pins: Pins, prefix: Path, damaged: set[str]) -> None:
    """Remove damaged packages from rattler's cache. A prefix's files are hard links into it, so damage affects both."""
    packages = _package_cache(pins)
    with (packages / ".cache.lock").open("a") as lock:  # rattler holds it while it installs
        fcntl.flock(lock, fcntl.LOCK_EX)
        for package in (packages / _stem(file) for file in pins):
            if package.exists() and not _is_intact(package, prefix, damaged):
                shutil.rmtree(package)


def _is_intact(package: Path, prefix: Path, damaged: set[str]) -> bool:
    try:
        msgspec.json.decode((package / "info/index.json").read_bytes())
        for listed in msgspec.json.decode((package / "info/paths.json").read_bytes(), type=_Listing).paths:
            path, installed = package / listed.path, prefix / listed.path
            status = path.lstat()
            if listed.path_type == "hardlink" and listed.sha256 and file_sha256(path) != listed.sha256:
                return False
            # The listing has no modes, so it cannot show that a program is no longer executable.
            if listed.path in damaged and installed.exists() and os.path.samestat(status, installed.lstat()):
                return False
    except (OSError, ValueError, msgspec.DecodeError):
        return False
    return True


def _is_unpacked(package: Path, sha256: str) -> bool:
    """Whether rattler's cache has the package unpacked. rattler writes its hash at the end of its lock file."""
    note = package.with_name(f"{package.name}.lock")
    return package.is_dir() and note.is_file() and note.read_bytes().endswith(bytes.fromhex(sha256))


def _link(pins: Pins, prefix: Path, works_at: str) -> None:
    """Download what the package cache lacks, and make the prefix. Runs take turns, so nothing is downloaded twice."""
    from cukiln.toolchain.channel import Channel

    packages = _package_cache(pins)
    archives = packages / ".archives"
    with FileLock(packages / ".archives.lock"):
        try:
            if missing := {file: sha for file, sha in pins.items() if not _is_unpacked(packages / _stem(file), sha)}:
                Channel().download(missing, archives)
            _install_from(archives, pins, prefix, works_at)
        finally:
            shutil.rmtree(archives, ignore_errors=True)


def _install_from(archives: Path, pins: Pins, prefix: Path, works_at: str) -> None:
    import rattler
    from rattler.package import BuildString

    try:
        records = []
        for path, sha256 in pins.items():
            subdir, file_name = path.split("/")
            name, version, build = _stem(path).rsplit("-", 2)
            package = rattler.PackageRecord(name, version, BuildString(build), 0, subdir, sha256=bytes.fromhex(sha256))
            records.append(rattler.RepoDataRecord(package, file_name, (archives / path).as_uri(), archives.as_uri()))
        asyncio.run(
            rattler.install(
                records,
                prefix,
                cache_dir=_package_cache(pins),
                execute_link_scripts=False,
                show_progress=False,
                alternative_target_prefix=works_at,
            )
        )
    except Exception as error:  # rattler's errors share no base class
        raise MachineError(f"cannot install the pinned toolchain: {error}", "check the cache's free space") from None
