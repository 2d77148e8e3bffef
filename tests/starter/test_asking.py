"""What init makes of a build system's answers."""

from pathlib import Path

import pytest

from cukiln import load_matrix
from cukiln.errors import MachineError
from cukiln.kit.probe import Answer, Switch, make
from cukiln.kit.probe.commands import parse, summarise
from cukiln.starter import arch_variable, switches, write_starter
from cukiln.starter.names import known_names, named_as_missing
from cukiln.starter.probe import Prober

DRY_RUN = """\
make: Entering directory '/p'
echo "nvcc -lcudnn isn't run"
make[1]: Entering directory '/p/src'
mkdir -p o && ccache /usr/local/cuda/bin/nvcc -lineinfo -gencode arch=compute_80,code=sm_80 \\
  -Xcompiler -fopenmp -arch=sm_90a -c a.cu -o o/a.o
cd o; g++ -shared a.o -o libnccl.so.2 -lcublasLt /opt/lib/libz.so.1
make[1]: Leaving directory '/p/src'
gcc test.c -lnccl -o test
"""


def test_a_dry_run_is_read():
    commands, answer = list(parse(DRY_RUN, Path("/p"))), Answer()
    assert [str(command.output) for command in commands] == ["/p/src/o/a.o", "/p/src/o/libnccl.so.2", "/p/test"]
    summarise(commands, answer)
    assert (answer.needs, answer.archs) == (["cublasLt", "z"], [80, 90])
    assert answer.lacks_openmp


@pytest.mark.parametrize("flags", ["-arch=sm_80,sm_89", "-gencode 'arch=compute_80;89,code=sm_80;89'"])
def test_a_list_in_the_place_of_one_arch_names_none(flags):
    summarise(list(parse(f"nvcc {flags} -c a.cu", Path("/p"))), answer := Answer())
    assert (answer.names_archs, answer.archs) == (True, [])


@pytest.mark.parametrize(
    ("name", "value", "wanted"),
    [
        ("GGML_CUDA", "OFF", "ON"),
        ("Kokkos_ENABLE_CUDA", "OFF", "ON"),
        ("X_DISABLE_CUDA", "ON", "OFF"),
        ("X_CUDA_FORCE_MMQ", "OFF", None),
        ("CUDA_LIB", "OFF", None),
        ("USE_STATIC_CUDA", "OFF", None),
        ("X_WARNINGS_AS_ERRORS", "ON", "OFF"),
        ("build_tests", "ON", "OFF"),
        ("DISABLE_PYTHON", "OFF", "ON"),
        ("BENCH_USE_OPENMP", "ON", None),
        ("LIBSGM_SHARED", "OFF", "ON"),
        ("X_STATIC_LINKING", "ON", "OFF"),
    ],
)
def test_options_are_set_for_a_package(name, value, wanted):
    answer = Answer(switches={name: Switch(value, ["OFF", "ON"], True)}, libraries=["libx.a"])
    assert switches.changes(answer).get(name) == wanted


@pytest.mark.parametrize(
    ("variables", "first"),
    [
        ({"CPU_ARCH": "", "NVCC_GENCODE": "-gencode=arch=compute_60,code=sm_60"}, ("NVCC_GENCODE", "{gencode}")),
        ({"CUDA_ARCHS": "", "X_SM": "sm_60,sm_70"}, ("X_SM", "{sm_archs:,}")),
        ({"ARCH": "x86_64", "HIP_ARCHS": "gfx90a"}, None),
    ],
)
def test_the_likeliest_arch_variable_is_tried_first(variables, first):
    assert next(arch_variable.candidates(variables, ";"), None) == first


