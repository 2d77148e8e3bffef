"""result.json: what one cell's build made and found."""

from typing import Literal

from msgspec import Struct

from cukiln.common.findings import Cause, Finding
from cukiln.formats.kernels import Kernel
from cukiln.kit.cpu import CPUS, X86_64, Cpu
from cukiln.kit.process import Outcome

FORMAT = 1


class CellInfo(Struct, frozen=True, omit_defaults=True):
    id: str
    cuda: str
    archs: tuple[str, ...]
    distro: str
    python: str | None = None
    torch: str | None = None


class Unit(Struct, frozen=True):
    name: str
    archs: tuple[str, ...]
    kernels: tuple[str, ...]


class Change(Struct, frozen=True, omit_defaults=True):
    """Kernels that are not compiled for a requested arch as requested: they are promoted or left out."""

    arch: str
    reason: str
    kernels: tuple[str, ...]
    to: str | None = None


class Plan(Struct, frozen=True):
    units: tuple[Unit, ...] = ()
    left_out: tuple[Change, ...] = ()
    promoted: tuple[Change, ...] = ()


class Timing(Struct, frozen=True):
    label: str  # "CUDA sm_86 <unit>", "HOST <unit>", "FATBIN <unit>", "CXX <file>" or "PACKAGE <cell>"
    started: float  # seconds since the epoch
    seconds: float
    cpu_seconds: float
    memory: int  # peak MiB
    cached: bool = False

    @classmethod
    def of(cls, label: str, outcome: Outcome, cached: bool = False) -> "Timing":
        times = (round(value, 3) for value in (outcome.started, outcome.seconds, outcome.cpu_seconds))
        return cls(label, next(times), next(times), next(times), outcome.memory, cached)


class HeaderCost(Struct, frozen=True):
    """What one header, with all that it includes, adds to the CUDA sources that a build preprocessed."""

    name: str
    files: int
    size: int  # bytes of preprocessed text, summed over those files


class PackageFile(Struct, frozen=True):
    name: str
    size: int
    sha256: str


class ArchTotals(Struct, frozen=True, kw_only=True):
    arch: str
    sass: bool
    ptx: bool
    kernels: int
    dead: int
    size: int
    max_registers: int
    max_shared_memory: int
    max_stack: int


class DriverNeed(Struct, frozen=True):
    """The oldest NVIDIA driver, like "525.60.13", that runs the packages on one GPU. None: they have no such code."""

    gpu: int  # the compute capability; 86 is 8.6
    sass: str | None = None
    ptx: str | None = None


class Audit(Struct, frozen=True, kw_only=True):
    findings: tuple[Finding, ...] = ()  # worst first
    archs: tuple[ArchTotals, ...] = ()
    gpus: tuple[int, ...] = ()  # compute capabilities with SASS that runs on them; 86 is 8.6
    jit_gpus: tuple[int, ...] = ()  # further ones, for which the driver must compile PTX
    kernels: tuple[Kernel, ...] = ()
    drivers: tuple[DriverNeed, ...] = ()

    @property
    def unconfirmed_libraries(self) -> list[Finding]:
        """The findings on libraries that the packages need, and that their distro is not known to have."""
        return [one for one in self.findings if (one.kind, one.severity) == ("foreign-library", "warning")]

    @property
    def passed(self) -> bool:
        return all(finding.severity != "error" for finding in self.findings)


class Result(Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    cell: CellInfo
    status: Literal["ok", "failed"]
    exit_code: int = 0
    error: str | None = None  # what failed; `cause` has the line of the log that explains it
    name: str  # of the runtime package
    version: str
    release: str
    recipe: str
    backend: str
    cpu: str  # that the packages are for
    cukiln: str
    inputs: str  # a hash of everything that shapes the packages
    source: PackageFile
    date: str  # the lock's
    build_root: tuple[str, ...] = ()
    packages: tuple[PackageFile, ...] = ()
    plan: Plan | None = None
    timings: tuple[Timing, ...] = ()
    headers: tuple[HeaderCost, ...] = ()  # the costliest first
    cause: Cause | None = None
    findings: tuple[Finding, ...] = ()  # from the log
    audit: Audit | None = None

    @property
    def target_cpu(self) -> Cpu:
        return CPUS.get(self.cpu, X86_64)
