"""Turn a document into the typed model, guided by the model's annotations, and collect every problem on the way."""

import difflib
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import msgspec

from cukiln.common.downloads import public_url
from cukiln.errors import InputError
from cukiln.matrix.document import Node

Place = tuple[object, ...]  # keys and list items, from the root
INVALID: Any = object()
BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029]")
_fields = cache(msgspec.structs.fields)


@dataclass(frozen=True)
class Parse:
    """Read a scalar with this function, which raises ValueError with a suggestion."""

    function: Callable[[str], object]


@dataclass(frozen=True)
class Split:
    """A list's items may also be joined in one string, by this pattern."""

    pattern: str = r"[;,\s]+"


@dataclass(frozen=True)
class DefaultKey:
    """A mapping may be written as its only value, which then has this key."""

    key: str


def suggest(word: str, known: Iterable[str]) -> str:
    known = list(known)
    close = difflib.get_close_matches(word, known, n=1)
    return f"did you mean {close[0]!r}?" if close else f"choose from {', '.join(known)}"


class Converter:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.lines: dict[Place, int] = {}
        self.problems: list[tuple[int, str]] = []
        self._failed: set[Place] = set()

    def has_problem_in(self, place: Place) -> bool:
        return any(failed[: len(place)] == place for failed in self._failed)

    def report(self, place: Place, message: str) -> None:
        """Record a problem at the line of `place`, or of its nearest parent."""
        while place and place not in self.lines:
            place = place[:-1]
        self.problems.append((self.lines.get(place, 1), message))

    def raise_problems(self) -> None:
        lines = [f"{self.path}:{line}: {text}" for line, text in sorted(set(self.problems))]
        if lines:
            raise InputError(lines[0] if len(lines) == 1 else "\n".join([f"{len(lines)} problems", *lines]))

    def convert(self, node: Node, kind: Any, place: Place = ()) -> Any:
        """Convert a node to its type. A bad list item or optional key is left out; a bad required key gives INVALID."""
        self.lines.setdefault(place, node.line)
        try:
            return self._convert(node, kind, place, {})
        except ValueError as error:
            self._fail(node, place, str(error))
            return INVALID

    def _fail(self, node: Node, place: Place, message: str) -> None:
        self._failed.add(place)
        # The message may quote a URL that is too malformed for the usual redaction to find.
        if isinstance(node.value, str):
            value = node.value.strip()
            message = message.replace(repr(value), repr(public_url(value)))
        name = ".".join(part for part in place if isinstance(part, str))
        self.problems.append((node.line, f"{name}: {message}" if name else message))

    def _convert(self, node: Node, kind: Any, place: Place, marks: dict[type, Any]) -> Any:
        origin, args = get_origin(kind), get_args(kind)
        if origin is Annotated:
            return self._convert(node, args[0], place, {**marks, **{type(mark): mark for mark in args[1:]}})
        if origin in (Union, UnionType):
            return self._convert(node, next(arg for arg in args if arg is not NoneType), place, marks)
        if Parse in marks:
            return marks[Parse].function(_text(node))
        if origin is tuple:
            return self._list(node, args[0], place, marks.get(Split))
        if origin is dict:
            if DefaultKey in marks and not isinstance(node.value, tuple):
                node = Node(node.line, ((Node(node.line, marks[DefaultKey].key), node),))
            return self._dict(node, args[0], args[1], place)
        if origin is Literal or kind is bool:
            choices = BOOLEANS if kind is bool else {arg: arg for arg in args}
            if (word := _text(node).lower()) not in choices:
                raise ValueError(f"{word!r} is not allowed; {suggest(word, choices)}")
            return choices[word]
        return _text(node) if kind is str else self._struct(node, kind, place)

    def _list(self, node: Node, kind: Any, place: Place, split: Split | None) -> tuple[Any, ...]:
        items = node.value if isinstance(node.value, list) else [node]
        if split:
            items = [Node(i.line, word) for i in items for word in re.split(split.pattern, _text(i)) if word]
        values: list[Any] = []
        for item in items:
            here = (*place, len(values))
            self.lines[here] = item.line
            if (value := self.convert(item, kind, here)) is not INVALID:
                values.append(value)
        return tuple(values) if values or not items else INVALID

    def _pairs(self, node: Node, place: Place, read_key: Callable[[Node], Any]) -> dict[Any, tuple[Node, Node]]:
        if not isinstance(node.value, tuple):
            raise ValueError("expected `key: value` pairs")
        merged: dict[Any, tuple[Node, Node]] = {}
        own: dict[Any, tuple[Node, Node]] = {}
        for key_node, value in node.value:
            if key_node.value == "<<":
                for base in value.value if isinstance(value.value, list) else [value]:
                    merged = self._pairs(base, place, read_key) | merged
            elif (key := read_key(key_node)) in own:
                self._fail(key_node, place, f"repeated key {key!r}; merge it into the one on line {own[key][0].line}")
            elif key is not INVALID:
                own[key] = key_node, value
                self.lines[(*place, key)] = key_node.line
        return merged | own

    def _dict(self, node: Node, key_kind: Any, kind: Any, place: Place) -> dict[str, Any]:
        pairs = self._pairs(node, place, lambda key: self.convert(key, key_kind, place))
        values = {key: self.convert(value, kind, (*place, key)) for key, (_, value) in pairs.items()}
        valid = {key: value for key, value in values.items() if value is not INVALID}
        return valid if valid or not node.value else INVALID

    def _struct(self, node: Node, kind: Any, place: Place) -> Any:
        fields = {field.name: field for field in _fields(kind)}
        pairs = self._pairs(node, place, lambda key: _text(key).lower().replace("-", "_").replace("licence", "license"))
        values = {}
        for key, (key_node, value) in pairs.items():
            if key not in fields:
                self._fail(key_node, place, f"unknown key {key!r}; {suggest(key, fields)}")
            elif value.value is not None:
                values[key] = self.convert(value, fields[key].type, (*place, key))
        for name, field in fields.items():
            if field.required and name not in values:
                self._fail(node, place, f"{name!r} is missing; add it")
                values[name] = INVALID
        values = {key: value for key, value in values.items() if value is not INVALID or fields[key].required}
        # Keep the root even if keys are missing, so that the checks across keys are reported in the same pass.
        return INVALID if place and any(value is INVALID for value in values.values()) else kind(**values)


def _text(node: Node) -> str:
    if not isinstance(node.value, str):
        raise ValueError("the value is missing" if node.value is None else "expected one value, not a list or mapping")
    if control := _CONTROL.search(node.value):
        raise ValueError(f"remove the control character {control[0]!r}")
    return node.value.strip()
