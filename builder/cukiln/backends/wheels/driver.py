"""A stand-in for NVIDIA's driver. Like the toolkit's stubs it fails every call, and it reports each to a listener."""

from pathlib import Path

from cukiln.backends.base import Session
from cukiln.errors import MachineError
from cukiln.formats import elf
from cukiln.formats.binary import read_binary
from cukiln.toolchain.environments import COMPILERS_MOUNT
from cukiln.toolchain.sandbox import Sandbox

RECORDER = "libcukiln-recorder.so"
# The listener is Python code. Calling it from another thread could deadlock on the GIL.
RECORDER_SOURCE = """\
#define _GNU_SOURCE
#include <sys/syscall.h>
#include <unistd.h>
void (*cukiln_listener)(void);
void cukiln_record(void) { if (cukiln_listener && syscall(SYS_gettid) == getpid()) cukiln_listener(); }
"""
# By soname: the prefix of its functions, and CUDA_ERROR_STUB_LIBRARY or NVML_ERROR_DRIVER_NOT_LOADED.
_ERRORS = {"libcuda.so.1": ("cu", 34), "libnvidia-ml.so.1": ("nvml", 9)}


def _source(stub: Path, prefix: str, code: int) -> str:
    defined = read_binary(stub, elf.Elf(elf.map_file(stub)), stub.name).defined
    names = sorted(name for name in defined if name.startswith(prefix) and name != "nvmlErrorString")
    lines = ["void cukiln_record(void);", f"static int refuse(void) {{ cukiln_record(); return {code}; }}"]
    lines += [f'int {name}(void) __attribute__((alias("refuse")));' for name in names]
    lines += ['const char *nvmlErrorString(void) { return "Driver Not Loaded"; }'] * (prefix == "nvml")
    return "\n".join(lines)


def stand_in_driver(
    session: Session, tools: Path, compilers: Path, stubs: dict[str, Path], directory: Path
) -> dict[str, Path]:
    """Compile it in the new `directory`, with the functions of the `stubs`. Returns its libraries by soname."""
    sources = {name: _source(stubs[name], *_ERRORS[name]) for name in _ERRORS if name in stubs}
    sources = {RECORDER: RECORDER_SOURCE, **sources}  # first, because the others link to it
    directory.mkdir(parents=True)
    sandbox = Sandbox(tools, read={COMPILERS_MOUNT: compilers}, write={"/build": directory}, cwd="/build")
    for name, text in sources.items():
        (directory / f"{name}.c").write_text(text, encoding="utf-8")
        command = ["gcc", "-shared", "-fPIC", f"{name}.c", f"-Wl,-soname,{name}", "-o", name]
        outcome = session.processes.run(sandbox.command([*command, *[RECORDER] * (name != RECORDER)]))
        if outcome.code:
            raise MachineError(f"cannot compile the stand-in for the driver: {outcome.output.strip()}")
    return stubs | {name: directory / name for name in sources}
