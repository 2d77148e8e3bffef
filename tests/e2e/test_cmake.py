"""The cmake recipe with real compilers, on the GEMM example and on variations of it."""

import json
import re
import shutil
from pathlib import Path

import pytest
import zstandard

from .linters import lint_errors

pytestmark = pytest.mark.e2e

GEMM = Path(__file__).parents[2] / "examples/gemm"
CELL = "cu13.0-default-el9"

# Separable compilation, a source with no external symbol, a warning for one arch, and a program that needs the library.
MORE_CMAKE = """
add_library(helper SHARED src/helper.cu)
set_target_properties(helper PROPERTIES CUDA_SEPARABLE_COMPILATION ON)
find_package(CUDAToolkit REQUIRED)
target_include_directories(gemm INTERFACE ${CUDAToolkit_INCLUDE_DIRS})
add_executable(gemm-check tests/arguments.cpp)
target_link_libraries(gemm-check PRIVATE gemm)
install(TARGETS helper gemm-check)
add_test(NAME needs-a-gpu COMMAND false)
"""
HELPER = """
#include <cassert>
#include "gemm/gemm.h"
#if __CUDA_ARCH__ == 860
#warning only for Ampere
#endif
namespace {
__global__ void fill(int *x) { assert(x); *x = 1; }
struct Start { ~Start() { fill<<<1, 1>>>(nullptr); } } start;
}
"""
OWN_SPEC = """\
Name:           gemm-%{cuda_variant}
Version:        1.0.0
Release:        7%{?dist}
Summary:        Mine
License:        Apache-2.0
Source0:        https://example.com/gemm/v%{version}.tar.gz
Patch0:         note.patch
BuildRequires:  cmake

%description
Mine, for %{cuda_archs}.

%prep
%autosetup -p1 -n source
set -- a b; test ${#} = 2

%build
%cmake \\
    -DCMAKE_CUDA_ARCHITECTURES=52 -DBUILD_TESTING=ON
%cmake_build

%install
%cmake_install

%check
%ctest

%files
%license LICENSE
%doc NOTE
%{_libdir}/libgemm.so*
%{_libdir}/cmake/gemm
%{_includedir}/gemm
"""


@pytest.fixture
def project(tmp_path):
    return Path(shutil.copytree(GEMM, tmp_path / "gemm", ignore=shutil.ignore_patterns("out")))


@pytest.fixture
def build(cukiln, project, tmp_path):
    def run(out, *more, expect=0):
        done = cukiln("build", "-f", project / "matrix.yaml", "--out", tmp_path / out, *more)
        assert done.exit_code == expect, done.output
        return tmp_path / out

    return run


def hashes(cell):
    return {p["name"]: p["sha256"] for p in json.loads((cell / "result.json").read_text())["packages"]}


