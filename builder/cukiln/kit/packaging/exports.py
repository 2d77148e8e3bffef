"""What the installed CMake and pkg-config files need from other packages."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from pathlib import Path

# The statements that pass a dependency on to projects that use the package.
_CMAKE_USES = re.compile(
    r"""(?imx) \b(?:find_dependency|find_package|target_link_libraries)\s*\((?![^)]*\bQUIET\b)[^)]*
      | \b(?:INTERFACE_(?:LINK_LIBRARIES|LINK_DIRECTORIES|INCLUDE_DIRECTORIES)|IMPORTED_LINK_INTERFACE_\w+)
        \s+(?:"[^"]*"|\S+)
      | \b_(?:cmake_)?import_check_files_for_.*"""
)
_PKG_CONFIG_USES = re.compile(r"(?im)^(?:Libs|Cflags|Requires|Requires\.private)\s*:.*")


def _uses(file: Path) -> list[str]:
    text = re.sub(r"(?m)^\s*#.*", "", file.read_text(encoding="latin-1"))
    if file.suffix == ".cmake":
        return _CMAKE_USES.findall(text)
    for name, value in reversed(re.findall(r"(?m)^(\w+)\s*=\s*(.*)", text)):
        text = text.replace(f"${{{name}}}", value, 20)
    return _PKG_CONFIG_USES.findall(text)


def needed_packages(files: Iterable[Path], signs: Mapping[str, str]) -> list[str]:
    """The packages that the exports use. `signs` has a regular expression for each, which matches such a statement."""
    exports = [file for file in files if file.suffix in (".cmake", ".pc") and file.is_file() and not file.is_symlink()]
    # A find module runs only when it is asked for.
    uses = "\n".join(use for file in exports if not file.name.startswith("Find") for use in _uses(file))
    return sorted(package for package, sign in signs.items() if re.search(sign, uses, re.IGNORECASE))
