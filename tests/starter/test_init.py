import gzip
import shutil
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from yaml import BaseLoader, load

from cukiln import load_matrix
from cukiln.starter.draft import Draft

LISTS = """
# project(Wrong)
set(V 2.4.1)
PROJECT(Fast_FFT  # the name
  VERSION ${V} DESCRIPTION "FFTs: fast (and #1)" HOMEPAGE_URL https://example.com/fft LANGUAGES CXX)
option(FFT_USE_CUDA "Use CUDA (NVIDIA)" OFF)
option(FFT_DISABLE_CUDA "" OFF)
option(FFT_CUDA_DEBUG "" OFF)
set(CMAKE_CUDA_ARCHITECTURES "70;80-real" CACHE STRING "")
find_package(ZLIB REQUIRED)
find_package(Git)
add_subdirectory(src)
"""
LOG = """\
INFO: Start(/results/fastfft-2.4.1-3.el9.src.rpm)  Config(epel-9-x86_64)
 libcufft-devel-12-9  x86_64  11.4.1.4-1  cuda
+ /usr/lib/rpm/rpmuncompress -x /builddir/build/SOURCES/v2.4.1.tar.gz
+ /usr/bin/cmake -S . -B b -DCMAKE_INSTALL_PREFIX:PATH=/usr -DLIB_SUFFIX=64 -DUSE_CUDA:BOOL=ON '-DGPU_ARCHS=80;90' \
'-DCMAKE_CUDA_ARCHITECTURES=80;90' '-DNOTE=a: "b" # c'
-- The CUDA compiler identification is NVIDIA 12.9.86
+ /usr/bin/cmake --build b
"""


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def init(cukiln):
    def run(*arguments):
        done = cukiln("init", "--no-run", *arguments)
        assert done.exit_code == 0, done.output
        return load_matrix()

    return run


def test_from_nothing(init):
    assert init().package.recipe == "cutlass"


def test_the_default_archs_suit_the_chosen_release(init):
    cells = init("--cuda", "12.4", "--distro", "el8,f40").cells
    assert [cell.id for cell in cells] == ["cu12.4-default-el8", "cu12.4-default-fedora-40"]
    assert max(cells[0].archs).capability == 90


@pytest.mark.parametrize("top", [".", "cpp"])
def test_from_a_project(init, top):
    Path(top, "src").mkdir(parents=True)
    Path(top, "CMakeLists.txt").write_text(LISTS)
    Path(top, "src/CMakeLists.txt").write_text(
        "target_link_libraries(x CUDA::cufft CUDA::cublasLt_static CUDA::cudart)"
    )
    Path("COPYING").write_text("Permission is hereby granted,\nfree of charge")
    matrix = init()
    package, (cell,) = matrix.package, matrix.cells
    assert (package.name, package.version, package.license) == ("fast_fft", "2.4.1", "MIT")
    assert (package.summary, package.url) == ("FFTs: fast (and #1)", "https://example.com/fft")
    assert (package.subdirectory or ".", package.dependencies) == (top, ("cublas", "cublas-static", "cufft", "zlib"))
    assert (cell.cuda, [str(arch) for arch in cell.archs]) == ("12.9", ["70", "80"])  # 13.0 dropped sm_70
    assert cell.options.cmake == {"FFT_USE_CUDA": "ON"}
    assert "# Check: no install() rule" in Path("matrix.yaml").read_text()


def test_from_a_compressed_log(init):
    Path("builder-live.log.gz").write_bytes(gzip.compress(LOG.encode()))
    matrix = init("builder-live.log.gz")
    package, (cell,) = matrix.package, matrix.cells
    assert (package.name, package.version, package.source.path) == ("fastfft", "2.4.1", "v2.4.1.tar.gz")
    assert (cell.id, len(cell.archs), package.dependencies) == ("cu12.9-default-el9", 2, ("cufft",))
    assert cell.options.cmake == {"USE_CUDA": "ON", "GPU_ARCHS": "{archs}", "NOTE": 'a: "b" # c'}


def test_a_clone_in_the_log_pins_the_source(init):
    Path("log").write_text(f"{LOG}+ git clone --depth 1 https://example.com/a.git .\n+ git log\ncommit {'a' * 40}\n")
    source = init("log").package.source
    assert (source.git, source.commit) == ("https://example.com/a.git", "a" * 40)


