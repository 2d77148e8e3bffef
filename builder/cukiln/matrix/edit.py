"""Edit the text of a matrix, and write a new one.

PyYAML's parser says where each value starts and ends, and its emitter spells the new values. An edit replaces only
that stretch of text, so comments, quotes, indentation, line ends and the encoding all stay as the user wrote them.
"""

import codecs
import json
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import yaml

from cukiln.common.files import rewrite
from cukiln.errors import InputError
from cukiln.matrix.document import read_document

Keys = Sequence[str | int]  # keys and list indexes, from the top of the document
_BOMS = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be", codecs.BOM_UTF8: "utf-8", b"": "utf-8"}
_LINE_BREAK = re.compile("\r\n|[\r\n\x85\u2028\u2029]")  # as YAML counts lines
_NULLS = ("", "~", "null")


class _Dumper(yaml.BaseDumper):
    """Writes scalars without quotes. The matrix loader reads them all as text, so `12.10` and `ON` need none."""

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, False)


def _node(value: object, flow: bool, style: str | None = None) -> yaml.Node:
    """Make the YAML node for a value. A list of scalars takes one line, and so does each item of any other list."""
    if isinstance(value, Mapping):
        pairs = [(_node(key, flow), _node(item, flow)) for key, item in value.items()]
        return yaml.MappingNode(_Dumper.DEFAULT_MAPPING_TAG, pairs, flow_style=flow)
    if isinstance(value, list | tuple):
        flow = flow or not any(isinstance(item, Mapping) for item in value)
        return yaml.SequenceNode(_Dumper.DEFAULT_SEQUENCE_TAG, [_node(item, True) for item in value], flow_style=flow)
    text = json.dumps(value) if value is None or isinstance(value, bool) else str(value)
    needs_quotes = (value in _NULLS) or not text.isprintable()
    return yaml.ScalarNode(_Dumper.DEFAULT_SCALAR_TAG, text, style='"' if needs_quotes else style)


def _emit(node: yaml.Node) -> str:
    return str(yaml.serialize(node, Dumper=_Dumper, allow_unicode=True, width=sys.maxsize))


def dump(document: Mapping[str, object]) -> str:
    """The text of a new document. Its values are text, numbers, booleans, lists and mappings."""
    return _emit(_node(document, flow=False))


def _inline(value: object, style: str | None = None) -> str:
    """One value on one line, spelled so that it may also stand inside brackets."""
    wrapped = yaml.SequenceNode(_Dumper.DEFAULT_SEQUENCE_TAG, [_node(value, True, style)], flow_style=True)
    return _emit(wrapped).strip()[1:-1]


@dataclass
class _Span:
    """A value, and where it is in the text."""

    kind: Literal["scalar", "alias", "list", "mapping"]
    start: int
    end: int
    data: Any  # as text, lists and dicts, with aliases and merge keys resolved
    anchor: str | None = None
    style: str | None = None  # a scalar's quote, or "block" for a collection without brackets
    items: list["_Span"] = field(default_factory=list)  # a mapping's keys and values alternate


