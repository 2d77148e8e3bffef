"""The compiler calls of a cell, and the objects that each binary is linked from."""

from __future__ import annotations

import re
import shlex
import sys
from collections.abc import Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from ... import KitError
from ...compiler.nvcc import gencode, toolkit_options
from ...description import WORK, Description, flags, tool
from ...engine.service import Engine
from ...pool import as_finished
from ...process import INTERRUPTED, KILLED, Outcome, Processes
from . import checking, glue, tree
from .tree import write_source
from .units import Selection, Unit, halves, whole_file

OBJECTS = WORK / "objects"
MAX_NAMED = 5  # a bad flag fails every kernel, and trying each one would take too long
_STOPPED = "the build stopped at a failed step"
# After the last of these GCC prints a stale errno.
_DISK_FULL = re.compile("No space left on device|Disk quota exceeded|when writing output to")

# The flags of upstream's CMake build in its Release configuration, without its test switches.
COMMON_FLAGS = ["-std=c++17", "-DNDEBUG", "-DCUTLASS_ENABLE_TENSOR_CORE_MMA=1", "-DCUTLASS_ENABLE_GDC_FOR_SM100=1"]
COMMON_FLAGS += [f"-I{path}" for path in (*tree.PUBLIC_HEADERS, tree.LIBRARY, tree.PROFILER / "include")]
NVCC_FLAGS = ["--expt-relaxed-constexpr", "-Xfatbin=-compress-all", "-Wno-deprecated-gpu-targets"]
HOST_FLAGS = ["-fPIC", "-fno-strict-aliasing", "-fno-lto", "-Wno-deprecated-declarations"]


class Compile(NamedTuple):
    binary: str  # library, reference, profiler or checker
    unit: Unit  # it has no archs if it is plain C++

    @property
    def object(self) -> Path:
        return OBJECTS / f"{self.binary}-{Path(self.unit.source).name}.o"

    @property
    def seconds(self) -> float:
        """An estimate: each arch's device code, and then the host's."""
        return self.unit.seconds * (len(self.unit.archs) + 0.4) + 4 if self.unit.archs else self.unit.seconds


def abi_version(description: Description) -> str:
    """The soname's version, major.minor. CUTLASS keeps no ABI across minor releases."""
    return ".".join(description.version.split(".")[:2])


def list_compiles(description: Description, selection: Selection) -> list[Compile]:
    def of_file(binary: str, source: str, seconds: float = 5) -> Compile:
        is_cuda = source.endswith(".cu")
        unit = whole_file(description, Path(source), 60, 2000) if is_cuda else Unit(source, [], [], seconds, 600)
        return Compile(binary, unit)

    registry = glue.DRIVER_CALLS + glue.registry(selection.kernels, abi_version(description))
    compiles = [Compile("library", unit) for unit in selection.units]
    compiles.append(of_file("library", write_source("core", ".cpp", glue.CORE), 10))
    compiles.append(of_file("library", write_source("registry", ".cpp", registry), 1))
    if description.options["reference"]:
        compiles += [of_file("reference", source) for source in checking.reference_sources(selection.units)]
    if description.options["profiler"]:
        compiles += [of_file("profiler", source) for source in checking.profiler_sources()]
    if description.options["checker"]:
        compiles.append(of_file("checker", checking.checker_source(), 20))
    return compiles


class Compiler:
    """Hands a cell's compiles to the engine."""

    def __init__(self, description: Description, engine: Engine) -> None:
        options, cxx = description.options, tool("CXX", "g++")
        self.engine, self.processes = engine, Processes()
        self.host_flags = [*flags("CXXFLAGS"), *HOST_FLAGS, "-g1" if options["debuginfo"] else "-g0"]
        defines = [flag for flag in options["nvcc_flags"] if flag.startswith(("-D", "-U"))]
        self.cxx = [cxx, *COMMON_FLAGS, *defines, *self.host_flags, *toolkit_options()]
        self.nvcc = [tool("NVCC", "nvcc"), "-ccbin", cxx, *COMMON_FLAGS, *NVCC_FLAGS, *options["nvcc_flags"]]
        OBJECTS.mkdir(exist_ok=True)

    def run(self, one: Compile) -> Outcome:
        unit = one.unit
        env = {**self.engine.env, "KIT_ESTIMATE": f"{one.seconds} {unit.memory}"}
        if unit.archs:
            env["KIT_HOST_FLAGS"] = shlex.join(self.host_flags)  # some do not compile as device code
        command = [*self.nvcc, *map(gencode, unit.archs)] if unit.archs else self.cxx
        if one.binary == "checker":
            command = [*command, "-O2", "-ftree-vectorize"]  # its references run on the host
        return self.processes.run([self.engine.launcher, *command, "-c", unit.source, "-o", one.object], env=env)

    def run_all(self, compiles: list[Compile]) -> list[Compile]:
        """Compile the longest first, and log each as it ends. Return the compiles whose objects are to be linked.

        A kernel that cannot be compiled stops them all.
        """
        self.engine.client.tell("expect", len(compiles), sum(one.seconds for one in compiles))
        ordered = sorted(compiles, key=lambda one: -one.seconds)
        made = []
        with closing(as_finished(self.run, ordered, self.engine.calls, self.processes.stop)) as outcomes:
            for number, (one, outcome) in enumerate(outcomes, 1):
                archs = ",".join(arch.name for arch in one.unit.archs)
                label = f"{f'CUDA {archs}' if archs else 'CXX'} {Path(one.unit.source).name}"
                print(f"[{number}/{len(compiles)}] {label}", file=sys.stderr, flush=True)
                try:
                    made += self._settle(one, outcome)
                except KitError:
                    print(f"FAILED: {label}\n{outcome.output}", end="", file=sys.stderr, flush=True)
                    raise
        return made

    def _settle(self, one: Compile, outcome: Outcome) -> list[Compile]:
        """Return a compile that worked, or smaller ones that work in its place. Otherwise name the kernels at fault."""
        working: list[Compile] = []
        if outcome.code and (parts := list(islice(self._faults(one, outcome, working), MAX_NAMED))):
            raise KitError(_blame([name for part in parts for name in part.unit.kernels], len(parts) == MAX_NAMED))
        # The batches affect the bytes, so a temporary fault such as a full disk must not change them.
        if outcome.code and (outcome := self.run(one)).code:
            print(f"Its kernels do not compile together, and were built in {len(working)} parts", file=sys.stderr)
            return working
        print(outcome.output, end="", file=sys.stderr, flush=True)
        return [one]

    def _faults(self, failed: Compile, outcome: Outcome, working: list[Compile]) -> Iterator[Compile]:
        """Bisect a failed batch down to the parts that fail on their own. Those that compile are added to `working`."""
        if outcome.code in (KILLED, INTERRUPTED) or _DISK_FULL.search(outcome.output):  # no fault of the source
            raise KitError(_STOPPED)
        parts = [Compile(failed.binary, unit) for unit in halves(failed.unit)]
        if not parts:
            yield failed
        for part in parts:
            if (result := self.run(part)).code:
                yield from self._faults(part, result, working)
            else:
                working.append(part)


def _blame(kernels: list[str], cut_short: bool) -> str:
    if not kernels:
        return _STOPPED
    names = ", ".join(kernels) + ", and maybe more" * cut_short
    return f"{_STOPPED}; these kernels fail on their own, and `ignore_kernels` leaves them out: {names}"
