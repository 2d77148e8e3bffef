"""Load the rules: those in the YAML files beside this one, and the user's own."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cache, cached_property
from pathlib import Path

import msgspec
import yaml

from cukiln.errors import InputError
from cukiln.logs.rules.keywords import Found, LineStarts
from cukiln.logs.rules.schema import AT_THE_END, Role, Rule, RuleFile

MAX_FILE = 1 << 20
MAX_DEPTH = 8
# The first rule that fits a line claims it, so the specific files come before the general ones.
BUILT_IN = (
    "structure",
    "endings",
    "systems",
    "resources",
    "tests",
    "gpu",
    "packaging",
    "compilers",
    "tools",
    "general",
    "hazards",
)

# In rule order, each rule whose words occur, with the ascending offsets at which they end.
Candidates = list[tuple[Rule, list[int]]]


class RuleSet:
    def __init__(self, files: Iterable[RuleFile]) -> None:
        files = list(files)
        self.rules = [rule for file in files for rule in file.rules]
        self.silence = [silence for file in files for silence in file.silence]
        self._owners: defaultdict[bytes, list[int]] = defaultdict(list)
        for index, rule in enumerate(self.rules):
            for word in rule.words if rule.role not in ("line-start", *AT_THE_END) else ():
                self._owners[word].append(index)
        self.words = tuple(self._owners)

    def with_role(self, *roles: Role) -> list[Rule]:
        return [rule for rule in self.rules if rule.role in roles]

    def candidates(self, found: Found) -> Candidates:
        ends: dict[int, list[int]] = {}
        for word, offsets in found.items():
            for index in self._owners.get(word, ()):
                ends[index] = sorted(ends[index] + offsets) if index in ends else offsets
        return [(self.rules[index], ends[index]) for index in sorted(ends)]

    @cached_property
    def _line_starts(self) -> LineStarts:
        return LineStarts(self.rules)

    def breaks(self, flat: bytes) -> list[int]:
        """Return the spaces that were newlines."""
        return self._line_starts.find(flat)


def load_rules(paths: Iterable[Path] = ()) -> RuleSet:
    """Return the built-in rules, with those of the given files ahead of them."""
    own = [_read_user_file(path) for path in paths]
    return RuleSet([*own, *_built_in()]) if own else _default()


@cache
def _default() -> RuleSet:
    return RuleSet(_built_in())


@cache
def _built_in() -> tuple[RuleFile, ...]:
    return tuple(_parse(Path(__file__).with_name(f"{name}.yaml").read_bytes()) for name in BUILT_IN)


def _parse(text: bytes) -> RuleFile:
    return msgspec.convert(yaml.load(text, yaml.CSafeLoader) or {}, RuleFile)


def _read_user_file(path: Path) -> RuleFile:
    try:
        with path.open("rb") as stream:
            text = stream.read(MAX_FILE + 1)
        _check_limits(text)
        file = _parse(text)
        for rule in file.rules:
            _check_rule(rule)
    except (OSError, yaml.YAMLError, ValueError, msgspec.ValidationError) as error:
        raise InputError(f"{path}: {error}") from error
    return file


def _check_limits(text: bytes) -> None:
    if len(text) > MAX_FILE:
        raise ValueError(f"a rule file may have at most {MAX_FILE >> 20} MiB")
    depth = 0
    for event in yaml.parse(text, yaml.CSafeLoader):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if depth > MAX_DEPTH or isinstance(event, yaml.AliasEvent):
            raise ValueError(f"a rule file may have no aliases, and at most {MAX_DEPTH} levels")


def _check_rule(rule: Rule) -> None:
    if rule.role in ("fact", "object"):
        raise ValueError(f"rule {rule.kind}: only built-in rules can have the role {rule.role}")
    try:
        _ = rule.pattern, rule.detail, rule.reason, rule.sequel, rule.precursor
    except re.error as error:
        raise ValueError(f"rule {rule.kind} has a bad pattern: {error.msg}") from error
    if not any(rule.matches(line) for line in rule.example.encode().splitlines()):
        raise ValueError(f"rule {rule.kind} does not match its own example")
