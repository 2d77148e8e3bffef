"""Paths and globs as a matrix writes them: absolute, or under the prefix, with `lib` for the library directory."""

from __future__ import annotations

import re
from pathlib import Path

from ..description import Layout

_WILDCARDS = {"**/": "(?:[^/]+/)*", "**": ".*", "*": "[^/]*", "?": "[^/]"}


def resolve(written: str, layout: Layout) -> Path:
    """The path on the target, relative to its root."""
    first, _, rest = written.partition("/")
    if not first:
        return Path(rest)
    if first == "etc":
        return Path(written)
    return layout.libdir / rest if first in ("lib", "lib64") else layout.prefix / written


def glob_pattern(written: str, layout: Layout) -> re.Pattern[str]:
    """Compile a glob. `*` and `?` stay within one directory, and `**` does not. `lib` also matches a literal `lib`."""

    def translate(part: re.Match[str]) -> str:
        if part[0].startswith("[") and len(part[0]) > 2:
            members = re.sub(r"[^\w-]", lambda odd: re.escape(odd[0]), part[0][1:-1].removeprefix("!"))
            return f"[{'^/' * part[0].startswith('[!')}{members}]"
        return _WILDCARDS.get(part[0]) or re.escape(part[0])

    spellings = {str(resolve(written, layout))}
    if not written.startswith("/"):
        spellings.add(str(Path(written) if written.startswith("**") else layout.prefix / written))
    parts = r"\*\*/?|\[!?(?:[^\]/-]|(?<=\w)-(?=\w))+\]|."
    return re.compile("|".join(re.sub(parts, translate, one) for one in sorted(spellings)), re.DOTALL)


def matched_part(pattern: re.Pattern[str], path: Path) -> Path | None:
    """The outermost of a path and its directories that a glob matches."""
    return next((one for one in [*reversed(path.parents), path][1:] if pattern.fullmatch(str(one))), None)
