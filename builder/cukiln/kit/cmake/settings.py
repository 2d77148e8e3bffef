"""The CMake variables of a cell."""

from __future__ import annotations

import shutil
import subprocess
from pathlib import Path

from ..arch import Arch, with_default_ptx
from ..description import Description, Layout, flags, tool


def architectures(archs: list[Arch]) -> str:
    """CMAKE_CUDA_ARCHITECTURES, where a bare number means both SASS and PTX."""
    endings = {"+PTX": "", "-virtual": "-virtual"}
    return ";".join(arch.target + endings.get(arch.embed, "-real") for arch in with_default_ptx(archs))


def variables(description: Description, layout: Layout, launcher: str) -> dict[str, str]:
    """cukiln's defaults, and over them the matrix's own."""
    options, cxx = description.options, tool("CXX", "g++")
    host_flags = [*flags("CXXFLAGS"), "-fno-lto", "-g1" if options["debuginfo"] else "-g0"]
    # nvcc splits what it passes on at commas.
    passed_on = [f"-Xcompiler={word}" for flag in host_flags for word in _without_commas(flag)]
    link_flags = " ".join([*flags("LDFLAGS"), "-Wl,--build-id=sha1", "-Wl,--as-needed"])
    return {
        "CMAKE_BUILD_TYPE": "Release",
        "CMAKE_INSTALL_PREFIX": f"/{layout.prefix}",
        "CMAKE_INSTALL_LIBDIR:PATH": str(layout.libdir.relative_to(layout.prefix)),
        "CMAKE_C_COMPILER": tool("CC", cxx.replace("g++", "gcc")),
        "CMAKE_CXX_COMPILER": cxx,
        "CMAKE_CUDA_COMPILER": _located(tool("NVCC", "nvcc")),
        "CMAKE_CUDA_HOST_COMPILER": _located(cxx),
        "CMAKE_CUDA_ARCHITECTURES": architectures(description.archs),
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
        **_search_paths(cxx),
        **options["cmake"],
    }


def _located(program: str) -> str:
    """As PATH finds it. CMake's own search may find a link to nvcc, through which nvcc misses its toolkit."""
    return shutil.which(program) or program


def _without_commas(flag: str) -> list[str]:
    """`-Wp,-DX` means `-DX`. The other flags with commas do not shape the host code of a CUDA source."""
    if flag.startswith("-Wp,"):
        return flag.split(",")[1:]
    return [] if "," in flag else [flag]


def _search_paths(cxx: str) -> dict[str, str]:
    """A compiler with a sysroot of its own builds for another system, so this machine's libraries must stay unseen."""
    sysroot = subprocess.run([cxx, "-print-sysroot"], stdout=subprocess.PIPE, text=True, check=False).stdout.strip()
    if not sysroot.strip("/"):
        return {}
    prefix = Path(_located(cxx)).parents[1]
    roots = [prefix / "targets/x86_64-linux", prefix, Path(sysroot, "usr").resolve()]
    return {"CMAKE_PREFIX_PATH": ";".join(map(str, roots)), "CMAKE_IGNORE_PREFIX_PATH": "/;/usr"}
