"""The shared libraries that a wheel leaves to other packages: NVIDIA's and torch's."""

from __future__ import annotations

import re
from typing import NamedTuple

# A library's name -> its package on PyPI, without `nvidia-`. libnvToolsExt is in none from CUDA 12.9 on, so it is
# copied into the wheel.
_PACKAGES = {
    "cudart": "cuda-runtime",
    "cupti": "cuda-cupti",
    "nvrtc": "cuda-nvrtc",
    "nvtx3interop": "nvtx",
    "cublas(Lt)?|nvblas": "cublas",
    "cufftw?": "cufft",
    "cufile(_rdma)?": "cufile",
    "curand": "curand",
    "cusolver(Mg)?": "cusolver",
    "cusparse": "cusparse",
    "npp[a-z]+": "npp",
    "nvfatbin": "nvfatbin",
    "nvJitLink": "nvjitlink",
    "nvjpeg": "nvjpeg",
    r"cudnn\w*": "cudnn",
    "nccl": "nccl",
}
_APART_FROM_TOOLKIT = ("cudnn", "nccl")
# The others have versions of their own, which the full names of their libraries give.
_VERSIONED_LIKE_CUDA = ("cuda-runtime", "cuda-cupti", "cuda-nvrtc", "nvfatbin", "nvjitlink", "nvtx")

# Where in site-packages those libraries are.
PROVIDED_DIRECTORY = re.compile(r"(^|/)(torch|nvidia/\w+)/lib$")


class Provider(NamedTuple):
    package: str
    directory: str  # in site-packages
    version: str = ""  # that the build linked to, as major.minor, or the major alone

    def requirement(self, any_minor: bool) -> str:
        """The requirement on this package.

        Without `any_minor`, it needs at least the minor release that was linked to.
        """
        major, _, minor = self.version.partition(".")
        return self.package + (f"=={major}.*" if any_minor or not minor else f"~={self.version}")


def nvidia_provider(soname: str, file: str, cuda: str) -> Provider | None:
    """`file` is the name of the file that the soname leads to in the build root, like libcufile.so.1.15.1.

    From CUDA 13 the toolkit's packages share one directory, and only their versions tell the release.
    """
    major = int(cuda.partition(".")[0])
    for pattern, name in _PACKAGES.items():
        if re.fullmatch(rf"lib(?:{pattern})\.so\.\d+", soname):
            own = ".".join(file.partition(".so.")[2].split(".")[:2])
            version = cuda if name in _VERSIONED_LIKE_CUDA else own
            if major < 13 or name in _APART_FROM_TOOLKIT:
                return Provider(f"nvidia-{name}-cu{major}", f"nvidia/{name.replace('-', '_')}/lib", version)
            return Provider(f"nvidia-{name}", f"nvidia/cu{major}/lib", version)
    return None
