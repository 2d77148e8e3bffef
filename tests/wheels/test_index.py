"""Indexes of wheels: the requirements files, and the script that finds a machine's variant."""

import json
import runpy
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from cukiln.common.files import file_sha256
from cukiln.publish import publish_cells

URL = "https://example.org/repo"


@pytest.fixture
def publish(tmp_path, monkeypatch, result_json):
    """Publish a cell with an empty wheel. Without a record, it is a wheel of cukiln 0.2."""
    monkeypatch.chdir(tmp_path)

    def run(name, version, tag="py3-none-any", **record):
        (cell := Path(f"run-{name}-{version}", "cell")).mkdir(parents=True)
        stem = f"{name.lower().replace('-', '_')}-{version}"
        with zipfile.ZipFile(wheel := cell / f"{stem}-{tag}.whl", "w") as archive:
            archive.writestr(f"{stem}.dist-info/METADATA", f"Name: {name}\nVersion: {version}\n")
            if record:
                spelled = {key.replace("_", " "): value for key, value in record.items()}
                archive.writestr(f"{stem}.dist-info/cukiln.json", json.dumps(spelled))
        packages = [{"name": wheel.name, "size": wheel.stat().st_size, "sha256": file_sha256(wheel)}]
        (cell / "result.json").write_text(result_json(name=name, version=version, packages=packages))
        (cell / "build.log").touch()
        return publish_cells([cell], url=URL).repositories[0]

    return run


def test_each_project_has_its_own_requirements_file(publish):
    publish("Foo-Bar", "1.0+cu126torch2.11")
    Path("repo/cu126torch2.11/.cukiln-files").unlink()  # as in a copy that left out hidden files
    other = publish("other", "3+cu126torch2.11", torch_index="https://example.org/cu126")
    Path("repo/cu126torch2.11/.cukiln-files").unlink()
    publish("Foo-Bar", "1.0.post2+cu126torch2.11")
    own = f"--extra-index-url {URL}/cu126torch2.11/simple/"
    assert Path("repo/cu126torch2.11/Foo-Bar.txt").read_text().splitlines()[1:] == [
        own,
        "foo-bar==1.0.post2+cu126torch2.11",
    ]
    assert Path(other.repo_file).read_text().splitlines()[1:] == [
        own,
        "--extra-index-url https://example.org/cu126",
        "other==3+cu126torch2.11",
    ]


def test_a_release_in_the_local_version_stays_in_its_variant(publish):
    assert publish("foo", "1.0.post1+cu130.release.2").distro == "cu130"


def test_the_pages_give_a_command_that_picks_the_variant(publish, tmp_path):
    publish("foo", "1.0+cu128torch2.10")
    publish("foo", "1.0+cu130torch2.11", cuda="13.0", torch="2.11", archs="80")
    for page in ("repo/index.html", "repo/cu128torch2.10/simple/index.html"):
        assert f"curl -fsSL {URL}/find-wheel.py | python -" in Path(page).read_text()

    def found(version, cuda):
        Path("torch.py").write_text(f"__version__ = {version!r}\nclass version: cuda = {cuda!r}")
        script = Path("repo/find-wheel.py").read_text()
        return subprocess.run([sys.executable, "-SB", "-"], input=script, capture_output=True, text=True, check=False)

    assert found("2.10.0+cu128", "12.8").stdout == f"pip install -r {URL}/cu128torch2.10/foo.txt\n"
    none = found("2.11.0+cu126", "12.6")
    assert (none.returncode, none.stdout) == (1, "")
    assert "foo in cu130torch2.11: it needs a torch that is built for CUDA 13" in none.stderr


@pytest.mark.parametrize(
    ("machine", "reason"),
    [
        ({}, None),
        ({"torch": (2, 14), "torch_cuda": (12, 8), "gpus": [86]}, None),
        ({"torch": (2, 9)}, "it needs torch 2.10 or later"),
        ({"driver": (12, 9)}, "it needs a driver for CUDA 13"),
        ({"gpus": [75]}, "it has no code for sm_75"),
        ({"gpus": [120], "driver": (13, 0)}, "it has only PTX for sm_120, which needs a driver for CUDA 13.1"),
        ({"is_free_threaded": True}, "it has no wheel for this Python and Linux"),
        ({"python": (3, 9)}, "it has no wheel for this Python and Linux"),
        ({"glibc": (2, 17)}, "it has no wheel for this Python and Linux"),
    ],
)
def test_why_a_variant_does_not_fit(publish, machine, reason):
    record = {"cuda": "13.1", "torch": "2.10", "torch_abi": "stable", "archs": "80 90a"}
    assert publish("foo-cu13", "1.0", "cp310-abi3-manylinux_2_28_x86_64", **record).distro == "wheels"
    finder = runpy.run_path("repo/find-wheel.py")
    usual = finder["Machine"]((3, 13), False, (2, 34), (2, 11), (13, 0), (13, 1), [90, 100])
    assert finder["misfit"](*finder["WHEELS"], usual._replace(**machine)) == reason


def test_a_page_of_the_users_stays(publish):
    Path("repo").mkdir()
    Path("repo/index.html").write_text("mine")
    publish("foo", "1.0+cu130")
    assert (Path("repo/index.html").read_text(), Path("repo/find-wheel.py").exists()) == ("mine", True)
