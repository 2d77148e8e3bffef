"""This machine as a test's root. Commands get its programs, libraries and GPUs, but not the user's files or secrets."""

import os
import platform
import re
import sys
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO

from cukiln.backends.installed.root import SECONDS, Root
from cukiln.common.cache import cache_dir
from cukiln.kit.process import Outcome, Processes
from cukiln.testing.gpu import lend_driver_stubs
from cukiln.testing.subject import Subject
from cukiln.toolchain import landlock

_SEARCH_PATHS = ("PATH", "LD_LIBRARY_PATH", "LIBRARY_PATH", "CPATH", "CUDA_HOME", "CUDA_PATH")
_PASSED_ON = re.compile(rf"{'|'.join(_SEARCH_PATHS)}|USER|LANG|CUDA_\w+|NVIDIA_(VISIBLE|DRIVER)_\w+|NCCL_\w+")
_SYSTEM = ("/bin", "/sbin", "/lib", "/lib64", "/usr", "/etc", "/opt", "/sys", "/nix", "/run/systemd/resolve")
_WRITABLE = ("/dev", "/proc", "/tmp")  # the driver names its threads through /proc


class Host(Root):
    has_sandbox = False  # whether something other than Landlock confines its commands

    def __init__(self, subject: Subject) -> None:
        self.directory = subject.scratch / "host"
        super().__init__(self.directory / "shared", subject.log)
        self.mount, self.home = str(self.shared), str(self.directory / "home")
        self.inherited = {name: value for name, value in os.environ.items() if _PASSED_ON.fullmatch(name)}
        self.readable = [*_SYSTEM, str(self.directory), str(cache_dir("toolchains")), *_software(self.inherited)]
        # Not `shared`: a command could leave a link there, which cukiln would follow.
        self.writable = [*_WRITABLE, self.home]
        Path(self.home).mkdir()
        self.is_confined = not subject.unconfined and landlock.abi() >= landlock.OLDEST_ABI
        if not self.is_confined and not subject.unconfined and not self.has_sandbox:
            subject.note("warning: this machine has no Landlock, so the packages and their tests can reach your files")

    def _execute(self, script: str, output: IO[bytes], seconds: int) -> int:
        confine = [sys.executable, "-I", "-S", str(Path(__file__).with_name("confine.py")), *self.readable]
        confine += ["--write", *self.writable, "--"]
        return self._start([*confine * self.is_confined, "/bin/sh", "-c", script], output, seconds, self.inherited)

    def lend_driver_stubs(self, cuda: str) -> None:
        lend_driver_stubs(self, cuda)

    def run_own(self, argv: Sequence[str], title: str, variables: Mapping[str, str] | None = None) -> Outcome:
        """Run a program that loads nothing of the packages, with the user's own files and environment."""
        env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"} | dict(variables or {})
        return self.logged(title, lambda output: self._start(argv, output, SECONDS, env))

    def _start(self, argv: Sequence[str], output: IO[bytes], seconds: int, env: Mapping[str, str]) -> int:
        processes = Processes()
        timer = threading.Timer(seconds, processes.stop)
        timer.start()
        try:
            return processes.run(argv, output, env=env, cwd=self.shared).code
        finally:
            timer.cancel()
            processes.stop()


def _software(variables: Mapping[str, str]) -> Iterator[str]:
    """The directories on the search paths, and those beside each `bin`, where programs keep their other files."""
    home = Path(os.path.realpath(os.environ.get("HOME") or "/"))
    for name in _SEARCH_PATHS:
        for entry in filter(os.path.isabs, variables.get(name, "").split(":")):
            if home.is_relative_to(directory := Path(os.path.realpath(entry))):
                continue
            yield str(directory)
            if directory.name == "bin" and (prefix := directory.parent) == home / ".local":
                yield str(prefix / "lib")
            elif directory.name == "bin" and not home.is_relative_to(prefix):
                yield from (str(one) for one in prefix.glob("[!.]*") if one.is_dir() or one.name == "pyvenv.cfg")


def system_name() -> str:
    """The machine's distro, such as `ubuntu 24.04`. The host name is not used, because it differs in each CI job."""
    with suppress(OSError):
        release = platform.freedesktop_os_release()
        return f"{release['ID']} {release.get('VERSION_ID', '')}".strip()
    return "Linux"
