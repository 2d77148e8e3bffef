"""The GPU that the kernels will run on, and its clocks. Nothing here changes a setting."""

import ctypes
import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from statistics import median_low

import pynvml  # type: ignore[import-untyped]

from cukiln.bench.model import Clocks, Gpu
from cukiln.errors import MachineError

_MULTIPROCESSORS, _MAJOR, _MINOR = 16, 75, 76  # of CUdevice_attribute
_IDLE = 0x1
_THROTTLES = {0x4: "power cap", 0x8: "hardware slowdown", 0x20: "heat", 0x40: "heat", 0x80: "power brake"}
_FIX = "run cukiln bench on a machine with an NVIDIA GPU and its driver"


def _first_gpu() -> Gpu:
    """The first visible GPU.

    CUDA is asked, not NVML, so that CUDA_VISIBLE_DEVICES applies as it does to the kernels.
    """
    cuda = ctypes.CDLL("libcuda.so.1")

    def call(function: str, *arguments: object) -> None:
        if code := cuda[function](*arguments):
            name = ctypes.c_char_p()
            cuda.cuGetErrorName(code, ctypes.byref(name))
            raise OSError(f"{function} returned {name.value.decode() if name.value else code}")

    def number(function: str, *arguments: object) -> int:
        value = ctypes.c_int()
        call(function, ctypes.byref(value), *arguments)
        return value.value

    call("cuInit", 0)
    device = number("cuDeviceGet", 0)
    name, identity, memory = ctypes.create_string_buffer(256), ctypes.create_string_buffer(16), ctypes.c_size_t()
    call("cuDeviceGetName", name, len(name), device)
    call("cuDeviceGetUuid", identity, device)
    call("cuDeviceTotalMem_v2", ctypes.byref(memory), device)
    major, minor, count = (number("cuDeviceGetAttribute", key, device) for key in (_MAJOR, _MINOR, _MULTIPROCESSORS))
    return Gpu(
        name.value.decode(), 10 * major + minor, f"GPU-{uuid.UUID(bytes=identity.raw)}", memory.value >> 20, count
    )


class Device:
    def __init__(self) -> None:
        try:
            self.gpu = _first_gpu()
            pynvml.nvmlInit()
            self._handle = pynvml.nvmlDeviceGetHandleByUUID(self.gpu.uuid)
            self.driver: str = pynvml.nvmlSystemGetDriverVersion()
            cuda: int = pynvml.nvmlSystemGetCudaDriverVersion()
        except (OSError, pynvml.NVMLError) as error:
            raise MachineError(f"no GPU can be used here: {error}", _FIX) from None
        self.driver_cuda = f"{cuda // 1000}.{cuda % 1000 // 10}"

    def _reading(self) -> tuple[int, int, int, int]:
        return (
            pynvml.nvmlDeviceGetClockInfo(self._handle, pynvml.NVML_CLOCK_SM),
            pynvml.nvmlDeviceGetClockInfo(self._handle, pynvml.NVML_CLOCK_MEM),
            pynvml.nvmlDeviceGetTemperature(self._handle, pynvml.NVML_TEMPERATURE_GPU),
            pynvml.nvmlDeviceGetCurrentClocksEventReasons(self._handle),
        )

    @contextmanager
    def watching(self, record: list[Clocks]) -> Iterator[None]:
        """Append the clocks that the GPU had while the block ran."""
        readings: list[tuple[int, int, int, int]] = []
        done = threading.Event()

        def poll() -> None:
            try:
                readings.append(self._reading())
                while not done.wait(0.1):
                    readings.append(self._reading())
            except pynvml.NVMLError:
                return  # virtual GPUs do not report their clocks

        thread = threading.Thread(target=poll)
        thread.start()
        try:
            yield
        finally:
            done.set()
            thread.join()
        record.append(_summary([one for one in readings if not one[3] & _IDLE] or readings))


def _summary(readings: list[tuple[int, int, int, int]]) -> Clocks:
    if not readings:
        return Clocks()
    sm, memory, temperature, reasons = zip(*readings, strict=True)
    throttled = {name for bit, name in _THROTTLES.items() if any(mask & bit for mask in reasons)}
    return Clocks(median_low(sm), median_low(memory), max(temperature), tuple(sorted(throttled)))
