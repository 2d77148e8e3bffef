"""The sandbox for machines without user namespaces. It needs no privilege, and shows a build what bubblewrap does.

It is two small C programs, which are compiled on first use:

- The guard (guard/) holds the limits. Landlock lets a build open only its mounts. A seccomp filter takes away the
  network and all system calls that are not listed. A supervisor process does what neither can restrict by path, such
  as chmod and connecting to a Unix socket, after checking that the file is the build's own.
- The mapper (mapper/) gives the fixed paths, without mounting anything. It loads each program, and translates the
  paths of its system calls inside that process. The limits do not depend on it.
"""

import ctypes
import os
import subprocess
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from cukiln.common.cache import cache_dir, remove_tree_unless_held
from cukiln.common.files import digest, file_sha256
from cukiln.errors import MachineError
from cukiln.kit.cpu import this_cpu
from cukiln.kit.process import Processes
from cukiln.matrix.support import BUILDER
from cukiln.toolchain import conda, prefixes
from cukiln.toolchain.environments import SYSROOT, TOOLS_MOUNT

OLDEST_ABI = 2  # Linux 5.19. Before it, Landlock lets no file move to another directory

_SOURCES = Path(__file__).parent
_COMPILER = (f"gcc_impl_{BUILDER.conda}=11", f"sysroot_{BUILDER.conda}={SYSROOT}")  # most cells have it too
_FLAGS = {
    "guard": "-O2 -static",
    # The mapper is linked at an address that programs leave free. It is the same in every process, because the seccomp
    # filter checks it.
    "mapper": "-O2 -static -nostdlib -ffreestanding -fno-pie -no-pie -fno-stack-protector -fno-strict-aliasing "
    "-fno-tree-loop-distribute-patterns -Wl,-Ttext-segment=0x60000000,-z,noexecstack",
}
_DEVICES = ("/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty")
_SUPERVISED = ("/proc", "/dev/ptmx", "/dev/pts")
_DEVICE_LINKS = {"/dev/fd": "/proc/self/fd"} | {
    f"/dev/{name}": f"/proc/self/fd/{number}" for number, name in enumerate(("stdin", "stdout", "stderr"))
}
_CREATE_RULESET, _ASK_VERSION = 444, 1  # the system call, on every CPU, and its flag
_OTHER_CPU = f"Landlock: cukiln's sandbox for it knows only the system calls of {BUILDER}"
_STARTING = 60  # seconds in which a new sandbox may not have locked its directory yet


def abi() -> int:
    """The version of Landlock that this process can use, or 0."""
    version: int = ctypes.CDLL(None).syscall(_CREATE_RULESET, None, ctypes.c_size_t(0), _ASK_VERSION)
    return max(version, 0)


def fault() -> str | None:
    """Why this sandbox cannot confine a build here, if it cannot."""
    if this_cpu() != BUILDER:
        return _OTHER_CPU
    if (version := abi()) < OLDEST_ABI:
        return (
            f"Landlock: its version is {version}, and {OLDEST_ABI} is needed" if version else "Landlock: not available"
        )
    programs = install()
    outcome = Processes().run([programs / "guard", programs / "mapper", cache_dir("scratch"), version, "/", "--"])
    return outcome.output.strip() or f"Landlock: exit status {outcome.code}" if outcome.code else None


def install() -> Path:
    """The directory of the two programs. Also removes what killed sandboxes have left."""
    if this_cpu() != BUILDER:
        raise MachineError(_OTHER_CPU, "allow user namespaces, which bubblewrap needs")
    for left in cache_dir("scratch").glob("sandbox-*"):
        with suppress(FileNotFoundError):
            if time.time() - left.stat().st_mtime > _STARTING:
                remove_tree_unless_held(left)
    sources = [file_sha256(path) for path in sorted(_SOURCES.rglob("*.[ch]"))]
    return prefixes.installed(cache_dir("toolchains") / f"sandbox-{digest(sources, _FLAGS)[:16]}", _compile)


def _compile(directory: Path, _damaged: set[str]) -> None:
    tools = conda.tool_prefix(*_COMPILER) / "bin"
    directory.mkdir()
    for name, flags in _FLAGS.items():
        command = [
            tools / f"{BUILDER.triple}-gcc",
            "-pipe",
            *flags.split(),
            *sorted((_SOURCES / name).glob("*.c")),
            "-o",
            name,
        ]
        env = {"PATH": str(tools), "TMPDIR": str(directory)}
        done = subprocess.run(list(map(str, command)), cwd=directory, env=env, capture_output=True, check=False)
        if done.returncode:
            said = done.stderr.decode(errors="replace").strip()
            raise MachineError(f"cannot compile the sandbox's {name}: {said}", "check the cache's free space")


def command(
    programs: Path,
    version: int,
    read: Mapping[str, Path],
    write: Mapping[str, Path],
    links: Mapping[str, str],
    env: Mapping[str, str],
    cwd: str,
) -> list[object]:
    """The start of a command that runs `sh` in the sandbox. With a Landlock `version` of 0, nothing is confined."""
    line: list[object] = [programs / "guard", programs / "mapper", cache_dir("scratch"), version, cwd]
    for link, target in {**links, **_DEVICE_LINKS}.items():
        line += ["--link", link, target]
    line += ["--private", "/tmp", "", "--private", "/dev/shm", ""]
    for option, paths in (("--device", _DEVICES), ("--supervised", _SUPERVISED)):
        line += [word for path in paths if Path(path).exists() for word in (option, path, os.path.realpath(path))]
    for mount in sorted(_mounts(read, write), key=lambda mount: mount[1]):
        line += mount
    for name, value in {**env, "PWD": cwd}.items():
        line += ["--env", name, value]
    return [*line, "--", f"{TOOLS_MOUNT}/bin/bash", "sh"]


def _mounts(read: Mapping[str, Path], write: Mapping[str, Path]) -> Iterator[tuple[str, str, str]]:
    """The mounts for the guard.

    Landlock's rules follow the host's tree, so no read-only path may be inside a writable one.
    """
    writable = {mount: os.path.realpath(path) for mount, path in write.items()}
    yield from (("--write", mount, path) for mount, path in writable.items())
    starts = tuple(f"{path}/" for path in writable.values())
    for mount in read.keys() - write.keys():
        if f"{(path := os.path.realpath(read[mount]))}/".startswith(starts):
            raise ValueError(f"{path} is to be read-only, but lies in a writable mount")
        yield "--read", mount, path
