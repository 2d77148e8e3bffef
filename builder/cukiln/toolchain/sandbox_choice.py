"""Which sandbox this machine gets: bubblewrap where user namespaces work, and else Landlock."""

import logging
import os
import threading
from pathlib import Path
from typing import Literal, NamedTuple

from cukiln.errors import InputError, MachineError
from cukiln.kit.process import Processes
from cukiln.toolchain import landlock
from cukiln.toolchain.environments import TOOLS_MOUNT

ALLOW_UNCONFINED = "CUKILN_ALLOW_UNCONFINED"  # the variable behind --allow-unconfined
NAMESPACES = ("--unshare-all", "--unshare-user", "--uid", "1000", "--gid", "1000", "--hostname", "cukiln")

FIX = f"""use Linux 5.19 or later with Landlock, or allow unprivileged user namespaces:
    Ubuntu 24.04 and later:       sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
    Debian 10, hardened kernels:  sudo sysctl -w kernel.unprivileged_userns_clone=1
    EL, where the limit is 0:     sudo sysctl -w user.max_user_namespaces=15000
    in Docker:                    --security-opt seccomp=unconfined --security-opt apparmor=unconfined \
--security-opt systempaths=unconfined
    in Podman:                    --security-opt seccomp=unconfined --security-opt label=disable \
--security-opt unmask=ALL
  If you trust the source with your files and network, pass --allow-unconfined, or set {ALLOW_UNCONFINED}=1"""


class Choice(NamedTuple):
    name: Literal["bubblewrap", "landlock", "unconfined"]
    programs: Path | None = None  # the guard and the mapper, for landlock and unconfined
    abi: int = 0  # Landlock's


_choices: dict[tuple[str, bool], Choice] = {}  # by the settings that they were made under
_choosing = threading.Lock()


def host_libraries() -> dict[str, Path]:
    """The mounts for a sandbox without compilers. The tools have no C library, so they run on the host's."""
    places = ("/lib", "/lib64", "/usr/lib", "/usr/lib64", "/etc/ld.so.cache")
    return {place: Path(place) for place in places if Path(place).exists()}


def _settings() -> tuple[str, bool]:
    return os.environ.get("CUKILN_SANDBOX", ""), allows_unconfined()


def allows_unconfined() -> bool:
    return os.environ.get(ALLOW_UNCONFINED) == "1"


def choose(tools: Path) -> Choice:
    """Try the sandboxes, once in each process. `tools` is a prefix with bubblewrap and bash."""
    with _choosing:
        known = _choices.get(settings := _settings())
        if not known or (known.programs and not known.programs.exists()):  # the cache may have been cleaned
            known = _choices[settings] = _first_that_works(tools, *settings)
        return known


def is_unconfined() -> bool:
    """Whether this process has run programs without confining them."""
    return (choice := _choices.get(_settings())) is not None and choice.name == "unconfined"


def _bubblewrap_fault(tools: Path) -> str | None:
    """Why bubblewrap cannot start, if it cannot. Some containers allow namespaces, but no new /proc in them."""
    command: list[object] = [tools / "bin/bwrap", *NAMESPACES, "--proc", "/proc", "--dev", "/dev"]
    for mount, path in {**host_libraries(), TOOLS_MOUNT: tools}.items():
        command += ["--ro-bind", path, mount]
    outcome = Processes().run([*command, f"{TOOLS_MOUNT}/bin/bash", "-c", ":"])
    return outcome.output.strip() or f"bwrap: exit status {outcome.code}" if outcome.code else None


def _first_that_works(tools: Path, wanted: str, may_be_unconfined: bool) -> Choice:
    if wanted not in ("", "bubblewrap", "landlock"):
        raise InputError(f"CUKILN_SANDBOX={wanted!r} names no sandbox", "set it to bubblewrap or landlock, or unset it")
    faults = []
    if wanted != "landlock":
        if not (fault := _bubblewrap_fault(tools)):
            return Choice("bubblewrap")
        faults.append(fault)
    if wanted != "bubblewrap":
        if not (fault := landlock.fault()):
            return Choice("landlock", landlock.install(), landlock.abi())
        faults.append(fault)
    if not may_be_unconfined:
        raise MachineError("\n  ".join(["no sandbox can confine a build here:", *faults]), FIX)
    logging.getLogger(__name__).warning("warning: no sandbox works here; the build can reach your files and network")
    return Choice("unconfined", landlock.install())
