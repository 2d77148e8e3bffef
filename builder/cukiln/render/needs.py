"""The packages that -devel may require, each with a pattern that shows that an exported target uses it.

Which of them it does require is known only once the project is installed, so the kit searches for the patterns.
"""

import re

from packaging.specifiers import SpecifierSet

from cukiln.matrix.facts import Dependency, known_dependencies
from cukiln.matrix.model import Cell, Package
from cukiln.recipes import CUDA_RUNTIME, DRIVER_STUBS, NVCC

_TOOLS = ("cmake", "git", "make", "ninja", "pkg-config")
_OTHER_NAMES = {"cccl": "cccl|thrust|cub(?![a-z])|libcudacxx", "nvml": "nvml|nvidia-ml", "nvtx": "nvtx|nvToolsExt"}
_OTHER_NAMES |= {"zlib": r"zlib|z(?![\w-])"}
_TOOLKIT = r"\bCUDAToolkit\b|\bCUDA::|\(\s*CUDA\b"  # CMake finds the toolkit through nvcc


def _sign(names: str) -> str:
    return rf"(?<![a-z0-9])(?:lib|-l)?(?:{names})"


def _stem(name: str) -> str:
    """`fmt` for libfmt-dev, fmt-devel or fmt=10."""
    return re.escape(re.sub(r"^lib|[\d.]*(-dev(el)?)?(-\{cuda\})?([<>=!].*)?$", "", name) or name)


def export_signs(package: Package, cell: Cell, name: str) -> dict[str, str]:
    """Map each package that -devel may require to its pattern. `name` is the runtime package's."""
    signs = {
        NVCC: _TOOLKIT,
        CUDA_RUNTIME: rf"{_TOOLKIT}|/usr/local/cuda|{_sign('cudart')}|_LANGUAGES\w* \S*CUDA",
        DRIVER_STUBS: r"CUDA::cuda_driver|-lcuda\b|libcuda\.so",
    }
    for known in sorted(set(package.dependencies) - set(_TOOLS)):
        signs[known_dependencies()[known]] = _sign(_OTHER_NAMES.get(known, known))
    for extra in package.extra_dependencies:
        names = extra.conda, extra.rpm, extra.deb
        signs[Dependency(*names)] = _sign("|".join(sorted({_stem(one) for one in names if one}))) + "(?![a-z])"
    # A requirement that NVIDIA's repository for the distro cannot meet would keep the package from installing.
    offered = cell.cuda in SpecifierSet(cell.target.cuda_releases)
    found = {
        needed: sign
        for dependency, sign in signs.items()
        if (needed := dependency.package(cell.target, cell.cuda)) and (offered or "{cuda}" not in str(dependency))
    }
    if cell.options.static:  # CMake refuses to load an export if one of its files is missing
        found[f"{name}-static"] = r'import_check_files_for_.*\.a"'
    return found
