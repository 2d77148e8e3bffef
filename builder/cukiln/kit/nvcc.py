"""nvcc's own stages, as `nvcc --dryrun` lists them, run in three separate steps.

    device  one source, one arch: preprocess, cicc, ptxas
    host    one source: preprocess, cudafe++, the host compiler
    pack    one source: the archs' code joined into a fat binary

So an arch's code is shared by every arch set and distro that has it, archs compile side by side, and every message
is known to belong to its arch. The functions here are step actions: their text is part of each cache key.
"""

from __future__ import annotations

import os
import re
import shlex
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from . import KitError
from .arch import Arch
from .description import WORK, tool
from .process import KILLED

# Names in anonymous namespaces hash the source's path, so the stages are told this one.
SOURCE_ROOT = "/usr/src/cukiln"

# Stands in for the generated <source>.fatbin.c, so that the host object does not hold the device code.
_FATBIN_REFERENCE = """#include "fatbinary_section.h"
extern "C" __attribute__((visibility("hidden"))) const unsigned long long {symbol}[];
static const __fatBinC_Wrapper_t __fatDeviceText __attribute__((aligned(8), section(FATBIN_CONTROL_SECTION_NAME))) =
    {{FATBINC_MAGIC, FATBINC_VERSION, {symbol}, 0}};
"""
_FATBIN_DATA = """.section .nv_fatbin,"a"
.balign 8
.globl {symbol}
.hidden {symbol}
{symbol}: .incbin "{path}"
.section .note.GNU-stack,"",@progbits
"""


def gencode(arch: Arch) -> str:
    codes = [code for code, wanted in ((arch.name, arch.has_sass), (f"compute_{arch.target}", arch.has_ptx)) if wanted]
    return f"-gencode=arch=compute_{arch.target},code=[{','.join(codes)}]"


def _after(command: list[str], option: str) -> str:
    return command[command.index(option) + 1]


def _symbol(source: str) -> str:
    return "fatbin_" + re.sub(r"\W", "_", source)


def _run(command: list[str], prefix: str = "", env: dict[str, str] | None = None) -> None:
    done = subprocess.run(command, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, check=False)
    lines = done.stdout.decode(errors="replace").splitlines()
    killed = done.returncode == -9 or any("Killed signal terminated program" in line for line in lines)
    if done.returncode < 0:
        lines.append(f"nvcc error   : '{Path(command[0]).name}' died due to signal {-done.returncode}")
    sys.stderr.write("".join(f"{prefix}{line}\n" for line in lines))
    if done.returncode:
        sys.exit(KILLED if killed else 1)


class Stages:
    """The commands that nvcc would run for one source, by stage, with their files in `directory`."""

    def __init__(self, directory: str, source: str, archs: list[Arch], flags: list[str]) -> None:
        self.directory = Path(directory)
        self.env = dict(os.environ)
        self.commands: dict[str, list[list[str]]] = {}
        nvcc = [tool("NVCC", "nvcc"), "-ccbin", tool("CXX", "g++"), "--dryrun", "--keep", "--keep-dir", directory]
        nvcc += [*flags, *map(gencode, archs), "-c", source, "-o", f"{directory}/host.o"]
        listing = subprocess.run(nvcc, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False)
        if listing.returncode:
            sys.exit(listing.stdout.rstrip())
        for line in re.findall(r"^#\$ (.*)", listing.stdout, re.MULTILINE):
            if setting := re.match(r"(\w+)=(.*)", line):
                self.env[setting[1]] = setting[2].strip()
                continue
            command = shlex.split(line.replace("$CICC_PATH", self.env.get("CICC_PATH", "")))
            if "--orig_src_path_name" in command:
                command[command.index("--orig_src_path_name") + 1] = f"{SOURCE_ROOT}/{source}"
            stage = Path(command[0]).name
            if "-E" in command:
                stage = "device-cpp" if any(word.startswith("-D__CUDA_ARCH__=") for word in command) else "host-cpp"
            elif "-c" in command:
                stage = "host-compile"
            self.commands.setdefault(stage, []).append([word for word in command if word != "--gen_module_id_file"])

    def __getitem__(self, stage: str) -> list[str]:
        return self.commands[stage][0]

    def run(self, stage: str, *more: str, prefix: str = "") -> None:
        _run([*self[stage], *more], prefix, self.env)


@contextmanager
def _stages(source: str, archs: list[Arch], flags: list[str]) -> Iterator[Stages]:
    with tempfile.TemporaryDirectory(dir=WORK) as directory:
        yield Stages(os.path.relpath(directory), source, archs, flags)


