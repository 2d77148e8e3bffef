"""Empty the caches, without removing anything that a running build uses."""

import os
from collections.abc import Sequence
from pathlib import Path
from time import sleep

from cukiln.common.cache import FAILED, cache_dir, no_new_runs, scratch_dir
from cukiln.errors import InputError, MachineError

AREAS = ("compiles", "toolchains", "downloads", FAILED)


def clean_caches(areas: Sequence[str] = (), *, dry_run: bool = False, wait: bool = False) -> dict[str, int]:
    """Empty these areas, or all, and return the bytes freed in each.

    With `wait`, first wait until no build is running.
    """
    if unknown := [area for area in areas if area not in AREAS]:
        raise InputError(f"there is no cache called {unknown[0]!r}", f"choose from {', '.join(AREAS)}")
    paths = {area: cache_dir("") / area for area in areas or AREAS}
    if links := [path for path in paths.values() if path.is_symlink()]:
        raise InputError(
            f"{links[0]} is a link that cukiln did not make", "name the other caches, and empty it by hand"
        )
    if dry_run:
        return _sizes(paths)
    while True:
        with scratch_dir() as trash:
            with no_new_runs() as runs:
                # Each area is first renamed away, so a killed clean never leaves half a toolchain behind.
                if alone := runs == 1:
                    for area in filter(lambda area: paths[area].exists(), paths):
                        paths[area].rename(trash / area)
            if alone:
                return _sizes({area: trash / area for area in paths})
        if not wait:
            raise MachineError(
                f"another run is using {cache_dir('')}, so nothing was removed",
                "pass --wait to clean when that run ends",
            )
        sleep(1)


def _sizes(paths: dict[str, Path]) -> dict[str, int]:
    """The size of each area. A hard-linked file, which toolchains share with their downloads, counts once."""
    seen = set()
    sizes = dict.fromkeys(paths, 0)
    for area, top in paths.items():
        for directory, _, files in os.walk(top):
            for name in files:
                try:
                    status = Path(directory, name).lstat()
                except FileNotFoundError:  # a dry run may happen while a build is changing the cache
                    continue
                if status.st_ino not in seen:
                    seen.add(status.st_ino)
                    sizes[area] += status.st_size
    return sizes
