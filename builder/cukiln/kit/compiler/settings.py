"""What a cell asks of its compiler calls. The kit writes it to a file, which each call reads."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from ..description import Description

VARIABLE = "KIT_SETTINGS"  # names the file


class Settings(NamedTuple):
    archs: Sequence[str] = ()
    replace_archs: bool = False  # whether they replace the archs that a call names
    keep_native: bool = False
    headers: Sequence[str] = ()  # included ahead of every C++ and CUDA source
    stand_in: str = ""  # the directory of the stand-in toolkit, if the build uses one
    watch: str = ""  # the socket on which to report calls that ignore the cell's settings

    # Some build systems have no standard way to receive flags, so these are added to each call.
    compilers: Mapping[str, str] = {}  # the real programs behind gcc, g++, cc and c++; empty if no flags are added
    host: Sequence[str] = ()  # for every compile of host code
    search: Sequence[str] = ()  # directories of headers, after the project's own
    link: Sequence[str] = ()
    libraries: Sequence[str] = ()  # -L and -l options, after the project's own
    nvcc: Sequence[str] = ()
    cudart: str = "static"

    @classmethod
    def of(cls, description: Description) -> Settings:
        options, archs = description.options, list(map(str, description.archs))
        return cls(
            archs,
            replace_archs=options.get("replace_archs", False),
            keep_native=options.get("keep_native", False),
            headers=options.get("include_headers", ()),
        )

    @classmethod
    def read(cls, environ: Mapping[str, str] = os.environ) -> Settings:
        try:
            return cls(**json.loads(Path(environ[VARIABLE]).read_bytes()))
        except (KeyError, FileNotFoundError):  # a spec calls nvcc before its %build
            return cls()

    def write(self, environ: Mapping[str, str]) -> None:
        Path(environ[VARIABLE]).write_text(json.dumps(self._asdict()), encoding="utf-8")
