"""Make the launchers add the cell's archs and flags to each call, for build systems with no standard way to set them.

Every Makefile has its own variables, and many overwrite the usual ones.
"""

from __future__ import annotations

from pathlib import Path

from ..description import Description, flags
from . import toolkit
from .settings import Settings

_TOOLKIT_VARIABLES = ("CUDA_HOME", "CUDA_PATH", "CUDA_ROOT", "CUDADIR", "CUDA_INSTALL_PATH")


def _completing(settings: Settings, description: Description) -> Settings:
    options, cc, cxx = description.options, toolkit.c_compiler(), toolkit.cxx_compiler()
    real = toolkit.installed()
    cuda = real / toolkit.TARGET if (real / toolkit.TARGET).is_dir() else real
    # The matrix's own flags stay in the environment, where the build system reads them.
    host, link = ([] if name in options.get("env", {}) else flags(name) for name in ("CXXFLAGS", "LDFLAGS"))
    # A compiler outside /usr comes with the dependencies in its prefix.
    prefixes = [prefix for prefix in [Path(cxx).resolve().parents[1]] if prefix.parts[1:2] != ("usr",)]
    needed = (cuda / "lib", *(prefix / "lib" for prefix in prefixes), toolkit.link_stubs(toolkit.STUBS.absolute()))
    return settings._replace(
        archs=Settings.of(description).archs,
        replace_archs=not options.get("own_archs", False),
        compilers={"gcc": cc, "cc": cc, "g++": cxx, "c++": cxx},
        host=[*host, "-fno-lto", "-fPIC", "-g1" if options["debuginfo"] else "-g0"],
        search=[str(prefix / "include") for prefix in (cuda, *prefixes)],
        link=[*link, "-Wl,--build-id=sha1", *(f"-Wl,-rpath-link,{directory}" for directory in needed)],
        # The compiler searches its own prefix by itself, after its own libraries, which -L would hide.
        libraries=[f"-L{cuda}/lib", f"-L{cuda}/lib/stubs", *(f"-l{one}" for one in options.get("link_libraries", ()))],
        nvcc=options["nvcc_flags"],
        cudart=options["cudart"],
    )


def environment(description: Description, env: dict[str, str]) -> dict[str, str]:
    """Start adding flags to the calls of the engine whose variables are `env`. Return the build system's variables."""
    _completing(Settings.read(env), description).write(env)
    shown = toolkit.home()
    return {
        **{name: value for name, value in env.items() if name not in ("CFLAGS", "CXXFLAGS", "LDFLAGS")},
        **dict.fromkeys(_TOOLKIT_VARIABLES, str(shown)),
        **dict.fromkeys(("NVCC", "CUDACXX"), str(shown / "bin/nvcc")),
        **description.options.get("env", {}),
        "CC": "gcc",
        "CXX": "g++",
        "PATH": f"{toolkit.LAUNCHERS.absolute()}:{shown / 'bin'}:{env['PATH']}",
    }
