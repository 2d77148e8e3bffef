"""Where a cell's files go on the target, and what its build needs so that its binaries find their libraries there."""

from typing import NamedTuple

from cukiln.matrix.model import Cell, Package
from cukiln.matrix.mpi import find_mpi

# MPI's compiler scripts call these, and so go through the engine like any other compile.
_MPI_COMPILERS = {"OMPI_CC": "gcc", "OMPI_CXX": "g++", "MPICH_CC": "gcc", "MPICH_CXX": "g++"}


class Layout(NamedTuple):
    prefix: str
    libdir: str
    private: str | None  # the directory of its bundled libraries
    mpi_libdir: str | None
    mpi_bindir: str | None
    environment: dict[str, str]  # of the build

    @property
    def has_own_prefix(self) -> bool:
        return self.prefix != "/usr"

    @property
    def link_flags(self) -> list[str]:
        places = (self.libdir if self.has_own_prefix else None, self.private, self.mpi_libdir)
        flags = [f"-Wl,-rpath,{place}" for place in places if place]
        return [*flags, "-Wl,--enable-new-dtags"] if flags else []  # so that LD_LIBRARY_PATH still comes first


def make_layout(package: Package, cell: Cell, name: str) -> Layout:
    """Work out a cell's directories. `name` is the runtime package's."""
    prefix = (cell.options.prefix or "/usr").format(name=name, cuda=cell.cuda, arch_set=cell.arch_set)
    distro_libdir = f"/usr/lib/{cell.cpu.multiarch}" if cell.target.format == "deb" else "/usr/lib64"
    libdir = distro_libdir if prefix == "/usr" else f"{prefix}/lib"
    mpi = find_mpi(package.dependencies, cell.target)
    environment = dict(_MPI_COMPILERS) if mpi else {}
    if "fortran" in package.dependencies:
        environment |= {"FC": "gfortran", "FFLAGS": "-O2 -fPIC", "FCFLAGS": "-O2 -fPIC"}
    private = f"{libdir}/{name}" if cell.options.carry else None
    return Layout(prefix, libdir, private, mpi.libdir if mpi else None, mpi.bindir if mpi else None, environment)
