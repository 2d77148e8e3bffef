"""The CPUs that packages are built for, with all that differs between them."""

from __future__ import annotations

import os
from typing import NamedTuple


class Cpu(NamedTuple):
    name: str  # as the kernel, rpm, mock and wheel tags spell it
    debian: str  # Debian's and Docker's name
    nvidia: str  # NVIDIA's name, in its repositories and its toolkit
    conda: str  # conda-forge's platform
    isa: str  # what rpm puts in brackets after a package's name
    elf_machine: int
    loader: str  # the dynamic loader's path
    hardening: str  # GCC's option that protects returns and indirect jumps
    newer_level: str  # a value for -march that nearly all machines with a GPU can run

    def __str__(self) -> str:
        return self.name

    @property
    def multiarch(self) -> str:
        """The directory under /usr/lib in which Debian keeps its libraries."""
        return f"{self.name}-linux-gnu"

    @property
    def toolkit(self) -> str:
        """The directory of a CUDA toolkit that has its headers and libraries."""
        return f"targets/{self.nvidia}-linux"

    @property
    def triple(self) -> str:
        """The start of the names of conda-forge's compilers."""
        return f"{self.name}-conda-linux-gnu"

    @property
    def sysroot(self) -> str:
        """The directory of a conda prefix that has the C library."""
        return f"{self.triple}/sysroot"


X86_64 = Cpu(
    "x86_64", "amd64", "x86_64", "linux-64", "x86-64", 62, "/lib64/ld-linux-x86-64.so.2", "-fcf-protection", "x86-64-v3"
)
AARCH64 = Cpu(
    "aarch64",
    "arm64",
    "sbsa",
    "linux-aarch64",
    "aarch-64",
    183,
    "/lib/ld-linux-aarch64.so.1",
    "-mbranch-protection=standard",
    "armv8.2-a",
)
CPUS = {cpu.name: cpu for cpu in (X86_64, AARCH64)}
MULTIARCH = "|".join(cpu.multiarch for cpu in CPUS.values())  # a regular expression


def find_cpu(text: str) -> Cpu:
    """Read any of a CPU's names. Raises ValueError with a suggestion."""
    for cpu in CPUS.values():
        if text.strip().lower() in (cpu.name, cpu.debian, cpu.nvidia, cpu.conda, cpu.isa):
            return cpu
    raise ValueError(f"{text!r} is not a CPU that cukiln builds for; choose from {', '.join(CPUS)}")


def this_cpu() -> Cpu:
    """The CPU that the kernel names. The root of a cross build gives the cell's, as a machine of that CPU would."""
    return CPUS.get(os.uname().machine, X86_64)
