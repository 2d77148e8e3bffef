"""The /etc/os-release from which a packager's own spec, or the build that it runs, learns its distro."""

import re
from pathlib import Path

from cukiln.matrix.facts import Distro
from cukiln.toolchain.sandbox import Sandbox

# NAME, ID and ID_LIKE. EL's are those of the distro that the other back ends build on.
_FAMILIES = {
    "el": ("AlmaLinux", "almalinux", "rhel centos fedora"),
    "fedora": ("Fedora Linux", "fedora", ""),
    "amzn": ("Amazon Linux", "amzn", "fedora"),
    "suse": ("openSUSE Leap", "opensuse-leap", "suse opensuse"),
}


def with_os_release(sandbox: Sandbox, distro: Distro, directory: Path) -> Sandbox:
    """Add the file of an RPM distro, which is written into `directory`."""
    if distro.family not in _FAMILIES:
        return sandbox
    name, identifier, like = _FAMILIES[distro.family]
    version = re.findall(r"\d[\d.]*", f"{distro.known_id} {distro.dist}")[0]  # Rawhide has its number in its tag
    values = {
        "NAME": name,
        "ID": identifier,
        "ID_LIKE": like,
        "VERSION_ID": version,
        "PRETTY_NAME": f"{name} {version}",
    }
    file = directory / "os-release"
    file.write_text("".join(f'{key}="{value}"\n' for key, value in values.items() if value), encoding="ascii")
    return sandbox.plus(read={"/etc/os-release": file})
