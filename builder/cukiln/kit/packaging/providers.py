"""Find a header in the build root, and the distro's package that provides it."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path

from ..description import Description, tool
from . import conda
from .tree import settings

# Whoever compiles anything has these.
_COMPILERS_OWN = re.compile(
    r"(gcc|g\+\+|gxx|libgcc|libstdc(\+\+|xx)|glibc|libc6|linux-(libc|glibc)|kernel-headers|sysroot)(?![a-z])"
)


class Providers:
    def __init__(self, description: Description) -> None:
        self.declared: Mapping[str, Sequence[str]] = settings(description).get("header_packages", {})
        self.toolkit = Path(f"/usr/local/cuda-{description.cuda}/include")

    @cached_property
    def _directories(self) -> list[Path]:
        """The compiler's own list, and the toolkit's."""
        command, env = [tool("CXX", "g++"), "-E", "-v", "-x", "c++", "-"], {**os.environ, "LC_ALL": "C"}
        said = os.fsdecode(subprocess.run(command, input=b"", env=env, capture_output=True, check=False).stderr)
        listed = said.partition("#include <...> search starts here:")[2].partition("End of search list.")[0]
        return [
            *(Path(line.strip()) for line in listed.splitlines() if line.strip()),
            self.toolkit,
            self.toolkit / "cccl",
        ]

    def find(self, name: str) -> Path | None:
        if name.startswith("../"):
            return None
        return next((found for directory in self._directories if (found := directory / name).is_file()), None)

    def find_below(self, name: str) -> Path | None:
        """Eigen and MPI, among others, keep their headers one directory down."""
        below = (
            one / name for directory in self._directories if directory.is_dir() for one in sorted(directory.iterdir())
        )
        return next((found for found in below if found.is_file() and self.packages(found) != []), None)

    def packages(self, header: Path) -> Sequence[str] | None:
        """What to require for a header of the build root. None if that is not known."""
        header = header.resolve()
        if conda.prefix() is None:
            owner = _distro_owner(header)
            return None if not owner else [] if _COMPILERS_OWN.match(owner) else [owner]
        if not (record := conda.owner(header)):
            return None
        if _COMPILERS_OWN.match(record.name):
            return []
        asked = conda.brought_by(record, self.declared)
        return self.declared[asked] if asked else None


def _distro_owner(path: Path) -> str | None:
    """Debian may have rpm installed too, with an empty database."""
    for query in (["dpkg-query", "--search"], ["rpm", "--query", "--queryformat=%{NAME}:", "--file"]):
        if shutil.which(query[0]):
            done = subprocess.run([*query, str(path)], capture_output=True, text=True, check=False)
            if not done.returncode and (owner := re.match(r"([\w.+-]+)[:,]", done.stdout)):
                return owner[1]
    return None
