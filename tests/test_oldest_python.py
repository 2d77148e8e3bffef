"""cukiln runs on every Python 3.11, such as Debian 12's 3.11.2, and later bug-fix releases added a few things."""

import ast
import re
import warnings
from contextlib import suppress
from pathlib import Path

import yaml

import cukiln

PACKAGE = Path(cukiln.__file__).parent
NODES = [(path, node) for path in PACKAGE.rglob("*.py") for node in ast.walk(ast.parse(path.read_bytes()))]
# What 3.11.4 and later added to the standard library's modules that cukiln imports.
NEWER_KEYWORDS = {"extractall": "filter", "extract": "filter", "unpack_archive": "filter", "parseaddr": "strict"}
NEWER_NAMES = {"data_filter", "tar_filter", "FilterError", "extraction_filter"}


def test_nothing_newer_is_called():
    found = []
    for path, node in NODES:
        if isinstance(node, ast.Call):
            newer = NEWER_KEYWORDS.get(ast.unparse(node.func).rpartition(".")[2], "")
            found += [f"{path}:{node.lineno}" for keyword in node.keywords if keyword.arg == newer]
        elif isinstance(node, ast.Attribute) and node.attr in NEWER_NAMES:
            found.append(f"{path}:{node.lineno}")
    assert not found


def has_possessive_group(parsed):
    """Whether `*+`, `++`, `?+` or `{m,n}+` repeats anything but a single character."""
    if not isinstance(parsed, tuple | list | re._parser.SubPattern):
        return False
    if len(parsed) == 2 and parsed[0] is re._parser.POSSESSIVE_REPEAT and not re._compiler._simple(parsed[1][2]):
        return True
    return any(map(has_possessive_group, parsed))


def test_no_pattern_has_a_possessive_group():
    """Before 3.11.5 these match wrongly, or raise SystemError. Write `(?>(?:ab)*)` for `(?:ab)*+`."""
    texts = [(path, node.value) for path, node in NODES if isinstance(node, ast.Constant)]
    for path in PACKAGE.rglob("*.yaml"):
        texts += [(path, getattr(event, "value", "")) for event in yaml.parse(path.read_bytes(), yaml.CBaseLoader)]
    found = []
    for path, text in texts:
        with suppress(re.error), warnings.catch_warnings(action="ignore"):
            if isinstance(text, str | bytes) and has_possessive_group(re._parser.parse(text)):
                found.append(f"{path.relative_to(PACKAGE)}: {text}")
    assert not found, "\n".join(found)
