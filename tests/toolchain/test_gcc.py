"""`options.gcc`: the compiler that each back end takes, and the errors that lead to the key."""

import pytest

from cukiln import load_matrix
from cukiln.errors import InputError
from cukiln.logs import analyze
from cukiln.matrix.support import refusal
from cukiln.toolchain.environments import compiler_specs


@pytest.mark.parametrize(
    ("distro", "gcc", "local", "limit", "packaged"),
    [
        ("el9", 9, 11, None, 11),
        ("el8", 11, 11, "3.4.25,1.3.11", 15),
        ("el9", 13, 13, "3.4.29,1.3.13", 15),
        ("ubuntu-22.04", 12, 12, None, 12),
        ("debian-12", 13, 13, "3.4.30,1.3.13", None),
        ("fedora-42", 13, 13, None, 15),
    ],
)
def test_the_compiler_and_its_library(write_matrix, distro, gcc, local, limit, packaged):
    matrix = load_matrix(write_matrix(distros=[distro], options={"gcc": gcc}))
    (cell,) = matrix.cells
    specs = compiler_specs(matrix.package, cell)
    assert f"gxx_impl_linux-64={local}" in specs
    assert [spec.partition("<=")[2] for spec in specs if spec.startswith("libstdc++")] == [limit] * bool(limit)
    assert cell.target.gcc_for(cell.toolkit, gcc) == packaged
    assert ("or later that CUDA" in (refusal(cell, "container") or "")) == (packaged is None)


def test_it_must_suit_the_cuda_release(write_matrix):
    with pytest.raises(InputError, match=r"needs GCC 13 or older.*use CUDA 12\.8 or later"):
        load_matrix(write_matrix(cuda=["12.6"], options={"gcc": 14}))


@pytest.mark.parametrize(
    ("error", "gcc"),
    [
        ("a.cpp:1:10: fatal error: format: No such file or directory", 13),
        ("a.cpp:1:10: fatal error: mine/format: No such file or directory", None),
        ("a.cpp:1:10: fatal error: span: No such file or directory", None),  # the log's compiler has it
        ("a.cpp:3:8: error: 'unreachable' is not a member of 'std'", 12),
        ("g++: error: unrecognized command-line option '-std=c++26'", 14),
        ('a.h:3:2: error: #error "GCC 12.1 or newer is required"', 12),
        ("CMake Error at CMakeLists.txt:9 (message):\n  Tiny requires at least GCC 13, found 11.4.0\n", 13),
        ("CMake Error at CMakeLists.txt:9 (message):\n  GCC version must be at least 12!\n", 12),
        ("CMake Error at CMakeLists.txt:9 (message):\n  Tiny requires GCC 12 or older\n", None),
        ("a.h:3:2: error: #error -- unsupported GNU version! gcc versions later than 13 are not supported!", None),
    ],
)
def test_an_error_that_shows_the_need_names_the_key(tmp_path, error, gcc):
    opening = "+ python3 /build/SOURCES/kit.pyz build\n-- The CXX compiler identification is GNU 11.4.0"
    (tmp_path / "log").write_text(f"{opening}\n{error}\n")
    hint = analyze(tmp_path / "log", failed=True).cause.hint or ""
    assert f"add `gcc: {gcc}`" in hint if gcc else "`gcc:" not in hint
