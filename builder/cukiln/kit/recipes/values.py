"""Fill in the placeholders that only the build can know, and set the matrix's environment variables."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import Any

from ..compiler import toolkit
from ..description import Description

_DIRECTORY = re.compile(r"(?<!\$)\{(source|toolkit)\}")


def _filled(value: Any, directories: dict[str, Path]) -> Any:
    if isinstance(value, dict):
        return {name: _filled(one, directories) for name, one in value.items()}
    if isinstance(value, list):
        return [_filled(one, directories) for one in value]
    return _DIRECTORY.sub(lambda match: str(directories[match[1]]), value)


def apply(description: Description) -> Description:
    """Return the description with `{source}` and `{toolkit}` filled in, and export its environment variables."""
    # CMake is told of nvcc and the launcher, so it needs no stand-in.
    cuda = toolkit.installed() if description.recipe == "cmake" else toolkit.home()
    options: Any = dict(description.options)
    for key in {"cmake", "make", "configure", "meson", "env"} & options.keys():
        options[key] = _filled(options[key], {"source": Path.cwd(), "toolkit": cuda})
    os.environ.update(options.get("env", {}))
    return description._replace(options=options)
