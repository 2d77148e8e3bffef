"""The dependency file of `nvcc -MD`. nvcc makes it of the preprocessor's line markers, and so does this."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from pathlib import Path

from ..compiler.command import Command

_ENTERS_FILE = re.compile(rb'\n# 1 "([^<\n][^\n]*)" 1( 3)?')


def included_files(preprocessed: bytes) -> dict[str, bool]:
    """The headers in the order of their first inclusion, each with whether it is a system header."""
    files: dict[bytes, bool] = {}
    for name, system_flag in _ENTERS_FILE.findall(preprocessed):
        files[name] = files.get(name, True) and bool(system_flag)
    return {os.fsdecode(re.sub(rb'\\(["\\])', rb"\1", name)): is_system for name, is_system in files.items()}


def dependency_text(command: Command, included: Iterable[dict[str, bool]]) -> str:
    """`included` has the headers of each run of the preprocessor, in nvcc's order."""
    source, takes_system = command.sources[0].path, not command.has("-MMD")
    headers = (name for files in included for name, is_system in files.items() if takes_system or not is_system)
    names = [name.replace(" ", "\\ ") for name in dict.fromkeys([source, *headers])]
    target = command.value("-MT") or command.value("-o") or f"{Path(source).stem}.o"
    if directory := command.value("-odir"):  # even before a target that -MT or -o names
        target = f"{directory}/{target}"
    phony = "".join(f"\n{name}:\n" for name in names[1:]) if command.has("-MP") else ""
    return f"{target} : " + " \\\n    ".join(names) + f"\n{phony}"
