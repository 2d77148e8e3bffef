"""What a distro's reviewer asks of a spec, read through the real rpmspec."""

import io
import json
import re
import shutil
import subprocess
import zipfile
from pathlib import Path

import pytest

from cukiln import load_matrix, render_cells
from cukiln.errors import InputError
from cukiln.kit import KitError
from cukiln.kit.description import Description, Layout
from cukiln.kit.packaging import stage
from cukiln.render.files import kit_archive

ROOT = Path(__file__).parents[2]
LAYOUT = Layout(Path("usr"), Path("usr/lib64"))
FEDORA = ["--define=fedora 43", "--define=_enable_debug_packages 1"]
OWN_SPEC = "Name: x\nVersion: 1\nRelease: 1\nSummary: x\nLicense: MIT\nSource0: x\n%description\n{}\n%files\n"
pytestmark = pytest.mark.skipif(not shutil.which("rpmspec"), reason="rpmspec is not installed")


@pytest.fixture
def spec(write_matrix, tmp_path):
    def render(**keys):
        shutil.rmtree(tmp_path / "out", ignore_errors=True)
        (cell,) = render_cells(load_matrix(write_matrix(**keys)), out=tmp_path / "out")
        return tmp_path / "out" / cell / "cutlass.spec"

    return render


def query(spec, text, *options):
    done = subprocess.run(["rpmspec", "-q", f"--qf={text}", *options, spec], capture_output=True, text=True, check=True)
    assert done.stderr == ""
    return done.stdout


@pytest.mark.parametrize(
    ("source", "line"),
    [
        ({"pypi": "demo==1.0"}, "https://files.pythonhosted.org/packages/source/d/demo/demo-1.0.tar.gz"),
        ({"url": "https://example.org/cutlass-4.2.0.zip"}, "https://example.org/cutlass-4.2.0.zip"),
        ({"url": "https://me:pw@example.org/v%2B4.zip?k=v"}, "https://example.org/v%%2B4.zip#/cutlass-4.2.0.zip"),
        ({"url": "file:///home/me/a.zip"}, "cutlass-4.2.0.zip"),
    ],
)
def test_source0_has_its_url(spec, source, line):
    file = spec(package={"source": source | ({"sha256": "0" * 64} if "url" in source else {})})
    assert f"\nSource0:        {line}\n" in file.read_text()
    assert line.rpartition("/")[2] in query(file, "[%{SOURCE} ]", "--srpm").split()


def test_a_git_source_says_what_it_was_made_from(spec):
    text = spec(package={"source": {"git": "https://me:pw@example.org/x.git", "commit": "a" * 40}}).read_text()
    assert f"# Commit {'a' * 40} of https://example.org/x.git, with its submodules\nSource0:" in text


def test_the_kit_is_source_with_its_licence():
    with zipfile.ZipFile(io.BytesIO(kit_archive())) as kit:
        assert kit.read("LICENSE") == (ROOT / "LICENSE").read_bytes()
        assert {name for name in kit.namelist() if not name.endswith((".py", ".h", ".c", ".cpp"))} == {
            "LICENSE",
            "README",
        }


@pytest.mark.parametrize(("newest", "names"), [("4.1.0", ["4.2.0-1", "4.1.0-1"]), ("4.2.0", ["4.2.0-1"])])
def test_the_changelog_keeps_its_entries(spec, newest, names):
    entries = [
        {"version": "4.0rc1", "release": "2", "date": "2025-03-04", "changes": "100% %{name}", "packager": "B <b@x>"},
        {"version": newest, "date": "2099-01-01", "changes": ["One", "Two"]},
    ]
    text = query(spec(package={"changelog": entries}), "[%{CHANGELOGNAME}\n%{CHANGELOGTEXT}\n]", "--srpm")
    assert re.findall(r"> - (.*)", text) == [*names, "4.0~rc1-2"]
    assert text.endswith("- One\n- Two\nB <b@x> - 4.0~rc1-2\n- 100% %{name}\n")


@pytest.mark.parametrize("date", ["yesterday", "2026-02-30", "1970-01-01"])
def test_a_bad_date(spec, date):
    with pytest.raises(InputError, match=r"package\.changelog\.date"):
        spec(package={"changelog": [{"version": "1", "date": date, "changes": "x"}]})


@pytest.mark.parametrize(
    ("options", "macros", "expected"),
    [({}, [], 0), ({}, FEDORA, 1), ({"debuginfo": False}, FEDORA, 0), ({"debuginfo": True}, FEDORA, 1)],
)
def test_debuginfo_is_built_where_the_distro_expects_it(spec, options, macros, expected):
    file = spec(options=options)
    assert query(file, "%{NAME}\n", *macros).count("-debuginfo") == expected
    parsed = subprocess.run(["rpmspec", "-P", *macros, file], capture_output=True, text=True, check=True).stdout
    description = file.with_name(re.search(r" build \S+/(\S+json)", parsed)[1])
    assert json.loads(description.read_text())["options"]["debuginfo"] == bool(expected)


