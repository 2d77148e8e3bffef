"""Real CUTLASS across its kinds of kernel: the list, the targets, and one small build drawn from all of them."""

import json
import random
import re
import shutil
from itertools import pairwise
from pathlib import Path
from zipfile import ZipFile

import pytest

from cukiln import build_cells, list_kernels, load_matrix, plan_kernels
from cukiln.audit.package import unpack
from cukiln.kit.arch import Arch
from cukiln.kit.process import Processes
from cukiln.kit.recipes.cutlass.targets import instruction
from cukiln.kit.recipes.cutlass.units import COMPATIBLE
from cukiln.recipes.cutlass import estimate_build
from cukiln.toolchain import environments
from cukiln.toolchain.lockfile import Lock
from cukiln.toolchain.sandbox import Sandbox

pytestmark = pytest.mark.e2e
ROOT = Path(__file__).parents[2]
# One kernel is drawn for each: one of Blackwell's, which is dear, and the older ones, which share a batch.
KINDS = ["sm100_tensorop_gemm_s8"]
KINDS += [rf"^cutlass_tensorop_\w*16816{kind}" for kind in ("gemm_f16", "gemm_grouped", "fprop_opt", "dgrad3d")]
KINDS += [rf"^cutlass_tensorop_d884{kind}" for kind in ("syrk", "syr2k", "trmm", "symm")]


def write(directory, **package):
    package |= {"name": "cutlass", "version": "4.2.0", "source": {"pypi": "nvidia-cutlass==4.2.0.0"}}
    document = {"cuda": "13.0", "archs": package.pop("archs", "100"), "distros": "el9"}
    document["options"] = {"checker": True}
    (directory / "matrix.yaml").write_text(json.dumps({"package": package | {"recipe": "cutlass"}, **document}))
    shutil.copy(ROOT / "matrix.lock", directory)
    return load_matrix(directory / "matrix.yaml")


@pytest.fixture(scope="module")
def matrix(tmp_path_factory):
    directory = tmp_path_factory.mktemp("draw")
    names = sorted(name for group in list_kernels(write(directory)) for name in group.kernels)
    # As a filter, a name also chooses the longer names that it starts.
    whole = [name for name, following in pairwise(names) if not following.startswith(name)]
    draw = random.Random(14)
    return write(directory, kernels=[draw.choice(list(filter(re.compile(kind).search, whole))) for kind in KINDS])


@pytest.fixture(scope="module")
def result(matrix):
    (result,) = build_cells(matrix, out=matrix.root / "out", locked=True, jobs=1)
    assert result.status == "ok", result.error
    return result


@pytest.fixture(scope="module")
def run(matrix):
    """Run a script with the matrix's compilers and CMake, in a directory of the test's."""
    lock = Lock(matrix, write=False)
    compilers = lock.environment([*environments.compiler_specs(matrix.package, matrix.cells[0]), "cmake", "ninja"])
    sandbox = Sandbox(
        environments.install_tools(lock.environment(environments.TOOLS)),
        read={environments.COMPILERS_MOUNT: environments.install_compilers(compilers)},
    )

    def run(directory, script):
        outcome = Processes().run(sandbox.plus(write={"/here": directory}, cwd="/here").command(["sh", "-ec", script]))
        assert outcome.code == 0, outcome.output
        return outcome.output

    return run


def test_a_mixed_draw_builds_and_passes_the_audit(matrix, result):
    assert sorted(name for unit in result.plan.units for name in unit.kernels) == sorted(matrix.package.kernels)
    assert sorted((len(unit.kernels), *unit.archs) for unit in result.plan.units if unit.kernels) == [
        (1, "100a"),
        (8, "100+PTX"),
    ]
    assert result.audit.passed


