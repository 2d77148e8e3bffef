"""Which of a project's libraries the matrix lists under `package.install`."""

from __future__ import annotations

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from ...description import Description

_ALIAS = re.compile(r"(?m)^build (\w[\w.+-]*): phony (\S+)$")


def target_files(build: Path) -> dict[str, str]:
    """The file of each of CMake's targets, by Ninja's alias for it. A failed configuration has none."""
    rules = build / "build.ninja"
    return dict(_ALIAS.findall(rules.read_text(encoding="utf-8", errors="replace"))) if rules.is_file() else {}


def not_listed(helpers: Sequence[str], description: Description, build: Path) -> list[str]:
    """Leave out the targets that the matrix packages as shared libraries: they must not become static."""
    install = description.options.get("install", {})
    globs = [Path(glob).name for listed in install.values() for glob in listed if ".so" in glob]
    files = target_files(build) if globs else {}
    names = {helper: Path(files.get(helper, f"lib{helper}.so")).name for helper in helpers}
    return [helper for helper, name in names.items() if not any(fnmatchcase(name, glob) for glob in globs)]