@pytest.mark.parametrize(
    ("error", "names"),
    [
        ("CMake Error at cmake/git/x.cmake:5:\n  It requires a BLAS library and none was found.", ["blas"]),
        ("Could not find X using the following names: cublas_static", ["cublas", "cublas-static"]),
        ('ERROR: Dependency "eigen3" not found', ["eigen"]),
        ("These are set to NOTFOUND.\nCUDA_cufft_LIBRARY (ADVANCED)\nCUDNN_INCLUDE_DIR", ["cudnn", "cufft"]),
        ("cuDNN and NCCL cannot both be on", []),
    ],
)
def test_an_error_names_what_is_missing(error, names):
    assert known_names(named_as_missing(error), "x") == names


@pytest.fixture
def answered(tmp_path, monkeypatch):
    """Run init on a CMake project whose answers a function gives."""

    def run(answer, toolchain=lambda matrix: None):
        def ask(prober, matrix):
            given = answer(matrix)
            prober.answers += 1
            return given

        (tmp_path / "CMakeLists.txt").write_text("project(x VERSION 1)\ntarget_link_libraries(x CUDA::cufft)")
        monkeypatch.setattr(Prober, "ask", ask)
        monkeypatch.setattr(Prober, "toolchain", lambda _, matrix: toolchain(matrix))
        started = write_starter(tmp_path)
        return load_matrix(started.file), "\n".join(started.notes)

    return run


def refuse(_):
    raise MachineError("no network")


def test_without_a_sandbox_the_guesses_stay(answered):
    matrix, notes = answered(refuse)
    assert (matrix.package.dependencies, "are guesses: no network" in notes) == (("cufft",), True)


def test_only_public_addresses_are_fetched(answered):
    addresses = ["/home/me/secret", "file:///home/me/secret", "ssh://host/x", "http://host/x", "https://a:pw@host/x"]
    wanted = [{"fetch": f"n{number}", "git": address, "tag": "v1"} for number, address in enumerate(addresses)]
    matrix, notes = answered(lambda _: Answer(downloads=wanted))
    assert [source.git for source in matrix.package.sources] == ["https://host/x"]
    assert notes.count("add it to package.sources") == 4


def test_a_release_is_chosen_that_has_the_dependencies(answered):
    matrix, _ = answered(lambda _: Answer(needs=["nvidia-ml"]), lambda one: one.cells[0].cuda == "13.0" and refuse(one))
    assert (matrix.cells[0].cuda, matrix.package.dependencies) == ("12.9", ("nvml",))


def test_what_the_configuration_stops_for_is_added(answered):
    def answer(matrix):
        extra = [one.conda for one in matrix.package.extra_dependencies]
        errors = {"gsl": "Could NOT find GSL (missing: GSL_LIBRARY)", "eigen=3.4": "Eigen3 library not found!"}
        return Answer(error=next((text for name, text in errors.items() if name not in extra), ""))

    matrix, notes = answered(answer)
    assert [(one.conda, one.rpm) for one in matrix.package.extra_dependencies] == [
        ("gsl", "gsl-devel"),
        ("eigen=3.4", None),
    ]
    assert (matrix.package.dependencies, "stops" in notes) == (("eigen",), False)


def test_archs_that_no_variable_changes_are_replaced(answered):
    matrix, _ = answered(lambda _: Answer(compiles_cuda=True, archs=[52], arch_variables={"CUDA_ARCH": "52"}))
    assert (matrix.cells[0].options.replace_archs, matrix.cells[0].options.cmake) == (True, None)


def test_a_makefiles_own_prefix_is_found():
    database = (
        "# makefile (from 'Makefile', line 1)\nINSTALL_DIR = $(HOME)/x\n"
        "# makefile (from 'Makefile', line 2)\nDEST = $(PREFIX)/x\n\n"
        "install: all\n#  recipe to execute:\n\tcp $(BUILD)/lib/a $(INSTALL_DIR)/lib $(DEST)/lib $(PREFIX)/bin\n\n"
        "dist:\n\tcp a $(TAR_PREFIX)/lib\n"
    )
    assert make._prefixes(database) == ["INSTALL_DIR"]
