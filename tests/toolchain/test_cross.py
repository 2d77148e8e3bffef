"""The parts of a cross build's toolchain that need no compiler."""

import pytest

from cukiln import load_matrix
from cukiln.backends.local.shared_ptxas import SharedPtxas
from cukiln.errors import InputError
from cukiln.kit.cpu import AARCH64
from cukiln.kit.engine.broker import Work
from cukiln.kit.engine.client import Action, Product
from cukiln.kit.engine.store import Store
from cukiln.kit.process import Outcome
from cukiln.toolchain.cross import nvidia

PINS = ["linux-64/libcublas-dev-13.1.0.3-h_0.conda", "linux-64/nccl-2.28.3.1-h_0.conda", "linux-64/cmake-4.4-h_0.conda"]


def test_each_library_of_the_toolkit_has_its_wheel():
    assert nvidia.requirements(PINS, "13.0") == ["nvidia-cublas==13.1.0.3", "nvidia-nccl-cu13==2.28.3.1"]
    assert nvidia.requirements(PINS[:1], "12.9") == ["nvidia-cublas-cu12==13.1.0.3"]


def test_the_nearest_release_that_has_a_wheel_for_the_cpu_is_pinned(tmp_path, serve, monkeypatch):
    offered = {"2.28.3": "aarch64", "2.28.9": "aarch64", "2.29.1": "aarch64", "2.30.1": "x86_64"}
    files = [f"nvidia_nccl_cu13-{release}-py3-none-manylinux_2_18_{cpu}.whl" for release, cpu in offered.items()]
    (tmp_path / "nvidia-nccl-cu13").mkdir()
    links = (f'<a href="{file}#sha256={str(number) * 64}">{file}</a>' for number, file in enumerate(files))
    (tmp_path / "nvidia-nccl-cu13/index.html").write_text("".join(links))
    monkeypatch.setenv("PIP_INDEX_URL", serve(tmp_path))
    assert nvidia.resolve(["nvidia-nccl-cu13==2.28.3.1"], AARCH64) == {files[0]: "0" * 64}
    assert nvidia.resolve(["nvidia-nccl-cu13==2.28.7.1"], AARCH64) == {files[1]: "1" * 64}
    with pytest.raises(InputError, match=r"PyPI has no nvidia-nccl-cu13 2\.30 for aarch64"):
        nvidia.resolve(["nvidia-nccl-cu13==2.30.1.1"], AARCH64)


def test_two_cpus_share_only_ptxas_and_only_for_the_same_ptx(write_matrix, tmp_path):
    matrix = load_matrix(write_matrix(cpus=["x86_64", "aarch64"]))
    shared, runs = SharedPtxas(matrix, Store(tmp_path / "store")), []

    def make(cell, program, ptx, release="13.0.88"):
        def run():
            runs.append((cell.cpu.name, program, ptx))
            return Product(Outcome(0), {"out": ptx.encode()})

        env = {"PATH": f"/opt/compilers/{cell.cpu.toolkit}/bin"}
        work = Work(
            "",
            Action(
                command=[f"{env['PATH']}/../../../bin/{program}", "in"], env=env, inputs={"in": ptx}, outputs=["out"]
            ),
            {},
            None,
        )
        return shared.product(cell, {f"linux-64/cuda-nvcc-tools-{release}-h_0.conda": release}, work, run).files

    x86, arm = matrix.cells
    for cell, ptx in ((x86, "a"), (arm, "a"), (arm, "b")):
        assert make(cell, "ptxas", ptx) == make(cell, "cicc", ptx) == {"out": ptx.encode()}
    assert [run for run in runs if run[0] == "aarch64"] == [
        ("aarch64", "cicc", "a"),
        ("aarch64", "ptxas", "b"),
        ("aarch64", "cicc", "b"),
    ]
    make(arm, "ptxas", "a", release="13.0.48")
    assert runs[-1] == ("aarch64", "ptxas", "a")
