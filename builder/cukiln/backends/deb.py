"""The command line that builds a Debian cell."""

from cukiln.backends.rpmbuild import PACKAGES, TOP, within_limits
from cukiln.render.files import DEB_SCRIPT
from cukiln.schedule.workspace import INPUTS


def deb_command(cores: int, memory: int) -> list[str]:
    """For the same root as rpmbuild's."""
    return within_limits(["sh", f"{INPUTS}/{DEB_SCRIPT}", f"{TOP}/source", PACKAGES], cores, memory)
