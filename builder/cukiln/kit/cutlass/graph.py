"""The steps that compile a cell, and the objects that each binary is linked from."""

from __future__ import annotations

from pathlib import Path

from .. import nvcc
from ..description import Description, flags, toolchain_id
from ..steps import Step, define, tree_digest
from . import checking, glue, tree
from .units import Unit, select, whole_file, write_source

# What upstream's CMake build passes in its Release configuration, less its test switches.
COMMON_FLAGS = ["-std=c++17", "-DNDEBUG", "-DCUTLASS_ENABLE_TENSOR_CORE_MMA=1", "-DCUTLASS_ENABLE_GDC_FOR_SM100=1"]
COMMON_FLAGS += [f"-I{path}" for path in (*tree.PUBLIC_HEADERS, tree.LIBRARY, tree.PROFILER / "include")]
NVCC_FLAGS = ["--expt-relaxed-constexpr", "-Xfatbin=-compress-all", "-Wno-deprecated-gpu-targets"]
HOST_FLAGS = ["-fPIC", "-fno-strict-aliasing", "-fno-lto", "-Wno-deprecated-declarations"]


def abi_version(description: Description) -> str:
    """CUTLASS keeps no ABI across minor releases."""
    return ".".join(description.version.split(".")[:2])


class Graph:
    def __init__(self, description: Description) -> None:
        options = description.options
        self.steps: list[Step] = []
        self.objects: dict[str, dict[str, Path]] = {}  # binary -> object's name -> file
        self.selection = select(description)
        self._inputs = toolchain_id() + tree_digest(
            file for top in ("include", "tools") for file in Path(top).rglob("*")
        )
        self._nvcc_flags = [*COMMON_FLAGS, *NVCC_FLAGS, *options["nvcc_flags"]]
        self._host_flags = [*flags("CXXFLAGS"), *HOST_FLAGS, "-g1" if options["debuginfo"] else "-g0"]
        self._defines = [flag for flag in options["nvcc_flags"] if flag.startswith(("-D", "-U"))]

        for unit in self.selection.units:
            self._cuda("library", unit)
        self._cxx("library", write_source("core", ".cpp", glue.CORE), 10)
        registry = glue.registry(self.selection.kernels, abi_version(description))
        self._cxx("library", write_source("registry", ".cpp", glue.DRIVER_CALLS + registry), 1)
        if options["reference"]:
            self._files(description, "reference", checking.reference_sources(self.selection.units))
        if options["profiler"]:
            self._files(description, "profiler", checking.profiler_sources())

    def _files(self, description: Description, binary: str, sources: list[str]) -> None:
        for source in sources:
            if source.endswith(".cu"):
                self._cuda(binary, whole_file(description, Path(source), 60, 2000))
            else:
                self._cxx(binary, source, 5)

    def _add(self, binary: str, name: str, step: Step) -> None:
        self.steps.append(step)
        self.objects.setdefault(binary, {})[name] = step.output

    def _cxx(self, binary: str, source: str, seconds: float) -> None:
        name = Path(source).name
        arguments = {"source": source, "flags": [*COMMON_FLAGS, *self._defines, *self._host_flags]}
        self._add(
            binary, f"{name}.o", define(nvcc.cxx, arguments, self._inputs, f"CXX {name}", seconds=seconds, memory=600)
        )

    def _cuda(self, binary: str, unit: Unit) -> None:
        name = Path(unit.source).name
        common = {"source": unit.source, "flags": self._nvcc_flags}
        devices = {
            arch: define(
                nvcc.device,
                {**common, "target": arch.target, "sass": arch.has_sass},
                self._inputs,
                f"CUDA {arch.name} {name}",
                seconds=unit.seconds,
                memory=unit.memory,
                kind=f"device {binary} {arch.target}",
            )
            for arch in unit.archs
        }
        self.steps += devices.values()
        top = max(devices)
        common["host_flags"] = self._host_flags
        host = define(
            nvcc.host,
            {**common, "target": top.target, "device_parts": str(devices[top].output)},
            self._inputs,
            f"HOST {name}",
            needs=[devices[top].key],
            seconds=4 + 0.4 * unit.seconds,
            memory=600 + unit.memory // 4,
            kind=f"host {binary}",
        )
        parts = {str(arch): str(step.output) for arch, step in devices.items()}
        needs = [step.key for step in devices.values()]
        self._add(binary, f"{name}.o", host)
        pack = define(nvcc.pack, {**common, "device_parts": parts}, self._inputs, f"FATBIN {name}", needs=needs)
        self._add(binary, f"{name}.fatbin.o", pack)
