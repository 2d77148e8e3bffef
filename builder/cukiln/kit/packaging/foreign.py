"""The shared libraries that a `local` build takes from conda-forge: bundle them, or give them the distro's names.

On the other back ends the libraries are the distro's own, and nothing here applies.
"""

from __future__ import annotations

import re
import shutil
from collections.abc import Iterable
from fnmatch import fnmatchcase
from pathlib import Path

from .. import KitError
from ..description import Description, Layout
from ..driver import DRIVER_LIBRARY
from ..process import check
from . import conda, findings
from .deb.depends import linkage
from .tree import LICENCES, entries, is_linked_elf, make_writable, settings

# The C and C++ runtimes, which every distro has. A process must have only one of each.
SYSTEM_LIBRARY = re.compile(
    r"(ld-linux[\w-]*|lib(c|m|mvec|dl|rt|pthread|util|resolv|anl|gcc_s|gomp|atomic|stdc\+\+))\.so"
)


def _is_among(soname: str, globs: Iterable[str]) -> bool:
    return any(fnmatchcase(soname, glob) or fnmatchcase(soname.partition(".so")[0], glob) for glob in globs)


def rename_needed(root: Path, description: Description) -> None:
    renamed = settings(description).get("renamed_libraries")
    for binary in filter(is_linked_elf, entries(root)) if renamed and conda.prefix() else ():
        for old in sorted(set(linkage(binary).needed) & set(renamed or ())):
            make_writable(binary)
            check(["patchelf", "--replace-needed", old, (renamed or {})[old], binary])


def carry(root: Path, description: Description, layout: Layout) -> None:
    """Copy the libraries that `options.carry` names, and those that they need, into a directory of the package's own.

    Every binary was linked with a run path to it.
    """
    globs, prefix = settings(description).get("carry"), conda.prefix()
    if not globs or not prefix:
        return

    def can_carry(soname: str) -> bool:
        is_the_systems = SYSTEM_LIBRARY.match(soname) or re.match(DRIVER_LIBRARY, soname)
        return not is_the_systems and soname not in own and (prefix / "lib" / soname).is_file()

    own = {path.name for path in entries(root)}
    needed = {name for binary in filter(is_linked_elf, entries(root)) for name in linkage(binary).needed}
    outside = sorted(filter(can_carry, needed))
    if unused := [glob for glob in globs if not any(_is_among(name, [glob]) for name in outside)]:
        raise KitError(
            f"options.carry: no installed binary needs a library like {unused[0]}; those that can be bundled "
            f"are: {', '.join(outside) or 'none'}"
        )
    home, left_out = root / layout.libdir / description.name, settings(description).get("never_carried", ())
    home.mkdir(parents=True, exist_ok=True)
    carried = [name for name in outside if _is_among(name, globs)]
    for name in carried:  # the loop appends to the list
        shutil.copyfile(prefix / "lib" / name, home / name)
        (home / name).chmod(0o755)
        further = filter(can_carry, linkage(home / name).needed)
        carried += [one for one in further if one not in carried and not _is_among(one, left_out)]
    for owner in {conda.owner((prefix / "lib" / name).resolve()) for name in carried}:
        if owner and (texts := prefix / conda.LICENCES / owner.name).is_dir():
            place = root / LICENCES / description.name / f"{owner.name}-{owner.version}"
            shutil.copytree(texts, place, copy_function=shutil.copyfile)
        elif owner:
            text = f"the package bundles {owner.name}, but conda-forge does not have its licence text"
            hint = "add it with `install: {license: FILE}` under `package`"
            findings.report("missing-licence", "warning", owner.name, text, hint)
    print(f"-- Carried in /{home.relative_to(root)}: {', '.join(sorted(carried))}", flush=True)
