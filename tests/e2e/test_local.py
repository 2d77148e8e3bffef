"""What the local back end shares, skips and refuses, on the miniature CUTLASS with the real nvcc."""

import json
import subprocess

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from cukiln import build_cells, load_matrix
from cukiln.errors import InputError
from cukiln.matrix.facts import Toolkit
from cukiln.matrix.model import Cell
from cukiln.render.templates import rpm_text
from cukiln.toolchain.conda import tool_prefix

pytestmark = pytest.mark.e2e


@pytest.fixture
def cold(tmp_path, monkeypatch, warm_downloads):
    monkeypatch.setenv("CUKILN_CACHE", str(warm_downloads(tmp_path / "cache")))


def compiled(results):
    return {t.label for result in results for t in result.timings if t.label.startswith("CUDA") and not t.cached}


def test_only_what_is_new_is_compiled(mini, tmp_path, cold):
    def build(kernels, **keys):
        return build_cells(load_matrix(mini(package={"kernels": kernels}, **keys)), out=tmp_path / "out")

    first = build(["_a", "_b"], archs={"fat": "75 80"})
    assert sorted(label.split()[1] for label in compiled(first)) == ["sm_75", "sm_80", "sm_80"]
    assert build(["_a", "_b"], archs={"fat": "75 80"}) == first
    more_cells = build(["_a", "_b"], archs={"fat": "75 80", "ampere": "80"}, distros=["el9", "f43"])[1:]
    assert ({result.status for result in more_cells}, compiled(more_cells)) == ({"ok"}, set())
    assert len(compiled(build(["_a", "_b", "_c"], archs={"fat": "75 80"}))) == 1


def test_a_build_keeps_the_files_that_render_wrote(cukiln, mini, tmp_path):
    for command in ("render", "build"):
        assert cukiln(command, "-f", mini(), "--out", tmp_path / "out").exit_code == 0
    assert (tmp_path / "out/cu13.0-default-el9/cutlass.spec").exists()


def test_a_toolkit_newer_than_the_data_is_asked_for_its_archs(mini, tmp_path, monkeypatch):
    monkeypatch.setattr(Cell, "toolkit", Toolkit("13.0", None, 15))
    with pytest.raises(InputError, match=r"nvcc 13.0 has no sm_130"):
        build_cells(load_matrix(mini(archs="80 130")), out=tmp_path / "out")


def test_a_failed_cell_shows_its_error_and_spares_the_others(cukiln, mini, tmp_path):
    def build(**keys):
        return cukiln("build", "-f", mini(archs={"bad": "80 86", "good": "80"}, **keys), "--out", tmp_path / "out")

    assert build().exit_code == 0
    run = build(overrides=[{"archs": "bad", "options": {"nvcc_flags": "-DBREAK_ON=860"}}])
    assert run.exit_code == 1
    assert 'identifier "undeclared" is undefined' in run.stdout
    bad, good = (tmp_path / f"out/cu13.0-{name}-el9" for name in ("bad", "good"))
    assert json.loads((bad / "result.json").read_text())["cause"]["arch"] == "sm_86"
    assert "undeclared" in (bad / "logs/sm_86.log").read_text()
    assert "undeclared" not in (bad / "logs/sm_80.log").read_text()
    assert not list(bad.glob("*.rpm"))
    assert len(list(good.glob("*.rpm"))) == 3


@pytest.mark.parametrize(
    ("kernels", "message"), [(["_a", "typo"], "matches typo"), (["_b"], "none of the selected kernels runs on sm_75")]
)
def test_a_useless_filter_or_arch_is_bad_input(cukiln, mini, tmp_path, kernels, message):
    matrix = mini(package={"kernels": kernels}, archs="75 80")
    for command in (["plan", "--kernels"], ["build", "--out", tmp_path / "out"]):
        run = cukiln(*command, "-f", matrix)
        assert run.exit_code == 2
        assert message in run.output


@pytest.mark.parametrize(("context", "status"), [("#endif", "ok"), ("#endif // fuzzy", "failed")])
def test_patches_apply_without_fuzz(mini, tmp_path, context, status):
    (tmp_path / "my 100% fix.patch").write_text(
        "--- a/include/cutlass/scale.h\n+++ b/include/cutlass/scale.h\n@@ -5,3 +5,3 @@\n"
        f" {context}\n-  x[threadIdx.x] *= Factor;\n+  x[threadIdx.x] += Factor;\n }}\n"
    )
    matrix = load_matrix(mini(package={"patches": ["my 100% fix.patch"], "kernels": "_a"}))
    (result,) = build_cells(matrix, out=tmp_path / "out")
    assert result.status == status
    assert status == "ok" or "Hunk #1 FAILED" in result.cause.text


def test_the_sources_own_code_sees_no_home_token_or_network(mini, tmp_path, monkeypatch):
    monkeypatch.setenv("SECRET_TOKEN", "1")
    matrix = mini(package={"kernels": "_a"})
    with (tmp_path / "source/python/cutlass_library/generator.py").open("a") as generator:
        generator.write(
            "import os, socket\n"
            f"seen = ['SECRET_TOKEN' in os.environ, os.path.exists({str(matrix)!r}), socket.if_nameindex()]\n"
            "raise SystemExit(str(seen))\n"
        )
    build_cells(load_matrix(matrix), out=tmp_path / "out")
    assert "[False, False, [(1, 'lo')" in (tmp_path / "out/cu13.0-default-el9/build.log").read_text()


PIECES = [
    "%(echo x)",
    "%{name}",
    "%prep",
    "%if 0",
    "%include x",
    "%{lua:print(1)}",
    "%[1+1]",
    "#",
    "\\",
    "%",
    "{",
    " ",
    "a",
    "\n",
]


@given(st.lists(st.sampled_from(PIECES), max_size=8).map("".join))
@example("\n%post\ntrue")
@settings(max_examples=60)
def test_text_stays_text_in_a_spec(text):
    line = "x" + text.replace("\n", "") + "x"
    spec = (
        f"Name: n\nVersion: 1\nRelease: 1\nLicense: l\nSummary: {rpm_text(line)}\n%description\n{rpm_text(text)}\nend\n"
    )
    command = [
        tool_prefix("rpm-tools=4.20") / "bin/rpmspec",
        "-q",
        "--srpm",
        "--qf",
        "%{summary}\n%{description}",
        "/dev/stdin",
    ]
    shown = subprocess.run(command, input=spec, capture_output=True, text=True, check=True).stdout
    assert shown.replace("\u200b", "").split() == f"{line}\n{text}\nend".split()
