"""How packages fit their distro and the user's machine: vendored files, runtimes, drivers and names for dlopen."""

import shutil
import subprocess
from pathlib import Path

import pytest

from cukiln.audit import audit
from cukiln.audit.device import Module
from cukiln.audit.drivers import driver_needs
from cukiln.kit.cpu import AARCH64, X86_64
from cukiln.kit.packaging import kernels
from cukiln.kit.packaging.tree import place
from cukiln.matrix.facts import find_distro

LIB = "usr/lib/x86_64-linux-gnu"
LICENCE = {"usr/share/doc/demo/copyright": b"MIT"}
needs_gcc = pytest.mark.skipif(not shutil.which("gcc"), reason="needs gcc")


@pytest.fixture
def found(make_deb):
    def run(files, control="", cpu=X86_64):
        package = make_deb(LICENCE | files, control=f"Package: demo\n{control}")
        findings = audit([package], whole=True, distro=find_distro("debian-12").on(cpu)).findings
        return [(one.severity, one.kind) for one in findings if one.kind != "libstdcxx-too-new"]

    return run


def library(path, code=""):
    subprocess.run(
        ["gcc", "-xc", "-", "-shared", "-fPIC", f"-Wl,-soname,{path.name}", "-o", path], input=code.encode(), check=True
    )
    return path.read_bytes()


def test_a_vendored_library_on_the_distros_files(found):
    assert found({"usr/include/spdlog/spdlog.h": b""}) == [("error", "vendored-files")]
    assert found({"usr/include/spdlog/spdlog.h": b""}, "Conflicts: a, libspdlog-dev (<< 2)\n") == []
    assert found({"usr/include/demo/spdlog/spdlog.h": b"", "opt/demo/include/fmt/core.h": b""}) == []


def test_a_copyright_file_is_not_yet_a_licence(found):
    assert found(dict.fromkeys(LICENCE, b"MIT\n\nThe source has no licence file.\n")) == [
        ("warning", "missing-licence")
    ]


@needs_gcc
def test_a_library_is_held_against_the_cpu_of_its_package(found, tmp_path):
    x86 = library(tmp_path / "libzfp.so.1")
    arm = x86[:18] + AARCH64.elf_machine.to_bytes(2, "little") + x86[20:]
    place = "usr/lib/aarch64-linux-gnu/libzfp.so.1"
    assert found({place: arm}, "Architecture: arm64\n", AARCH64) == [("warning", "soname-taken")]
    assert ("warning", "other-cpu") in found({place: x86}, "Architecture: arm64\n", AARCH64)
    assert found({"opt/x/lib/libzfp.so.1": arm}, "Architecture: amd64\n") == [("warning", "other-cpu")]


@needs_gcc
def test_where_a_library_lands(found, tmp_path):
    zfp = library(tmp_path / "libzfp.so.1")
    assert found({"usr/lib/libzfp.so.1": zfp}) == [("warning", "library-directory")]
    assert found({f"{LIB}/libzfp.so.1": zfp}) == [("warning", "soname-taken")]
    assert found({f"{LIB}/libzfp.so.1": zfp}, "Conflicts: libzfp1\n") == found({"opt/x/lib/libzfp.so.1": zfp}) == []


@needs_gcc
@pytest.mark.parametrize(
    ("names", "warns"),
    [
        ("libnvrtc.so", True),
        ("libcuda.so.1 libcuda.so", False),
        ("libcudnn.so.%d libcudnn.so", False),
        ("libcurl.so", False),
    ],
)
def test_opening_a_development_name(found, tmp_path, names, warns):
    calls = "".join(f'dlopen("{name}", 1);' for name in names.split())
    code = library(tmp_path / "libx.so", f"#include <dlfcn.h>\nvoid f() {{ {calls} }}")
    assert found({f"{LIB}/libx.so": code}) == [("warning", "dlopen-unversioned")] * warns


