"""Tell the project's files from the toolchain's, and keep the source's place out of cache keys and objects."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import NamedTuple

from ..description import SOURCE_ROOT, toolchain_id

_READ_ONLY = ("/usr/", "/opt/", "/lib/", "/lib64/", "/bin/", "/sbin/", "/etc/")
# CMake checks a compiler in such directories. Their names are random, and they are no part of the package.
_CHECK = re.compile(r"/CMakeScratch/TryCompile-\w+|/cmTC_\w+|/CompilerIdCUDA")
# What any build system compiles only to learn about the compiler.
_PROBE = re.compile(r"/CMake(Scratch|Tmp)/|/CompilerId|/meson-private/|/conftest\.\w+$|^/(dev|tmp)/")


class Paths(NamedTuple):
    root: str  # of the source; it holds the package's name and version, and so differs between cells

    @classmethod
    def of_call(cls) -> Paths:
        """Where the kit has not said, the source is the directory that rpm has unpacked."""
        cwd, top = Path.cwd(), Path(os.environ.get("RPM_BUILD_DIR") or "/build")
        unpacked = next((path for path in (cwd, *cwd.parents) if path.parent == top), None)
        return cls(os.environ.get("KIT_SOURCE") or str(unpacked or top))

    def portable(self, text: str) -> str:
        """Write the source root as SOURCE_ROOT, which is the same for every cell."""
        return text.replace(self.root, SOURCE_ROOT)

    def real(self, text: str) -> str:
        return text.replace(SOURCE_ROOT, self.root)

    def is_in_source(self, path: str) -> bool:
        return f"{path}/".startswith(f"{self.root}/")

    def is_toolchains(self, path: str) -> bool:
        """Whether a file lies where the build cannot write, so that the toolchain's id stands for its contents.

        With no id nothing is cached, and the compilers may be installed anywhere.
        """
        path = os.path.abspath(path)  # noqa: PTH100 (links are not followed)
        return not self.is_in_source(path) and (f"{path}/".startswith(_READ_ONLY) or not toolchain_id())


def is_compiler_check(path: str) -> bool:
    return bool(_CHECK.search(path))


def is_probe(path: str, root: str) -> bool:
    """Whether a file's absolute path marks it as one of a build system's checks."""
    return bool(_PROBE.search(path.replace(root, "")))


def without_check(path: str) -> str:
    """Drop the random part of a check's path, so that one check's actions serve the next."""
    return _CHECK.sub("", path)
