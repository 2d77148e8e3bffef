"""Copy a conda prefix's pkg-config files, with the paths that the packages would have on a distro.

A project may install a plug-in into a directory that such a file names, or compile that directory into a binary.
"""

import posixpath
import re
from collections.abc import Iterable
from pathlib import Path

from cukiln.toolchain.environments import COMPILERS_MOUNT

_END = r"(?![\w.+-])"  # of a path's component
_IN_PREFIX = re.compile(rf"{COMPILERS_MOUNT}{_END}[\w./+-]*")
_FROM_VARIABLE = re.compile(rf"(\$\{{(?:exec_)?prefix\}})/lib(?:64)?{_END}")


def write_modules(prefix: Path, names: Iterable[str], into: Path, libdir: str, toolkit: str) -> None:
    """Write the copies. `names` are paths in the prefix; `libdir` and `toolkit` are the distro's directories."""
    places = {"lib": libdir, "lib64": libdir, "targets": f"{toolkit}/targets", "nvvm": f"{toolkit}/nvvm"}
    places |= {"etc": "/etc", "var": "/var"}

    def on_distro(path: re.Match[str]) -> str:
        top, *rest = Path(posixpath.relpath(path[0], COMPILERS_MOUNT)).parts or (".",)
        return posixpath.normpath(posixpath.join(places.get(top, f"/usr/{top}"), *rest)) + "/" * path[0].endswith("/")

    into.mkdir(parents=True)
    for name in names:
        text = (prefix / name).read_text(encoding="latin-1")
        text = text.replace("${pcfiledir}", f"{COMPILERS_MOUNT}/{posixpath.dirname(name)}")
        text = _FROM_VARIABLE.sub(rf"\1{libdir.removeprefix('/usr')}", _IN_PREFIX.sub(on_distro, text))
        (into / posixpath.basename(name)).write_text(text, encoding="latin-1")
