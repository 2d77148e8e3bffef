"""qemu in a cross prefix, with the library that starts it and the root in which its programs find their libraries."""

import subprocess
from collections.abc import Sequence
from pathlib import Path

from cukiln.errors import MachineError
from cukiln.kit.cpu import CPUS, Cpu
from cukiln.matrix.support import BUILDER

DIRECTORY = "emulator"  # in the prefix
PRELOADS = f"{DIRECTORY}/ld.so.preload"  # the sandbox shows it as /etc/ld.so.preload
# A mount of the sandbox. An emulated program sees the directory in it that has its CPU's name.
FOR_EACH_CPU = "/for-each-cpu"
SOURCE = Path(__file__).with_name("exec.c")


def qemu_package(cpu: Cpu) -> str:
    return f"qemu-execve-{cpu}"


def target_of(prefix: Path) -> Cpu:
    """The CPU that the compilers in a prefix build for."""
    return next((cpu for cpu in CPUS.values() if (prefix / DIRECTORY / cpu.name).is_dir()), BUILDER)


def compile_library(prefix: Path, cpu: Cpu, arguments: Sequence[object], output: Path) -> None:
    """With a compiler of a prefix that is being made, and so is not yet at its place in the sandbox."""
    command = [
        prefix / f"bin/{cpu.triple}-gcc",
        f"--sysroot={prefix / cpu.sysroot}",
        "-pipe",
        "-O2",
        "-shared",
        "-fPIC",
    ]
    command += ["-s", *arguments, "-o", output]
    env = {"PATH": str(prefix / "bin"), "TMPDIR": str(prefix)}
    done = subprocess.run(list(map(str, command)), env=env, capture_output=True, check=False)
    if done.returncode:
        said = done.stderr.decode(errors="replace").strip()
        raise MachineError(f"cannot compile {output.name} for {cpu}: {said}", "check the cache's free space")


def install(prefix: Path, mount: str, cpu: Cpu) -> None:
    """qemu looks for each absolute path in its root first, so that root holds only what must differ."""
    home, shown = prefix / DIRECTORY, f"{mount}/{DIRECTORY}"
    root = home / cpu.name
    (root / "etc").mkdir(parents=True)
    (prefix / "bin" / qemu_package(cpu)).rename(home / "qemu")
    values = {"QEMU": f'"{shown}/qemu"', "ROOT": f'"{shown}/{cpu}"', "CPU": f'"{cpu}"', "MACHINE": cpu.elf_machine}
    defines = [f"-D{name}={value}" for name, value in values.items()]
    for one, preloads in ((BUILDER, prefix / PRELOADS), (cpu, root / "etc/ld.so.preload")):
        compile_library(prefix, one, [*defines, SOURCE, "-ldl"], home / f"exec-{one}.so")
        preloads.write_text(f"{shown}/exec-{one}.so\n", encoding="ascii")
    system = f"{mount}/{cpu.sysroot}/lib64"
    links = {"/lib": system, "/lib64": system, "/usr/lib64": f"{mount}/lib", FOR_EACH_CPU: f"{FOR_EACH_CPU}/{cpu}"}
    (root / "usr").mkdir()
    for link, target in links.items():
        (root / link.lstrip("/")).symlink_to(target)
    loader = Path(cpu.loader).name  # ldd starts it by its path, in the sandbox's own /lib
    (prefix / BUILDER.sysroot / "lib64" / loader).symlink_to(f"{system}/{loader}")
