"""A cell on the CMake of a distro, which is older than the lock's."""

import os
import subprocess

import pytest

from cukiln.kit.arch import Arch
from cukiln.kit.description import WORK, Description
from cukiln.kit.recipes.cmake import hooks, settings
from cukiln.toolchain.conda import tool_prefix

pytestmark = pytest.mark.e2e
CUDA = ("cuda-nvcc-impl", "cuda-cudart-dev", "cuda-cudart-static", "cuda-cuobjdump", "cuda-nvdisasm")
PROJECT = """cmake_minimum_required(VERSION 3.20)
project(x CXX)
set(SEEN_EARLY "${CMAKE_CUDA_ARCHITECTURES}")
enable_language(CUDA)
message("archs ${SEEN_EARLY} ${CMAKE_CUDA_ARCHITECTURES}")
add_library(x OBJECT x.cu)
"""


def test_family_archs_build_where_cmake_refuses_them(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cuda = tool_prefix("cuda-version=13.0", *CUDA, "gxx_impl_linux-64=14", "sysroot_linux-64=2.34") / "bin"
    cmake, cxx = tool_prefix("cmake=3.31.6", "ninja") / "bin", str(cuda / "x86_64-conda-linux-gnu-g++")
    env = {**os.environ, "PATH": f"{cmake}:{cuda}:{os.environ['PATH']}", "CXX": cxx, "CUDAHOSTCXX": cxx}
    description = Description("cmake", "x", "1", "13.0", [Arch.of("120f")], {}, {"cmake": {}, "debuginfo": False})
    (tmp_path / "CMakeLists.txt").write_text(PROJECT)
    (tmp_path / "x.cu").write_text(
        "#ifdef __CUDA_ARCH__\nstatic_assert(__CUDA_ARCH_FAMILY_SPECIFIC__ == 1200);\n#endif"
    )
    WORK.mkdir()
    hooks.write(description)

    def run(*arguments):
        return subprocess.run(["cmake", *arguments], env=env, capture_output=True, text=True, check=False)

    configure = ["-GNinja", f"-DCMAKE_CUDA_COMPILER={cuda / 'nvcc'}", *settings.definitions(description)]
    assert "is not one of the following" in run("-B", "plain", *configure).stderr
    done = run("-B", "b", f"-DCMAKE_PROJECT_INCLUDE_BEFORE={hooks.BEFORE.resolve()}", *configure)
    assert "archs 120f-real 120f-real" in done.stderr
    assert run("--build", "b").returncode == 0