def _path_maps(*directories: Path) -> list[str]:
    return [f"-ffile-prefix-map={directory}={SOURCE_ROOT}" for directory in (Path.cwd(), *directories)]


def device(output: Path, source: str, target: str, sass: bool, flags: list[str]) -> None:
    arch = Arch.of(target)
    prefix = f"[{arch.name}] "
    with _stages(source, [arch], flags) as stages, zipfile.ZipFile(output, "w") as parts:
        stages.run("device-cpp", prefix=prefix)
        stages.run("cicc", "--gen_module_id_file", prefix=prefix)
        ptx = Path(_after(stages["cicc"], "-o"))
        ptx.write_bytes(ptx.read_bytes().replace(bytes(Path.cwd()) + b"/", f"{SOURCE_ROOT}/".encode()))  # -lineinfo
        files = {"ptx": str(ptx), "stub": _after(stages["cicc"], "--stub_file_name")}
        files["module"] = _after(stages["cicc"], "--module_id_file_name")
        if sass:
            stages.run("ptxas", prefix=prefix)
            files["cubin"] = _after(stages["ptxas"], "-o")
        for name, file in files.items():
            parts.writestr(zipfile.ZipInfo(name), Path(file).read_bytes())


def host(output: Path, source: str, target: str, device_parts: str, flags: list[str], host_flags: list[str]) -> None:
    """Like nvcc, take the kernels' launch stubs from the highest arch."""
    with _stages(source, [Arch.of(target)], flags) as stages, zipfile.ZipFile(device_parts) as parts:
        cicc = stages["cicc"]
        Path(_after(cicc, "--stub_file_name")).write_bytes(parts.read("stub"))
        Path(_after(cicc, "--module_id_file_name")).write_bytes(parts.read("module"))
        reference = stages.directory / _after(cicc, "--include_file_name")
        reference.write_text(_FATBIN_REFERENCE.format(symbol=_symbol(source)))
        host_flags = [*host_flags, *_path_maps(stages.directory), f"-frandom-seed={source}"]
        stages.run("host-cpp", *host_flags)
        stages.run("cudafe++")
        stages.run("host-compile", *host_flags)
        (stages.directory / "host.o").replace(output)


def pack(output: Path, source: str, device_parts: dict[str, str], flags: list[str], host_flags: list[str]) -> None:
    archs = {Arch.of(arch): Path(path) for arch, path in device_parts.items()}
    with _stages(source, sorted(archs), flags) as stages:
        modules = set()
        for arch, path in archs.items():
            with zipfile.ZipFile(path) as parts:
                modules.add(parts.read("module"))
                for name, stage, word in (
                    ("ptx", "cicc", f"compute_{arch.target}"),
                    ("cubin", "ptxas", f"-arch={arch.name}"),
                ):
                    for command in stages.commands.get(stage, []):
                        if word in command:
                            Path(_after(command, "-o")).write_bytes(parts.read(name))
        if len(modules) > 1:
            raise KitError(f"{source}: its first definition differs between archs, so their code cannot be joined")
        fatbin = stages.directory / "fatbin"
        command = [word for word in stages["fatbinary"] if not word.startswith(("--embedded-fatbin", "--create"))]
        _run([*command, f"--create={fatbin}"], env=stages.env)
        # Through the preprocessor, <cet.h> marks the object as fit for control-flow protection, as the others are.
        assembly = stages.directory / "fatbin.S"
        assembly.write_text("#include <cet.h>\n" + _FATBIN_DATA.format(symbol=_symbol(source), path=fatbin))
        _run([tool("CXX", "g++"), *host_flags, "-g0", "-c", str(assembly), "-o", str(output)])


def check_release(cuda: str) -> None:
    """A package must not carry one CUDA release's name and another's code."""
    banner = subprocess.run([tool("NVCC", "nvcc"), "--version"], stdout=subprocess.PIPE, text=True, check=False).stdout
    if f"release {cuda}," not in banner:
        raise KitError(f"this package needs nvcc {cuda}; put it on PATH or set NVCC. Found: {' '.join(banner.split())}")


def toolkit_options() -> list[str]:
    """The -I and -L options with which nvcc finds the toolkit, for the host compiler's own use."""
    env = Stages(str(WORK), "probe.cu", [], []).env
    return shlex.split(" ".join(env.get(name, "") for name in ("INCLUDES", "SYSTEM_INCLUDES", "LIBRARIES")))


def cxx(output: Path, source: str, flags: list[str]) -> None:
    """Compile a source that holds no device code."""
    options = [*flags, *toolkit_options(), *_path_maps(), f"-frandom-seed={source}"]
    _run([tool("CXX", "g++"), *options, "-c", "-x", "c++", source, "-o", str(output)])
