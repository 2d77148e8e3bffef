"""The CMake variables of a cell."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
from pathlib import Path

from ...arch import Arch, with_default_ptx
from ...compiler import wrappers
from ...description import WORK, Description, Layout, flags, tool
from ...driver import DRIVER_LIBRARY
from . import hooks, supply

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
    libraries = _library_directories()
    # To link a program, the linker must find the libraries that its libraries need.
    indirect = [f"-Wl,-rpath-link,{directory}" for directory in (*libraries, _driver_stubs(libraries))]
    link_flags = " ".join([*flags("LDFLAGS"), "-Wl,--build-id=sha1", "-Wl,--as-needed", *indirect])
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
        "CMAKE_BUILD_RPATH": ";".join(map(str, libraries)),  # for tests and generators; the install removes it
        "CMAKE_BUILD_RPATH_USE_ORIGIN": "ON",
        "CMAKE_POLICY_VERSION_MINIMUM": "3.5",  # CMake 4 refuses a project that asks for less
        "BUILD_SHARED_LIBS": "ON",
        "BUILD_TESTING": "ON" if options["tests"] else "OFF",
        **(_replacing_nvcc() if options.get("replace_archs") else {}),
        **_search_paths(),
        **supply.variables(supply.contents(description)),
        "CMAKE_PROJECT_INCLUDE_BEFORE": str(hooks.BEFORE.resolve()),
        "CMAKE_PROJECT_INCLUDE": str(hooks.AFTER.resolve()),
    }


def _replacing_nvcc() -> dict[str, str]:
    """The script that puts the cell's archs in place of the project's. It calls the engine itself."""
    return {"CMAKE_CUDA_COMPILER": str(wrappers.TOOLKIT.absolute() / "bin/nvcc"), "CMAKE_CUDA_COMPILER_LAUNCHER": ""}


def _library_directories() -> list[Path]:
    """Where the toolkit and the dependencies keep their shared libraries. The linker and the loader may not know."""
    toolkit = Path(_located(tool("NVCC", "nvcc"))).parent.parent
    return [toolkit / _TOOLKIT / "lib", *([root[0] / "lib"] if (root := _own_root()) else [])]


def _driver_stubs(directories: list[Path]) -> Path:
    """A directory with the driver's stubs under their sonames, which the toolkit does not give them."""
    named = WORK.resolve() / "stubs"
    shutil.rmtree(named, ignore_errors=True)
    named.mkdir()
    for stub in (directories[0] / "stubs").glob("*.so"):
        if re.match(DRIVER_LIBRARY, stub.name):
            (named / f"{stub.name}.1").symlink_to(stub)
    return named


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


def paths_on_target(description: Description, layout: Layout) -> dict[str, str]:
    """The directories that only this build has, each with its place on a machine that installs the package."""
    cuda = f"/usr/local/cuda-{description.cuda}"
    targets = {str(Path(os.environ.get("KIT_SOURCE", "."), WORK, "cuda").resolve()): cuda}
    targets[str(wrappers.TOOLKIT.absolute())] = cuda
    if root := _own_root():
        prefix, sysroot = root
        targets |= {
            str(prefix / _TOOLKIT): f"{cuda}/{_TOOLKIT}",
            str(prefix / "bin/nvcc"): f"{cuda}/bin/nvcc",
            **{str(sysroot / name): f"/{layout.libdir}" for name in ("usr/lib64", "usr/lib", "lib64")},
            str(sysroot): "",
            str(prefix / "lib/stubs"): f"{cuda}/{_TOOLKIT}/lib/stubs",
            # conda-forge also links the toolkit's libraries into its own directory of libraries.
            **{
                str(prefix / "lib" / library.name): f"{cuda}/{_TOOLKIT}/lib/{library.name}"
                for library in sorted((prefix / _TOOLKIT).glob("lib/lib*"))
            },
            str(prefix / "lib"): f"/{layout.libdir}",
            str(prefix): f"/{layout.prefix}",
        }
    return targets