def test_from_the_copr_build_of_cutlass(init, shared_logs):
    matrix = init(shared_logs / "field/copr-cutlass-3.5.log")
    (cell,) = matrix.cells
    assert (matrix.package.source.pypi, cell.id) == ("nvidia-cutlass==3.5.0.0", "cu12.6-default-fedora-42")
    assert [arch.capability for arch in cell.archs] == [52, 61, 75, 86, 89, 90]


@pytest.mark.parametrize("make", [lambda file: file.write_text("mine"), lambda file: file.symlink_to("elsewhere")])
def test_it_never_overwrites(cukiln, make):
    make(Path("matrix.yaml"))
    done = cukiln("init")
    assert (done.exit_code, "never overwrites" in done.stderr) == (2, True)
    assert [path.read_text() for path in Path().iterdir() if path.exists()] in ([], ["mine"])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--cuda", "13.0", "--archs", "61"], "dropped sm_61"),
        (["--archs", "fast"], "not a compute capability"),
        (["empty.log"], "names no RPM"),
        (["missing.log"], "missing.log"),
        (["missing.spec"], "no such file"),
        (["--recipe", "make"], "no build file for the make recipe"),
    ],
)
def test_bad_input_writes_nothing(cukiln, arguments, message):
    Path("empty.log").touch()
    done = cukiln("init", *arguments)
    assert (done.exit_code, message in done.stderr, Path("matrix.yaml").exists()) == (2, True, False)


@given(st.text(min_size=1).filter(str.isprintable) | st.text(" :#-.a{[,'\"", min_size=1), st.text())
def test_text_stays_text(value, note):
    package = {"summary": value, "targets": [value]}
    assert load(Draft(package, notes=[note]).text(), BaseLoader)["package"] == package


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"Makefile": "install:\n\tnvcc -lcublasLt -lz # x\n"}, ("make", None, ("cublas", "zlib"))),
        ({"src/Makefile": "LIBS += cufft m\n"}, ("make", "src", ("cufft",))),
        ({"Makefile": "all:\n\tnvcc\n", "tests/CMakeLists.txt": "project(t)"}, ("make", None, ())),
        ({"Makefile": "all:\n\tcmake cpp\n", "cpp/CMakeLists.txt": "project(t)"}, ("cmake", "cpp", ())),
        ({"configure.ac": "AC_INIT([nccl], [2.1])\nLIBS=-lnccl", "configure": ""}, ("make", None, ())),
        ({"CMakeLists.txt": "project(NCCL)\ntarget_link_libraries(t nccl fmt)"}, ("cmake", None, ("fmt",))),
        (
            {"meson.build": "dependency('cuda', modules: ['curand'])\ndependency('fmt', required: false)"},
            ("meson", None, ("curand",)),
        ),
    ],
)
def test_each_build_system_is_recognised(init, files, expected):
    for name, text in files.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text)
    package = init().package
    assert (package.recipe, package.subdirectory, package.dependencies) == expected


def test_from_a_meson_project(init):
    Path("meson.build").write_text("project('Fft', ['cuda'],\n  meson_version: '>=1.1', version : '2.4')")
    Path("meson.options").write_text("option('enable-cuda', type: 'feature', value: 'auto')")
    matrix = init()
    assert (matrix.package.name, matrix.package.version) == ("fft", "2.4")
    assert matrix.cells[0].options.meson == {"enable-cuda": "enabled"}


