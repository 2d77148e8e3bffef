"""A container in which packages are installed and checked. Unlike a build's, it keeps running between commands."""

import os
import re
import shlex
import shutil
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import IO

from docker import DockerClient
from docker.models.containers import Container
from docker.types import DeviceRequest, Mount

from cukiln.backends.container.engine import FAILURES, doing
from cukiln.backends.container.runner import LABEL
from cukiln.backends.installed.root import MOUNT, SECONDS, System, last_line
from cukiln.errors import MachineError
from cukiln.kit.process import Outcome
from cukiln.matrix.facts import Distro

# Process 1 reads a FIFO that cukiln holds open, so it ends when cukiln does. (A clean image has no Python to run
# supervisor.py.) It first opens the FIFO for writing too; otherwise the open would block if cukiln were gone.
_LIFELINE = "/run/cukiln-lifeline"
_WAIT = f"exec 3<>{_LIFELINE} 4<{_LIFELINE} 3>&-; read -r _ <&4"
# Commands write to a file. The SDK can lose the start of a stream, and a stream stays open while a daemon runs.
_OUTPUT = "/run/cukiln-output"
_PROXIES = "http_proxy https_proxy ftp_proxy all_proxy"
_NOBODY = "65534:65534"
_GPU = ("nvidia.com/gpu=all", DeviceRequest(count=-1, capabilities=[["gpu"]]))  # for Podman, and for Docker
_MIRROR_FIX = "check the container's network; to use mirrors, set them in the matrix's `container` section"
_APT = "DEBIAN_FRONTEND=noninteractive apt-get install -y -q --no-install-recommends --no-remove"


