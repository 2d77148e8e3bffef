"""Whether this machine has a GPU that can run a cell, and what stands in for the driver where it has none."""

from typing import NamedTuple

from packaging.version import Version

from cukiln.backends.installed.root import Root
from cukiln.bench.gpu import Device
from cukiln.errors import MachineError
from cukiln.kit.cpu import this_cpu
from cukiln.results.model import Result
from cukiln.toolchain import conda


class GpuHere(NamedTuple):
    name: str = ""  # empty if there is none
    capability: int = 0
    driver_cuda: str = ""  # the newest CUDA that its driver runs

    def obstacle(self, result: Result) -> str | None:
        """Why a cell's GPU commands cannot run here, if they cannot.

        A GPU that it was not built for is not a failure.
        """
        if not self.name:
            return "this machine has no NVIDIA GPU with a driver"
        audit, driver, cuda = result.audit, Version(self.driver_cuda), Version(result.cell.cuda)
        if driver.major < cuda.major:
            return f"this machine's driver runs CUDA {driver} at most"
        if audit and (audit.gpus or audit.jit_gpus) and self.capability not in audit.gpus:
            if self.capability not in audit.jit_gpus:
                return f"the cell has no code for the {self.name} (sm_{self.capability})"
            if driver < cuda:
                return f"the cell has only PTX for the {self.name}, which a driver for CUDA {driver} cannot compile"
        return None


def find_gpu() -> GpuHere:
    try:
        device = Device()
    except MachineError:
        return GpuHere()
    return GpuHere(device.gpu.name, device.gpu.capability, device.driver_cuda)


def lend_driver_stubs(root: Root, cuda: str) -> None:
    """Let binaries that link to the driver load without one. Every call into a stub returns an error."""
    prefix = conda.tool_prefix("cuda-driver-dev", "cuda-nvml-dev", f"cuda-version={Version(cuda).major}")
    for stub in prefix.glob(f"{this_cpu().toolkit}/lib/stubs/*.so"):
        root.share(f"stubs/{stub.name}.1", stub)
    root.put_first("LD_LIBRARY_PATH", f"{root.mount}/stubs")
