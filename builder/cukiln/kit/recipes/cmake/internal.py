"""Find a project's internal helper libraries.

cukiln asks for shared libraries. That would also turn a helper that is static by default, and so is never installed,
into a shared library that is in no package. CMake's trace of a first configuration shows which these are.
"""

from __future__ import annotations

import re
from pathlib import Path

from .trace import calls, is_whole

_TYPES = {"STATIC", "SHARED", "MODULE", "OBJECT", "INTERFACE", "UNKNOWN", "IMPORTED", "ALIAS"}
_TRUE = {"1", "ON", "YES", "TRUE", "Y"}


def internal_libraries(trace: Path) -> list[str]:
    """The libraries that have no type of their own and no install rule."""
    untyped: set[str] = set()
    installed: set[str] = set()
    for command, (first, *rest) in calls(trace, "add_library", "install", "BUILD_SHARED_LIBS"):
        if command == "add_library" and _TYPES.isdisjoint(rest[:2]):
            untyped.add(first)
        elif command == "install":
            installed.update(rest if first == "TARGETS" else re.findall(r"\$<TARGET_\w*FILE:([^>]+)>", " ".join(rest)))
        elif command in ("function", "macro") and first.lower() == "add_library":
            return []  # CMake cannot wrap a command twice
        elif command in ("option", "set") and first == "BUILD_SHARED_LIBS" and not untyped:
            value = rest[-1:] if command == "option" else rest[:1]
            if value and value[0].upper() in _TRUE:
                return []  # the project itself wants them shared
    # If the trace was cut off, install rules may be missing from it.
    return sorted(untyped - installed) if is_whole(trace) else []
