"""The shared libraries that a wheel leaves to other packages: NVIDIA's and torch's."""

from __future__ import annotations

import re
from typing import NamedTuple

# A library's name -> its package on PyPI, less `nvidia-`.
_PACKAGES = {
    "cudart": "cuda-runtime",
    "cupti": "cuda-cupti",
    "nvrtc": "cuda-nvrtc",
    "nvToolsExt": "nvtx",
    "cublas(Lt)?": "cublas",
    "cufftw?": "cufft",
    "cufile(_rdma)?": "cufile",
    "curand": "curand",
    "cusolver(Mg)?": "cusolver",
    "cusparse": "cusparse",
    "npp[a-z]+": "npp",
    "nvJitLink": "nvjitlink",
    "nvjpeg": "nvjpeg",
    r"cudnn\w*": "cudnn",
    "nccl": "nccl",
}
_APART_FROM_TOOLKIT = ("cudnn", "nccl")
_VERSIONED_LIKE_CUDA = ("cuda-runtime", "cuda-cupti", "cuda-nvrtc", "cublas", "nvjitlink")

# Where in site-packages those libraries are.
PROVIDED_DIRECTORY = re.compile(r"(^|/)(torch|nvidia/\w+)/lib$")


class Provider(NamedTuple):
    requirement: str
    directory: str  # in site-packages


def nvidia_provider(soname: str, cuda: str) -> Provider | None:
    """From CUDA 13 the toolkit's packages share one directory, and only their versions tell the release."""
    major = int(cuda.partition(".")[0])
    for pattern, name in _PACKAGES.items():
        if match := re.fullmatch(rf"lib(?:{pattern})\.so\.(?P<abi>\d+)", soname):
            if major < 13 or name in _APART_FROM_TOOLKIT:
                package, directory, bound = f"nvidia-{name}-cu{major}", name.replace("-", "_"), ""
            else:
                package, directory, bound = f"nvidia-{name}", f"cu{major}", f"=={match['abi']}.*"
            if name in _VERSIONED_LIKE_CUDA:  # the code may call what this minor release added
                bound = f"~={cuda}"
            return Provider(package + bound, f"nvidia/{directory}/lib")
    return None
