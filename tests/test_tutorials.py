"""The commands of the README and the tutorials work as written. tests/e2e/test_cutlass.py follows the third one."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from cukiln import read_result
from cukiln.formats.packages import open_package

pytestmark = pytest.mark.e2e
ROOT = Path(__file__).parent.parent


def without_counts(text):
    """How many compiles come from the cache depends on the tests that ran before."""
    return re.sub(r"\d+ of (\d+) compiles", r"N of \1 compiles", text).strip()


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """A copy of the checkout in which the README's first command has installed cukiln and built the example."""
    clone = tmp_path_factory.mktemp("clone")
    for name in ("builder", "templates", "examples"):
        shutil.copytree(ROOT / name, clone / name, symlinks=True, ignore=shutil.ignore_patterns("__pycache__", "out"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, clone)
    command = re.search(r"(?ms)^```sh\n(.*?)^```", (ROOT / "README.md").read_text())[1]
    env = os.environ | {"PIP_COMPILE": "0"}  # bytecode for modules that never run would only cost time
    printed = subprocess.check_output(["bash", "-ec", command], cwd=clone, env=env, text=True)
    (clone / "printed").write_text(printed)
    shutil.rmtree(clone / "builder")  # from here on, only the installed copy can serve
    return clone


def test_the_readmes_command_prints_what_it_shows(clone):
    shown = re.search(r"(?ms)^```console\n(.*?)^```", (ROOT / "README.md").read_text())[1]
    assert without_counts((clone / "printed").read_text()) == without_counts(shown)


def test_a_cxx_library_reaches_a_dnf_and_an_apt_repository(clone, follow):
    project = follow("tutorial.md", clone, programs=clone / ".venv/bin")
    assert "baseurl=https://example.org/repo/el9" in (project / "repo/el9/gemm.repo").read_text()
    assert "https://example.org/repo/debian-12" in (project / "repo/debian-12/gemm.sources").read_text()
    names = set()
    for path in [*project.glob("repo/el9/**/*.rpm"), *project.glob("repo/debian-12/**/*.deb")]:
        with open_package(path) as package:
            names.add(package.headers["name"])
    assert names == {"gemm-cuda13.0", "gemm-cuda13.0-devel", "gemm-cuda13.0-dev"}


def test_an_extension_becomes_a_wheel_for_pypi(clone, follow):
    """torch takes 5 GB, so an extension without it stands in for the example, unless CUKILN_TEST_TORCH is set."""
    if not os.environ.get("CUKILN_TEST_TORCH"):
        shutil.rmtree(clone / "examples/torch-scale")
        shutil.copytree(ROOT / "tests/e2e/projects/extension", clone / "examples/torch-scale")
    project = follow("tutorial-torch.md", clone, programs=clone / ".venv/bin")
    (wheel,) = project.glob("out/*/*.whl")
    assert wheel.name.startswith("torch_scale_cu13-1.0") and "+" not in wheel.name
    audit = read_result(wheel.parent).audit
    assert [(one.arch, one.kernels) for one in audit.archs] == [("sm_80", 1), ("sm_90", 1)]
    assert [finding.text for finding in audit.findings if finding.severity != "note"] == []
