"""Every RPM distro's spec goes through the real rpmspec and rpmlint."""

import json
import re
import shutil
import subprocess

import pytest

from cukiln import load_matrix, render_cells
from cukiln.matrix.facts import distros

RPM_DISTROS = [distro.id for distro in distros().values() if distro.format == "rpm"]
WAIVED = {
    "no-buildroot-tag": "rpm has ignored BuildRoot since 4.6",
    "patch-fuzz-is-changed": "it is set to 0, which is stricter than some distros' default",
}
OPTIONS = {"cutlass": {"static": True, "debuginfo": True, "reference": True, "profiler": True}, "cmake": {}}


@pytest.fixture(scope="module", params=list(OPTIONS))
def specs(request, tmp_path_factory):
    """For each distro, a variant that provides its libraries and one that does not."""
    top = tmp_path_factory.mktemp("specs")
    (top / "fix.patch").touch()
    package = {"name": "demo", "version": "1.0", "source": {"pypi": "demo==1.0"}, "recipe": request.param}
    package |= {"patches": ["fix.patch"], "license": "MIT", "url": "https://example.org"}
    document = {"package": package, "cuda": "13.0", "archs": {"fat": [80, 90], "hopper": [90]}, "distros": RPM_DISTROS}
    document["overrides"] = [{"archs": "fat", "options": OPTIONS[request.param]}]
    (top / "matrix.yaml").write_text(json.dumps(document))
    matrix = load_matrix(top / "matrix.yaml")
    render_cells(matrix, out=top / "out")
    assert len(matrix.cells) == 2 * len(RPM_DISTROS)
    return {cell: top / "out" / cell.id / "demo.spec" for cell in matrix.cells}


@pytest.mark.skipif(not shutil.which("rpmspec"), reason="rpmspec is not installed")
def test_rpmspec(specs):
    for cell, spec in specs.items():
        command = ["rpmspec", "--query", "--qf=%{NVR} ", f"--define=dist {cell.target.dist}", spec]
        done = subprocess.run(command, capture_output=True, text=True, check=True)
        assert done.stderr == ""
        assert done.stdout.split()[0] == f"demo-cuda13.0-{cell.arch_set}-1.0-1{cell.target.dist}"


@pytest.mark.skipif(not shutil.which("rpmlint"), reason="rpmlint is not installed")
def test_rpmlint(specs):
    text = subprocess.run(["rpmlint", *specs.values()], capture_output=True, text=True, check=False).stdout
    assert f" {len(specs)} specfiles checked" in text
    findings = re.findall(r"(?m): [EW]: (.*)", text)
    assert {finding for finding in findings if not finding.startswith(tuple(WAIVED))} == set()
