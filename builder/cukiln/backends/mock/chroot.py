"""A new chroot of a cell's distro, in which its built packages are installed and checked."""

from collections.abc import Sequence
from pathlib import Path
from typing import IO

from cukiln.backends.installed.root import System, last_line
from cukiln.backends.mock.console import Terminals
from cukiln.errors import MachineError
from cukiln.kit.process import Outcome

_PACKAGE_MANAGER_FAILED = 30  # from mockbuild/exception.py


class Chroot(System):
    """A mock chroot. Note that mock mounts its own /run, and under systemd-nspawn a new /tmp for each command."""

    mount = "/var/cache/cukiln-shared"
    home = "/builddir/cukiln"

    def __init__(self, terminals: Terminals, mock: Sequence[object], shared: Path, log: Path) -> None:
        """`mock` is the command with the options that name the chroot, whose config mounts `shared`."""
        super().__init__(shared, log)
        self.terminals, self.mock = terminals, mock

    def _execute(self, script: str, output: IO[bytes], seconds: int) -> int:
        command = ["timeout", "-s", "KILL", seconds, "sh", self.share("script.sh", script.encode())]
        return self.terminals.run([*self.mock, "--quiet", "--unpriv", "--chroot", "--", *command], output).code

    def install(self, packages: Sequence[str]) -> Outcome:
        command = [*self.mock, "--install", *packages]
        done = self.logged(f"mock --install {' '.join(packages)}", lambda log: self.terminals.run(command, log).code)
        if done.code not in (0, _PACKAGE_MANAGER_FAILED):
            raise MachineError(
                f"mock could not install the packages (exit status {done.code}): {last_line(done.output)}"
            )
        return done

    def remove(self) -> None:
        self.logged("mock --clean", lambda log: self.terminals.run([*self.mock, "--quiet", "--clean"], log).code)
