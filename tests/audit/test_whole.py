"""The packages of one build, read by the loader's rules. This is all that back ends other than `local` get."""

import shutil
import subprocess
import tarfile
from functools import partial
from types import SimpleNamespace

import pytest

from cukiln.audit import audit
from cukiln.backends.trial import try_packages
from cukiln.matrix.model import Waiver

pytestmark = pytest.mark.skipif(not shutil.which("gcc"), reason="needs gcc")
LIB = "usr/lib/x86_64-linux-gnu"
GIVES, TAKES, MAIN = "int f() { return 0; }", "int f(); int g() { return f(); }", "int g(); int main() { return g(); }"


@pytest.fixture
def link(tmp_path):
    def run(name, code, *more):
        kind = ["-shared", f"-Wl,-soname,{name}"] if name.startswith("lib") else ["-Wl,-rpath-link,."]
        subprocess.run(
            ["gcc", "-xc", "-", "-xnone", "-fPIC", *kind, "-o", name, *more],
            input=code,
            text=True,
            cwd=tmp_path,
            check=True,
        )
        return (tmp_path / name).read_bytes()

    return run


@pytest.fixture
def found(make_deb):
    def run(files, control="Package: demo\n", **options):
        files = {"usr/share/doc/demo/copyright": b"MIT", **files}
        findings = audit([make_deb(files, control=control)], whole=True, distro="debian-13", **options).findings
        return [(one.severity, one.kind, one.file and one.file.rpartition("/")[2]) for one in findings]

    return run


@pytest.mark.parametrize(
    ("tag", "expected"),
    [("--disable-new-dtags", []), ("--enable-new-dtags", [("error", "missing-library", "libb.so")])],
)
def test_only_an_rpath_serves_the_libraries_further_down(link, found, tag, expected):
    files = {"usr/lib/x/liba.so": link("liba.so", GIVES), "usr/lib/x/libb.so": link("libb.so", TAKES, "liba.so")}
    files["usr/bin/tool"] = link("tool", MAIN, "libb.so", f"-Wl,{tag},-rpath,$ORIGIN/../lib/x")
    assert found(files) == expected
    assert found({**files, "etc/ld.so.conf.d/x.conf": b"/usr/lib/x\n"}) == []


def test_a_library_must_link_what_it_uses_and_a_plug_in_need_not(link, found):
    gives, takes = link("liba.so", GIVES), link("libb.so", TAKES)
    underlinked = {f"{LIB}/liba.so": gives, f"{LIB}/libb.so": takes}
    assert found(underlinked) == [("error", "undefined-symbol", "libb.so")]
    assert found({f"{LIB}/liba.so": gives, f"{LIB}/plugins/libb.so": takes}) == []
    assert found({f"{LIB}/plugins/libb.so": takes}) == [("warning", "undefined-symbol", "libb.so")]
    waivers = [Waiver("undefined-symbol", "libb.so", "why"), Waiver("undefined-symbol", "b.so", "another file")]
    assert found(underlinked, waivers=waivers) == [
        ("note", "undefined-symbol", "libb.so"),
        ("note", "unused-waiver", None),
    ]


def test_a_library_that_was_built_and_never_installed(link, found, tmp_path):
    link("liba.so", GIVES)
    files, task = {f"{LIB}/libb.so": link("libb.so", TAKES, "liba.so")}, SimpleNamespace(log=tmp_path / "log")
    for built, expected in (("libab.so", []), ("src/liba.so.1.0", [("error", "missing-library", "libb.so")])):
        task.log.write_text(f"[3/4] Linking C shared library {built}\n")
        assert found(files, further=partial(try_packages, None, task, "mock")) == expected


def test_no_kernels_is_no_failure(link, found):
    assert found({"usr/include/x.cuh": b""}, archs=["80"]) == [("note", "no-kernels", None)]
    assert found({f"{LIB}/liba.so": link("liba.so", GIVES)}, archs=["80"]) == [("warning", "no-kernels", None)]


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("usr/bin/a", (tarfile.SYMTYPE, "../share/x"), None),
        ("usr/bin/a", (tarfile.SYMTYPE, "/usr/local/cuda-13.0/bin/nvcc"), None),
        ("usr/bin/a", (tarfile.SYMTYPE, "a"), ("error", "dangling-link")),
        ("usr/bin/a", (tarfile.SYMTYPE, "/opt/compilers/lib/libcudart.so.13"), ("error", "dangling-link")),
        ("usr/share/a", (tarfile.SYMTYPE, "/usr/bin/python3"), ("warning", "dangling-link")),
        ("usr/bin/a", b"#!/opt/tools/bin/python3\n", ("error", "build-path")),
        ("usr/bin/a", b"#!/bin/sh\n# from /build/rpm/a.in\n", ("warning", "build-path")),
        ("usr/bin/a", b"#!/bin/sh\ncd $HOME/build/rpm /opt/toolset\n", None),
        ("usr/a.pc", b"Cflags: -I/builddir/build/BUILD/x\n", ("error", "build-path")),
        ("usr/a.cmake", b'  INTERFACE_LINK_LIBRARIES "m;/opt/compilers/lib/libz.so"\n', ("error", "build-path")),
        (
            "usr/a.cmake",
            b'list(APPEND _cmake_import_check_files_for_a "${_IMPORT_PREFIX}/a.a")',
            ("error", "link-failed"),
        ),
        ("usr/a.cmake", b'list(APPEND _cmake_import_check_files_for_a "${_IMPORT_PREFIX}/share/x")', None),
    ],
)
def test_nothing_points_at_the_build_or_at_nothing(found, name, content, expected):
    assert [one[:2] for one in found({"usr/share/x": b"", name: content})] == [expected] * bool(expected)


def test_metadata_must_be_true(found):
    assert found({}, "Package: demo\nVersion: 1.0rc1-1\nDepends: libnvidia-ml.so.1\n") == [
        ("error", "driver-required", "demo"),
        ("error", "version-order", "demo"),
    ]
    assert found({}, "Package: demo\nVersion: 1.0~rc1-1\nDepends: libcudart.so.13\n") == []