def test_upstreams_import_example_builds_unchanged(matrix, result, run, tmp_path):
    for package in (matrix.root / "out").glob("*/*.x86_64.rpm"):
        unpack(package, tmp_path)
    with ZipFile(Lock(matrix).source().path) as wheel:
        wheel.extractall(tmp_path, [name for name in wheel.namelist() if "/60_cutlass_import/" in name])
    listed = run(
        tmp_path,
        """cmake -G Ninja -S cutlass_library/source/examples/60_cutlass_import -B build -DCUTLASS_DIR=/here/usr >&2
        cmake --build build >&2
        build/example""",
    )
    assert f"Manifest contains {len(KINDS)} operations" in listed
    # Upstream's older grouped GEMMs describe themselves as "unknown".
    assert {name for name in matrix.package.kernels if "grouped" not in name} <= set(listed.split())
    size = max(path.stat().st_size for path in tmp_path.glob("usr/lib64/libcutlass.so.*"))
    assert size / 2 < estimate_build(result.plan).size < size * 2


def test_the_packaged_checker_starts_and_looks_for_a_driver(matrix, result, run, tmp_path):
    for package in (matrix.root / "out").glob("*/*.x86_64.rpm"):
        unpack(package, tmp_path)
    said = run(tmp_path, "LD_LIBRARY_PATH=usr/lib64 usr/bin/cutlass_checker 2>&1 || echo status $?")
    assert "driver" in said
    assert said.endswith("status 3\n")


def test_the_older_kernels_headers_go_together_in_either_order(matrix, run, tmp_path):
    """A header can only spoil those after it, so two orders try every pair."""
    with ZipFile(Lock(matrix).source().path) as wheel:
        wheel.extractall(tmp_path, [name for name in wheel.namelist() if re.search("/source/(include|tools)/", name)])
    first = ['#include "cutlass/library/manifest.h"', '#include "library_internal.h"']
    for name, reverse in (("up", False), ("down", True)):
        (tmp_path / f"{name}.cu").write_text("\n".join([*first, *sorted(COMPATIBLE, reverse=reverse)]))
    paths = ("include", "tools/library/include", "tools/library/src", "tools/util/include")
    flags = " ".join(f"-Icutlass_library/source/{path}" for path in paths)
    run(tmp_path, f"nvcc -std=c++17 --expt-relaxed-constexpr -arch=sm_80 {flags} -ptx up.cu down.cu")


_TCGEN05 = "tcgen05.mma{sp}.cta_group::1.kind::{kind} [r], d, d, {more}p;"
_MMA = "mma.sync.aligned.kind::{kind}.row.col.f32.e2m1.e2m1.f32.{scale} {{f,f,f,f}}, {{r,r,r,r}}, {b}, {{f,f,f,f}}, "
_MMA += "{more}r, {{0,0}}, r, {{0,0}};"
_SPARSE = {"sp": ".sp", "more": "[r], r, [r], [r], "}
_SPARSE_MMA = {"b": "{r,r,r,r}", "more": "r, 0, "}
# The start of a kernel's name, and the matrix instruction that CUTLASS's headers give such a kernel.
PTX = {
    "sm100_tensorop_gemm_f16_f16_": _TCGEN05.format(sp="", kind="f16", more="r, "),
    "sm100_tensorop_gemm_s8_s8_": _TCGEN05.format(sp="", kind="i8", more="r, "),
    "sm100_sptensorop_spgemm_s8_s8_": _TCGEN05.format(sp=".sp", kind="i8", more="[r], r, "),
    "sm100_bstensorop_gemm_ue4m3xe2m1_ue4m3xe2m1_": _TCGEN05.format(
        sp="", kind="mxf4nvf4.block_scale.block16", more="r, [r], [r], "
    ),
    "sm100_bssptensorop_spgemm_ue8m0xe4m3_ue8m0xe4m3_": _TCGEN05.format(kind="mxf8f6f4.block_scale", **_SPARSE),
    "sm100_bssptensorop_spgemm_ue4m3xe2m1_ue4m3xe2m1_": _TCGEN05.format(kind="mxf4nvf4.block_scale.block16", **_SPARSE),
    "sm120_bstensorop_gemm_ue4m3xe2m1_ue4m3xe2m1_": _MMA.format(
        kind="mxf4nvf4.block_scale.scale_vec::4X.m16n8k64", scale="ue4m3", b="{r,r}", more=""
    ),
    "sm120_bssptensorop_spgemm_ue8m0xe4m3_ue8m0xe4m3_": _MMA.format(
        kind="mxf8f6f4.sp::ordered_metadata.block_scale.scale_vec::1X.m16n8k64", scale="ue8m0", **_SPARSE_MMA
    ),
    "sm120_bssptensorop_spgemm_ue4m3xe2m1_ue4m3xe2m1_": _MMA.format(
        kind="mxf4nvf4.sp::ordered_metadata.block_scale.scale_vec::4X.m16n8k128", scale="ue4m3", **_SPARSE_MMA
    ),
}