@pytest.mark.parametrize(
    ("arch", "code", "version", "gpu", "driver"),
    [
        ("sm_80", "sass", (12, 0), 86, "525.60.13"),
        ("sm_80", "sass", (12, 4), 86, "550.54.14"),
        ("sm_120", "sass", (12, 0), 120, "570.26"),
        ("sm_120", "sass", (12, 0), 121, "575.51.03"),
        ("sm_100f", "sass", (12, 0), 100, "575.51.03"),
        ("sm_80", "ptx", (8, 5), 90, "555.42.02"),
        ("sm_80", "ptx", (8, 5), 110, "580.65.06"),
        ("sm_80", "ptx", (99, 0), 90, "newer than 620"),
    ],
)
def test_the_oldest_driver(arch, code, version, gpu, driver):
    (need,) = driver_needs([Module(arch, code, ("a kernel",), version=version)], [gpu], [], None)
    assert {"sass": need.sass, "ptx": need.ptx} == {"sass": None, "ptx": None, code: driver}


@pytest.mark.e2e
def test_real_objects(cuda12, found, tmp_path, monkeypatch):
    """One kernel in two libraries, each with its own runtime; and the same object without its device link."""
    monkeypatch.chdir(tmp_path)
    Path("k.cu").write_text("__global__ void k(int *x) { *x = 1; }\nvoid launch() { k<<<1, 1>>>(0); }")
    cuda12.nvcc("-dc", "-arch=sm_80", "k.cu", "-o", "k.o")
    cuda12.nvcc("-dlink", "-arch=sm_80", "k.o", "-o", "link.o")
    (need,) = [one for one in audit([Path("k.o")]).drivers if one.gpu == 80]
    assert (need.sass, need.ptx) == ("525.60.13", "555.42.02")

    for objects, expected in ((["k.o"], [("warning", "device-link")]), (["k.o", "link.o"], [])):
        assert found({f"{LIB}/libk.a": cuda12.archive(tmp_path / "libk.a", *objects).read_bytes()}) == expected

    runtime = [f"-L{cuda12.prefix}/targets/x86_64-linux/lib", "-lcudart_static", "-ldl", "-lrt", "-pthread"]
    libraries = [place("runtime", Path(LIB, name)) for name in ("liba.so", "libb.so")]
    for path in libraries:
        shutil.move(cuda12.link(tmp_path / path.name, "k.o", "link.o", *runtime), path)

    def shared():
        return [
            one for one in found({f"{LIB}/{path.name}": path.read_bytes() for path in libraries}) if "kernel" in one[1]
        ]

    assert shared() == [("warning", "shared-kernel")]
    kernels.keep_launches_apart()
    assert shared() == []


@needs_gcc
@pytest.mark.parametrize(("own", "warns"), [('"libcuda.so"', True), ('"libcuda.so.1", "libcuda.so"', False)])
def test_the_static_runtimes_name_for_the_driver_is_no_fallback(found, tmp_path, own, warns):
    runtime = f'"{"x" * 300}", "libcuda.so.1", "CUDA driver version is insufficient for CUDA runtime version"'
    code = f"#include <dlfcn.h>\nconst char *names[] = {{{own}, {runtime}}}; void f() {{ dlopen(*names, 1); }}"
    assert found({f"{LIB}/libx.so": library(tmp_path / "libx.so", code)}) == [("warning", "dlopen-unversioned")] * warns


@needs_gcc
def test_a_library_without_a_soname_must_load_too(found, tmp_path):
    code = subprocess.run(["gcc", "-xc", "-", "-shared", "-o", tmp_path / "x"], input=b"int f(); int g() { f(); }")
    assert code.returncode == 0
    assert found({f"{LIB}/libx.so": (tmp_path / "x").read_bytes()}) == [("error", "undefined-symbol")]
    assert found({f"{LIB}/x/libx.so": (tmp_path / "x").read_bytes()}) == [("warning", "undefined-symbol")]


def test_hints_for_an_own_spec_name_no_key_of_the_matrix(make_deb):
    findings = audit([make_deb({"usr/include/fmt/core.h": b""})], whole=True, distro="el9", own_spec=True).findings
    assert [("%" in one.hint, "`" in one.hint) for one in findings] == [(True, False)] * 2
