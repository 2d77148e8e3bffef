"""Print the pip command for the wheel that fits this Python, its torch, the driver and the GPUs. It installs nothing.

    python find-wheel.py [PROJECT...]

`cukiln publish` wrote this file. It needs Python 3.9 or later, and no package.
"""

from __future__ import annotations

import ctypes
import importlib
import json
import platform
import re
import shlex
import sys
import sysconfig
from typing import Any, NamedTuple

WHEELS: list[dict[str, Any]] = json.loads("[]")
Release = tuple[int, ...]


class Machine(NamedTuple):
    python: Release
    is_free_threaded: bool
    glibc: Release
    torch: Release  # empty, like the next two, for what is not there
    torch_cuda: Release
    driver: Release  # the newest CUDA release that it supports
    gpus: list[int]  # compute capabilities


def release(text: str | None) -> Release:
    return tuple(map(int, re.findall(r"\d+", text or "")[:2]))


def dotted(numbers: Release) -> str:
    return ".".join(map(str, numbers))


def driver_and_gpus() -> tuple[Release, list[int]]:
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return (), []
    version, count, major, minor = (ctypes.c_int() for _ in range(4))
    if driver.cuDriverGetVersion(ctypes.byref(version)) or not version.value:
        return (), []
    gpus = set()
    if not driver.cuInit(0) and not driver.cuDeviceGetCount(ctypes.byref(count)):
        for device in range(count.value):
            driver.cuDeviceGetAttribute(ctypes.byref(major), 75, device)  # the two parts of its compute capability
            driver.cuDeviceGetAttribute(ctypes.byref(minor), 76, device)
            gpus.add(10 * major.value + minor.value)
    return (version.value // 1000, version.value % 1000 // 10), sorted(gpus)


def this_machine() -> Machine:
    try:
        torch = importlib.import_module("torch")
        versions = release(torch.__version__), release(torch.version.cuda)
    except ImportError:
        versions = (), ()
    is_free_threaded = bool(sysconfig.get_config_var("Py_GIL_DISABLED"))
    return Machine(
        sys.version_info[:2], is_free_threaded, release(platform.libc_ver()[1]), *versions, *driver_and_gpus()
    )


def takes_tag(machine: Machine, tag: str) -> bool:
    python, abi, system = tag.split("-")
    own, oldest = "cp{}{}".format(*machine.python), (3, int(python[3:] or 0))
    if abi == "none":
        fits = python == own or (python.startswith("py3") and oldest <= machine.python)
    elif abi == "abi3":
        fits = oldest <= machine.python and not machine.is_free_threaded
    else:
        fits = abi == own + "t" * machine.is_free_threaded
    return fits and (system == "any" or (release(system) <= machine.glibc and system.endswith(platform.machine())))


def misfit(wheel: dict[str, Any], machine: Machine) -> str | None:
    """Why a variant will not work here."""
    cuda, torch = release(wheel["cuda"]), release(wheel["torch"])
    if not any(takes_tag(machine, tag) for tag in wheel["tags"]):
        return "it has no wheel for this Python and Linux"
    if torch and machine.torch:
        if not machine.torch_cuda:
            return "the installed torch is not built for CUDA"
        if machine.torch < torch or (machine.torch != torch and not wheel["stable_abi"]):
            return f"it needs torch {dotted(torch)}{' or later' * wheel['stable_abi']}"
        if machine.torch_cuda[0] != cuda[0] and not wheel["stable_abi"]:
            return f"it needs a torch that is built for CUDA {cuda[0]}"
    if machine.driver and machine.driver[:1] < cuda[:1]:
        return f"it needs a driver for CUDA {cuda[0]}"
    for gpu in machine.gpus if wheel["gpus"] is not None else ():
        if gpu not in wheel["gpus"] and (not wheel["ptx"] or gpu < wheel["ptx"]):
            return f"it has no code for sm_{gpu}"
        if gpu not in wheel["gpus"] and machine.driver < cuda:
            return f"it has only PTX for sm_{gpu}, which needs a driver for CUDA {dotted(cuda)}"
    return None


def rank(wheel: dict[str, Any], machine: Machine) -> tuple[object, ...]:
    """The newest version counts most; then SASS for the GPUs, torch's own CUDA, and the newest torch and CUDA."""
    cuda = release(wheel["cuda"])
    has_sass = set(machine.gpus) <= set(wheel["gpus"] or ())
    like_torch = cuda[:1] == machine.torch_cuda[:1], cuda == machine.torch_cuda
    return wheel["order"], has_sass, like_torch, release(wheel["torch"]), cuda, len(wheel["gpus"] or ())


def main(names: list[str]) -> int:
    machine, status = this_machine(), 0
    found = [
        f"Python {dotted(machine.python)}{'t' * machine.is_free_threaded}",
        f"torch {dotted(machine.torch)} (CUDA {dotted(machine.torch_cuda) or 'none'})" if machine.torch else "no torch",
        f"a driver for CUDA {dotted(machine.driver)}" if machine.driver else "no driver",
        *(f"sm_{gpu}" for gpu in machine.gpus),
    ]
    print("Found", ", ".join(found), file=sys.stderr)
    projects = sorted({wheel["project"] for wheel in WHEELS})
    for project in [re.sub(r"[-_.]+", "-", name).lower() for name in names] or projects:
        variants = [wheel for wheel in WHEELS if project in (wheel["project"], wheel["name"])]
        if fitting := [wheel for wheel in variants if not misfit(wheel, machine)]:
            print("pip install -r", shlex.quote(max(fitting, key=lambda wheel: rank(wheel, machine))["requirements"]))
            continue
        status = 1
        reasons = [f"  {wheel['name']} in {wheel['variant']}: {misfit(wheel, machine)}" for wheel in variants]
        reasons = reasons or [f"  this index has {', '.join(projects)}"]
        print(f"No wheel of {project} fits:", *reasons, sep="\n", file=sys.stderr)
    return status


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
