"""One real CUTLASS cell: its bytes, its source package, and a program built against it."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile

from cukiln import build_cells, load_matrix, plan_kernels
from cukiln.audit import audit
from cukiln.audit.package import unpack
from cukiln.common.cache import STORE
from cukiln.kit.process import Processes
from cukiln.toolchain import environments
from cukiln.toolchain.lockfile import Lock
from cukiln.toolchain.sandbox import Sandbox

pytestmark = pytest.mark.e2e
ROOT = Path(__file__).parents[2]
KERNELS = ["cutlass_simt_sgemm_128x128_8x2_nn_align1", "cutlass_tensorop_s16816gemm_f16_256x128_32x3_tn_align8"]
CELL = "cu13.0-default-el9"


@pytest.fixture(scope="module")
def project(tmp_path_factory, warm_downloads, follow):
    """The cell of the CUTLASS tutorial, built from an empty compile cache, which is then in `cache`."""
    project = tmp_path_factory.mktemp("cutlass")
    shutil.copy(ROOT / "matrix.lock", project)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CUKILN_CACHE", str(warm_downloads(project / "cache")))
        return follow("tutorial-cutlass.md", project)


@pytest.fixture(scope="module")
def sandbox(project):
    """The toolchain, with no network and no cukiln."""
    matrix = load_matrix(project / "matrix.yaml")
    lock = Lock(matrix)
    compilers = lock.environment(environments.compiler_specs(matrix.package, matrix.cells[0]))
    return Sandbox(
        environments.install_tools(lock.environment(environments.TOOLS)),
        read={environments.COMPILERS_MOUNT: environments.install_compilers(compilers), "/out": project / "out" / CELL},
    )


def run(sandbox, script):
    outcome = Processes().run(sandbox.command(["sh", "-ec", script]))
    assert outcome.code == 0, outcome.output
    return outcome.output


def test_another_user_elsewhere_gets_the_same_bytes(project, sandbox, tmp_path, warm_downloads, package_hashes):
    """Only the results of nvcc's stages are lent. If all are found, each stage had the same command and inputs."""
    elsewhere, actions = tmp_path / "another place", f"cache/{STORE}/compiles/actions"
    shutil.copytree(project, elsewhere, ignore=shutil.ignore_patterns("out", "cache"))
    as_another_user = [sandbox.tools / "bin/bwrap", "--dev-bind", "/", "/", "--unshare-user", "--uid", "4242"]
    env = {"CUKILN_CACHE": str(warm_downloads(tmp_path / "cache")), "TZ": "Asia/Tokyo", "USER": "other", "LANG": "C"}
    command = [*as_another_user, sys.executable, "-m", "cukiln", "build", "--locked", "-j1"]
    lent = sorted(shutil.copytree(project / actions, tmp_path / actions).glob("*/*"))
    subprocess.run(command, cwd=elsewhere, env=os.environ | env, umask=0o077, check=True)
    assert sorted((tmp_path / actions).glob("*/*")) == lent != []
    assert len(package_hashes(project / "out")) == 5
    assert package_hashes(elsewhere / "out") == package_hashes(project / "out")


def test_the_source_package_rebuilds_with_rpmbuild_alone(mini, sandbox, tmp_path):
    """With the miniature CUTLASS, which takes the same steps."""
    out = tmp_path / "mini/out"
    build_cells(load_matrix(mini(tmp_path / "mini", package={"kernels": "_a"})), out=out)
    run(
        sandbox.plus(read={"/out": out / CELL}, write={"/home": tmp_path}, env={"HOME": "/home"}),
        # conda-forge's rpm looks for its prefix and for binutils where a distro's has them.
        "rpmbuild --rebuild --nodeps -D '_prefix /usr' -D '_tmppath /tmp' -D '__strip strip' -D '__objdump objdump' "
        "/out/*.src.rpm",
    )

    def kernels(paths):
        return {(kernel.name, kernel.arch, kernel.digest) for kernel in audit(list(paths)).kernels}

    assert kernels(tmp_path.glob("rpmbuild/RPMS/*/*.rpm")) == kernels((out / CELL).glob("*.x86_64.rpm")) != set()


def test_a_program_built_against_the_devel_package_lists_the_kernels(project, sandbox, tmp_path):
    for package in (project / "out" / CELL).glob("*.x86_64.rpm"):
        unpack(package, tmp_path)
    listed = run(
        sandbox.plus(read={"/root": tmp_path, "/example": ROOT / "examples/cutlass-user"}),
        """cuda=/opt/compilers/targets/x86_64-linux
        g++ -std=c++17 -w -c /example/operations.cpp -o /tmp/main.o \
            -I/root/usr/include -I$cuda/include -I$cuda/include/cccl
        for library in -lcutlass -l:libcutlass.a; do
            g++ /tmp/main.o -o /tmp/operations -L/root/usr/lib64 $library -L$cuda/lib -lcudart_static -ldl -lrt -pthread
            LD_LIBRARY_PATH=/root/usr/lib64 /tmp/operations
        done""",
    )
    assert listed.split() == KERNELS * 2
    assert all(str(project).encode() not in path.read_bytes() for path in (tmp_path / "usr/lib64").glob("libcutlass*"))


def test_the_result_records_the_build(project):
    result = json.loads((project / "out" / CELL / "result.json").read_text())
    assert (result["format"], result["cpu"], result["audit"]["findings"]) == (1, "x86_64", [])
    assert (project / "out" / CELL / "logs/sm_80.log").exists()


def test_each_hopper_kernel_of_the_copr_build_is_compiled_once_for_90a():
    (plan,) = plan_kernels(load_matrix(ROOT / "examples/copr-cutlass-3.5/matrix.yaml")).values()
    hopper = [(name, unit.archs) for unit in plan.units for name in unit.kernels if name.startswith("cutlass3x")]
    assert len(hopper) == len(set(hopper)) == 1230
    assert {archs for _, archs in hopper} == {("90a",)}
    assert sum(len(unit.kernels) for unit in plan.units) == 2523


def test_no_code_or_data_lies_beyond_the_gpu_code(project, tmp_path):
    """Else their 32-bit offsets would overflow in a library past 2 GiB."""
    for package in (project / "out" / CELL).glob("*.x86_64.rpm"):
        unpack(package, tmp_path)
    with (tmp_path / "usr/lib64/libcutlass.so.4.2.0").open("rb") as library:
        loaded = [section for section in ELFFile(library).iter_sections() if section["sh_flags"] & SH_FLAGS.SHF_ALLOC]
    assert max(loaded, key=lambda section: section["sh_addr"]).name == ".nv_fatbin"