def write_files(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


SETUP = """\
import os, numpy, mystery, helpers
from torch.utils.cpp_extension import CUDAExtension
ARCHS = os.getenv("FAST_CUDA_ARCHS", "80;90")
FORCE = os.getenv("FAST_FORCE_BUILD", "FALSE") == "TRUE"
setup(name="Fast_Ops", version="1.2rc1", python_requires=">=3.12", ext_modules=[CUDAExtension("x", ["csrc/a.cu"])])
"""
EXTENSION = {"setup.py": SETUP, "helpers.py": "", "csrc/a.cu": "#include <cufft.h>", "tests/b.cu": "#include <nvml.h>"}
SCIKIT = {"pyproject.toml": "[build-system]\nbuild-backend = 'scikit_build_core.build'", "a.cu": ""}
LIBRARY = "project(x)\ninstall(EXPORT x)\n"


def test_from_a_torch_extension(init):
    write_files(EXTENSION)
    matrix = init()
    package, file = matrix.package, matrix.file
    assert (package.recipe, package.name, package.version) == ("python", "fast_ops", "1.2rc1")
    assert (file.distros, file.python, file.torch) == (("manylinux_2_28",), ("3.12", "3.13"), ("2.11",))
    assert (package.dependencies, file.wheels.build_requires) == (("cufft",), ("numpy",))
    assert file.options.env == {"FAST_CUDA_ARCHS": "{archs}", "FAST_FORCE_BUILD": "TRUE"}
    assert "# Check: setup.py imports mystery;" in Path("matrix.yaml").read_text()


@pytest.mark.parametrize(
    ("files", "arguments", "recipe"),
    [
        (SCIKIT | {"CMakeLists.txt": "project(x)"}, [], "python"),
        (SCIKIT | {"CMakeLists.txt": f"{LIBRARY}find_package(Python REQUIRED)"}, [], "python"),
        (SCIKIT | {"CMakeLists.txt": f"{LIBRARY}if(BINDINGS)\nfind_package(Python REQUIRED)\nendif()"}, [], "cmake"),
        (SCIKIT | {"CMakeLists.txt": LIBRARY}, ["--recipe", "python"], "python"),
        ({"pyproject.toml": "[tool.ruff]", "a.cu": "", "CMakeLists.txt": "project(x)"}, [], "cmake"),
        ({"CMakeLists.txt": LIBRARY, "meson.build": ""}, ["--recipe", "meson"], "meson"),
    ],
)
def test_a_library_with_bindings_keeps_its_recipe(init, files, arguments, recipe):
    write_files(files)
    matrix = init(*arguments)
    assert (matrix.package.recipe, matrix.file.torch) == (recipe, ())


def test_from_an_archive(init, own_cache):
    write_files({f"tree/fast-1/{name}": text for name, text in EXTENSION.items()})
    shutil.make_archive("fast-1", "gztar", "tree")
    package = init("fast-1.tar.gz").package
    assert (package.recipe, package.name, package.source.path) == ("python", "fast_ops", "fast-1.tar.gz")


SPEC = """\
%global tag 2.4
Name: fastfft
Version: %{tag}.1
Source0: https://example.invalid/fft-%{version}.tar.gz
BuildRequires: cuda-nvcc-12-9 libfrob-devel
%build
%meson
"""


@pytest.mark.parametrize("arguments", [[], ["fft.spec"]])
def test_from_a_spec(init, arguments):
    write_files({"fft.spec": SPEC, "fft-2.4.1.tar.gz": ""})
    matrix = init(*arguments)
    package = matrix.package
    assert (package.name, package.version, package.recipe, package.spec) == ("fastfft", "2.4.1", "meson", "fft.spec")
    assert (package.source.path, matrix.cells[0].cuda) == ("fft-2.4.1.tar.gz", "12.9")
    assert "BuildRequires: libfrob-devel;" in Path("matrix.yaml").read_text()


@pytest.mark.parametrize(
    ("files", "arguments", "place"),
    [
        ({"build/cmake/CMakeLists.txt": "project(x)", "docs/Makefile": ""}, [], "build/cmake"),
        ({"make/linux/Makefile": "nvcc", "make/win64/Makefile": "nvcc", "tools/Makefile": "cc"}, [], "make/linux"),
        ({"a/Makefile": "nvcc", "b/Makefile": "nvcc"}, ["--subdirectory", "b"], "b"),
        ({"WORKSPACE": "", "contrib/cmake/CMakeLists.txt": "project(x CUDA)"}, [], "contrib/cmake"),
    ],
)
def test_a_build_file_is_found_below_the_top(init, files, arguments, place):
    write_files(files)
    assert init(*arguments).package.subdirectory == place


@pytest.mark.parametrize(
    ("files", "arguments", "message"),
    [
        ({"MODULE.bazel": "", "docs/Makefile": "", "lib/zlib/Makefile": ""}, [], "built with Bazel"),
        ({"src/a.cu": ""}, [], "no build file"),
        ({"a/Makefile": "nvcc", "b/Makefile": "nvcc"}, [], "build files in a, b"),
        ({"include/a.h": "", "examples/Makefile": "nvcc"}, [], "the one in examples with --subdirectory"),
        ({"Makefile": ""}, ["--subdirectory", "../x"], "no directory ../x"),
    ],
)
def test_a_project_that_cannot_be_built_is_refused(cukiln, init, files, arguments, message):
    write_files(files)
    done = cukiln("init", *arguments)
    assert (done.exit_code, message in done.stderr, Path("matrix.yaml").exists()) == (2, True, False)
    assert init("--recipe", "cutlass").package.recipe == "cutlass"


def test_the_distro_chooses_between_a_library_and_its_wheel(init):
    write_files(SCIKIT | {"CMakeLists.txt": "project(x)"})
    assert init("--distro", "el9").package.recipe == "cmake"
