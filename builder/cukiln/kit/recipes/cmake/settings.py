"""The CMake variables of a cell."""

from __future__ import annotations

from pathlib import Path

from ...arch import Arch, with_default_ptx
from ...compiler import toolkit
from ...compiler.rewrite import for_nvcc
from ...description import Description, Layout, flags
from ..target_paths import own_root
from . import hooks, supply

_LANGUAGES = ("C", "CXX", "CUDA")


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
    options, cxx = description.options, toolkit.cxx_compiler()
    host_flags = [*flags("CXXFLAGS"), "-fno-lto", "-g0"]
    libraries = _library_directories()
    # To link a program, the linker must find the libraries that its libraries need.
    indirect = [
        f"-Wl,-rpath-link,{directory}" for directory in (*libraries, toolkit.link_stubs(toolkit.STUBS.resolve()))
    ]
    link_flags = " ".join([*flags("LDFLAGS"), "-Wl,--build-id=sha1", "-Wl,--as-needed", *indirect])
    search = [f"-L{libraries[0]}", f"-L{libraries[0]}/stubs"]
    more = [f"-l{name}" for name in options.get("link_libraries", ())]
    return {
        "CMAKE_BUILD_TYPE": "Release",
        "CMAKE_INSTALL_PREFIX": f"/{layout.prefix}",
        "CMAKE_INSTALL_LIBDIR": str(layout.libdir.relative_to(layout.prefix)),
        "CMAKE_C_COMPILER": toolkit.c_compiler(),
        "CMAKE_CXX_COMPILER": cxx,
        "CMAKE_CUDA_COMPILER": toolkit.cuda_compiler(),
        "CMAKE_CUDA_HOST_COMPILER": cxx,
        "CMAKE_CUDA_RUNTIME_LIBRARY": options["cudart"].capitalize(),
        "CMAKE_C_FLAGS": " ".join(host_flags),
        "CMAKE_CXX_FLAGS": " ".join(host_flags),
        "CMAKE_CUDA_FLAGS": " ".join([*for_nvcc(host_flags), *options["nvcc_flags"]]),
        **{f"CMAKE_{kind}_LINKER_FLAGS": link_flags for kind in ("EXE", "SHARED", "MODULE")},
        **{f"CMAKE_{language}_COMPILER_LAUNCHER": launcher for language in _LANGUAGES},
        **(_replacing_nvcc() if options.get("replace_archs") else {}),
        "CMAKE_POSITION_INDEPENDENT_CODE": "ON",
        "CMAKE_BUILD_RPATH": ";".join(map(str, libraries)),  # for tests and generators; the install removes it
        "CMAKE_BUILD_RPATH_USE_ORIGIN": "ON",
        "CMAKE_POLICY_VERSION_MINIMUM": "3.5",  # CMake 4 refuses a project that asks for less
        "BUILD_SHARED_LIBS": "ON",
        "BUILD_TESTING": "ON" if options["tests"] else "OFF",
        **({f"CMAKE_{language}_STANDARD_LIBRARIES": " ".join(search + more) for language in _LANGUAGES if more}),
        **_search_paths(),
        **supply.variables(supply.contents(description)),
        "CMAKE_PROJECT_INCLUDE_BEFORE": str(hooks.BEFORE.resolve()),
        "CMAKE_PROJECT_INCLUDE": str(hooks.AFTER.resolve()),
    }


def _replacing_nvcc() -> dict[str, str]:
    """Make CMake's check of nvcc and its device links use the cell's archs too. They bypass the launcher."""
    return {"CMAKE_CUDA_COMPILER": str(toolkit.home() / "bin/nvcc"), "CMAKE_CUDA_COMPILER_LAUNCHER": ""}


def _library_directories() -> list[Path]:
    """Where the toolkit and the dependencies keep their shared libraries. The linker and the loader may not know."""
    cuda = Path(toolkit.cuda_compiler()).parent.parent
    return [cuda / toolkit.TARGET / "lib", *([root[0] / "lib"] if (root := own_root()) else [])]


def _search_paths() -> dict[str, str]:
    """CMake's search paths for a compiler that has its own sysroot. This machine's libraries must not be found."""
    if not (root := own_root()):
        return {}
    prefix, sysroot = root
    roots = [prefix / toolkit.TARGET, prefix, sysroot / "usr"]
    return {"CMAKE_PREFIX_PATH": ";".join(map(str, roots)), "CMAKE_IGNORE_PREFIX_PATH": "/;/usr"}
