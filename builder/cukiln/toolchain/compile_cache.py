"""The compile cache: the results of actions, which all projects share, and a private part for each project.

A build can write only to its own project's part. The shared part is filled by the broker, outside the sandbox.
"""

import os
from pathlib import Path

from cukiln.common.cache import cache_dir
from cukiln.common.files import digest
from cukiln.matrix.model import Matrix

MOUNT = "/cache"


def _part(name: str, shared: bool, scratch: Path) -> Path:
    """A directory of the cache.

    With caching off, a run gets a temporary one, so that its cells still share compiles.
    """
    path = (cache_dir("compiles") if shared else scratch / "compiles") / name
    path.mkdir(parents=True, exist_ok=True)
    return path


def directory(matrix: Matrix, shared: bool, scratch: Path) -> Path:
    """The part that a matrix's builds may write to. It is keyed by the matrix's path, because names are not unique."""
    return _part(f"projects/{digest(os.fsencode(matrix.path.resolve()))[:16]}", shared, scratch)


def actions(shared: bool, scratch: Path) -> Path:
    return _part("actions", shared, scratch)


def environment(toolchain_id: str, at: str = MOUNT) -> dict[str, str]:
    """The variables that make the kit cache at `at`."""
    return {"CUKILN_TOOLCHAIN_ID": toolchain_id, "KIT_CACHE": at}