def test_rpm_keeps_the_kits_list_of_debug_files(spec):
    """With this macro, which Fedora sets, rpm drops the %files of a package whose name ends in -debuginfo."""
    file = spec()
    file.write_text(file.read_text().replace("%description\n", "%description\n[%{?_debuginfo_subpackages}]"))
    assert query(file, "%{DESCRIPTION}", "--srpm", "--define=_debuginfo_subpackages 1").startswith("[]")


def test_copr_builds_are_told_apart(spec):
    macros = ["--define=copr_username @g", "--define=copr_projectname p", "--define=buildtag .copr7"]
    assert set(query(spec(), "%{DISTRIBUTION}\n", *macros).splitlines()) == {"Copr @g/p .copr7"}


@pytest.mark.parametrize(("cuda", "compiler"), [("13.4", "c++ annotated"), ("13.3", "g++-15 ")])
def test_a_packagers_own_spec_keeps_its_distros_defaults(spec, tmp_path, cuda, compiler):
    defaults = {"_binary_payload": "w19.zstdio", "_auto_set_build_flags": "1", "_build_id_links": "compat"}
    defaults |= {"debug_package": "theirs", "_lto_cflags": "-flto", "__cxx": "c++", "_annotated_build": "annotated"}
    (tmp_path / "x.spec").write_text(OWN_SPEC.format(" ".join(f"%{{?{name}}}" for name in defaults) + "."))
    file = spec(package={"spec": "x.spec", "recipe": "cmake"}, cuda=[cuda], distros=["f44"])
    macros = [f"--define={name} {value}" for name, value in defaults.items()]
    assert query(file, "%{DESCRIPTION}", *FEDORA, *macros) == f"w19.zstdio 1 compat theirs  {compiler}."


def test_nccl_is_required_in_its_build_for_the_cuda_release(spec):
    file = spec(package={"dependencies": ["nccl"]}, cuda=["12.9"])
    assert "libnccl-devel = 2.27.3-1+cuda12.9\n" in query(file, "[%{REQUIRENEVRS}\n]", "--srpm")


def put(*paths):
    for path in paths:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()


def test_a_soname_is_spelled_out_and_may_not_change_unseen(spec, tmp_path, monkeypatch):
    assert "%files -f .kit/runtime.others\n%{_libdir}/libcutlass.so.4.2\n" in spec().read_text()
    file = spec(package={"recipe": "cmake", "sonames": "libx.so.1"})
    assert "\n%{_libdir}/libx.so.1\n" in file.read_text()
    monkeypatch.chdir(tmp_path)
    description, libraries = Description.read(file.with_name("build.json")), stage.STAGE / "runtime/usr/lib64"
    put(libraries / "libx.so.2")
    with pytest.raises(KitError, match=r"libx.so.1 is not among the installed libraries \(libx.so.2\)"):
        stage.finish(description, LAYOUT)
    put(libraries / "libx.so.1")
    stage.finish(description, LAYOUT)
    stage.install(Path("root"), LAYOUT)
    assert Path(".kit/runtime.others").read_text() == '"/usr/lib64/libx.so.2"\n'


def test_the_lists_follow_what_the_distros_scripts_do(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    root, manual = tmp_path / "root", "usr/share/man/man1/x.1"
    put(*(stage.STAGE / "runtime" / name for name in (manual, "usr/lib64/m.py", "usr/lib64/libx.la")))
    stage.install(root, LAYOUT)
    (root / manual).rename(root / f"{manual}.gz")
    (root / "usr/lib64/libx.la").unlink()
    put(root / "usr/lib64/__pycache__/m.cpython-314.pyc")
    stage.write_lists(root, LAYOUT)
    assert Path(".kit/runtime.files").read_text().splitlines() == [
        '"/usr/lib64/m.py"',
        '%dir "/usr/lib64/__pycache__"',
        '"/usr/lib64/__pycache__/m.cpython-314.pyc"',
        f'"/{manual}.gz"',
    ]


def test_the_manual_lists_every_block():
    rows = dict(re.findall(r"(?m)^\| `(\S+\.j2)` \| (.*) \|", (ROOT / "docs/matrix.md").read_text()))
    blocks = {path.name: re.findall(r"{% block (\w+)", path.read_text()) for path in ROOT.glob("templates/*.j2")}
    assert {name: re.findall(r"\w+", row) for name, row in rows.items()} == {k: v for k, v in blocks.items() if v}
