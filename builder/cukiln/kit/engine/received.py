"""The project's cache in `build --parts`: its own entries first, and then those of each part (`parts/`)."""

from __future__ import annotations

from pathlib import Path

from .manifest import Entry, ProjectCache
from .paths import Paths

RECEIVED = Path("/opt/engine/parts")  # cukiln mounts it. Each directory in it has the entries of one part


class CacheWithParts(ProjectCache):
    def get(self, key: str) -> Entry | None:
        """An entry from a part is kept, so that the next build finds it, and so do the next build's parts."""
        if entry := super().get(key):
            return entry
        for directory in sorted(RECEIVED.iterdir()):
            if entry := ProjectCache(directory, self.paths).get(key):
                self.put(key, entry.inputs, entry.facts, entry.files)
                return entry
        return None


def project_cache(paths: Paths) -> ProjectCache | None:
    return (CacheWithParts if RECEIVED.exists() else ProjectCache).open(paths)
