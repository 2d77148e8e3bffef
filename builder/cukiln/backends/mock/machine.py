"""Whether this machine and this user can run mock."""

import grp
import os
import shutil

from cukiln.errors import MachineError

JOIN_GROUP = 'sudo usermod -aG mock "$USER", then log in again'


def check() -> None:
    if not shutil.which("mock"):
        raise MachineError(
            "mock is not installed", "sudo dnf install mock (on EL, first: sudo dnf install epel-release)"
        )
    try:
        group = grp.getgrnam("mock").gr_gid
    except KeyError:
        raise MachineError("there is no group named mock", f"sudo groupadd --system mock; {JOIN_GROUP}") from None
    if os.getuid() and group not in (os.getgid(), *os.getgroups()):
        raise MachineError("you are not in the group mock", JOIN_GROUP)
