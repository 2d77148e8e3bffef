"""Estimate what a source costs to compile, from its text and that of the project's headers. Nothing is preprocessed.

The estimates only decide which part compiles a unit. They must be the same on every runner, so nothing is measured.
"""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

_INCLUDE = re.compile(rb'(?m)^[ \t]*#[ \t]*include[ \t]*["<]([^">\n\0]+)')
# CPU seconds that one stage takes for a library's headers, by the start of their names. The largest counts.
_LIBRARIES = {
    ("torch/extension.h", "torch/torch.h", "torch/all.h", "torch/python.h", "torch/script.h"): 28,
    ("torch/", "ATen/", "tensorflow/"): 10,
    ("cute/", "cutlass/"): 6,
    ("thrust/", "cub/", "c10/", "Eigen/", "boost/", "pybind11/", "nanobind/", "Kokkos"): 3,
}
_KIB_A_SECOND = 20  # of code that is compiled
_PARSED_KIB_A_SECOND = 400  # of other headers, which mostly declare


class _File(NamedTuple):
    kib: float
    has_kernels: bool
    includes: list[str]


class Reach(NamedTuple):
    """What a source holds, with all of the project's headers that it names, under any `#if`."""

    own: float  # KiB of the source itself, and of the sources that it includes
    kernels: float  # KiB of the headers that define kernels
    others: float  # KiB of the other headers
    libraries: float  # CPU seconds

    @property
    def stands_alone(self) -> bool:
        """Whether it is a few lines that use nothing but the system's headers, as a check of the compiler is."""
        return self.own < 2 and not (self.kernels or self.others or self.libraries)

    def device_seconds(self) -> float:
        return 1 + self._parsing() + (self.own + 2 * self.kernels) / _KIB_A_SECOND  # headers hold templates

    def host_seconds(self) -> float:
        """Of a CUDA source, which both cudafe++ and the host compiler read."""
        return 2 * (1 + self._parsing() + (self.own + self.kernels) / _PARSED_KIB_A_SECOND)

    def plain_seconds(self, language: str) -> float:
        seconds = self._parsing() + self.own / _KIB_A_SECOND
        return 0.5 + seconds if language.startswith("c++") else 0.1 + seconds / 3

    def _parsing(self) -> float:
        return self.libraries + self.others / _PARSED_KIB_A_SECOND


@cache
def _read(path: str) -> _File | None:
    if not os.path.isfile(path):  # noqa: PTH113 (an include's name may be anything)
        return None
    text = Path(path).read_bytes()
    return _File(len(text) / 1024, b"__global__" in text, list(map(os.fsdecode, _INCLUDE.findall(text))))


@cache
def _library_seconds(name: str) -> float:
    return max((seconds for starts, seconds in _LIBRARIES.items() if name.startswith(starts)), default=0)


@cache
def _find(name: str, directories: tuple[str, ...]) -> str | None:
    return next(filter(_read, (os.path.normpath(Path(directory, name)) for directory in directories)), None)


def reach_of(source: str, directories: Sequence[str], follow: bool = True) -> Reach:
    """`directories` are the project's own. Without `follow`, only the source's own includes are looked at."""
    own = kernels = others = libraries = 0.0
    found, seen, search = [source], {source}, tuple(directories)
    for path in found:  # it grows
        if not (file := _read(path)):
            continue
        if path == source or path.endswith((".c", ".cc", ".cpp", ".cxx", ".cu")):
            own += file.kib
        elif file.has_kernels:
            kernels += file.kib
        else:
            others += file.kib
        for name in file.includes if follow or path == source else ():
            if seconds := _library_seconds(name):
                libraries = max(libraries, seconds)
            elif (header := _find(name, (str(Path(path).parent),)) or _find(name, search)) and header not in seen:
                seen.add(header)
                found.append(header)
    return Reach(own, kernels, others, libraries)
