"""Packages made by rpmbuild, through the command line."""

import json
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cukiln.audit.diff import diff_packages
from cukiln.audit.package import unpack
from cukiln.errors import InputError

pytestmark = pytest.mark.e2e
SOURCE = """
__global__ void works(int *p) { *p = 1; }
__global__ void needs_ampere(int *p) {
#if __CUDA_ARCH__ >= 800
  *p = 2;
#endif
}"""
SPEC = """
Name: demo
Version: 1
Release: 1
Summary: Demo
License: MIT
AutoReqProv: no
%description
%package static
Summary: Static
AutoReqProv: no
%description static
%package debuginfo
Summary: Debug
AutoReqProv: no
%description debuginfo
%install
mkdir -p %{buildroot}/usr/lib64 %{buildroot}/usr/share/demo
cd %{buildroot}/usr
cp %{inputs}/libdemo.so.1 %{inputs}/libdemo.a lib64
ln -s libdemo.so.1 lib64/libdemo.so
printf 'built at %{stamp}' > share/demo/stamp
ln share/demo/stamp share/demo/twin
printf '\\177ELF\\002\\001' > share/demo/unreadable.debug
touch share/demo/empty
%files
/usr/lib64/libdemo.so*
%dir /usr/share/demo
/usr/share/demo/{empty,stamp,twin}
%ghost /usr/share/demo/ghost
%files static
/usr/lib64/libdemo.a
%files debuginfo
/usr/share/demo/unreadable.debug
"""
RUNTIME = "demo-1-1.x86_64.rpm"


@pytest.fixture(scope="module")
def inputs(cuda12, tmp_path_factory):
    directory = tmp_path_factory.mktemp("inputs")
    (directory / "demo.cu").write_text(SOURCE)
    (directory / "demo.spec").write_text(SPEC)
    cuda12.nvcc("-c", "demo.cu", archs=["75", "90a"], cwd=directory)
    runtime = cuda12.prefix / "targets/x86_64-linux/lib/libcudart_static.a"
    cuda12.link(directory / "libdemo.so.1", directory / "demo.o", runtime, "-ldl", "-lpthread", "-lrt")
    cuda12.archive(directory / "libdemo.a", directory / "demo.o")
    return directory


@pytest.fixture(scope="module")
def rpmbuild(rpm_tools, inputs, tmp_path_factory):
    def build(**macros):
        top, out = tmp_path_factory.mktemp("top"), tmp_path_factory.mktemp("out") / "cell"
        defaults = {"_topdir": top, "_tmppath": top, "inputs": inputs, "stamp": "10:00:00", "_buildhost": "here"}
        off = dict.fromkeys(["debug_package", "__os_install_post"], "%{nil}")
        defines = [f"--define={name} {value}" for name, value in {**defaults, **off, **macros}.items()]
        rpm_tools.run("rpmbuild", "-ba", "--nodeps", *defines, inputs / "demo.spec")
        out.mkdir()
        for path in top.rglob("*.rpm"):
            shutil.copy(path, out)
        return out

    return build


@pytest.fixture(scope="module")
def packages(rpmbuild):
    return rpmbuild(_binary_payload="w.ufdio")


@pytest.fixture
def cell(packages, tmp_path, result_json):
    def make(recipe, archs):
        directory = shutil.copytree(packages, tmp_path / recipe)
        built = {"id": "x", "cuda": "12.6", "archs": archs, "distro": "el8"}
        (directory / "result.json").write_text(result_json(cell=built, recipe=recipe))
        return directory

    return make


@pytest.mark.parametrize("payload", ["w1.gzdio", "w1.xzdio", "w1.zstdio", "w.ufdio"])
def test_every_payload_unpacks(rpmbuild, inputs, tmp_path, payload):
    result = unpack(rpmbuild(_binary_payload=payload) / RUNTIME, tmp_path)
    assert result.headers["name"] == "demo"
    assert (tmp_path / "usr/lib64/libdemo.so").read_bytes() == (inputs / "libdemo.so.1").read_bytes()
    shared = {path.name: path.read_text() for path in (tmp_path / "usr/share/demo").iterdir()}
    assert shared == {"empty": "", "stamp": "built at 10:00:00", "twin": "built at 10:00:00"}


