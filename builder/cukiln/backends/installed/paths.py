"""The search paths that a user would set for packages that install outside the standard directories."""

import re
from collections.abc import Iterable

from cukiln.audit.scan import Inventory
from cukiln.backends.installed.root import Root
from cukiln.kit.cpu import Cpu
from cukiln.matrix.facts import Distro
from cukiln.matrix.mpi import find_mpi

_PREFIX = re.compile(r"(?!usr/(?!local/))(.+?)/(?:bin|include|lib|lib64)/")


def own_prefixes(files: Iterable[str]) -> list[str]:
    """The directories other than /usr that have a bin, include or lib of these packages, such as /opt/gemm."""
    return sorted({f"/{match[1]}" for file in files if (match := _PREFIX.match(file)) and match[1] != "etc"})


def show_prefixes(root: Root, prefixes: list[str], cpu: Cpu) -> None:
    """Put these prefixes on the search paths, so that programs build and run. Loading is checked before this."""
    root.environment["CUKILN_PREFIX"] = prefixes[0] if prefixes else "/usr"
    for prefix in reversed(prefixes):
        places = [f"{prefix}/{name}" for name in ("lib64", f"lib/{cpu.multiarch}", "lib")]
        root.put_first("PATH", f"{prefix}/bin")
        root.put_first("CPATH", f"{prefix}/include")
        root.put_first("CMAKE_PREFIX_PATH", prefix)
        root.put_first("PKG_CONFIG_PATH", *(f"{place}/pkgconfig" for place in (*places, f"{prefix}/share")))
        root.put_first("LIBRARY_PATH", *places)
        root.put_first("LD_LIBRARY_PATH", *places)


def show_packages(root: Root, found: Inventory, distro: Distro) -> None:
    """Put the packages' own prefix on the search paths and, as `module load` does, the MPI that an RPM requires."""
    for mpi in (find_mpi([name], distro) for name in ("openmpi", "mpich")):
        if mpi and mpi.bindir and mpi.package in (found.requires or ()):
            root.put_first("PATH", mpi.bindir)
            root.put_first("PKG_CONFIG_PATH", f"{mpi.libdir}/pkgconfig")
    show_prefixes(root, own_prefixes(found.files), distro.cpu)
