"""A sandbox whose clock runs ahead. A time namespace cannot shift the date, and libfaketime crashes nvcc's cicc."""

from pathlib import Path
from shutil import copyfile

from cukiln.errors import MachineError
from cukiln.kit.process import Processes
from cukiln.matrix.support import BUILDER
from cukiln.toolchain.cross.emulator import FOR_EACH_CPU, target_of
from cukiln.toolchain.environments import COMPILERS_MOUNT
from cukiln.toolchain.sandbox import Sandbox


def with_clock_ahead(sandbox: Sandbox, seconds: int, scratch: Path) -> Sandbox:
    """Preload a library that shifts the clock. It is built with the sandbox's own compiler."""
    if not seconds:
        return sandbox
    directory = scratch / "clock"
    if not directory.exists():
        directory.mkdir()
        copyfile(Path(__file__).with_suffix(".c"), directory / "clock.c")
        for cpu in dict.fromkeys([BUILDER, target_of(sandbox.read[COMPILERS_MOUNT])]):
            library = Path("" if cpu == BUILDER else cpu.name, "clock.so")
            (directory / library).parent.mkdir(exist_ok=True)
            command = [f"{cpu.triple}-gcc", "-O2", "-shared", "-static-libgcc", "-fPIC", f"-DAHEAD={seconds}L"]
            command += ["clock.c", "-o", str(library), "-ldl"]
            outcome = Processes().run(sandbox.plus(write={FOR_EACH_CPU: directory}, cwd=FOR_EACH_CPU).command(command))
            if outcome.code:
                raise MachineError(f"cannot shift the sandbox's clock: {outcome.output.strip()}")
    return sandbox.plus(read={FOR_EACH_CPU: directory}, env={"LD_PRELOAD": f"{FOR_EACH_CPU}/clock.so"})
