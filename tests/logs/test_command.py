import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

LOG = """
Executing(%prep): /bin/sh
Hunk #1 succeeded at 2 with fuzz 1.
Executing(%build): /bin/sh
[sm_80] a.cu(1): warning #177-D: unused
[sm_90a] a.cu(7): error: bad
make: *** [all] Error 1
"""
HOSTILE = "a,b.c:1:1: error: \x07\u202e\x9b2J ``` <img src=x> | [a](b) %0A::stop-commands::x ##[error]y {0}\n"


@pytest.fixture
def run(cukiln, write):
    return lambda *args, log=LOG: cukiln("logs", write(log), *args)


def test_json_shape(run):
    result = run("--json")
    printed = json.loads(result.stdout)
    assert result.exit_code == 0
    cause = {key: printed["cause"][key] for key in ("kind", "line", "text", "arch")}
    assert cause == {"kind": "compile-error", "line": 5, "text": "a.cu(7): error: bad", "arch": "sm_90a"}
    assert "hint" in printed["cause"]
    assert {"kind", "severity", "arch", "count", "line", "text"} <= printed["findings"][0].keys()


def test_text(run):
    lines = run().stdout.splitlines()
    assert lines[0] == "result: FAILED"
    assert ">      5  [sm_90a] a.cu(7): error: bad" in lines
    assert "  your code: a.cu:7" in lines


@pytest.mark.parametrize(
    ("args", "kinds"),
    [
        (["--arch", "80"], ["compiler-warning"]),
        (["--arch", "sm_90a", "--arch", "8.0"], ["compile-error", "compiler-warning"]),
        (["--severity", "warning"], ["fuzzed-patch"]),
        (["--kind", "compile*"], ["compile-error", "compiler-warning"]),
        (["--phase", "%prep"], ["fuzzed-patch"]),
    ],
)
def test_filters(run, args, kinds):
    assert [finding["kind"] for finding in json.loads(run("--json", *args).stdout)["findings"]] == kinds


def test_raw_lines(run):
    assert run("--raw", "--arch", "90a").stdout == "[sm_90a] a.cu(7): error: bad\n"


@pytest.mark.parametrize("args", [["--raw"], ["--arch", "hopper"], ["--json", "--format", "sarif"], ["--follow", "x"]])
def test_bad_arguments(run, args):
    assert run(*args).exit_code == 2


def test_fail_on(run):
    fuzz = "Hunk #1 succeeded at 2 with fuzz 1.\n"
    levels = ("cause", "error", "warning", "note")
    assert [run("--fail-on", level, log=fuzz).exit_code for level in levels] == [0, 0, 1, 1]
    assert [run("--fail-on", level).exit_code for level in levels] == [1, 1, 1, 1]
    assert run("--fail-on", "cause", "--failed", log=fuzz).exit_code == 1


def test_sarif(run):
    [sarif] = json.loads(run("--format", "sarif").stdout)["runs"]
    assert [result["level"] for result in sarif["results"]] == ["error", "warning", "note"]
    assert {result["ruleId"] for result in sarif["results"]} == {
        rule["id"] for rule in sarif["tool"]["driver"]["rules"]
    }
    place = sarif["results"][0]["locations"][0]["physicalLocation"]
    assert place == {"artifactLocation": {"uri": "a.cu"}, "region": {"startLine": 7}}


@pytest.mark.parametrize("style", ["text", "markdown", "github"])
def test_no_control_character_gets_through(run, style):
    assert not set(run("--format", style, log=HOSTILE).stdout) & set("\x07\u202e\x9b")


def test_an_annotation_stays_one_command(run):
    [line] = run("--format", "github", log=HOSTILE).stdout.splitlines()
    assert line.startswith("::error file=a%2Cb.c,line=1,title=compile-error::")
    assert "%250A::stop" in line
    assert "##[" not in line


def test_text_is_no_workflow_command(run):
    printed = run(log="::error::x: No space left on device ##[error]y\n").stdout
    assert "No space left" in printed
    assert "##[" not in printed
    assert not any(line.lstrip().startswith("::") for line in printed.splitlines())


def test_markdown_stays_text(run):
    html = MarkdownIt("commonmark").enable("table").render(run("--format", "markdown", log=HOSTILE).stdout)
    assert "&lt;img" in html
    assert "<img" not in html
    assert "<a " not in html
    assert html.count("<td>") == 7


def test_nothing_of_the_build_side_is_imported():
    code = "import sys, cukiln.cli.logs; print(*{m.split('.')[1] for m in sys.modules if m.startswith('cukiln.')})"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert set(loaded.split()) == {"cli", "common", "errors", "formats", "kit", "logs", "results"}


def test_the_manuals_examples(cukiln, write, tmp_path, monkeypatch):
    manual = (Path(__file__).parents[2] / "docs" / "logs.md").read_text()
    printed = manual.partition("$ cukiln logs build.log\n")[2].partition("```")[0]
    write("".join(re.findall(r"(?m)^[> ] +\d  (.*\n)", printed)))
    rules = write(manual.partition("```yaml\n")[2].partition("```")[0], "rules.yaml")
    monkeypatch.chdir(tmp_path)
    assert cukiln("logs", "build.log", "--rules", rules).stdout == printed
