"""Configure a Make project as the build would, and read make's database and a dry run."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from ..compiler import wrappers
from ..description import Description, Layout
from ..engine.service import Engine
from ..process import Outcome, measured
from ..recipes.make.recipe import configure_commands, configured, has_target, rules, source_directory
from . import ARCH_NAME, Answer, Switch, error_in, goals
from .commands import Command, parse
from .files import install_rule, libraries_of, programs_of

_COMPARED = re.compile(r"""\bifn?eq\s*[("']\s*(?:\$\(strip )?\$[({](\w+)[)}]\)?["']?\s*[, ]\s*["']?([\w-]+)""")
_YES_OR_NO = (["0", "1"], ["no", "yes"], ["false", "true"], ["OFF", "ON"], ["off", "on"])
# Variables that are not options of the project: make's own, and those that the Makefile computes or overrides.
_VARIABLE = re.compile(r"(?m)^# (?:makefile|command line).*\n(\w+) :?= ?(.*)")
_USUAL_PLACES = r"[({](DESTDIR|PREFIX|INSTALL_PREFIX|prefix|libdir)[)}]"
_REFERENCE = r"\$[({](\w+)[)}]"
_STOPPED = r"^(?:\S+:\d+: \*\*\* .*|.*: (?:command not found|No such file or directory))$"


def ask(description: Description, layout: Layout, engine: Engine) -> tuple[Answer, list[Command]]:
    source = source_directory(description)
    env = {**wrappers.environment(description, engine.env), "LC_ALL": "C"}
    has_script = False
    for step in configure_commands(description, layout, env):
        has_script, outcome = True, measured(step, cwd=source, env=env)
        if outcome.code:
            return Answer(error=error_in(outcome.output, r"^.*\berror: .*")), []
    command = configured(description, layout, env, has_script).command()
    database, targets = rules(command, env), description.options["targets"]

    @cache
    def listing(*names: str) -> Outcome:
        return measured([*command, "--dry-run", "--keep-going", "-w", *names], env=env)

    def dry_run(names: Sequence[str]) -> tuple[list[Command], bool]:
        text = listing(*names).output
        return list(parse(text, source.absolute())), bool(re.search(r"(?m)^(?!\S*make(\[\d+\])?: ).", text))

    # The default goal may make only a demo, or print the other goals.
    if not (targets or libraries_of(dry_run([])[0]) or has_target(database, "install")):
        targets = goals.library_goals(database)
    outcome, commands = listing(*targets), dry_run(targets)[0]
    answer = Answer(installs=has_target(database, "install"), prefixes=[] if has_script else _prefixes(database))
    # A dry run also fails for want of a file that the real one would have made by then.
    if outcome.code and (not commands or re.search(r"(?m)^\S+:\d+: \*\*\* ", outcome.output)):
        answer.error = error_in(outcome.output, _STOPPED)
    answer.goals, default = list(targets), goals.default_goal(database)
    if libraries_of(commands) and programs_of(commands):
        chosen = goals.without_programs(targets or default, database, dry_run)
        answer.goals = [] if default and default[0] in chosen else chosen
        commands = commands if answer.installs else dry_run(answer.goals)[0]  # ignore what only a program needs
    answer.install = install_rule(commands, source.absolute())
    # Makefiles that the top one calls recursively have variables too.
    below = sorted({Path(name) for name in re.findall(r"(?m)^make\[1\]: Entering directory '(.*)'", outcome.output)})
    for directory in () if has_script else (*below[:8], source):
        _add_variables(
            database if directory == source else rules(["make", "-C", str(directory)], env), directory, answer
        )
    return answer, commands


def _prefixes(database: str) -> list[str]:
    """The variables that the install rule copies into, unless they derive from those that cukiln sets."""
    rule = "".join(re.findall(r"(?m)^install[\w-]*:.*(?:\n.+)*", database))
    values = dict(_VARIABLE.findall(database))
    used = set(re.findall(r"\$[({](\w*(?i:install|prefix|dest)\w*)[)}]/(?:lib|include|bin)", rule))
    return sorted(name for name in used if not re.search(_USUAL_PLACES, f"({name}) {values.get(name)}"))


def _add_variables(database: str, directory: Path, answer: Answer) -> None:
    values = dict(_VARIABLE.findall(database))
    files = (directory / name for name in values.get("MAKEFILE_LIST", "").split() if not name.endswith(".d"))
    text = "\n".join(file.read_text(encoding="latin-1") for file in files if file.is_file())
    choices = defaultdict(list)
    for name, value in [*_COMPARED.findall(text), *((name, "1") for name in re.findall(r"\bifn?def\s+(\w+)", text))]:
        choices[name].append(value)
    for name, listed in choices.items():
        value = values.get(name, "").strip()  # a value that is a path or a program's name is not a boolean
        pair = next((pair for pair in _YES_OR_NO if {*listed, value} <= {*pair, ""}), None)
        answer.switches[name] = Switch(value or (pair or [""])[0], pair or listed, bool(pair))
    used = {name for name in re.findall(_REFERENCE, text) if ARCH_NAME.fullmatch(name)}
    # A variable set with ?= is meant to be overridden. Any other counts only if its value uses no other variable.
    offered = used & set(re.findall(r"(?m)^\s*(?:export\s+)?(\w+)\s*\?=", text))
    for name in sorted(offered or used):
        definitions = re.findall(rf"(?m)^\s*{name}\s*[:+]?=(.*)", text)
        if offered or (len(definitions) <= 1 and used.isdisjoint(re.findall(_REFERENCE, "".join(definitions)))):
            answer.arch_variables[name] = values.get(name, "")
