import shutil
import subprocess
from pathlib import Path

import pytest

from cukiln.toolchain.conda import tool_prefix


@pytest.mark.e2e
@pytest.mark.parametrize(
    "words",
    [
        ["--release", "--max-jobs", 8],
        ["--release", "-f", "wheels.yaml"],
        ["cu12.9-*-el9", "--backend", "container", "--max-jobs", 2],
    ],
)
def test_the_github_workflow_passes(cukiln, tmp_path, monkeypatch, write_matrix, words):
    monkeypatch.chdir(tmp_path)
    wheels = {"python": ["3.12"], "wheels": {"name": "demo-cu13", "local_version": False}}
    write_matrix(package={"recipe": "python"}, distros=["manylinux_2_28"], **wheels).rename("wheels.yaml")
    for name in (".git", "it's: a #1"):
        (tmp_path / name).mkdir()
    matrix = shutil.copy(Path(__file__).parents[2] / "matrix.yaml", tmp_path / "it's: a #1")
    assert cukiln("ci", "--write", "-f", matrix, "--install", "git+https://example.org/cukiln", *words).exit_code == 0
    tools, workflow = tool_prefix("actionlint", "shellcheck") / "bin", tmp_path / ".github/workflows/cukiln.yml"
    subprocess.run([tools / "actionlint", f"-shellcheck={tools}/shellcheck", workflow], check=True)
