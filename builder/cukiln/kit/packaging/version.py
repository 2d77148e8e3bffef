"""Warn if the matrix's version differs from the one in the project's build files."""

from __future__ import annotations

import re

from ..description import Description
from . import findings


def _release(version: str) -> list[int]:
    """A version's numeric part without trailing zeros, so that 1.2, 1.2.0 and 1.2rc1 compare equal."""
    match = re.match(r"v?(\d+(?:\.\d+)*)", version)
    return [int(part) for part in re.sub(r"(\.0+)+$", "", match[1]).split(".")] if match else []


def check(description: Description, own: str | None) -> None:
    """`own` is the project's version. One that is missing, 0 or no number is not compared."""
    if own and _release(own) not in ([], [0], _release(description.version)):
        text = f"the matrix gives the version {description.version}, but the project's build files say {own}"
        findings.report("version-mismatch", "warning", description.name, text, f"set package.version to {own}")
