"""The manual's examples work as written."""

import ast
import pkgutil
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path
from typing import get_args

import msgspec
import pytest

from cukiln import load_matrix
from cukiln.cli import COMMANDS, main
from cukiln.matrix.model import MatrixFile

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
MANUAL = "\n".join(page.read_text() for page in PAGES)


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", page.read_text())


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text())
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_every_whole_matrix_loads(tmp_path):
    texts = [text for page in PAGES for text in blocks(page, "yaml") if text.startswith("package:")]
    texts += [path.read_text() for path in (ROOT / "matrix.yaml", *ROOT.glob("examples/*/matrix.yaml"))]
    assert len(texts) > 5
    for text in texts:
        (tmp_path / "matrix.yaml").write_text(text)
        assert load_matrix(tmp_path / "matrix.yaml").cells


def test_the_python_examples_run(tmp_path):
    shutil.copy(ROOT / "matrix.yaml", tmp_path)
    for code in blocks(ROOT / "docs/python.md", "python"):
        subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)
    assert len(list(tmp_path.glob("rendered/*/cutlass.spec"))) == 4


def test_every_python_name_in_the_manual_exists():
    names = set(re.findall(r"(?<![\w/.-])cukiln(?:\.\w+)+", MANUAL))
    for module, imported in re.findall(r"(?m)^from (cukiln\S*) import (.*)", MANUAL):
        names |= {f"{module}.{name}" for name in imported.split(", ")}
    table = (ROOT / "docs/python.md").read_text().partition("| Function of `cukiln`")[2].partition("\n\n")[0]
    names |= {f"cukiln.{name}" for row in table.splitlines()[2:] for name in re.findall(r"`(\w+)", row.split("|")[1])}
    assert len(names) > 25
    for name in names:
        pkgutil.resolve_name(name)


def test_the_manual_draws_the_layers_that_are_checked():
    contracts = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["importlinter"]["contracts"]
    layered = [contract for contract in contracts if contract["type"] == "layers"]
    for contract, drawn in zip(layered, blocks(ROOT / "docs/contributing.md", "text"), strict=True):
        assert [line.split() for line in drawn.splitlines()] == [layer.split(" | ") for layer in contract["layers"]]


def test_ci_runs_the_readmes_test_command():
    assert blocks(ROOT / "README.md", "sh")[1] in (ROOT / ".ci/run").read_text()


def test_the_index_lists_every_page():
    listed = set(re.findall(r"\]\(([\w-]+\.md)\)", (ROOT / "docs/index.md").read_text()))
    assert listed == {page.name for page in ROOT.glob("docs/*.md")} - {"index.md"}


def options_of(name):
    """Each option of a command, as the set of its spellings."""
    command = main.get_command(None, name)
    return [set(one.opts) for one in command.params if one.param_type_name == "option" and not one.hidden]


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_and_option_is_documented(name):
    """An option counts if it is on the page of commands, or on a page that the command's row there links to."""
    overview = (ROOT / "docs/commands.md").read_text()
    (row,) = re.findall(rf"(?m)^\| `{name}[ `].*", overview.partition("| Exit code |")[0])
    text = overview + "".join((ROOT / "docs" / page).read_text() for page in re.findall(r"\(([\w-]+\.md)", row))
    written = set(re.findall(r"(?<![\w-])--?[a-z][\w-]*", text))
    assert [spellings for spellings in options_of(name) if not spellings & written] == []


def test_every_command_line_in_the_manual_exists():
    lines = re.findall(r"(?m)(?:`|^\$ |^)cukiln ([a-z]+)( [^`#\n|&>]*)?", "\n".join(code_of(page) for page in PAGES))
    assert len(lines) > 100
    for name, arguments in lines:
        assert name in COMMANDS
        known = set().union({"--help"}, *options_of(name))
        assert set(re.findall(r" (--[\w-]+)", arguments.partition(" -- ")[0])) <= known, name + arguments


def code_of(page):
    """A page's commands: its shell blocks and its inline code."""
    prose = re.sub(r"(?ms)^```.*?^```", "", page.read_text())
    return "\n".join([*blocks(page, "sh"), *blocks(page, "console"), *re.findall(r"`[^`\n]+`", prose)])


def keys_of(annotation, place=()):
    """The path of every key in a part of the matrix's model."""
    if isinstance(annotation, type) and issubclass(annotation, msgspec.Struct):
        for field in msgspec.structs.fields(annotation):
            yield (*place, field.name)
            yield from keys_of(field.type, (*place, field.name))
    for inner in get_args(annotation):
        yield from keys_of(inner, place)


def test_every_key_of_the_matrix_is_documented():
    code = "\n".join(text for page in PAGES for text in (code_of(page), *blocks(page, "yaml")))
    written = set(re.findall(r"\w+", code))
    assert sorted({".".join(path) for path in keys_of(MatrixFile) if path[-1] not in written}) == []


def test_every_key_in_the_manual_exists():
    keys = {".".join(path) for path in keys_of(MatrixFile)}
    named = set(re.findall(r"`((?:package|options|wheels|test|bench|mock|copr|container)\.\w+)[`:]", MANUAL))
    assert len(named) > 30
    assert {name for name in named - keys if not name.endswith((".json", ".cfg"))} == set()


def test_the_common_failures_are_quoted_from_the_code():
    """Each quoted part is in one of cukiln's strings or, for a compiler's message, in the rules that recognise it."""
    package = ROOT / "builder/cukiln"
    nodes = (node for path in package.rglob("*.py") for node in ast.walk(ast.parse(path.read_bytes())))
    known = "\n".join(node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str))
    known += "".join(path.read_text() for path in package.glob("logs/**/*.yaml"))
    columns = re.findall(r"(?m)^\| (`.*?) \|", (ROOT / "docs/failures.md").read_text())
    quotes = [quote for column in columns for _, quote in re.findall(r"(``|`)(.+?)\1", column)]
    assert len(quotes) > 20
    assert [part for quote in quotes for part in quote.split("...") if part.strip() not in known] == []
