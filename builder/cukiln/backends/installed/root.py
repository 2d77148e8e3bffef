"""A place where a cell's packages are checked: a container, a chroot, or a directory on this machine."""

import os
import re
import shlex
import shutil
import time
import uuid
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import IO

from cukiln.errors import MachineError, without_logins
from cukiln.kit.process import Outcome
from cukiln.matrix.facts import Distro
from cukiln.recipes import CUDA_RUNTIME, DRIVER_STUBS, NVCC

SECONDS = 3600  # for a command of cukiln's own, which may be a large download
MOUNT = "/run/cukiln-shared"
_KEPT = 16 << 20  # bytes from the end of a command's output that are read back


class Root(ABC):
    """Runs shell scripts, and adds each with its output to a log."""

    top = ""  # the directory that the packages' paths start from; empty where they are really installed
    mount = MOUNT  # where scripts see `shared`, which they cannot write to
    home = "/tmp/cukiln"  # a directory that they work in
    idle_program: Sequence[str] = ("true",)  # one that does nothing, and is for the packages' CPU

    def __init__(self, shared: Path, log: Path) -> None:
        self.shared, self.log = shared, log
        self.environment: dict[str, str] = {}  # variables for every script
        self.search: dict[str, list[str]] = {}  # directories to put first in variables such as PATH
        shared.mkdir(parents=True)
        shared.chmod(0o755)

    @abstractmethod
    def _execute(self, script: str, output: IO[bytes], seconds: int) -> int:
        """Run a script as an ordinary user, and return its exit status."""

    def share(self, name: str, content: bytes | Path, mode: int = 0o644) -> str:
        """Put a file where scripts can read it, and return its path there."""
        path = self.shared / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, Path):
            shutil.copyfile(content, path)
        else:
            path.write_bytes(content)
        path.chmod(mode)
        for parent in path.relative_to(self.shared).parents:
            (self.shared / parent).chmod(0o755)
        return f"{self.mount}/{name}"

    def put_first(self, variable: str, *directories: str) -> None:
        self.search[variable] = list(dict.fromkeys([*directories, *self.search.get(variable, ())]))

    def run(self, script: str, seconds: int = SECONDS, title: str | None = None) -> Outcome:
        """Run a script. The log shows `title`, or the script itself if there is none."""
        lines = [f"export {name}={shlex.quote(value)}" for name, value in self.environment.items()]
        for name, directories in self.search.items():
            lines += [f'export {name}={shlex.quote(":".join(directories))}"${{{name}:+:${name}}}"'] * bool(directories)
        home = shlex.quote(self.home)
        whole = "\n".join([*lines, f"mkdir -p {home} && cd {home} && export HOME={home} || exit", script])
        return self.logged(title or script, lambda output: self._execute(whole, output, seconds))

    def run_each(self, commands: Sequence[Sequence[str]], title: str, seconds: int = 60) -> list[Outcome]:
        """Run many short commands in one script, because entering a root can take a second."""
        if not commands:
            return []
        mark = f"=== {uuid.uuid4().hex[:8]}"
        end = f" 2>&1 </dev/null; printf '\\n{mark} %s\\n' $?\n"
        script = "".join(f"timeout --foreground -s KILL {seconds} {shlex.join(argv)}{end}" for argv in commands)
        output = self.run(f". {shlex.quote(self.share('each.sh', os.fsencode(script)))}", title=title).output
        parts = re.split(rf"\n{mark} (\d+)\n", output)
        if len(parts) != 2 * len(commands) + 1:
            raise MachineError(f"cannot run a script in the test's root: {last_line(output)}")
        return [Outcome(int(code), text) for text, code in zip(parts[::2], parts[1::2], strict=False)]

    def logged(self, title: str, execute: Callable[[IO[bytes]], int]) -> Outcome:
        """Call a function that writes a command's output, and returns its exit status."""
        with self.log.open("a+b", buffering=0) as log:
            log.write(os.fsencode(f"$ {title}\n"))
            start, started = log.seek(0, os.SEEK_END), time.time()
            code = execute(log)
            start = log.seek(max(start, log.seek(0, os.SEEK_END) - _KEPT))
            raw = log.read().decode(errors="replace")
            if (text := without_logins(raw) if "://" in raw else raw) != raw:  # a package manager may quote a mirror
                log.truncate(start)
                log.write(text.encode())
        return Outcome(code, text.replace("\r\n", "\n"), started, time.time() - started)


class System(Root):
    """A root with its distro's package manager."""

    @abstractmethod
    def install(self, packages: Sequence[str]) -> Outcome:
        """Install package files of this machine, by their absolute paths, and packages of the repositories, by name."""

    def add_toolkit(self, distro: Distro, cuda: str) -> None:
        """Install nvcc and the CUDA runtime's libraries."""
        if (
            done := self.install([str(part.package(distro, cuda)) for part in (NVCC, CUDA_RUNTIME, DRIVER_STUBS)])
        ).code:
            raise MachineError(f"cannot install CUDA {cuda} on {distro.id}: {last_line(done.output)}")


def last_lines(output: str, count: int = 15) -> tuple[str, ...]:
    return tuple(line.rstrip()[:500] for line in output.splitlines() if line.strip())[-count:]


def last_line(output: str) -> str:
    return "".join(last_lines(output, 1)).strip() or "it printed nothing"
