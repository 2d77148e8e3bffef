"""Build a project's wheel with its own back end, and finish it."""

from __future__ import annotations

import json
import shutil
from pathlib import Path
from typing import Any

from ... import KitError
from ...description import Description, Layout
from ...engine.parts import end_of_compiles
from ...engine.service import Engine
from ...process import measured
from .. import project
from .finish import finish
from .front_end import ASKED, BUILT, FrontEnd


def arrange() -> None:
    """Do nothing: the source is used as it was unpacked."""


def plan(description: Description) -> dict[str, Any]:
    """An empty plan: the project decides what is compiled, and only once it runs."""
    return {"units": [], "left_out": [], "promoted": []}


def build(description: Description, layout: Layout, engine: Engine) -> None:
    front_end = FrontEnd(description, engine)
    print(f"Building the wheel with {front_end.back_end}", flush=True)
    shutil.rmtree(BUILT, ignore_errors=True)
    if measured(front_end.build_command, "none", env=front_end.env).code:
        raise KitError(f"{front_end.back_end} could not build the wheel{_unmet(front_end)}")
    end_of_compiles()
    finish(next(BUILT.glob("*.whl")), description)


def _unmet(front_end: FrontEnd) -> str:
    """Name the build requirements that the lock lacks. The source may have changed since the lock was written."""
    if front_end.back_end == "setuptools" or measured(front_end.ask_command, env=front_end.env).code:
        return ""  # to ask setuptools would run setup.py again, and its own message names what it lacks
    asked = json.loads(ASKED.read_bytes())
    unmet = ", ".join(text for text, is_met in asked.items() if not is_met and ";" not in text)
    return unmet and f"; it asks for {unmet}, which the lock lacks: run `cukiln lock --update`"


def project_version(description: Description) -> str | None:
    """A wheel takes its version from the project, so there is nothing to compare."""
    return None


def archs_hint(description: Description, directory: Path) -> str:
    return project.archs_hint("env", offer_replace=not description.options.get("replace_archs"))
