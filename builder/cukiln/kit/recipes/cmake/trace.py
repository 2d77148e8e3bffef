"""Read CMake's trace of a configuration: every command that ran, with its arguments expanded."""

from __future__ import annotations

import json
import re
import resource
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from ...description import WORK

MAX_BYTES = 256 << 20  # a loop over a large variable, as to embed a file, would fill the disk


def limit_size() -> None:
    """In CMake's own process: have the kernel end it when its trace is full."""
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(ValueError):  # a lower limit holds already
        resource.setrlimit(resource.RLIMIT_FSIZE, (MAX_BYTES, MAX_BYTES))


def is_whole(trace: Path) -> bool:
    return trace.stat().st_size < MAX_BYTES


def options(trace: Path) -> list[str]:
    return ["--trace-expand", "--trace-format=json-v1", f"--trace-redirect={trace.absolute()}"]


def without_notices(output: bytes) -> bytes:
    return re.sub(rb"(?m)^(Put cmake in trace mode|Running with .*trace output|Trace will be written).*\n", b"", output)


def calls(trace: Path, *signs: str) -> Iterator[tuple[str, list[str]]]:
    """Each command's lower-case name and its arguments, from the lines that contain one of these words in any case."""
    text = trace.read_bytes().rpartition(b"\n")[0] + b"\n"  # the last line may be cut short
    lower = text.lower()  # far faster than a search that ignores case
    found = (match for sign in signs for match in re.finditer(re.escape(sign.encode().lower()), lower))
    for start in sorted({lower.rfind(b"\n", 0, match.start()) + 1 for match in found}):
        call = json.loads(text[start : text.index(b"\n", start)].decode(errors="replace"), strict=False)
        words = [word for argument in call["args"] for word in argument.split(";") if word]
        if words and Path(call["file"]).parent.name != WORK.name:  # cukiln's own defaults are traced too
            yield call["cmd"].lower(), words
