import json
import subprocess
import sys

import pytest

from cukiln.cli import COMMANDS


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_has_help(cukiln, name):
    assert f"Usage: cukiln {name}" in cukiln(name, "--help").stdout


def test_plan_prints_the_cells(cukiln, write_matrix):
    (cell,) = json.loads(cukiln("plan", "-f", write_matrix(archs=["9.0a", "8.6"]), "--json").stdout)["cells"]
    assert (cell["id"], cell["cuda"], cell["archs"], cell["distro"]) == (
        "cu13.0-default-el9",
        "13.0",
        ["86", "90a"],
        "el9",
    )


def test_an_impossible_build_is_refused_before_any_download(cukiln, write_matrix, own_cache):
    result = cukiln("build", "-f", write_matrix(cuda=["12.9"], distros=["f43"]), "--backend", "mock")
    assert result.exit_code == 2
    assert "clash with fedora-43's glibc" in result.stderr
    assert not own_cache.exists()


def test_importing_loads_no_heavy_library():
    code = "import sys, cukiln.cli; print(*{'rattler', 'jinja2', 'rich', 'requests', 'yaml'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "\n"


def test_a_three_line_noxfile_has_a_session_per_cell(write_matrix, tmp_path):
    write_matrix(distros=["el9", "el10"])
    (tmp_path / "noxfile.py").write_text('from cukiln.sessions import add_sessions\n\nadd_sessions("matrix.yaml")\n')

    def nox(*arguments):
        return subprocess.check_output([sys.executable, "-m", "nox", *arguments], cwd=tmp_path, text=True)

    assert "cu13.0-default-el9" in nox("--list")
    assert [cell["id"] for cell in json.loads(nox("-s", "plan", "--", "--json", "*el10"))["cells"]] == [
        "cu13.0-default-el10"
    ]
