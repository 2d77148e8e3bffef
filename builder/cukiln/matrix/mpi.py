"""Where each distro keeps Open MPI and MPICH.

Debian has them in the loader's own directory. RPM distros keep each in a separate directory, for `module load`, and tag
their sonames with the MPI's name. So an RPM requires its MPI by package name, and finds it through a run path.
"""

from collections.abc import Collection
from typing import NamedTuple

from cukiln.matrix.facts import Distro

LIBRARIES = "lib(mpi|open-pal|open-rte)[a-z0-9_]*[.]so"  # a regular expression that rpm can take too
# Debian's MPICH has the common ABI under other sonames.
_DEBIAN_MPICH = {f"libmpi{part}.so.12": f"libmpich{part}.so.12" for part in ("", "cxx", "fort")}
_SONAMES = {
    "openmpi": [f"libmpi{part}.so.40" for part in ("", "_mpifh", "_usempif08", "_usempi_ignore_tkr")],
    "mpich": list(_DEBIAN_MPICH),
}


class Mpi(NamedTuple):
    sonames: tuple[str, ...]  # the distro's
    renamed: dict[str, str]  # conda-forge's sonames that the distro spells differently
    package: str | None = None  # to require by name
    bindir: str | None = None
    libdir: str | None = None


def find_mpi(dependencies: Collection[str], distro: Distro) -> Mpi | None:
    """The MPI among a matrix's dependencies, as this distro has it."""
    name = next((name for name in _SONAMES if name in dependencies), None)
    if not name or distro.format == "wheel":
        return None
    if distro.format == "deb":
        renamed = _DEBIAN_MPICH if name == "mpich" else {}
        return Mpi(tuple(renamed.get(soname, soname) for soname in _SONAMES[name]), renamed)
    if distro.family == "suse":
        package = "openmpi4" if name == "openmpi" else name
        home = f"/usr/lib64/mpi/gcc/{package}"
        return Mpi(tuple(_SONAMES[name]), {}, package, f"{home}/bin", f"{home}/lib64")
    return Mpi(tuple(_SONAMES[name]), {}, name, f"/usr/lib64/{name}/bin", f"/usr/lib64/{name}/lib")
