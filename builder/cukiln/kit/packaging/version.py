"""Hold the matrix's version against the one that the project gives its own build system."""

from __future__ import annotations

import json
import re
from pathlib import Path

from ..description import WORK, Description
from . import findings


def _text(file: Path) -> str:
    return file.read_text(encoding="latin-1") if file.is_file() else ""


def own_version(description: Description) -> str | None:
    """From CMake's cache, Meson's introspection, autoconf's script or CUTLASS's header."""
    build, source = WORK / "build", Path(description.options.get("subdirectory", "."))
    if description.recipe == "meson":
        return str(json.loads(_text(build / "meson-info/intro-projectinfo.json") or "{}").get("version", ""))
    if description.recipe == "cutlass":
        header = _text(Path("include/cutlass/version.h"))
        return ".".join(re.findall(r"(?m)^#define CUTLASS_(?:MAJOR|MINOR|PATCH) (\d+)", header))
    if description.recipe == "cmake":
        cache = _text(build / "CMakeCache.txt")
        # Where the top project states no version, CMake takes that of the first vendored one that does.
        has_own = re.search(r"(?is)(^|\n)\s*project\s*\([^)]*\bVERSION\b", _text(source / "CMakeLists.txt"))
        match = re.search(r"(?m)^CMAKE_PROJECT_VERSION:STATIC=(.+)", cache) if has_own else None
    else:
        match = re.search(r"(?m)^PACKAGE_VERSION='(.+)'", _text(source / "configure"))
    return match[1] if match and description.recipe != "python" else None


def _release(version: str) -> list[int]:
    """1.2, 1.2.0 and 1.2rc1 are one release."""
    match = re.match(r"v?(\d+(?:\.\d+)*)", version)
    return [int(part) for part in re.sub(r"(\.0+)+$", "", match[1]).split(".")] if match else []


def check(description: Description) -> None:
    if (own := own_version(description)) and _release(own) not in ([], [0], _release(description.version)):
        text = f"the matrix gives the version {description.version}, but the project calls itself {own}"
        findings.report("version-mismatch", "warning", description.name, text, f"set package.version to {own}")
