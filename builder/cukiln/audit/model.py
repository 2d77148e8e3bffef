"""What an audit returns. These values are stored in result.json."""

from typing import Literal

import msgspec

from cukiln.findings import Finding

MAX_SOURCES = 20  # names kept in one finding


class Kernel(msgspec.Struct, frozen=True, kw_only=True):
    """One kernel compiled for one architecture. PTX has no resource figures: the driver assigns them."""

    name: str  # the symbol, mangled
    arch: str  # sm_90a
    code: Literal["sass", "ptx"]  # "ptx" only where the file has no SASS of this kernel for this arch
    file: str  # the path inside the package, without the package's name
    size: int  # bytes of code
    digest: str  # of the code; equal digests mean identical instructions
    registers: int | None = None
    shared_memory: int | None = None  # static bytes per block
    stack: int | None = None  # bytes per thread: spills, local arrays and call frames
    dead: bool = False
    dead_reason: str | None = None  # completes "This kernel ..."


class ArchTotals(msgspec.Struct, frozen=True, kw_only=True):
    arch: str
    sass: bool
    ptx: bool
    kernels: int
    dead: int
    size: int
    max_registers: int
    max_shared_memory: int
    max_stack: int


class Audit(msgspec.Struct, frozen=True, kw_only=True):
    findings: tuple[Finding, ...] = ()  # worst first
    archs: tuple[ArchTotals, ...] = ()
    gpus: tuple[int, ...] = ()  # compute capabilities with SASS that runs on them; 86 is 8.6
    jit_gpus: tuple[int, ...] = ()  # further ones, for which the driver must compile PTX
    kernels: tuple[Kernel, ...] = ()

    @property
    def passed(self) -> bool:
        return all(finding.severity != "error" for finding in self.findings)
