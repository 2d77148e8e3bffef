"""Find the includes of a package's headers that the package itself does not satisfy.

GCC's preprocessor decides which includes count, so those under `#ifdef _WIN32` or an option that is off do not.
"""

from __future__ import annotations

import os
import posixpath
import re
import subprocess
from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path

from ..description import tool

_INCLUDE = re.compile(rb'#[ \t]*include[ \t]*["<]([^">\n]+)[">]')
# Each header is read as CUDA C++, on Linux.
_PREPROCESS = ("-M", "-MG", "-MT", "x", "-nostdinc", "-w", "-std=c++17", "-x", "c++", "-D__CUDACC__", "-D__NVCC__")


def named_includes(file: Path) -> list[str]:
    """Every name after an `#include`, whether or not it counts."""
    return [os.fsdecode(name) for name in _INCLUDE.findall(file.read_bytes())]


class Headers:
    """The headers under one root. All paths are relative to it."""

    def __init__(self, root: Path, headers: Iterable[Path], is_outside: Callable[[str], object]) -> None:
        """`is_outside(name)` is true for a header that the build root has, such as <string.h>."""
        self.root = root
        self.names = {str(path): named_includes(root / path) for path in headers}
        self._by_basename = defaultdict(list)
        for header in self.names:
            self._by_basename[posixpath.basename(header)].append(header)
        tops = (re.match(r"(.*?/)?include(?=/)", header) for header in self.names)
        self.directories = list(dict.fromkeys(top[0] for top in tops if top))
        self.includes = {
            header: [self._find(header, name, is_outside) for name in names] for header, names in self.names.items()
        }

    def _find(self, header: str, name: str, is_outside: Callable[[str], object]) -> str | None:
        """Find an included header. Any directory counts, since users may be told to search one such as include/x."""
        for directory in (posixpath.dirname(header), *self.directories):
            if (path := posixpath.normpath(f"{directory}/{name}")) in self.names:
                if directory not in self.directories and not is_outside(name) and _is_angled(self.root / header, name):
                    self.directories.append(directory)
                return path
        found = next((one for one in self._by_basename[posixpath.basename(name)] if one.endswith(f"/{name}")), None)
        if not found or is_outside(name):
            return None
        self.directories.append(found[: -len(name) - 1])
        return found

    def reach(self, starts: Iterable[str]) -> list[str]:
        """These headers and all that they may include."""
        reached = list(starts)
        seen = set(reached)
        for header in reached:  # the loop appends to the list
            new = [one for one in dict.fromkeys(self.includes[header]) if one and one not in seen]
            seen.update(new)
            reached += new
        return reached

    def public(self) -> list[str]:
        """The headers that users include: those, or cycles of those, that no other header includes."""
        included = {one for header, some in self.includes.items() for one in some if one != header}
        public = [header for header in self.names if header not in included]
        reached = set(self.reach(public))
        for header in self.names:
            if header not in reached:
                public.append(header)
                reached.update(self.reach([header]))
        return public

    def unsatisfied(self, headers: Iterable[str]) -> list[str]:
        """The names that a source which includes these headers needs from elsewhere."""
        source = b"".join(b'#include "%s"\n' % os.fsencode(header) for header in headers)
        command = [tool("CXX", "g++"), *_PREPROCESS, *(f"-I{directory}" for directory in self.directories), "-"]
        env = {name: value for name, value in os.environ.items() if name not in ("CPATH", "CPLUS_INCLUDE_PATH")}
        # An #error, or a macro from a missing header, makes the preprocessor fail. It still lists the includes.
        done = subprocess.run(command, input=source, cwd=self.root, env=env, capture_output=True, check=False)
        words = re.findall(r"(?:\\ |\S)+", os.fsdecode(done.stdout).replace("\\\n", " "))[1:]
        names = (word.replace("\\ ", " ").replace("$$", "$").replace("\\#", "#") for word in words)
        return [name for name in dict.fromkeys(names) if not (self.root / name).is_file()]


def _is_angled(header: Path, name: str) -> bool:
    return b"<%s>" % os.fsencode(name) in header.read_bytes()
