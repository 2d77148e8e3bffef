"""This machine as a test's root. Nothing isolates a command here, but it gets none of the user's other variables."""

import os
import platform
import re
import threading
from contextlib import suppress
from pathlib import Path
from typing import IO

from cukiln.backends.installed.root import Root
from cukiln.kit.process import Processes

# What finds this machine's programs, libraries and GPUs.
_PASSED_ON = re.compile(r"PATH|LD_LIBRARY_PATH|LIBRARY_PATH|CPATH|USER|LANG|CUDA_\w+|NVIDIA_\w+|NCCL_\w+")


class Host(Root):
    def __init__(self, directory: Path, log: Path) -> None:
        super().__init__(directory / "shared", log)
        self.mount, self.home = str(self.shared), str(directory / "home")
        self.inherited = {name: value for name, value in os.environ.items() if _PASSED_ON.fullmatch(name)}

    def _execute(self, script: str, output: IO[bytes], seconds: int) -> int:
        processes = Processes()
        timer = threading.Timer(seconds, processes.stop)
        timer.start()
        try:
            return processes.run(["/bin/sh", "-c", script], output, env=self.inherited, cwd=self.shared).code
        finally:
            timer.cancel()
            processes.stop()


def system_name() -> str:
    """Such as `ubuntu 24.04`. A host's own name would differ in each CI job."""
    with suppress(OSError):
        release = platform.freedesktop_os_release()
        return f"{release['ID']} {release.get('VERSION_ID', '')}".strip()
    return "Linux"
