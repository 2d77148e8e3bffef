"""The real cutlass_checker, on the host: stand_in.cpp gives it upstream's reference implementations as kernels."""

from pathlib import Path
from zipfile import ZipFile

import pytest

from cukiln import load_matrix
from cukiln.bench.checker import Checker
from cukiln.bench.program import NO_MEMORY
from cukiln.kit.process import Processes
from cukiln.kit.recipes.cutlass import checking, tree
from cukiln.toolchain import environments
from cukiln.toolchain.lockfile import Lock
from cukiln.toolchain.sandbox import Sandbox

pytestmark = pytest.mark.e2e
HERE = Path(__file__).parent
GEMM = "m=224 n=24 k=160"
PROBLEMS = {
    f"{GEMM} beta=1": ["half", "fp8", "int4", "binary", "tf32", "grouped", "planar", "sparse", "her2k", "hemm"],
    GEMM: ["trmm", "s8_void_s32", "half"],
    "conv2d n=2 h=9 w=7 c=16 k=8 r=3 s=2 pad_w=0 stride_h=2 dilation_w=2 beta=1": ["fprop", "dgrad", "wgrad"],
    "conv2d n=2 h=5 w=4 c=16 k=12 g=2": ["fprop"],
    "conv3d n=2 d=4 h=5 w=3 c=8 k=8 t=2 stride_d=2 pad_h=0 beta=1": ["fprop3d", "dgrad3d", "wgrad3d"],
}


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    directory = tmp_path_factory.mktemp("checker")
    matrix = load_matrix(HERE.parents[1] / "matrix.yaml")
    lock = Lock(matrix, write=False)
    with ZipFile(lock.source().path) as wheel:
        wheel.extractall(directory, [name for name in wheel.namelist() if "/include/" in name])
    source = directory / "cutlass_library/source"
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(source)
        patch.setattr(checking, "WORK", source)
        main = Path(checking.checker_source()).relative_to(source)
    compilers = lock.environment(environments.compiler_specs(matrix.package, matrix.cells[0]))
    sandbox = Sandbox(
        environments.install_tools(lock.environment(environments.TOOLS)),
        read={environments.COMPILERS_MOUNT: environments.install_compilers(compilers), "/tests": HERE},
    )
    cuda = f"{environments.COMPILERS_MOUNT}/targets/x86_64-linux/include"
    paths = [f"-I{path}" for path in (*tree.PUBLIC_HEADERS, cuda, f"{cuda}/cccl")]
    flags = ["-std=c++17", "-w", "-fpermissive", "-pthread", *paths]  # upstream's references are written for nvcc
    command = ["g++", *flags, "-include", str(main), "/tests/stand_in.cpp", "-ochecker"]
    outcome = Processes().run(sandbox.plus(write={"/here": source}, cwd="/here").command(command))
    assert outcome.code == 0, outcome.output
    return source / "checker"


@pytest.fixture
def checker(program):
    return Checker(program, program.parent, [], program.parent)


def verdicts(checker):
    return {row.verdict for problem, names in PROBLEMS.items() for row in checker.check(names, problem).values()}


def test_upstreams_references_pass_in_every_kind(checker):
    assert verdicts(checker) == {"passed"}


def test_a_fault_is_caught_in_every_kind(checker):
    checker.env["FAULT"] = "32"
    assert verdicts(checker) == {"incorrect"}


def test_long_sums_in_half_precision_are_exact(checker):
    """With dense inputs these would be far past 2,048, from where a half skips whole numbers."""
    assert checker.check(["wgrad"], "conv2d n=16 h=128 w=128 c=1 k=1 r=1 s=1")["wgrad"].verdict == "passed"
    assert checker.check(["half"], "m=1 n=1 k=500000")["half"].verdict == "passed"


def test_each_other_outcome_has_its_reason(checker):
    rows = checker.check(["idle", "overrun", "absent", "s8_void_s32", "fp4", "sparse"], "m=8 n=4 k=32 beta=1")
    assert {name: (row.verdict, row.reason.split(";")[0]) for name, row in rows.items()} == {
        "idle": ("incorrect", "32 of 32 elements are wrong"),
        "overrun": ("incorrect", "it writes past the end of a tensor"),
        "absent": ("failed", "the library does not register it"),
        "s8_void_s32": ("unsupported", "it has no C operand"),
        "fp4": ("unchecked", "cutlass_checker does not know one of its element types"),
        "sparse": ("unsupported", "its layout needs a multiple of 32, not 8"),
    }
    assert checker.check(["grouped"], "m=4 n=4 k=6")["grouped"].reason == "its layout needs a multiple of 4, not 6"
    assert checker.check(["half"], "m=999999999 n=999999999 k=999999999") == {"half": NO_MEMORY}
    assert checker.check(["fprop"], "conv2d h=1 r=9")["fprop"].reason == "the filter does not fit the input"


def test_a_timing_is_per_launch(checker):
    row = checker.time(["planar"], "m=8 n=4 k=2", 4)["planar"]
    assert (row.milliseconds, row.flops) == (0.25, 8 * 8 * 4 * 2)
