"""The packages in a Copr build's root. Copr keeps no list of them, so they are read from dnf's tables in the log."""

import re
from pathlib import Path

from cukiln.kit.cpu import CPUS

_HEAD = 16 << 20  # bytes; the tables come before the build's own output
_COLOUR = re.compile(r"\x1b[\[(][\d;?]*[A-Za-z]")
_BOOTSTRAP = re.compile(r"Start\(bootstrap\): chroot init.*?(Finish\(bootstrap\): chroot init|\Z)", re.DOTALL)
# Name, arch, version, repository and size, in dnf 4 and 5. A long name pushes the rest onto the next line.
_ROW = re.compile(
    rf"(?<!\S)(replacing\s+)?(\w[\w.+-]*)\s+({'|'.join(CPUS)}|i686|noarch)\s+"
    r"(?:0:)?((?:\d+:)?\w[\w.+~^]*-[\w.+~^]+)\s+\S+\s+\d"
)


def build_root(log: Path) -> tuple[str, ...]:
    """List the packages as name-version-release.arch, as mock does."""
    with log.open(encoding="utf-8", errors="replace") as file:
        text = _BOOTSTRAP.sub("", _COLOUR.sub("", file.read(_HEAD)).partition("Executing(%build)")[0])
    versions = {(name, arch): version for replaced, name, arch, version in _ROW.findall(text) if not replaced}
    return tuple(sorted(f"{name}-{version}.{arch}" for (name, arch), version in versions.items()))
