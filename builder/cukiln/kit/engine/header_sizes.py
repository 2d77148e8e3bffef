"""How much of a source's preprocessed text each header brings in, for the report. A front end's time follows that."""

from __future__ import annotations

import os
from collections import Counter

from ..description import SOURCE_ROOT
from .preprocessed import is_projects, runs

_LISTED = 10  # headers for each source


def largest_headers(preprocessed: bytes) -> dict[str, int]:
    """The headers that the project's own files include, each with its bytes and those of all that it includes."""
    sizes: Counter[bytes] = Counter()
    entered: list[tuple[bytes | None, int]] = []  # each open header, if it is to be listed, and where it began
    position, includer = 0, b""
    for _, file, flags, lines in runs(preprocessed):
        if flags[:2] == b" 1":
            entered.append((file if is_projects(includer) else None, position))
        elif flags[:2] == b" 2" and entered:
            header, start = entered.pop()
            if header:
                sizes[header] += position - start
        position, includer = position + len(lines), file
    return {_as_included(file): size for file, size in sizes.most_common(_LISTED) if size}


def _as_included(quoted: bytes) -> str:
    """A header's path from its `include` directory, or else from the source root."""
    path = os.path.normpath(quoted[1:-1].decode(errors="replace"))
    return f"/{path}".rpartition("/include/")[2].lstrip("/").removeprefix(f"{SOURCE_ROOT[1:]}/")
