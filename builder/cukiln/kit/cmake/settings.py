"""The CMake variables of a cell."""

from __future__ import annotations

import re
import shutil
import subprocess
from pathlib import Path

from ..arch import Arch, with_default_ptx
from ..description import WORK, Description, Layout, flags, tool
from ..stage import entries

_TOOLKIT = "targets/x86_64-linux"


def architectures(archs: list[Arch]) -> str:
    """CMAKE_CUDA_ARCHITECTURES, where a bare number means both SASS and PTX."""
    endings = {"+PTX": "", "-virtual": "-virtual"}
    return ";".join(arch.target + endings.get(arch.embed, "-real") for arch in with_default_ptx(archs))


def definitions(description: Description) -> list[str]:
    """What the cell asks for. CMake warns of a variable here that the project does not read."""
    values = {"CMAKE_CUDA_ARCHITECTURES": architectures(description.archs), **description.options["cmake"]}
    return [f"-D{name}={value}" for name, value in values.items()]


def initial_cache(description: Description, layout: Layout, launcher: str) -> str:
    """cukiln's defaults, as a script for `cmake -C`."""
    defaults = _defaults(description, layout, launcher)
    return "".join(f'set({name} [==[{value}]==] CACHE STRING "")\n' for name, value in defaults.items())


def _defaults(description: Description, layout: Layout, launcher: str) -> dict[str, str]:
    options, cxx = description.options, _located(tool("CXX", "g++"))
    host_flags = [*flags("CXXFLAGS"), "-fno-lto", "-g0"]
    # nvcc splits what it passes on at commas.
    passed_on = [f"-Xcompiler={word}" for flag in host_flags for word in _without_commas(flag)]
    link_flags = " ".join([*flags("LDFLAGS"), "-Wl,--build-id=sha1", "-Wl,--as-needed"])
    return {
        "CMAKE_BUILD_TYPE": "Release",
        "CMAKE_INSTALL_PREFIX": f"/{layout.prefix}",
        "CMAKE_INSTALL_LIBDIR": str(layout.libdir.relative_to(layout.prefix)),
        "CMAKE_C_COMPILER": _located(tool("CC", tool("CXX", "g++").replace("g++", "gcc"))),
        "CMAKE_CXX_COMPILER": cxx,
        "CMAKE_CUDA_COMPILER": _located(tool("NVCC", "nvcc")),
        "CMAKE_CUDA_HOST_COMPILER": cxx,
        "CMAKE_CUDA_RUNTIME_LIBRARY": options["cudart"].capitalize(),
        "CMAKE_C_FLAGS": " ".join(host_flags),
        "CMAKE_CXX_FLAGS": " ".join(host_flags),
        "CMAKE_CUDA_FLAGS": " ".join([*passed_on, *options["nvcc_flags"]]),
        **{f"CMAKE_{kind}_LINKER_FLAGS": link_flags for kind in ("EXE", "SHARED", "MODULE")},
        **{f"CMAKE_{language}_COMPILER_LAUNCHER": launcher for language in ("C", "CXX", "CUDA")},
        "CMAKE_POSITION_INDEPENDENT_CODE": "ON",
        "CMAKE_SKIP_INSTALL_RPATH": "ON",
        "CMAKE_BUILD_RPATH_USE_ORIGIN": "ON",
        "CMAKE_POLICY_VERSION_MINIMUM": "3.5",  # CMake 4 refuses a project that asks for less
        "BUILD_SHARED_LIBS": "ON",
        "BUILD_TESTING": "ON" if options["tests"] else "OFF",
        **_search_paths(),
        **(_debug_information() if options["debuginfo"] else {}),
    }


def _debug_information() -> dict[str, str]:
    """As a compile option. CMAKE_CUDA_FLAGS reach the device link too, which would record nvcc's temporary files."""
    script = WORK / "debuginfo.cmake"
    options = "$<$<COMPILE_LANGUAGE:C,CXX>:-g1> $<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=-g1>"
    script.write_text(f"add_compile_options({options})\n")
    return {"CMAKE_PROJECT_INCLUDE": str(script.resolve())}


def _located(program: str) -> str:
    """As PATH finds it. CMake's own search may find a link to nvcc, through which nvcc misses its toolkit."""
    return shutil.which(program) or program


def _without_commas(flag: str) -> list[str]:
    """`-Wp,-DX` means `-DX`. The other flags with commas do not shape the host code of a CUDA source."""
    if flag.startswith("-Wp,"):
        return flag.split(",")[1:]
    return [] if "," in flag else [flag]


def _own_root() -> tuple[Path, Path] | None:
    """The prefix and the sysroot of a compiler that builds for another system than this one."""
    cxx = _located(tool("CXX", "g++"))
    sysroot = subprocess.run([cxx, "-print-sysroot"], stdout=subprocess.PIPE, text=True, check=False).stdout.strip()
    return (Path(cxx).parents[1], Path(sysroot).resolve()) if sysroot.strip("/") else None


def _search_paths() -> dict[str, str]:
    """With such a compiler, this machine's libraries must stay unseen."""
    if not (root := _own_root()):
        return {}
    prefix, sysroot = root
    roots = [prefix / _TOOLKIT, prefix, sysroot / "usr"]
    return {"CMAKE_PREFIX_PATH": ";".join(map(str, roots)), "CMAKE_IGNORE_PREFIX_PATH": "/;/usr"}


def forget_toolchain(installed: Path, description: Description, layout: Layout) -> None:
    """Where installed CMake and pkg-config files name such a compiler's files, name those of the target instead."""
    if not (root := _own_root()):
        return
    prefix, sysroot = root
    targets = {
        str(prefix / _TOOLKIT): f"/usr/local/cuda-{description.cuda}/{_TOOLKIT}",
        str(sysroot / "usr/lib"): f"/{layout.libdir}",
        str(sysroot): "",
        str(prefix / "lib"): f"/{layout.libdir}",
        str(prefix): f"/{layout.prefix}",
    }
    pattern = re.compile(rf"({'|'.join(map(re.escape, targets))})(?!\w)")
    for path in entries(installed):
        if path.suffix in (".cmake", ".pc") and path.is_file() and not path.is_symlink():
            text = path.read_text(encoding="latin-1")
            path.write_text(pattern.sub(lambda match: targets[match[0]], text), encoding="latin-1")
