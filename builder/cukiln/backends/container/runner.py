"""Run commands in containers: offline, as the calling user, within limits, and never outliving cukiln."""

import fcntl
import os
import threading
import time
import uuid
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import msgspec
from docker import DockerClient
from docker.errors import APIError
from docker.models.containers import Container
from docker.types import Mount

from cukiln.backends.container.engine import FAILURES, doing
from cukiln.errors import BuildError
from cukiln.kit.process import Outcome

LABEL = "cukiln"
_SUPERVISOR = Path(__file__).with_name("supervisor.py")
_LIFELINE, _LOG, _REPORT = "/run/cukiln/lifeline", "/run/cukiln/log", "/run/cukiln/report"
_ENVIRONMENT = {"HOME": "/tmp", "LC_ALL": "C.UTF-8", "TZ": "UTC"}
_CPU_PERIOD = 100_000
_LEAST_MEMORY = 32  # MiB, to start the supervisor in
_START_FIX = (
    "the container engine must run on this machine and be able to mount cukiln's cache and --out, and "
    "the image must have Python"
)


@dataclass(frozen=True)
class Box:
    """The image, mounts, variables and limits of a container."""

    image: str
    python: str
    cores: int
    memory: int  # MiB
    read: Mapping[str, Path] = field(default_factory=dict)  # mount point -> file or directory
    write: Mapping[str, Path] = field(default_factory=dict)
    env: Mapping[str, str] = field(default_factory=dict)


class _Report(msgspec.Struct):
    code: int
    cpu_seconds: float = 0.0
    memory: int = 0
    out_of_memory: bool = False


class Runner:
    """Starts and stops containers. Safe to share between threads."""

    def __init__(self, client: DockerClient, directory: Path) -> None:
        self.client, self.directory = client, directory
        with doing("query the container engine"):
            self.info = client.info()
        modes = " ".join(self.info.get("SecurityOptions") or ())
        # As Docker reports it, or as Podman does.
        self.rootless = "name=rootless" in modes or bool(self.info.get("Rootless"))
        self.remapped = "name=userns" in modes
        # A rootless engine shows the calling user as root.
        uid, gid = (0, 0) if self.rootless else (os.getuid(), os.getgid())
        self.user = f"{uid}:{gid}"
        directory.mkdir()
        # rpmbuild refuses files whose owner has no name.
        (directory / "passwd").write_text(f"root:x:0:0::/tmp:/bin/sh\nbuilder:x:{uid}:{gid}::/tmp:/bin/sh\n")
        (directory / "group").write_text(f"root:x:0:\nbuilder:x:{gid}:\n")
        self._lifeline = (directory / "lifeline").open("w")
        fcntl.flock(self._lifeline, fcntl.LOCK_EX)
        self._running: set[Container] = set()
        self._lock = threading.Lock()

    @property
    def is_stopped(self) -> bool:
        return self._lifeline.closed

    def run(self, box: Box, argv: Sequence[str], log: Path) -> Outcome:
        """Run a command to its end, streaming its output to `log`. Running out of memory raises a separate error."""
        report, started = self.directory / uuid.uuid4().hex, time.time()
        report.touch()
        log.touch()
        with doing("run a container", _START_FIX), self._lock:
            if self.is_stopped:
                return Outcome(130)
            container = self._create(box, argv, {_LOG: log, _REPORT: report})
            self._running.add(container)
            container.start()
        with doing("follow a container"), suppress(APIError):  # it may have removed itself already
            container.wait(timeout=None)
        try:
            with report.open("rb") as file:
                facts = msgspec.json.decode(file.read(1000), type=_Report)
        except msgspec.DecodeError:
            raise BuildError(
                "the container was stopped from outside",
                "see the container engine's log, and check the kernel's log for out-of-memory kills",
            ) from None
        if facts.code and facts.out_of_memory:
            with log.open("a") as output:
                output.write(f"Out of memory: Killed process in the container, which is limited to {box.memory} MiB\n")
            raise BuildError(
                f"the container ran out of memory: its limit was {box.memory} MiB",
                "raise --memory, or lower --jobs",
            )
        return Outcome(facts.code, "", started, time.time() - started, facts.cpu_seconds, facts.memory)

    def stop(self) -> None:
        """End every container, and return once they are gone."""
        with self._lock:
            self._lifeline.close()
            while self._running:
                container = self._running.pop()
                with suppress(*FAILURES):  # most have removed themselves, or are about to
                    container.remove(force=True)
                with suppress(*FAILURES):
                    container.wait(condition="removed", timeout=30)

    def _create(self, box: Box, argv: Sequence[str], own: dict[str, Path]) -> Container:
        read = {**box.read, _LIFELINE: self.directory / "lifeline"}
        read |= {f"/etc/{name}": self.directory / name for name in ("passwd", "group")}
        write = {**box.write, **own}
        # Without delegated cgroups a rootless engine cannot set limits. The kit still obeys them itself.
        memory = f"{max(box.memory, _LEAST_MEMORY)}m" if self.info.get("MemoryLimit") else None
        cpu = self.info.get("CpuCfsQuota") and not self.rootless
        return self.client.containers.create(
            box.image,
            [_LIFELINE, _LOG, _REPORT, *argv],
            entrypoint=[box.python, "-I", "-c", _SUPERVISOR.read_text()],
            mounts=[Mount(at, str(path), "bind", at not in write) for at, path in sorted((read | write).items())],
            environment={**_ENVIRONMENT, **box.env},
            use_config_proxy=False,  # a proxy's address may hold a password
            network_mode="none",
            hostname="cukiln",
            user=self.user,
            userns_mode="host" if self.remapped else None,
            working_dir="/",
            cap_drop=["ALL"],
            # Under SELinux, the only alternative would be to relabel the user's files.
            security_opt=["no-new-privileges", "label=disable"],
            mem_limit=memory,
            memswap_limit=memory if self.info.get("SwapLimit") else None,
            cpu_period=_CPU_PERIOD if cpu else None,
            cpu_quota=_CPU_PERIOD * box.cores if cpu else None,
            labels=[LABEL],
            auto_remove=True,
        )
