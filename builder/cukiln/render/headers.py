"""The packages that -devel requires if a public header includes one of theirs. The kit finds out which do."""

import re

from packaging.specifiers import SpecifierSet

from cukiln.matrix.model import Cell, Package
from cukiln.recipes import CUDA_RUNTIME, NVCC, dependencies


def header_packages(package: Package, cell: Cell) -> dict[str, list[str]]:
    """Map each conda-forge package that the cell uses to the distro's packages.

    NVIDIA's are left out if its repository for the distro lacks the release, since -devel could then not be installed.
    """
    offered = cell.cuda in SpecifierSet(cell.target.cuda_releases)
    found = {}
    for dependency in dependencies(package, cell):
        if dependency.conda and (dependency.rpm is not None or dependency.deb is not None):
            # The runtime's headers include those under crt/, which come with nvcc.
            needed = [dependency, NVCC] if dependency == CUDA_RUNTIME else [dependency]
            names = [one.package(cell.target, cell.cuda) for one in needed if offered or "{cuda" not in str(one)]
            found[re.split(r"[<>=!]", dependency.conda)[0]] = [name for name in names if name]
    return found
