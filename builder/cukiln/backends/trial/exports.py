"""Relocate the CMake packages and pkg-config files in a trial's root, so that they work where it is mounted."""

import os
import posixpath
import re
from collections.abc import Iterable

from cukiln.backends.trial.root import MOUNT, PACKAGES, Root
from cukiln.toolchain.environments import COMPILERS_MOUNT

_CONFIG = re.compile(r"([\w.+-]+?)(Config|-config)\.cmake")
_ABSOLUTE = re.compile(r"""(?:(?<=[\s"';=(,:])|(?<=-[IL]))/(?:usr|opt)(?![\w.-])[^\s"';),>$]*""")
_CUDA = re.compile(r"/usr/local/cuda[\d.-]*")


def cmake_packages(files: Iterable[str]) -> dict[str, str]:
    """Each configuration file that `find_package` could find, with the name of its package."""
    found = {}
    for file in sorted(files):
        *directories, name = file.split("/")
        if match := _CONFIG.fullmatch(name):
            near = [part.lower() for part in directories[-2:]]
            homes = near if near[-1:] == ["cmake"] else near[-1:]
            if any(home.startswith(match[1].lower()) for home in homes):
                found[file] = match[1]
    return found


def pkg_config_files(files: Iterable[str]) -> list[str]:
    return sorted(file for file in files if re.search(r"/pkgconfig/[^/]+\.pc$", file))


def _in_sandbox(root: Root, path: str) -> str:
    """Translate a path on an installed system to its path during the trial."""
    if root.loader.found.holds(path):
        return PACKAGES + path
    if cuda := _CUDA.match(path):
        return f"{MOUNT}/cuda{path[cuda.end() :]}"
    if library := re.match(r"/usr/lib.*/(lib[^/]+)$", path) and root.locate(posixpath.basename(path)):
        return library
    inside = re.sub(rf"^/usr/(lib64|lib/{root.cell.cpu.multiarch})", "lib", path).removeprefix("/usr/")
    if inside.count("/") and not inside.startswith("/") and os.path.lexists(root.compilers / inside):
        return f"{COMPILERS_MOUNT}/{inside}"
    return PACKAGES + path


def relocate(root: Root) -> None:
    """Rewrite the absolute paths in the root's own copies of these files, and lay the toolkit out as NVIDIA does."""
    (cuda := root.directory / "cuda").mkdir()
    toolkit = root.cell.cpu.toolkit
    places = {"include": f"{toolkit}/include", "lib64": f"{toolkit}/lib", "targets": "targets", "bin": "bin"}
    for name, place in places.items():
        (cuda / name).symlink_to(f"{COMPILERS_MOUNT}/{place}")
    for file in root.loader.found.files:
        path = root.packages / file
        if file.endswith((".cmake", ".pc")) and os.path.realpath(path) == str(path) and path.is_file():
            text = os.fsdecode(path.read_bytes())
            path.write_bytes(os.fsencode(_ABSOLUTE.sub(lambda match: _in_sandbox(root, match[0]), text)))
