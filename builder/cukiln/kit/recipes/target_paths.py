"""Map the build's own directories to their places on a machine that installs the package."""

from __future__ import annotations

import os
import re
import subprocess
from collections.abc import Mapping
from pathlib import Path

from ..compiler import toolkit
from ..compiler.toolkit import TARGET
from ..description import Description, Layout
from ..packaging.tree import entries, remove_if_empty


def own_root() -> tuple[Path, Path] | None:
    """The prefix and the sysroot of a compiler that builds for another system than this one."""
    cxx = toolkit.cxx_compiler()
    sysroot = subprocess.run([cxx, "-print-sysroot"], stdout=subprocess.PIPE, text=True, check=False).stdout.strip()
    return (Path(cxx).parents[1], Path(sysroot).resolve()) if sysroot.strip("/") else None


def paths_on_target(description: Description, layout: Layout) -> dict[str, str]:
    """The directories that only this build has, each with its place on a machine that installs the package."""
    cuda = f"/usr/local/cuda-{description.cuda}"
    targets = {} if toolkit.is_intercepted() else {str(toolkit.home()): cuda}
    if root := own_root():
        prefix, sysroot = root
        targets |= {
            str(prefix / TARGET): f"{cuda}/{TARGET}",
            str(prefix / "bin/nvcc"): f"{cuda}/bin/nvcc",
            **{str(sysroot / name): f"/{layout.libdir}" for name in ("usr/lib64", "usr/lib", "lib64")},
            str(sysroot): "",
            str(prefix / "lib/stubs"): f"{cuda}/{TARGET}/lib/stubs",
            # conda-forge also links the toolkit's libraries into its own directory of libraries.
            **{
                str(prefix / "lib" / library.name): f"{cuda}/{TARGET}/lib/{library.name}"
                for library in sorted((prefix / TARGET).glob("lib/lib*"))
            },
            str(prefix / "lib"): f"/{layout.libdir}",
            str(prefix): f"/{layout.prefix}",
        }
    return targets


def move_to_target(root: Path, targets: Mapping[str, str]) -> None:
    """Move a plug-in that a project installs beside a dependency to that dependency's directory on the target.

    A Python module is left for the audit to reject: it was built for this root's Python, not the distro's.
    """
    for own, target in targets.items():
        home = root / own.lstrip("/")
        files = [path for path in entries(home) if path.is_symlink() or path.is_file()] if home.is_dir() else []
        for path in files:
            new = root / target.lstrip("/") / path.relative_to(home)
            if not re.search(r"/python\d", f"/{path.relative_to(root)}") and not os.path.lexists(new):
                new.parent.mkdir(parents=True, exist_ok=True)
                path.rename(new)
                remove_if_empty(path.parent, root)