def edit(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


@pytest.mark.skipif(not shutil.which("rpmlint"), reason="needs rpmlint")
def test_init_leads_to_audited_packages(cukiln, project, build):
    (project / "matrix.yaml").unlink()
    assert cukiln("init", project).exit_code == 0
    cell = build("out") / CELL
    assert sorted(hashes(cell)) == [
        "gemm-cuda13.0-1.0.0-1.el9.src.rpm",
        "gemm-cuda13.0-1.0.0-1.el9.x86_64.rpm",
        "gemm-cuda13.0-devel-1.0.0-1.el9.x86_64.rpm",
    ]
    audit = cukiln("audit", cell, "--json")
    assert audit.exit_code == 0
    assert [finding for finding in json.loads(audit.stdout)["findings"] if finding["severity"] != "note"] == []
    assert lint_errors(cell) == set()
    assert re.search(r"^Provides: .*libgemm\.so\.1\(\)", (cell / "build.log").read_text(), re.MULTILINE)


def test_a_narrow_variant_with_tests_repeats_its_bytes(project, build):
    with (project / "CMakeLists.txt").open("a") as file:
        file.write(MORE_CMAKE)
    (project / "src/helper.cu").write_text(HELPER)
    edit(
        project / "CMakeLists.txt", "find_package(", "target_include_directories(helper PRIVATE include)\nfind_package("
    )
    options = "options: {tests: true, skip_tests: gpu, debuginfo: true, nvcc_flags: -lineinfo -t2}"
    edit(project / "matrix.yaml", "archs: [80, 90]", f"archs: [80, 86]\n{options}")
    edit(project / "matrix.yaml", "name: gemm", "name: unlike-its-libraries")
    first, second = build("first") / CELL, build("second", "--no-cache") / CELL
    assert hashes(first) == hashes(second)
    assert len(hashes(first)) == 4

    # Process ids may happen to repeat, so look for the names that would hold them.
    (debuginfo,) = first.glob("*-debuginfo-*.rpm")
    payload = debuginfo.read_bytes()
    files = zstandard.ZstdDecompressor().decompressobj().decompress(payload[payload.index(zstandard.FRAME_HEADER) :])
    assert b"/usr/src/cukiln/" in files
    assert not re.search(rb"tmpxft|/build/rpm", files)

    log = (first / "build.log").read_text()
    assert "100% tests passed" in log
    assert not re.search(r"^(Provides|Requires): .*lib(gemm|helper)", log, re.MULTILINE)
    assert re.search(r"^Requires: .*libc\.so\.6", log, re.MULTILINE)
    assert re.search(r"^\[sm_86\] .*only for Ampere", log, re.MULTILINE)
    assert "only for Ampere" in (first / "logs/sm_86.log").read_text()
    assert "only for Ampere" not in (first / "logs/sm_80.log").read_text()
    findings = json.loads((first / "result.json").read_text())["audit"]["findings"]
    assert not [finding for finding in findings if "path" in finding["kind"]]


def test_the_cache_serves_another_name_and_sees_a_header_of_one_arch(project, build):
    (project / "src/ampere.h").write_text("\n")
    with (project / "CMakeLists.txt").open("a") as file:  # CMake's checks of the compiler go through the engine too
        file.write('if(NOT CMAKE_CUDA_IMPLICIT_INCLUDE_DIRECTORIES)\nmessage(FATAL_ERROR "unread")\nendif()\n')
    edit(project / "src/sgemm.cu", "namespace {", '#if __CUDA_ARCH__ == 800\n#include "ampere.h"\n#endif\nnamespace {')
    build("first")
    edit(project / "matrix.yaml", "name: gemm", "name: another")
    timings = json.loads((build("second") / CELL / "result.json").read_text())["timings"]
    assert {timing["label"]: timing["cached"] for timing in timings if "sgemm" in timing["label"]} == {
        f"{part} src/sgemm.cu": True for part in ("CUDA sm_80", "CUDA sm_90", "FATBIN", "HOST")
    }

    (project / "src/ampere.h").write_text("static_assert(false);\n")
    cause = json.loads((build("third", expect=1) / CELL / "result.json").read_text())["cause"]
    assert (cause["kind"], cause["arch"]) == ("compile-error", "sm_80")


def test_a_packagers_own_spec_builds_for_the_cell(project, build):
    (project / "gemm.spec").write_text(OWN_SPEC)
    (project / "note.patch").write_text("--- /dev/null\n+++ b/NOTE\n@@ -0,0 +1 @@\n+patched\n")
    edit(project / "matrix.yaml", "recipe: cmake", "recipe: cmake\n  spec: gemm.spec\n  patches: [note.patch]")
    cell = build("out") / CELL  # the audit has found the cell's archs, not the spec's
    assert sorted(hashes(cell)) == ["gemm-cuda13.0-1.0.0-7.el9.src.rpm", "gemm-cuda13.0-1.0.0-7.el9.x86_64.rpm"]
    assert "100% tests passed" in (cell / "build.log").read_text()