def test_the_short_payload_form_of_large_packages(packages, tmp_path):
    """rpm writes it only beside a file of 4 GiB, so a small package's entries are rewritten into it."""
    head, *entries, trailer = (packages / "demo-static-1-1.x86_64.rpm").read_bytes().split(b"070701")
    (entry,) = entries
    (tmp_path / "x.rpm").write_bytes(
        head + b"07070X00000000\0\0" + entry[entry.index(b"!<arch>") :] + b"070701" + trailer
    )
    (member,) = unpack(tmp_path / "x.rpm", tmp_path / "root").members
    assert entry.rstrip(b"\0").endswith((tmp_path / "root" / member.path).read_bytes().rstrip(b"\0"))
    assert member.size > 1000


@pytest.mark.parametrize(("recipe", "severity", "code"), [("cutlass", "error", 1), ("cmake", "warning", 0)])
def test_a_cell_is_checked_once_against_its_result(cukiln, cell, recipe, severity, code):
    run = cukiln("audit", cell(recipe, ["75", "90"]), "--json")
    result = json.loads(run.stdout)
    assert [(f["kind"], f["severity"], f["arch"], f["count"]) for f in result["findings"]] == [
        ("dead-kernel", severity, "sm_75", 1),
        ("missing-licence", "warning", None, 1),
    ]
    assert [kernel["file"] for kernel in result["kernels"]] == ["usr/lib64/libdemo.so.1"] * 4
    assert (run.exit_code, result["gpus"]) == (code, [75, 90])


def test_an_output_directory_stands_for_its_cells(cukiln, cell, tmp_path):
    cell("cutlass", ["75"])
    lacking = cell("cmake", ["86"])
    findings = json.loads(cukiln("audit", tmp_path, "--json").stdout)["findings"]
    assert [(f["path"], f["arch"]) for f in findings if f["kind"] == "missing-arch"] == [(str(lacking), "sm_86")]
    assert [f["kind"] for f in findings].count("dead-kernel") == 2


def test_the_text_view(cukiln, packages):
    run = cukiln("audit", packages / "demo-static-1-1.x86_64.rpm", "--kernels", "--dead-kernels", "note")
    assert run.exit_code == 0
    assert "runs from SASS on 7.5 9.0" in run.stdout
    assert "note: 1 of 2 kernels cannot work on sm_75: _Z12needs_amperePi" in run.stdout
    assert [line.split()[0] for line in run.stdout.splitlines() if line.endswith("_Z5worksPi")] == ["sm_75", "sm_90a"]


def test_a_source_package_alone_is_bad_input(cukiln, packages):
    run = cukiln("audit", packages / "demo-1-1.src.rpm")
    assert (run.exit_code, "audit the binary package" in run.stderr) == (2, True)


def test_a_planted_time_is_traced_ahead_of_the_headers(rpmbuild, packages):
    other = rpmbuild(stamp="11:11:11", _buildhost="there")
    first, *rest = diff_packages(packages / RUNTIME, other / RUNTIME)
    assert (first.file.startswith("usr/share/demo/"), first.after, "__TIME__" in first.cause) == (
        True,
        "11:11:11",
        True,
    )
    assert "buildhost" in {difference.field for difference in rest}


@given(data=st.data())
def test_a_damaged_rpm_is_read_or_refused(packages, tmp_path_factory, data):
    damaged = bytearray((packages / "demo-static-1-1.x86_64.rpm").read_bytes())
    for place, value in data.draw(st.lists(st.tuples(st.integers(96, 7000), st.integers(0, 255)), max_size=30)):
        damaged[place] = value
    directory = tmp_path_factory.mktemp("damaged")
    (directory / "x.rpm").write_bytes(damaged)
    try:
        unpack(directory / "x.rpm", directory / "root")
    except InputError as error:
        assert "x.rpm" in error.message
