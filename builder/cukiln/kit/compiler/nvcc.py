"""What a recipe needs to know to write nvcc's and the host compiler's command lines."""

from __future__ import annotations

import os
import shlex

from .. import KitError
from ..arch import Arch
from ..process import measured
from . import toolkit
from .command import Command
from .listing import NotUnderstood, dry_run


def gencode(arch: Arch) -> str:
    codes = [code for code, wanted in ((arch.name, arch.has_sass), (f"compute_{arch.target}", arch.has_ptx)) if wanted]
    return f"-gencode=arch=compute_{arch.target},code=[{','.join(codes)}]"


def check_release(cuda: str) -> None:
    """Raise an error unless nvcc is this release, so that a package's name and its code agree."""
    banner = measured([toolkit.cuda_compiler(), "--version"], executable=os.environ.get("KIT_NVCC")).output
    if f"release {cuda}," not in banner:
        raise KitError(f"this package needs nvcc {cuda}; put it on PATH or set NVCC. Found: {' '.join(banner.split())}")


def toolkit_options() -> list[str]:
    """The -I and -L options with which nvcc finds the toolkit, for the host compiler's own use."""
    probe = Command(toolkit.cuda_compiler(), ["-ccbin", toolkit.cxx_compiler(), "-c", "probe.cu"], os.environ)
    try:
        settings = dry_run(probe, ".").env
    except NotUnderstood as error:
        raise KitError(f"nvcc does not work: {str(error).strip()}") from None
    return shlex.split(" ".join(settings.get(name, "") for name in ("INCLUDES", "SYSTEM_INCLUDES", "LIBRARIES")))
