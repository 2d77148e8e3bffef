"""Known errors and what to do about each. The YAML files beside this one list them; the first match wins."""

import re
from collections.abc import Collection
from functools import cache
from pathlib import Path
from typing import NamedTuple

import msgspec
import yaml

from cukiln.common.text import clip

FILES = ("cuda", "compilers", "linkers", "build_tools", "packaging", "python", "other_languages")
MAX_VALUE = 80
_QUOTES = str.maketrans("‘’`“”", "'''\"\"")  # noqa: RUF001


class Advice(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A known error and its hint. In the patterns, ' matches any single quote; {1} or {name} is a matched group."""

    says: str  # an expression that the error's line must fit
    then: str = ""  # one that the line and those that continue it must fit, joined by spaces
    near: str = ""  # one that the lines around it must fit
    unless: str = ""  # one that the lines around it must not fit
    under: tuple[str, ...] = ()  # the log must show one of these build systems or platforms
    not_under: tuple[str, ...] = msgspec.field(default=(), name="not-under")
    fallback: bool = False  # a known header for the name that the error misses comes first
    hint: str
    hints: dict[str, str] = {}  # in place of `hint`, for single systems
    example: str  # the error, and any further lines that it takes


class Found(NamedTuple):
    advice: Advice
    values: dict[str, str]


@cache
def all_advice() -> tuple[Advice, ...]:
    texts = (Path(__file__).with_name(f"{name}.yaml").read_bytes() for name in FILES)
    return tuple(one for text in texts for one in msgspec.convert(yaml.load(text, yaml.CSafeLoader), list[Advice]))


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    """Compile a pattern once. There are more patterns than the `re` module's own cache holds."""
    return re.compile(pattern, re.MULTILINE)


def find_advice(line: str, paragraph: str, near: str, systems: Collection[str]) -> Found | None:
    line, paragraph, near = (text.translate(_QUOTES) for text in (line, paragraph, near))
    for advice in all_advice():
        fits_system = not advice.under or any(system in systems for system in advice.under)
        if not fits_system or any(system in systems for system in advice.not_under):
            continue
        if not (said := _compiled(advice.says).search(line)):
            continue
        further = [_compiled(advice.then).search(paragraph), _compiled(advice.near).search(near)]
        if all(further) and not (advice.unless and _compiled(advice.unless).search(near)):
            # Of alternatives, one group has matched, so the numbers count only those that have.
            values = {str(number): text for number, text in enumerate(filter(None, said.groups()), 1)}
            values |= {name: text for found in further if found for name, text in found.groupdict().items() if text}
            return Found(advice, {name: clip(text, MAX_VALUE) for name, text in values.items()})
    return None
