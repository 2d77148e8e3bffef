"""What init reads from a Python project's files, and what the build does with a version from git."""

import subprocess
from pathlib import Path

import pytest

from cukiln.kit.description import Description
from cukiln.kit.recipes.python.git_version import supply_version
from cukiln.starter.python import python_draft

MESON = "option('use_cuda', type: 'feature')\noption('gpu', type: 'combo', choices: ['none', 'CUDA'])\noption('x')"


def drafted(directory, files):
    for name, text in files.items():
        (directory / name).write_text(text)
    return python_draft(directory, {"path": "."})


@pytest.mark.parametrize(
    ("files", "needs_git"),
    [
        ({"setup.py": "import versioneer"}, True),
        ({"setup.py": "import versioneer", "PKG-INFO": "Version: 1"}, False),
        ({"setup.py": "run(['git', 'rev-parse', 'HEAD'])", "PKG-INFO": "Version: 1"}, True),
        ({"setup.py": "setup(url='https://example.org/x.git')"}, False),
    ],
)
def test_git_is_a_dependency_of_a_project_that_runs_it(tmp_path, files, needs_git):
    assert ("git" in drafted(tmp_path, files).dependencies) == needs_git


def test_mesons_switches_for_cuda_are_set(tmp_path):
    draft = drafted(tmp_path, {"pyproject.toml": "[build-system]\nbuild-backend = 'mesonpy'", "meson.options": MESON})
    assert draft.options["config_settings"] == {"setup-args": "-Duse_cuda=enabled -Dgpu=CUDA"}


def test_the_repository_has_the_versions_tag_and_repeats(tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", "/dev/null")
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "1700000000")
    described = []
    for name in ("first", "second"):
        (tmp_path / name / ".kit").mkdir(parents=True)
        monkeypatch.chdir(tmp_path / name)
        Path("setup.py").touch()
        Path(".kit", name).touch()
        variables = supply_version(Description("python", "x", "2.5~rc1", "13.0", [], {}, {}), Path())
        described.append(subprocess.check_output(["git", "describe", "--long", "--dirty"], text=True))
    assert variables["SETUPTOOLS_SCM_PRETEND_VERSION"] == "2.5rc1"
    assert (described[0].startswith("v2.5rc1-0-g"), described[0]) == (True, described[1])
