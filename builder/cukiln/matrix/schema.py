"""The JSON Schema of matrix.yaml, generated from the model's annotations. It accepts all that the loader does."""

import re
from collections.abc import Iterable
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import msgspec

from cukiln.kit.cpu import CPUS
from cukiln.matrix.convert import BOOLEANS, DefaultKey, Parse, Split
from cukiln.matrix.facts import distros, known_dependencies, toolkits
from cukiln.matrix.model import MatrixFile, RecipeName, key_owners
from cukiln.matrix.values import Shape

Schema = dict[str, Any]

# The loader reads every scalar as text, but an editor's parser reads 12.9 as a number and ON as a boolean.
_SCALAR = ("string", "number", "boolean")
_SUGGESTIONS = {
    "cuda": list(toolkits()),
    "distros": list(distros()),
    "distro": list(distros()),
    "cpus": list(CPUS),
    "cpu": list(CPUS),
    "dependencies": list(known_dependencies()),
}


def json_schema() -> Schema:
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "cukiln's matrix.yaml",
        **_Builder().root(),
    }


class _Builder:
    def __init__(self) -> None:
        self.definitions: dict[str, Schema] = {}  # one per key, which its spellings share

    def root(self) -> Schema:
        schema = self._struct(MatrixFile)
        rules = [*schema["allOf"], *map(_recipe_rule, get_args(RecipeName))]
        return {**schema, "allOf": rules, "definitions": self.definitions}

    def _value(self, kind: Any, marks: dict[type, Any], suggestions: list[str]) -> Schema:
        origin, args = get_origin(kind), get_args(kind)
        if origin is Annotated:
            return self._value(args[0], {**marks, **{type(mark): mark for mark in args[1:]}}, suggestions)
        if origin in (Union, UnionType):
            return self._value(next(arg for arg in args if arg is not NoneType), marks, suggestions)
        if Parse in marks or kind is str:
            shape = marks[Parse].function if Parse in marks else None
            return _scalar(suggestions) | ({"pattern": _pattern(shape)} if isinstance(shape, Shape) else {})
        if origin is tuple:
            item = self._value(args[0], {}, suggestions)
            if Split in marks:  # one item may be several values in one string
                item = _scalar(list(get_args(args[0])) if get_origin(args[0]) is Literal else suggestions)
            return {"anyOf": [{"type": "array", "items": item}, item]}
        if origin is dict:
            value = self._value(args[1], {}, [])
            mapping: Schema = {"type": "object", "additionalProperties": value}
            if get_origin(args[0]) is Literal:
                mapping["propertyNames"] = _any_case(get_args(args[0]))
            return {"anyOf": [mapping, value]} if DefaultKey in marks else mapping
        if kind is bool:
            return {"anyOf": [{"type": "boolean"}, _any_case(BOOLEANS)]}
        if origin is Literal:
            return {"anyOf": [{"enum": list(args)}, _any_case(args)]}
        return self._struct(kind)

    def _struct(self, kind: Any) -> Schema:
        fields = msgspec.structs.fields(kind)
        properties = {field.name: self._field(kind, field) for field in fields}
        schema = {
            "type": "object",
            "properties": properties,
            "patternProperties": {"^<<$": {}, **{_spellings(name): value for name, value in properties.items()}},
            "additionalProperties": False,
        }
        required = [_required(field.name) for field in fields if field.required]
        return schema | ({"allOf": required} if required else {})

    def _field(self, owner: type, field: msgspec.structs.FieldInfo) -> Schema:
        name = f"{owner.__module__.rpartition('.')[2]}.{owner.__name__}.{field.name}"
        if name not in self.definitions:
            value = self._value(field.type, {}, _SUGGESTIONS.get(field.name, []))
            self.definitions[name] = value if field.required else {"anyOf": [value, {"type": "null"}]}
            for mark in get_args(field.type):
                if isinstance(mark, msgspec.Meta) and mark.description:
                    self.definitions[name]["description"] = mark.description
        return {"$ref": f"#/definitions/{name}"}


def _scalar(suggestions: list[str]) -> Schema:
    return {"type": list(_SCALAR), **({"examples": suggestions} if suggestions else {})}


def _pattern(shape: Shape) -> str:
    pattern = re.sub(r"a-([fz])", lambda r: f"{r[0]}A-{r[1].upper()}", shape.pattern) if shape.lower else shape.pattern
    return rf"^\s*(?:{pattern})\s*$"


def _either_case(word: str) -> str:
    """A pattern that matches in either letter case. JSON Schema's patterns have no flag for that."""
    return "".join(f"[{letter}{letter.upper()}]" if letter.isalpha() else letter for letter in word)


def _any_case(words: Iterable[str]) -> Schema:
    return {"type": "string", "pattern": rf"^\s*({'|'.join(map(_either_case, words))})\s*$"}


def _spellings(key: str) -> str:
    return f"^({'|'.join(map(_either_case, sorted({key, key.replace('license', 'licence')})))})$".replace("_", "[_-]")


def _required(key: str) -> Schema:
    """A schema that requires a key in any of its spellings, or else a YAML merge key that may supply it."""
    some_spelling = {"not": {"propertyNames": {"not": {"pattern": f"{_spellings(key)}|^<<$"}}}}
    return {"anyOf": [{"required": [key]}, some_spelling]}


def _recipe_rule(recipe: str) -> Schema:
    foreign = {"properties": {key: False for key, owners in key_owners().items() if recipe not in owners}}
    entries = {"items": {"properties": {"options": foreign}}}
    chosen = {"properties": {"recipe": {"const": recipe}}, "required": ["recipe"]}
    return {
        "if": {"properties": {"package": chosen}, "required": ["package"]},
        "then": {"properties": {"package": foreign, "options": foreign, "include": entries, "overrides": entries}},
    }
