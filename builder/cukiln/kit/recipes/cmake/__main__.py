"""The recipe's phases one at a time, for the %cmake, %cmake_build, %cmake_install and %ctest macros of a spec.

python -m kit.recipes.cmake build.json PREFIX LIBDIR PHASE [ARGUMENT...]
"""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ... import KitError
from ...compiler.nvcc import check_release
from ...description import WORK, Description, Layout
from ...engine.service import TOOLKIT, Engine, drop_ccache_links, engine
from ...main import limits
from .. import values
from . import in_spec, recipe


@contextmanager
def _engine() -> Iterator[Engine]:
    """A spec may be in any directory. The source's root and nvcc stay those that its %build began with."""
    outer = {name: os.environ[name] for name in ("KIT_SOURCE", "GIT_CEILING_DIRECTORIES") if name in os.environ}
    if "KIT_SOURCE" in outer:
        outer["PATH"] = f"{outer['KIT_SOURCE'] / TOOLKIT}/bin:{os.environ['PATH']}"
    with engine(*limits()) as running:
        yield running._replace(env={**running.env, **outer})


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
        with _engine() as running:
            recipe.configure(description, layout, running, others)
        in_spec.offer_build_directory(
            build, [sys.executable, "-Bsm", "kit.recipes.cmake", description_file, prefix, libdir]
        )
    elif phase == "build":
        with _engine() as running:
            recipe.compile_targets(description, running, more)
    elif phase == "install":
        recipe.install(Path(more[0]), ["--strip", *more[1:]])
    else:
        recipe.test(description, more)


if __name__ == "__main__":
    drop_ccache_links()
    try:
        main(*sys.argv[1:])
    except (KitError, OSError) as error:
        sys.exit(f"error: {error}")