class ContainerSystem(System):
    def __init__(self, client: DockerClient, distro: Distro, shared: Path, log: Path, mirrored: bool) -> None:
        """`mirrored` says that the matrix's repositories replace those of the image."""
        super().__init__(shared, log)
        self.client, self.distro = client, distro
        # The image leaves a repository of development packages disabled, unless mirrors replace its own.
        self.dnf_options = f"--setopt={distro.build_repo}.enabled=1" if distro.build_repo and not mirrored else ""
        self._output = shared.with_name(f"{shared.name}.output")
        self._container: Container | None = None
        self._stack, self._image = ExitStack(), ""
        self._is_online = self._is_refreshed = False

    def start(self, image: str, online: bool, gpu: bool = False) -> None:
        """Replace the container with a new one. Without `online` it has no network, and no repository is used."""
        self.close()
        self._image, self._is_online, self._is_refreshed = image, online, False
        lifeline = self.shared.with_name(f"{self.shared.name}.lifeline")
        lifeline.unlink(missing_ok=True)
        os.mkfifo(lifeline)
        self._output.touch()
        for file in (lifeline, self._output):
            # For any user in the container; the parent directory keeps this machine's other users out.
            file.chmod(0o666)
        self._stack.callback(os.close, os.open(lifeline, os.O_RDWR))
        with doing(
            "start a container", "the container engine must run on this machine, and be able to mount cukiln's cache"
        ):
            self._container = self._create(image, lifeline, gpu)
            self._stack.callback(_remove, self._container)
            self._container.start()

    def close(self) -> None:
        self._stack.close()

    def _create(self, image: str, lifeline: Path, gpu: bool) -> Container:
        is_podman = gpu and "Podman" in str(self.client.version())
        return self.client.containers.create(
            image,
            [_WAIT],
            entrypoint=["/bin/sh", "-c"],
            mounts=[
                Mount(MOUNT, str(self.shared), "bind", True),
                Mount(_LIFELINE, str(lifeline), "bind"),
                Mount(_OUTPUT, str(self._output), "bind"),
            ],
            environment={"LC_ALL": "C.UTF-8", "TZ": "UTC"},
            use_config_proxy=self._is_online,
            network_mode=(os.environ.get("CUKILN_CONTAINER_NETWORK") or None) if self._is_online else "none",
            devices=[_GPU[0]] if is_podman else None,
            device_requests=[_GPU[1]] if gpu and not is_podman else None,
            user="0:0",
            working_dir="/",
            security_opt=["no-new-privileges", "label=disable"],
            shm_size="1g",  # MPI and NCCL pass messages through it
            labels=[LABEL],
            auto_remove=True,
        )

    def _execute(self, script: str, output: IO[bytes], seconds: int, user: str = _NOBODY) -> int:
        assert self._container
        self._output.write_bytes(b"")
        if user == _NOBODY:  # a proxy's address may contain a password, which only the package manager may see
            script = f"unset {_PROXIES} {_PROXIES.upper()}\n{script}"
        argv = ["timeout", "-s", "KILL", str(seconds), "sh", "-c", f"exec >>{_OUTPUT} 2>&1 </dev/null\n{script}"]
        with doing("run a command in a container"):
            started = self.client.api.exec_create(self._container.id, argv, user=user)["Id"]
            output.write(self.client.api.exec_start(started))  # only a failure to start is printed here
            code: int | None = self.client.api.exec_inspect(started)["ExitCode"]
        with self._output.open("rb") as printed:
            shutil.copyfileobj(printed, output)
        if code is None:
            raise MachineError("the engine lost a command that ran in a container", "see the engine's own log")
        return code

    def administer(self, script: str) -> Outcome:
        """Run a script as root."""
        return self.logged(script, lambda output: self._execute(script, output, SECONDS, "0:0"))

    def ask(self, script: str, what: str) -> str:
        """Run a script as root and return its output. A failure is reported as a problem of the machine."""
        if (done := self.administer(script)).code:
            raise MachineError(f"cannot {what}: {_first_error(done.output)}")
        return done.output

    def copy_out(self, file: str, to: Path) -> None:
        with to.open("wb") as output:
            if self._execute(f"cat {shlex.quote(file)} 2>/dev/null", output, SECONDS, "0:0"):
                raise MachineError(f"cannot read {file} in the container")

    def follow(self, containerfile: str, what: str) -> None:
        """Run the RUN lines of a piece of a Containerfile, which change the repositories."""
        self._is_refreshed = False
        for script in re.split(r"(?m)^RUN ", containerfile)[1:]:
            if (done := self.administer(script.strip())).code:
                raise MachineError(f"cannot add {what}: {last_line(done.output)}", _MIRROR_FIX)

    def refresh(self) -> None:
        """Update the package lists. A failure here is not blamed on the packages."""
        if not self._is_refreshed:
            commands = {"debian": "apt-get update -q --error-on=any", "suse": "zypper --non-interactive refresh"}
            dnf = f"dnf makecache -y {self.dnf_options}"
            if (done := self.administer(commands.get(self.distro.family, dnf))).code:
                raise MachineError(f"cannot read the repositories: {_first_error(done.output)}", _MIRROR_FIX)
            self._is_refreshed = True

    def install(self, packages: Sequence[str]) -> Outcome:
        if self._is_online:
            self.refresh()
        return self.administer(f"{self._install_command()} {shlex.join(map(self.inside, packages))}")

    def inside(self, package: str) -> str:
        """Translate a local package file to its path in the container. A package name is returned unchanged."""
        if not package.startswith("/"):
            return package
        name = f"packages/{Path(package).name}"
        return f"{MOUNT}/{name}" if (self.shared / name).exists() else self.share(name, Path(package))

    def _install_command(self) -> str:
        """The command that installs packages. It leaves out weak dependencies, because a user may do the same."""
        if self.distro.family == "debian":
            return _APT
        if self.distro.family == "suse":
            offline = "" if self._is_online else " --disable-repositories"
            return f"zypper --non-interactive{offline} install --no-recommends --allow-unsigned-rpm"
        repositories = self.dnf_options if self._is_online else "--disablerepo='*'"
        return f"dnf install -y --setopt=install_weak_deps=False {repositories}"


class BuilderSystem(ContainerSystem):
    """A container of a builder image. It stays offline, as the build is, unless the image lacks a requirement."""

    def __init__(self, client: DockerClient, distro: Distro, shared: Path, log: Path, mirrored: bool) -> None:
        super().__init__(client, distro, shared, log, mirrored)
        self._installed: list[str] = []

    def install(self, packages: Sequence[str]) -> Outcome:
        if (done := super().install(packages)).code and not self._is_online:
            self.start(self._image, online=True)
            done = super().install([*self._installed, *packages])
        self._installed += packages if not done.code else ()
        return done

    def add_toolkit(self, distro: Distro, cuda: str) -> None:
        """Do nothing: a builder image already has the toolkit."""


def _first_error(output: str) -> str:
    errors = (line for line in output.splitlines() if line.startswith(("E: ", "Error: ")))
    return next(errors, last_line(output))


def _remove(container: Container) -> None:
    with suppress(*FAILURES):  # it may have removed itself already
        container.kill()
    with suppress(*FAILURES):
        container.remove(force=True)
    with suppress(*FAILURES):
        container.wait(condition="removed", timeout=30)
