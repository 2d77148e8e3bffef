"""What a planner needs besides compiles: generated files, and Python steps whose results are cached."""

from __future__ import annotations

import json
import os
import pkgutil
import sys
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from .. import KitError
from ..description import WORK
from ..engine.store import Store, key_of
from ..engine.store import sha256 as sha256
from ..process import measured


def tree_digest(files: Iterable[Path]) -> str:
    return sha256("".join(f"{file}\0{sha256(file.read_bytes())}" for file in sorted(files) if file.is_file()))


def write_once(path: Path, text: str) -> Path:
    """Write a file whose name follows from its content. Several planners may do so at once."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("r+b" if path.exists() else "wb") as file:
        file.write(text.encode())
    return path


def remembered(action: Callable[..., None], arguments: dict[str, Any], inputs: str) -> bytes:
    """Run `action(output, **arguments)` in its own process, and cache its output.

    `inputs` identifies all else it reads.
    """
    package, _, name = action.__module__.rpartition(".")
    key = key_of(sha256(pkgutil.get_data(package, f"{name}.py") or b""), action.__name__, arguments, inputs)
    store = Store(Path(os.environ.get("KIT_CACHE") or WORK / "remembered"))
    if (result := store.get(key)) is not None:
        return result
    with tempfile.TemporaryDirectory(dir=WORK) as directory:
        output, request = Path(directory, "output"), Path(directory, "arguments")
        request.write_text(json.dumps(arguments))
        code = f"import json, pathlib, sys; sys.path[:] = {sys.path!r}; import {action.__module__} as module; "
        code += f"module.{action.__name__}(pathlib.Path({str(output)!r}), **json.load(open({str(request)!r})))"
        env = {**os.environ, "PYTHONHASHSEED": "0"}
        if measured([sys.executable, "-B", "-s", "-c", code], capture="none", env=env).code:
            raise KitError(f"the step `{action.__name__}` failed")
        store.put(key, result := output.read_bytes())
    return result
