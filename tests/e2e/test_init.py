"""init with the real build systems, on projects whose text would mislead a reader."""

import subprocess
from pathlib import Path

import msgspec
import pytest

from cukiln import load_matrix

pytestmark = pytest.mark.e2e

KERNEL = """\
#include "own.h"
#ifdef WITH_NCCL
#include <nccl.h>
#endif
__global__ void fill(int *x) { *x = 1; }
"""
SOURCES = {"fill.cu": KERNEL, "include/own.h": "#include <cuda_profiler_api.h>\n", "test.cu": "#include <cufft.h>\n"}
CMAKE = """\
cmake_minimum_required(VERSION 3.24)
set(major 3)
math(EXPR minor "${major} + 1")
project(fill VERSION ${major}.${minor} LANGUAGES CXX)
option(FILL_BUILD_TESTS "" ON)
set(FILL_BACKEND cpu CACHE STRING "")
set_property(CACHE FILL_BACKEND PROPERTY STRINGS cpu CUDA)
set(FILL_GPU_ARCHS "6.0 7.0" CACHE STRING "")
if(FILL_BUILD_TESTS)
  find_package(NCCL REQUIRED)
endif()
if(FILL_BACKEND STREQUAL CUDA)
  include(FetchContent)
  FetchContent_Declare(tiny GIT_REPOSITORY https://git.invalid/tiny GIT_TAG v1)
  FetchContent_MakeAvailable(tiny)
  enable_language(CUDA)
  string(REPLACE "." "" archs "${FILL_GPU_ARCHS}")
  separate_arguments(archs)
  add_library(fill fill.cu)
  target_include_directories(fill PRIVATE include)
  set_target_properties(fill PROPERTIES CUDA_ARCHITECTURES "${archs}")
endif()
"""
MAKEFILE = """\
SM := $(shell touch made-while-it-is-read; nvidia-smi)
ARCH_FLAGS := -arch=sm_$(SM)
ifndef PYTHON
PYTHON = python3
endif
ifneq ($(USE_CUDA),1)
$(error only CUDA is left)
endif
all: out/libfill.so check
out/libfill.so: fill.cu
\tnvcc $(ARCH_FLAGS) -Iinclude -shared $< -o $@
check: test.cu
\tnvcc $< -lcufft -o $@
"""
MESON = """\
project('fill', 'cpp', version: run_command('echo', '3.4', check: true).stdout().strip())
if get_option('tests')
  dependency('fmt')
endif
library('fill', 'host.cpp', version: '3.4.0')
"""


@pytest.fixture
def init(cukiln, tmp_path, monkeypatch):
    """Run init on these files, and see that it adds only the matrix."""

    def run(files):
        (tmp_path / "fill/include").mkdir(parents=True)
        monkeypatch.chdir(tmp_path / "fill")
        for name, text in (SOURCES | files).items():
            Path(name).write_text(text)
        done = cukiln("init", "--archs", "80")
        assert done.exit_code == 0, done.output
        assert {str(path) for path in Path().rglob("*") if path.is_file()} == {*SOURCES, *files, "matrix.yaml"}
        matrix = load_matrix()
        assert "asked" not in Path("matrix.yaml").read_text()
        return matrix.package, matrix.cells[0].options

    return run


def test_cmake_is_asked(init, tmp_path, monkeypatch):
    (tmp_path / "tiny").mkdir()
    (tmp_path / "tiny/tiny.h").touch()
    for command in ("init", "add .", "-c user.name=a -c user.email=a@b commit -m a", "tag v1"):
        subprocess.run(["git", "-C", tmp_path / "tiny", *command.split()], check=True, capture_output=True)
    monkeypatch.setenv("GIT_CONFIG_COUNT", "1")
    monkeypatch.setenv("GIT_CONFIG_KEY_0", f"url.{tmp_path.as_uri()}/.insteadOf")
    monkeypatch.setenv("GIT_CONFIG_VALUE_0", "https://git.invalid/")
    package, options = init({"CMakeLists.txt": CMAKE})
    assert (package.version, package.dependencies) == ("3.4", ("profiler-api",))
    assert options.cmake == {"FILL_BUILD_TESTS": "OFF", "FILL_BACKEND": "CUDA", "FILL_GPU_ARCHS": "{dotted_archs: }"}
    assert msgspec.to_builtins(package.sources) == ({"fetch": "tiny", "git": "https://git.invalid/tiny", "tag": "v1"},)
    assert (package.install, options.replace_archs) == ({"lib": ("libfill.so*",), "include": ("include/*",)}, None)


def test_make_is_asked(init):
    package, options = init({"Makefile": MAKEFILE})
    assert (package.dependencies, package.targets) == (("profiler-api",), ("out/libfill.so",))
    assert options.make == {"USE_CUDA": "1", "SM": "{lowest_arch}"}
    assert package.install == {"lib": ("out/libfill.so*",), "include": ("include/*",)}


def test_meson_is_asked(init):
    files = {"meson.options": "option('tests', type: 'boolean')", "host.cpp": '#include "include/own.h"\n'}
    package, options = init({"meson.build": MESON, **files})
    assert (package.version, package.dependencies, options.meson) == ("3.4", ("profiler-api",), {"tests": "false"})
    assert package.install == {"lib": ("libfill.so", "libfill.so.*[0-9]"), "include": ("include/*",)}


UNDERLINKED = {
    "make/linux/Makefile": """\
.NOTPARALLEL:
all: folders libk.so demo
folders:
\tmkdir -p o
libk.so: ../../k.cu
\twhich unzip getopt && test "$$(pkg-config --variable=libdir zlib)" = /usr/lib64
\tnvcc -c $< -o o/k.o && g++ -shared -Wl,-soname,$@ o/k.o -lz -o $@
demo: libk.so
\tg++ absent.cpp -lk -o $@
""",
    "k.cu": "#include <cuda.h>\n__global__ void k() {}\nvoid run() { cuInit(0); k<<<1, 1>>>(); }\n",
}


def test_init_builds_until_it_works(cukiln, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("make/linux").mkdir(parents=True)
    for name, text in UNDERLINKED.items():
        Path(name).write_text(text)
    done = cukiln("init", "--build", "--archs", "80", "-j1")
    assert done.exit_code == 0, done.output
    assert "options.link_libraries: [cuda, cudart_static," in done.stdout
    assert load_matrix().package.targets == ("folders", "libk.so")
