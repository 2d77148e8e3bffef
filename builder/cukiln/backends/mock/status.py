"""Whether mock can run here, and what its exit status and result directory say of a build."""

import grp
import os
import re
import shutil
from collections.abc import Iterable
from pathlib import Path

from cukiln.common.text import printable
from cukiln.errors import BuildError, CukilnError, MachineError, without_logins
from cukiln.logs import analyze

JOIN_GROUP = 'sudo usermod -aG mock "$USER", then log in again'
NEWER_CONFIGS = "update mock-core-configs, or name a chroot from `mock --list-chroots` in mock.chroots"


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


PACKAGE_LIST = "installed_pkgs.log"
CONSOLE = "console.log"

# From mockbuild/exception.py.
_TIMED_OUT = 11
_MACHINE_FIXES = {
    2: JOIN_GROUP,
    3: NEWER_CONFIGS,
    5: "upgrade mock",
    60: "wait for the other mock in this chroot to end",
    80: "in a container, mock needs --cap-add SYS_ADMIN",
}
_STAGES = {"chroot init": "init", "build setup for": "setup", "rpmbuild": "rpmbuild"}


def build_root(lines: Iterable[str]) -> tuple[str, ...]:
    """The packages in the lines of installed_pkgs.log."""
    names = (line.split()[0] for line in lines if re.match(r"\S+ \d+ \d+ ", line))
    return tuple(sorted(name for name in names if not name.startswith("gpg-pubkey-")))


def last_stage(directory: Path) -> str | None:
    """The last stage that mock began.

    Only `Start:` lines count, because state.log says `Finish:` after a failure too.
    """
    started = re.findall(rf"Start(?:\(bootstrap\))?: ({'|'.join(_STAGES)})", read_log(directory / "state.log"))
    return _STAGES[started[-1]] if started else None


def failure(code: int, directory: Path) -> CukilnError:
    stage = last_stage(directory)
    if code == _TIMED_OUT:
        return BuildError("the build ran past mock's time limit", "raise mock.timeout, or build fewer kernels")
    if stage == "rpmbuild":
        return BuildError(f"rpmbuild failed in mock, with exit status {code}")
    root_log = directory / "root.log"
    cause = analyze(root_log, failed=True).cause if stage and read_log(root_log) else None
    if cause and cause.kind == "missing-buildrequires":
        missing = re.sub(r"^DEBUG \S+ +", "", cause.text)
        return BuildError(f"a build dependency is missing: {missing}", "add its repository to mock.repositories")
    if stage == "setup":
        return BuildError(f"mock could not install the source package and its dependencies (exit status {code})")
    console = read_log(directory / CONSOLE).strip().splitlines()
    # After mock's own "Command failed:" comes the output of dnf, which has the reason.
    said = [match[1] for line in console if (match := re.match(r"(?:ERROR|Error): (.*)", line))] or console
    what = "make the chroot" if stage else "start"
    return MachineError(
        f"mock could not {what} (exit status {code}): {printable(said[-1].strip()) if said else 'it printed nothing'}",
        _MACHINE_FIXES.get(code, "see build.log; the chroot's repositories must be reachable"),
    )


def read_log(path: Path) -> str:
    """Read one of mock's logs, and remove the passwords from the addresses that dnf quotes."""
    return without_logins(path.read_text(encoding="utf-8", errors="replace")) if path.exists() else ""
