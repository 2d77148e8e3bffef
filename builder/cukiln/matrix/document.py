"""YAML text to a tree of strings with line numbers. Nothing is typed here, so `12.10` stays `12.10`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from cukiln.errors import InputError

MAX_BYTES = 1 << 20
MAX_DEPTH = 20
MAX_VALUES = 200_000  # with aliases expanded


class Node(NamedTuple):
    line: int
    value: "str | list[Node] | tuple[tuple[Node, Node], ...] | None"  # a mapping is a tuple of pairs
    size: int = 1


def read_document(path: Path) -> Node:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}", "run `cukiln init`, or name a file with -f") from None
    if len(data) > MAX_BYTES:
        raise InputError(f"{path}: larger than the limit of {MAX_BYTES >> 20} MiB")
    try:
        events = yaml.parse(data, yaml.CBaseLoader)
        anchors: dict[str, Node] = {}
        roots = [_node(next(events), events, anchors, path) for e in events if isinstance(e, yaml.DocumentStartEvent)]
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise InputError(
            f"{path}:{line}: not valid YAML: {error.problem} {error.context or ''}".rstrip(),
            "indent with spaces, not tabs, and quote values that start with > * % @ or hold ': '",
        ) from None
    except yaml.YAMLError as error:
        raise InputError(f"{path}: not text: {str(error).splitlines()[0]}", "save the file as UTF-8") from None
    roots = [root for root in roots if root.value is not None]
    if not roots:
        raise InputError(f"{path}: the file is empty", "`cukiln init` writes a starter matrix")
    if len(roots) > 1:
        raise InputError(f"{path}:{roots[1].line}: a second YAML document", "keep one matrix per file")
    return roots[0]


def _node(event: Any, events: Iterator[Any], anchors: dict[str, Node], path: Path, depth: int = 0) -> Node:
    line = event.start_mark.line + 1
    if isinstance(event, yaml.AliasEvent):
        if event.anchor not in anchors:
            raise InputError(f"{path}:{line}: *{event.anchor} names no anchor", "quote a pattern that starts with *")
        return anchors[event.anchor]
    if isinstance(event, yaml.ScalarEvent):
        node = Node(line, None if not event.style and event.value in ("", "~", "null") else event.value)
    else:
        if depth == MAX_DEPTH:
            raise InputError(f"{path}:{line}: nested deeper than the limit of {MAX_DEPTH} levels")
        items = []
        while not isinstance(child := next(events), yaml.CollectionEndEvent):
            items.append(_node(child, events, anchors, path, depth + 1))
        size = 1 + sum(item.size for item in items)
        if size > MAX_VALUES:
            raise InputError(f"{path}:{line}: more than the limit of {MAX_VALUES:,} values, with aliases expanded")
        is_mapping = isinstance(event, yaml.MappingStartEvent)
        node = Node(line, tuple(zip(items[::2], items[1::2], strict=True)) if is_mapping else items, size)
    if event.anchor:
        anchors[event.anchor] = node
    return node