class MatrixText:
    """A matrix file's text. An edit inside a value that has an anchor also shows through its aliases."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._bom = b""

    @classmethod
    def read(cls, path: Path) -> "MatrixText":
        read_document(path)  # refuses what is too large or not YAML
        data = path.read_bytes()
        bom = next(bom for bom in _BOMS if data.startswith(bom))
        editor = cls(data.removeprefix(bom).decode(_BOMS[bom]))
        editor._bom = bom
        return editor

    def save(self, path: Path) -> None:
        rewrite(path, self._bom + self.text.encode(_BOMS[self._bom]))

    def get(self, keys: Keys) -> Any:
        """The value as text, a list or a dict; None if the document lacks it."""
        data = self._parse().data
        for key in keys:
            data = _member(data, key)
        return data

    def set(self, keys: Keys, value: object) -> None:
        """Replace a value, or add it along with the mappings that lead to it."""
        parent, span, rest = self._find(keys)
        if rest and span.kind == "mapping":
            key = str(rest[0])
            self._add(span, {key: _changed(_member(span.data, key), rest[1:], value)})
        elif (new := _changed(span.data, rest, value)) != span.data:
            self._replace(parent, span, new)

    def append(self, keys: Keys, item: object, *, first: bool = False) -> None:
        """Add an item to a list, which is made if it is missing. A single value becomes a list."""
        _, span, rest = self._find(keys)
        if not rest and span.kind == "list":
            self._add(span, [item], first)
        elif not rest and span.style == "block":  # one mapping stands for a list of one, and may hold comments
            start = span.items[0].start
            self._splice(start, span.end, "- " + _LINE_BREAK.sub("\n  ", self.text[start : span.end]))
            self.append(keys, item, first=first)
        else:
            old = self.get(keys)
            items = old if isinstance(old, list) else [] if old is None else [old]
            self.set(keys, [item, *items] if first else [*items, item])

    def _find(self, keys: Keys) -> tuple[_Span, _Span, Keys]:
        """Follow `keys` as far as the text spells them out. Return that value, its parent and the remaining keys."""
        parent = span = self._parse()
        for depth, key in enumerate(keys):
            names = [item.data for item in span.items[::2]]
            if span.kind == "mapping" and (name := _spelling(key, names)) in names:
                parent, span = span, span.items[2 * names.index(name) + 1]
            elif span.kind == "list" and isinstance(key, int):
                parent, span = span, span.items[key]
            else:
                return parent, span, keys[depth:]
        return parent, span, ()

    def _replace(self, parent: _Span, span: _Span, value: object) -> None:
        if span.data is None and parent.kind == "mapping":  # a bare `key:` may even lack its colon
            key = parent.items[parent.items.index(span) - 1]
            if ":" not in self.text[key.end : span.end]:
                self._splice(key.end, key.end, f": {self._spell(value)}")
                return
        text = self._spell(value, span.style if span.style in ("'", '"') else None)
        text = f"&{span.anchor} {text}" if span.anchor else text
        if span.start == span.end or span.style == "block":  # it may stand right after its colon, or under its key
            text = f" {text}"
        self._splice(span.start, span.end, text)

    def _add(self, span: _Span, more: dict[str, object] | list[object], first: bool = False) -> None:
        """Put the members of `more` into a collection of the same kind."""
        if span.style != "block":
            text = self._spell(more)[1:-1]
            at = span.end - 1
            if span.items:
                at, text = (span.items[0].start, f"{text}, ") if first else (span.items[-1].end, f", {text}")
            self._splice(at, at, text)
            return
        opening = self._opening(span)
        indent = " " * (opening - max(self.text.rfind(end, 0, opening) for end in "\r\n") - 1)
        lines = dump(more).splitlines() if isinstance(more, dict) else [f"- {_inline(item)}" for item in more]
        if first:
            self._splice(opening, opening, "".join(f"{line}\n{indent}" for line in lines))
            return
        line_end = _LINE_BREAK.search(self.text, span.end)  # after any comment on the last line
        at = line_end.start() if line_end else len(self.text)
        self._splice(at, at, "".join(f"\n{indent}{line}" for line in lines))

    def _opening(self, span: _Span) -> int:
        """Where the first key or dash of a block collection is, after any anchor and comments."""
        return span.start + len(re.findall(r"\A(?:\s+|#.*|[&!]\S*)*", self.text[span.start : span.items[0].start])[0])

    def _spell(self, value: object, style: str | None = None) -> str:
        is_json = re.match(r'\s*\{\s*"', self.text)
        return json.dumps(value, ensure_ascii=False, default=str) if is_json else _inline(value, style)

    def _splice(self, start: int, end: int, text: str) -> None:
        newline = re.search(r"\r\n|\r|\n", self.text)
        self.text = self.text[:start] + text.replace("\n", newline[0] if newline else "\n") + self.text[end:]

    def _parse(self) -> _Span:
        lines = [0, *(match.end() for match in _LINE_BREAK.finditer(self.text)), len(self.text)]
        events: Iterator[Any] = yaml.parse(self.text, yaml.CBaseLoader)
        anchors: dict[str | None, Any] = {}

        def offset(mark: Any) -> int:
            return int(lines[mark.line] + mark.column)

        def read(event: Any) -> _Span:
            start, end = offset(event.start_mark), offset(event.end_mark)
            if isinstance(event, yaml.AliasEvent):
                return _Span("alias", start, end, anchors[event.anchor])
            if isinstance(event, yaml.ScalarEvent):
                data = None if not event.style and event.value in _NULLS else event.value
                end = start + len(self.text[start:end].rstrip())  # a block scalar takes in the blank lines after it
                span = _Span("scalar", start, end, data, event.anchor, event.style)
            else:
                items = []
                while not isinstance(last := next(events), yaml.CollectionEndEvent):
                    items.append(read(last))
                end = offset(last.end_mark) if event.flow_style else items[-1].end
                span = _Span("list", start, end, [item.data for item in items], event.anchor, items=items)
                span.style = None if event.flow_style else "block"
                if isinstance(event, yaml.MappingStartEvent):
                    span.kind, span.data = "mapping", _merged(span.data)
            anchors[event.anchor] = span.data
            return span

        documents = (read(next(events)) for event in events if isinstance(event, yaml.DocumentStartEvent))
        return next(document for document in documents if document.data is not None)


def _merged(flat: list[Any]) -> dict[str, Any]:
    """A mapping from its alternating keys and values. Its own keys win over those that `<<` brings."""
    own = dict(zip(map(str, flat[::2]), flat[1::2], strict=True))
    bases = own.pop("<<", [])
    for base in bases if isinstance(bases, list) else [bases]:
        own = base | own
    return own


def _spelling(key: str | int, names: Sequence[object]) -> object:
    """The key as the document spells it: the loader also takes `Skip-Tests` for `skip_tests`."""
    alike = (name for name in names if str(name).lower().replace("-", "_").replace("licence", "license") == key)
    return key if key in names else next(alike, key)


def _member(data: Any, key: str | int) -> Any:
    if isinstance(key, int):
        items = data if isinstance(data, list) else [data]
        return items[key] if key < len(items) else None
    return data.get(_spelling(key, list(data))) if isinstance(data, dict) else None


def _changed(data: Any, keys: Keys, value: object) -> object:
    """A copy of `data` that has `value` at `keys`."""
    if not keys:
        return value
    key, inner = keys[0], _changed(_member(data, keys[0]), keys[1:], value)
    if isinstance(key, int) and isinstance(data, list):
        return [*data[:key], inner, *data[key + 1 :]]
    if isinstance(key, int) or not isinstance(data, dict | None):
        raise InputError(f"cannot set {key!r} inside {_inline(data)}", "make the change by hand")
    return {**(data or {}), _spelling(key, list(data or {})): inner}
