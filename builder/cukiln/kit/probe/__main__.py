"""Write the answer for the source in the working directory: python -m kit.probe build.json [HEADER...]"""

from __future__ import annotations

import dataclasses
import json
import re
import sys
from pathlib import Path

from ..compiler.settings import Settings
from ..description import Description, Layout
from ..downloads import Download, empty_submodules
from ..engine.service import engine
from ..recipes import values
from . import ANSWER, Answer, cmake, make, meson, python
from .commands import Command, summarise
from .headers import included

_ASK = {"cmake": cmake.ask, "make": make.ask, "meson": meson.ask, "python": python.ask}


def _used_submodules(description: Description, answer: Answer, commands: list[Command]) -> list[Download]:
    """The empty submodules that the error or a command names.

    Many others are only for tests, or replace a system package.
    """
    text = " ".join([answer.error, *(word for command in commands for word in command.words)])
    empty = empty_submodules(Path(), commits=description.options.get("absent", {}))
    names = ((one, re.escape(Path(one["into"]).name)) for one in empty)
    return [one for one, name in names if re.search(rf'/{name}(?![\w.-])|(?<![\w.-]){name}/|-I{name}\b|"{name}"', text)]


def main(description_file: str, *headers: str) -> None:
    description = values.apply(Description.read(Path(description_file)))
    with engine(Settings()) as running:
        answer, commands = _ASK[description.recipe](description, Layout(Path("usr"), Path("usr/lib64")), running)
    answer.headers = included(commands, headers)
    summarise(commands, answer)
    answer.downloads += _used_submodules(description, answer, commands)
    ANSWER.write_text(json.dumps(dataclasses.asdict(answer)), encoding="utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
