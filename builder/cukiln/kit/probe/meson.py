"""Set a Meson project up as the build would, and read its introspection."""

from __future__ import annotations

import json
import re
import shutil
from pathlib import Path
from typing import Any

from ..compiler import wrappers
from ..description import WORK, Description, Layout
from ..downloads import refused_wraps
from ..engine.service import Engine
from ..process import measured
from ..recipes.meson.recipe import BUILD, setup_command
from . import ARCH_NAME, Answer, Switch, error_in
from .commands import Command, from_ninja
from .files import install_rule

_YES_OR_NO = {"boolean": ["false", "true"], "feature": ["disabled", "enabled"]}


def ask(description: Description, layout: Layout, engine: Engine) -> tuple[Answer, list[Command]]:
    env = wrappers.environment(description, engine.env)
    shutil.rmtree(BUILD, ignore_errors=True)
    outcome = measured(setup_command(description, layout, env), env=env)
    answer, source = Answer(), Path(description.options["subdirectory"])
    for option in _declared_options(source, env) if outcome.code else _introspection("buildoptions"):
        _add_option(option, answer)
    if outcome.code:
        answer.error = error_in(outcome.output, r"^.*\bERROR: .*")
        answer.downloads = list(refused_wraps(source))
        return answer, []
    answer.version = _introspection("projectinfo")["version"]
    answer.needs = [found["name"] for found in _introspection("dependencies")]
    answer.optional = re.findall(r"(?m)^(?:Run-time dependency|Library) (\S+) found: NO", outcome.output)
    answer.installs = bool(_introspection("installed"))
    commands = from_ninja(BUILD)
    answer.install = install_rule(commands, source.absolute())
    if "lib" in answer.install:  # libx.so* would also match libx.so.p, the directory of its objects
        globs = answer.install["lib"]
        versioned = [
            f"{one[:-1]}.*[0-9]" for one in globs if one.endswith("*") and any(BUILD.glob(f"{one[:-1]}.*[0-9]"))
        ]
        answer.install["lib"] = [*(one.removesuffix("*") for one in globs), *versioned]
    return answer, commands


def _introspection(what: str) -> Any:
    return json.loads((BUILD / f"meson-info/intro-{what}.json").read_bytes())


def _declared_options(source: Path, env: dict[str, str]) -> Any:
    """The options of a project that cannot be set up. In a project with no language, Meson lists them at once."""
    (bare := WORK / "options").mkdir()
    (bare / "meson.build").write_text("project('options')\n", encoding="utf-8")
    for file in filter(Path.is_file, (source / "meson_options.txt", source / "meson.options")):
        shutil.copyfile(file, bare / "meson.options")
    lines = measured(["meson", "introspect", "--buildoptions", bare / "meson.build"], env=env).output.splitlines()
    return next((json.loads(line) for line in lines if line.startswith("[{")), [])


def _add_option(option: dict[str, Any], answer: Answer) -> None:
    name, value, choices = option["name"], option["value"], option.get("choices", [])
    if option["section"] != "user" or ":" in name:  # of a subproject
        return
    value = ",".join(value) if isinstance(value, list) else json.dumps(value).strip('"')
    if pair := _YES_OR_NO.get("feature" if choices == ["enabled", "disabled", "auto"] else option["type"]):
        answer.switches[name] = Switch(value, pair, True)
    elif ARCH_NAME.fullmatch(name):
        answer.arch_variables[name] = value
    elif choices:
        answer.switches[name] = Switch(value, choices)
