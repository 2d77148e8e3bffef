"""Ask the CMake of a Python project. Its back end runs until it starts CMake, and that command is then configured."""

from __future__ import annotations

import json
from pathlib import Path

from ..description import Description, Layout
from ..engine.service import Engine
from ..process import measured
from ..recipes.cmake.recipe import BUILD
from ..recipes.python.cmake_command import ONLY_RECORD, RECORDED
from ..recipes.python.front_end import FrontEnd
from . import Answer, error_in
from .cmake import ask_configured
from .commands import Command


def ask(description: Description, layout: Layout, engine: Engine) -> tuple[Answer, list[Command]]:
    front_end = FrontEnd(description, engine)
    outcome = measured(front_end.build_command, env={**front_end.env, ONLY_RECORD: "1"})
    if not RECORDED.exists():
        return Answer(error=error_in(outcome.output, r"^[\w.]*(?:Error|Exception): .*") if outcome.code else ""), []
    directory, command, env = json.loads(RECORDED.read_bytes())
    Path(directory).mkdir(parents=True, exist_ok=True)  # the back end may have removed it
    return ask_configured([*command, "-B", str(BUILD.absolute()), "-G", "Ninja"], env, description)
