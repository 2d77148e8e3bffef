"""Test a cell of another CPU under qemu, in the root that its cross build had.

A container engine runs another CPU's images only once the host is set up for it, so nothing is installed here.
"""

from typing import IO

from cukiln.backends.base import Session
from cukiln.backends.installed.load import needs_driver
from cukiln.backends.local.python_root import PythonRoots, torch_requirement
from cukiln.backends.local.root import toolchain_of
from cukiln.backends.trial.root import driver_stubs
from cukiln.errors import InputError, MachineError
from cukiln.matrix.model import Cell
from cukiln.matrix.support import refusal, require_machine
from cukiln.testing.commands import run_commands, wanted_steps
from cukiln.testing.gpu import GpuHere
from cukiln.testing.host import Host
from cukiln.testing.subject import Subject, package_files
from cukiln.testing.unpacked import try_unpacked_in
from cukiln.testing.wheel import import_modules
from cukiln.toolchain import compile_cache, wheels
from cukiln.toolchain.environments import COMPILERS_MOUNT
from cukiln.toolchain.gcc_specs import with_library_directories
from cukiln.toolchain.lockfile import Lock
from cukiln.toolchain.sandbox import Sandbox


class Emulated(Host):
    """Its directories have the same paths inside the sandbox as outside."""

    has_sandbox = True

    def __init__(self, subject: Subject, sandbox: Sandbox) -> None:
        super().__init__(subject)
        self.sandbox = sandbox
        self.idle_program = (f"{COMPILERS_MOUNT}/{subject.distro.cpu.sysroot}/usr/bin/getconf", "PAGESIZE")

    def _execute(self, script: str, output: IO[bytes], seconds: int) -> int:
        mounts = {str(self.directory): self.directory}, {self.home: self.directory / "home"}
        sandbox = self.sandbox
        if libraries := self.search.get("LIBRARY_PATH"):
            sandbox = with_library_directories(sandbox, self.directory, libraries)
        command = sandbox.plus(*mounts).command(["sh", "-c", script])
        return self._start(list(map(str, command)), output, seconds, self.inherited)

    def lend_driver_stubs(self, cuda: str) -> None:
        for soname, stub in driver_stubs(self.sandbox.read[COMPILERS_MOUNT]).items():
            self.share(f"stubs/{soname}", stub)
        self.put_first("LD_LIBRARY_PATH", f"{self.mount}/stubs")


def try_emulated(subject: Subject, cell: Cell | None) -> None:
    cpu = subject.distro.cpu
    why = MachineError(f"this machine's CPU is not {cpu}", f"run `cukiln test` on an {cpu} machine too")
    subject.place, subject.gpu = f"{cpu} under qemu", GpuHere()
    subject.leave_out(["install", "gpu"], why.message, why.hint)
    with subject.trying("load", "run"):
        if not (subject.matrix and cell):
            raise MachineError(why.message, "give the cell's matrix with -f; its lock pins the emulator")
        require_machine("local")
        if reason := refusal(cell, "local"):
            raise MachineError(f"{why.message}, and {reason}", why.hint)
        session = Session(subject.matrix, Lock(subject.matrix, write=False), subject.scratch, cores=1, memory=0)
        root = Emulated(subject, toolchain_of(session.lock, cell).install(subject.scratch))
        if cell.python:
            _try_wheel(subject, root, session, cell)
        else:
            try_unpacked_in(root, subject, why)


def _try_wheel(subject: Subject, root: Emulated, session: Session, cell: Cell) -> None:
    """Its environment has what it requires and `test.requires`, as pip would choose them on that CPU."""
    venv, (wheel,), home = PythonRoots(session).pin(cell).venv, package_files(subject.directory), subject.scratch
    wanted = [*(subject.loader.found.requires or ()), *subject.suite.requires]
    wanted += [torch_requirement(cell.torch)] if cell.torch else []
    try:
        pins = wheels.resolve(wanted, venv.version, venv.torch_index, cpu=cell.cpu) if wanted else {}
        wheels.unpack(wheel, home / "wheel")
    except InputError as error:
        subject.record("load", "failed", f"{wheel.name} cannot be installed: {error.message}", error.hint)
        return
    venv = venv._replace(packages=pins)
    python, *required = venv.install(home)
    cache = compile_cache.directory(session.matrix, False, home)
    root.sandbox = venv.added_to(root.sandbox, [python, home / "wheel", *required], home / "venv", cache)
    root.put_first("PATH", f"{wheels.VENV_MOUNT}/bin")
    if needs_driver(subject.loader):
        root.lend_driver_stubs(cell.cuda)
    import_modules(subject, root)
    run_commands(subject, root, wanted_steps(subject))
