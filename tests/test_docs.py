"""The manual's examples work as written."""

import pkgutil
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from cukiln import load_matrix

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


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
    text = "\n".join(page.read_text() for page in PAGES)
    names = set(re.findall(r"(?<![\w/.-])cukiln(?:\.\w+)+", text))
    for module, imported in re.findall(r"(?m)^from (cukiln\S*) import (.*)", text):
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


@pytest.mark.e2e
def test_the_tutorial_works_with_an_installed_wheel(tmp_path):
    """The wheel is installed apart from the checkout, and shadows it."""
    pip = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--target", tmp_path / "site", ROOT]
    subprocess.run(pip, check=True)
    project = shutil.copytree(
        ROOT / "examples/gemm", tmp_path / "gemm", ignore=shutil.ignore_patterns("matrix.*", "out")
    )
    run = f"import sys; sys.path.insert(0, {str(tmp_path / 'site')!r}); import cukiln.cli"
    run += "; assert cukiln.cli.__file__.startswith(sys.path[0])"
    for line in "".join(blocks(ROOT / "docs/tutorial.md", "sh")).splitlines():
        subprocess.run(
            [sys.executable, "-c", f"{run}; cukiln.cli.main()", *shlex.split(line)[1:]], cwd=project, check=True
        )
    assert list(project.glob("out/*/*.x86_64.rpm"))


def test_the_index_lists_every_page():
    listed = set(re.findall(r"\]\(([\w-]+\.md)\)", (ROOT / "docs/index.md").read_text()))
    assert listed == {page.name for page in ROOT.glob("docs/*.md")} - {"index.md"}
