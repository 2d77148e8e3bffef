"""Find a header in the build root, and the distro's package that provides it."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path

from ..description import Description, tool
from . import conda
from .tree import settings

# Every system with a compiler has these.
_COMPILERS_OWN = re.compile(
    r"(gcc|g\+\+|gxx|libgcc|libstdc(\+\+|xx)|glibc|libc6|linux-(libc|glibc)|kernel-headers|sysroot)(?![a-z])"
)


class Providers:
    def __init__(self, description: Description) -> None:
        self.declared: Mapping[str, Sequence[str]] = settings(description).get("header_packages", {})
        self.toolkit = Path(f"/usr/local/cuda-{description.cuda}/include")

    @cached_property
    def _directories(self) -> list[Path]:
        """The directories that are searched for headers: the compiler's own, and the toolkit's."""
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
        """Look for a header one directory down, where Eigen and MPI, among others, keep theirs."""
        below = (
            one / name for directory in self._directories if directory.is_dir() for one in sorted(directory.iterdir())
        )
        found = self.packages(path for path in below if path.is_file())
        return next((path for path, needed in found.items() if needed != []), None)

    def packages(self, headers: Iterable[Path]) -> dict[Path, Sequence[str] | None]:
        """What to require for each header of the build root. None if that is not known."""
        real = {header: header.resolve() for header in headers}
        if conda.prefix():
            return {header: self._declared_for(path) for header, path in real.items()}
        owners = _distro_owners(list(real.values())) if real else {}
        named = {header: owners.get(path) for header, path in real.items()}
        return {
            header: None if not one else [] if _COMPILERS_OWN.match(one) else [one] for header, one in named.items()
        }

    def _declared_for(self, header: Path) -> Sequence[str] | None:
        if not (record := conda.owner(header)):
            return None
        if _COMPILERS_OWN.match(record.name):
            return []
        asked = conda.brought_by(record, self.declared)
        return self.declared[asked] if asked else None


def _distro_owners(paths: list[Path]) -> dict[Path, str]:
    """Ask rpm and dpkg which packages own some paths.

    Each is asked once, and fails if any path has no owner. A distro may have the other tool installed, but unused.
    """
    owners: dict[Path, str] = {}
    # Both print lines of a package, a colon and a path.
    for query in (
        ["dpkg-query", "--search"],
        ["rpm", "--query", "--queryformat=[%{=NAME}: %{FILENAMES}\\n]", "--file"],
    ):
        if shutil.which(query[0]):
            said = os.fsdecode(subprocess.run([*query, *paths], capture_output=True, check=False).stdout)
            owners |= {
                Path(path): name for name, path in re.findall(r"(?m)^([\w.+-]+)(?:[:,]\S.*?|, .*?)?: (/.*)$", said)
            }
    return owners
