"""The recipe's phases one at a time, for the %cmake, %cmake_build, %cmake_install and %ctest macros of a spec.

python -m kit.recipes.cmake build.json PREFIX LIBDIR PHASE [ARGUMENT...]
"""

from __future__ import annotations

import os
import sys
from pathlib import Path

from ... import KitError
from ...compiler.nvcc import check_release
from ...compiler.settings import Settings
from ...compiler.toolkit import plain_path
from ...description import WORK, Description, Layout
from ...engine.service import engine
from .. import values
from . import in_spec, recipe


def main(description_file: str, prefix: str, libdir: str, phase: str, *more: str) -> None:
    description = values.apply(Description.read(Path(description_file)))
    if phase == "configure":
        check_release(description.cuda)
        WORK.mkdir(exist_ok=True)
        source, build, others = in_spec.split_arguments(more)
        if (named := os.environ.get("KIT_SRCDIR", "")) not in ("", "."):
            source = source or named
        if source and (source != "." or Path("CMakeLists.txt").is_file()):
            description.options["subdirectory"] = source
        layout = Layout(Path(prefix.lstrip("/")), Path(libdir.lstrip("/")))
        with engine(Settings.of(description)) as running:
            recipe.configure(description, layout, running, others)
        in_spec.offer_build_directory(
            build, [sys.executable, "-Bsm", "kit.recipes.cmake", description_file, prefix, libdir]
        )
    elif phase == "build":
        with engine(Settings.of(description)) as running:
            recipe.compile_targets(description, running, more)
    elif phase == "install":
        recipe.install(Path(more[0]), ["--strip", *more[1:]])
    else:
        recipe.test(description, more)


if __name__ == "__main__":
    os.environ["PATH"] = plain_path()
    try:
        main(*sys.argv[1:])
    except (KitError, OSError) as error:
        sys.exit(f"error: {error}")
