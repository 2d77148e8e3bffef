"""Find the build machine's paths in a text file."""

import re
from typing import NamedTuple

from cukiln.formats.binary import SURROUNDINGS, build_paths, surroundings

_CONFIGURATION = (".pc", ".cmake", ".la")  # files whose paths other builds will follow
_IN_EXPORTED_TARGET = re.compile(rf"(?m)^\s*(INTERFACE|IMPORTED)_\w+ .*[\";:]{SURROUNDINGS}\b".encode())


class Mention(NamedTuple):
    paths: list[str]
    is_followed: bool  # a program will use the path. In other files it may only be a record of the build


def find_mention(name: str, data: memoryview) -> Mention | None:
    own = surroundings(data)
    paths = sorted({*own, *(build_paths(data) if name.endswith(_CONFIGURATION) else ())})
    if name.endswith(".cmake"):
        is_followed = bool(own and _IN_EXPORTED_TARGET.search(data))
    else:
        is_used = name.endswith((".pc", ".la")) or name.startswith("etc/") or bytes(data[:2]) == b"#!"
        is_followed = bool(own and is_used and surroundings(memoryview(re.sub(rb"(?m)^\s*#(?!!).*", b"", data))))
    return Mention(paths, is_followed) if paths else None
