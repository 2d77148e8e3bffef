"""Resolving and pinning build requirements, with the real uv and an index on loopback. Its torch is a stand-in."""

import hashlib
import json
import zipfile

import pytest

from cukiln.errors import MachineError
from cukiln.toolchain import wheels

pytestmark = pytest.mark.e2e

PROJECTS = {
    "pypi": {
        "wheel-1.0-py3-none-any": [],
        "back_end-1.0-py3-none-any": [],
        "nvidia_cuda_runtime-13.0.96-py3-none-any": [],
        "nvidia_cuda_runtime_cu12-12.6.77-py3-none-any": [],
        "torch-2.10.0-cp312-cp312-manylinux_2_28_x86_64": [],
        "torch-2.11.0-cp312-cp312-manylinux_2_28_x86_64": ["nvidia-cuda-runtime"],
    },
    "cu126": {"torch-2.11.0+cu126-cp312-cp312-manylinux_2_28_x86_64": ["nvidia-cuda-runtime-cu12"]},
}


@pytest.fixture
def index(tmp_path, monkeypatch, serve):
    for directory, files in PROJECTS.items():
        for stem, requires in files.items():
            name, version, tag = stem.split("-", 2)
            (home := tmp_path / "index" / directory / name.replace("_", "-")).mkdir(parents=True, exist_ok=True)
            with zipfile.ZipFile(home / f"{stem}.whl", "w") as wheel:
                lines = [f"Name: {name}", f"Version: {version}", *(f"Requires-Dist: {one}" for one in requires)]
                info = f"{name}-{version}.dist-info"
                wheel.writestr(f"{name}.py", f"# {tmp_path}\n")
                wheel.writestr(f"{info}/METADATA", "\n".join(["Metadata-Version: 2.1", *lines, ""]))
                wheel.writestr(f"{info}/WHEEL", f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n")
                wheel.writestr(f"{info}/RECORD", "")
    url = serve(tmp_path / "index")
    monkeypatch.setenv("PIP_INDEX_URL", f"{url}/pypi/")
    return url.removeprefix("http://")


@pytest.fixture
def lock(cukiln, write_matrix, tmp_path, index):
    (tmp_path / "source").mkdir()
    (tmp_path / "source/pyproject.toml").write_text(
        '[build-system]\nrequires = ["back-end", "Torch<2.8"]\nbuild-backend = "setuptools.build_meta"\n'
    )
    usual = {"distros": ["manylinux_2_28"], "python": ["3.12"], "torch": ["2.11"]}
    package = {"source": {"path": "source"}, "recipe": "python"}
    return lambda **keys: cukiln("lock", "-f", write_matrix(package=package, **usual | keys))


@pytest.mark.parametrize(
    ("keys", "reason"),
    [
        ({"cuda": "12.6"}, "torch 2.11.0 is built for CUDA 13.0"),
        ({"torch": "2.10"}, "torch 2.10.0 is not built for CUDA"),
        ({"python": "3.13"}, "Python 3.13 cannot have back-end, wheel, torch==2.11.*"),
    ],
)
def test_a_torch_that_does_not_fit_is_refused(lock, tmp_path, keys, reason):
    refused = lock(**keys)
    assert (refused.exit_code, reason in " ".join(refused.output.split())) == (2, True), refused.output
    assert not (tmp_path / "matrix.lock").exists()


def test_an_index_gives_torch_for_another_cuda(lock, tmp_path, index):
    locked = lock(cuda="12.6", wheels={"torch_index": f"http://me:secret@{index}/cu{{cuda}}"})
    assert locked.exit_code == 0, locked.output
    text = (tmp_path / "matrix.lock").read_text()
    (pins,) = json.loads(text)["platforms"]["x86_64"]["wheels"].values()
    (torch,) = (tmp_path / "index/cu126/torch").iterdir()
    assert (pins[torch.name], len(pins)) == (hashlib.sha256(torch.read_bytes()).hexdigest(), 4)
    assert "secret" not in text


def test_a_pinned_wheel_is_checked_and_repaired(index, tmp_path, own_cache):
    (file,) = (tmp_path / "index/pypi/back-end").iterdir()
    with pytest.raises(MachineError, match="does not have the hash that the lock pins"):
        wheels.install(file.name, "0" * 64, None)
    sha256 = hashlib.sha256(file.read_bytes()).hexdigest()
    module = wheels.install(file.name, sha256, None) / "site/back_end.py"
    module.write_text("damaged")
    wheels.install(file.name, sha256, None)
    assert module.read_text() == f"# {tmp_path}\n"