def test_each_kind_of_kernel_gets_just_the_targets_whose_ptxas_takes_its_instruction(run, tmp_path):
    archs = [Arch(capability, suffix) for capability in (100, 103, 110, 120, 121) for suffix in "af"]
    expected = set()
    for name, line in PTX.items():
        uses = instruction(f"cutlass3x_{name}")
        for arch in archs:
            (tmp_path / f"{name}.{arch}").write_text(
                f".version 9.0\n.target {arch.name}\n.address_size 64\n"
                f".entry k() {{ .reg .b32 r; .reg .b64 d; .reg .f32 f; .reg .pred p;\n{line}\nret; }}"
            )
            if arch.capability in uses.capabilities and arch.suffix in uses.suffixes:
                expected.add(f"{name}.{arch}")
    taken = run(tmp_path, "for f in *; do if ptxas -arch=sm_${f#*.} $f -o /tmp/o 2>/dev/null; then echo $f; fi; done")
    assert set(taken.split()) == expected


def test_adding_an_arch_takes_no_kernel_from_the_others(tmp_path):
    """For 103a upstream's generator drops the integer kernels, and for Thor those with the largest clusters."""
    integer, large = (
        "sm100_tensorop_gemm_s8_s8_s32_s32_s32*_tnn_",
        "sm100_tensorop_gemm_f16_f16_f32_f32_f32*_4x4x1_0_tnn_",
    )
    filters = [integer, large, "cutlass_simt_sgemm_128x128_8x2_nn_align1"]
    (plan,) = plan_kernels(write(tmp_path, kernels=filters, archs="100a 103a 110a")).values()
    archs = {name: " ".join(unit.archs) for unit in plan.units for name in unit.kernels}
    assert {made for name, made in archs.items() if "_s8_" in name and "4x4x1" not in name} == {"100a 110a"}
    assert {made for name, made in archs.items() if "_f16_" in name} == {"100a 103a"}
    assert {(change.arch, change.reason) for change in plan.left_out} == {
        ("sm_103a", "uses integer tcgen05.mma, which sm_103 lacks"),
        ("sm_110a", "upstream's generator does not make it for sm_110"),
    }


def test_kernels_lists_by_arch_operation_and_types(cukiln, matrix):
    result = cukiln(
        "kernels", "-f", matrix.path, "--json", "--operation", "gemm", "simt_sgemm_128x128_8x2_nn", "sm103*"
    )
    simt, *others = json.loads(result.stdout)["groups"]
    assert simt == {
        "arch": "sm_50+",
        "operation": "gemm",
        "types": "f32 x f32 -> f32",
        "kernels": ["cutlass_simt_sgemm_128x128_8x2_nn_align1"],
    }
    assert {group["arch"] for group in others} == {"sm_103a"}


def test_a_kernel_that_fits_no_gpu_is_neither_listed_nor_silently_dropped(cukiln, matrix, tmp_path):
    """The first needs 126 KiB of shared memory, and is only for sm_89, which has 99."""
    too_large, fitting = (
        f"cutlass_tensorop_s16864spgemm_e5m2_{tile}_tn_align16" for tile in ("64x128_128x6", "128x64_128x3")
    )
    assert {too_large, fitting} & {name for group in list_kernels(matrix) for name in group.kernels} == {fitting}
    result = cukiln("plan", "--kernels", "-f", write(tmp_path, kernels=[too_large, fitting], archs="89").path)
    assert result.exit_code == 2
    assert too_large in result.stderr


def test_a_filter_that_matches_nothing_suggests_the_nearest_names(cukiln, matrix):
    result = cukiln("kernels", "-f", matrix.path, "simt_sgem_128x128_8x2_tt")
    assert result.exit_code == 2
    assert "cutlass_simt_sgemm_128x128_8x2_tt_align1" in result.stderr
