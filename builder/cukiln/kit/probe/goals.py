"""Choose the targets of a Makefile that make its libraries and none of its programs."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from pathlib import Path

from .commands import Command
from .files import libraries_of, packaged, programs_of

MAX_PREREQUISITES = 40  # each one that is looked at costs a dry run
DryRun = Callable[[Sequence[str]], "tuple[list[Command], bool]"]  # the calls of some goals, and whether any line runs

_RULE = re.compile(r"(?m)(?<!# Not a target:\n)^(\w[\w.+/-]*)::?((?: [^=\n]*)?)$")
_LIBRARY_GOALS = (r"(.*/)?lib[^/]+\.so(\.[\d.]+)?", r"shared|(shared[_-]?)?lib(s|rary|raries)?", r"(.*/)?lib[^/]+\.a")


def prerequisites(database: str) -> dict[str, list[str]]:
    """The prerequisites of each target, counting only targets that the matrix could name."""
    rules = {target: listed.split() for target, listed in _RULE.findall(database)}
    return {
        target: [name for name in listed if name in rules and not name.endswith((".o", ".d"))]
        for target, listed in rules.items()
    }


def default_goal(database: str) -> list[str]:
    return re.findall(r"(?m)^\.DEFAULT_GOAL :?= (\S+)", database)[:1]


def library_goals(database: str) -> list[str]:
    """The targets whose names suggest that they make a library. They are used if the default goal makes none."""
    targets = sorted(prerequisites(database))
    return next(filter(None, ([name for name in targets if re.fullmatch(sign, name)] for sign in _LIBRARY_GOALS)), [])


def without_programs(goals: Sequence[str], database: str, dry_run: DryRun) -> list[str]:
    """Replace each goal that also makes programs by its other prerequisites, in order."""
    rules, wanted = prerequisites(database), set(packaged(libraries_of(dry_run(goals)[0])))
    kept: list[str] = []
    made: set[Path] = set()
    seen: set[str] = set()

    def visit(goal: str) -> None:
        if goal in seen or len(seen) >= MAX_PREREQUISITES:
            return
        seen.add(goal)
        commands, runs = dry_run([goal])
        libraries = wanted.intersection(libraries_of(commands))
        if libraries and programs_of(commands):
            for name in () if libraries <= made else rules.get(goal, ()):
                visit(name)
            is_needed = not libraries <= made  # its own recipe makes one
        elif libraries:
            is_needed = True
        else:  # before the libraries, it may make their directories, their headers or a generator of code
            is_needed = runs and made != wanted and not any(command.is_cuda for command in commands)
        if is_needed:
            kept.append(goal)
            made.update(libraries)

    for goal in goals:
        visit(goal)
    return kept if made == wanted else list(goals)
