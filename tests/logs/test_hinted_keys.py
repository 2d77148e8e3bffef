"""The matrix accepts every key that a hint names, under the recipe for which the hint is given."""

import ast
import re
from contextlib import suppress
from pathlib import Path

import pytest
import yaml

import cukiln
from cukiln.errors import InputError
from cukiln.logs.advice import all_advice
from cukiln.logs.hints import Hints
from cukiln.logs.rules import load_rules
from cukiln.matrix.load import load_matrix

SOURCE = Path(cukiln.__file__).parent
KEY = re.compile(r"(?<![\w./])(package|options|wheels)(?:\.|: \{)(?!(?:xml|py|json)\b)([a-z_]+)")
RECIPES = ("cutlass", "cmake", "make", "meson", "python")
BUILDS = [(recipe, spec) for recipe in RECIPES for spec in (False, True) if not (spec and recipe == "python")]
# Errors whose hints are worded in code.
ERRORS = (
    "a.cc:1:1: fatal error: unheard.h: No such file or directory",
    "a.cc:1:1: fatal error: span: No such file or directory",
    "Failed to clone repository: 'https://example.org/tiny.git'",
)


@pytest.fixture
def load(write_matrix):
    def load(recipe, spec, section, key, value):
        keys = {"package": {"recipe": recipe, **({"spec": "x.spec"} if spec else {})}}
        keys |= {"python": ["3.12"], "torch": ["2.11"], "distros": ["manylinux_2_28"]} if recipe == "python" else {}
        keys[section] = {**keys.get(section, {}), key: value}
        return load_matrix(write_matrix(**keys))

    return load


@pytest.fixture
def loads(load):
    def loads(*where):
        for value in ([], {}, True, "13", "3.10", "https://example.org", "/opt/x", {"path": "."}):
            with suppress(InputError):
                return bool(load(*where, value))
        return False

    return loads


def log_hints(recipe):
    """Every wording that a log of this recipe can get."""
    systems = {"cukiln", f"cukiln-{recipe}", "rpm", "cmake", *(["failed-kernels"] if recipe == "cutlass" else [])}
    hints = Hints(systems, {})
    yield from (hints.hint(rule, rule.example, None) or "" for rule in load_rules().rules)
    yield from (hints.hint(None, error, None) for error in ERRORS)
    for advice in all_advice():
        other_recipe = any(name.startswith("cukiln-") and name not in systems for name in advice.under)
        if not other_recipe and systems.isdisjoint(advice.not_under):
            own = next((hint for system, hint in advice.hints.items() if system in systems), advice.hint)
            yield hints.worded(own, {})


def messages(*directories):
    """The texts in some packages' code, less the docstrings."""
    for file in (file for directory in directories for file in (SOURCE / directory).rglob("*.py")):
        nodes = list(ast.walk(ast.parse(file.read_bytes())))
        docstrings = {id(node.value) for node in nodes if isinstance(node, ast.Expr)}
        constants = (node.value for node in nodes if isinstance(node, ast.Constant) and id(node) not in docstrings)
        yield from (text for text in constants if isinstance(text, str))


def keys_in(texts):
    return sorted({key for text in texts for key in KEY.findall(text)})


@pytest.mark.parametrize(("recipe", "spec"), BUILDS)
def test_the_hints_for_a_log(loads, recipe, spec):
    keys = [*keys_in(log_hints(recipe)), ("options", "gcc")]
    assert ("package", "sources") in keys
    assert [key for key in keys if not loads(recipe, spec, *key)] == []


@pytest.mark.parametrize("recipe", RECIPES)
def test_the_messages_of_a_recipe(loads, recipe):
    assert [key for key in keys_in(messages(f"kit/recipes/{recipe}")) if not loads(recipe, False, *key)] == []


def test_the_messages_that_recipes_share_name_keys_that_exist(loads):
    keys = keys_in(messages("audit", "backends", "kit", "starter"))
    assert keys
    assert [key for key in keys if not any(loads(*build, *key) for build in BUILDS)] == []


def test_a_key_of_another_recipe_does_not_pass(loads):
    assert loads("make", False, "options", "make")
    assert not loads("make", True, "options", "make") and not loads("python", False, "options", "cmake")


@pytest.mark.parametrize("header", ["cufft.h", "png.h"])
def test_a_hinted_dependency_can_be_pasted(load, header):
    hint = Hints({"cukiln"}, {}).hint(None, f"a.c:1:1: fatal error: {header}: No such file or directory", None)
    entry, key = re.fullmatch(r"Add (.*) to `package\.(\w+)` in matrix.yaml.", hint).groups()
    assert getattr(load("make", False, "package", key, [yaml.safe_load(entry)]).package, key)
