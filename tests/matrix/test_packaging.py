"""The keys that shape packages, from the matrix to the spec and the control file; and the distros' libraries."""

import shutil
import subprocess

import pytest

from cukiln import load_matrix, render_cells
from cukiln.errors import InputError
from cukiln.kit.packaging.deb.packages import read_control
from cukiln.matrix.facts import find_distro
from cukiln.matrix.libraries import debian_relations, presence

PACKAGE = {"name": "My_x", "version": "1.0", "recipe": "cmake"}
RELATED = {
    "epoch": 3,
    "provides": ["x = {version}", "cmake(x)"],
    "conflicts": {"deb": ["libx1"], "rpm": ["x-libs > 1:2"]},
    "obsoletes": ["old < 2", "older"],
    "files": [{"match": "bin/*", "package": "tools"}],
    "subpackages": {"tools": {"summary": "100% %{name}", "requires": "bash"}, "dev": {"obsoletes": "x-dev"}},
}


@pytest.fixture
def render(write_matrix, tmp_path):
    def run(package, **keys):
        matrix = load_matrix(write_matrix(package=PACKAGE | package, **keys))
        render_cells(matrix, out=tmp_path / "out")
        return [tmp_path / "out" / cell.id for cell in matrix.cells]

    return run


@pytest.mark.parametrize(
    ("package", "options", "message"),
    [
        ({"epoch": "-1"}, {}, "give a whole number"),
        ({"provides": ["x >= 1"]}, {}, "like zfp = {version}"),
        ({"conflicts": ["%(id)"]}, {}, "write a package's name"),
        ({"files": [{"match": "bin"}]}, {}, "say what to do"),
        ({"files": [{"match": "bin", "exclude": True, "mode": "644"}]}, {}, "an excluded file takes no"),
        ({"files": [{"match": "bin", "move": "../../x"}]}, {}, "without . or .."),
        ({"files": [{"match": "bin", "mode": "u+x"}]}, {}, "in octal"),
        ({"files": [{"match": "bin", "package": "dbg"}]}, {}, "for debug information"),
        ({"subpackages": {"tools": {"summary": "x"}}}, {}, "-tools gets no files"),
        ({"dependencies": ["mpi", "mpich"]}, {}, "takes one MPI"),
        ({}, {"prefix": "/opt/../etc"}, "give a directory under /opt"),
        ({}, {"prefix": "/opt/{version}"}, "It may hold"),
        ({}, {"prefix": "/usr/local/cuda-{cuda}"}, "belongs to the toolchain"),
    ],
)
def test_refusals(write_matrix, package, options, message):
    with pytest.raises(InputError) as refusal:
        load_matrix(write_matrix(package=PACKAGE | package, options=options))
    assert message in refusal.value.message


@pytest.mark.skipif(not shutil.which("rpmspec"), reason="rpmspec is not installed")
def test_relations_in_a_spec(render):
    (cell,) = render(RELATED | {"dependencies": ["openmpi"]}, distros=["el9"])
    relations = "".join(f"[{tag} %{{{tag}NEVRS}}\\n]" for tag in ("PROVIDE", "CONFLICT", "OBSOLETE", "REQUIRE"))
    query = [
        "rpmspec",
        "--query",
        "--define=dist .el9",
        f"--qf=%{{NEVR}}: %{{SUMMARY}}\\n{relations}",
        cell / "My_x.spec",
    ]
    lines = subprocess.run(query, capture_output=True, text=True, check=True).stdout.splitlines()
    assert set(lines) >= {
        "My_x-cuda13.0-tools-3:1.0-1.el9: 100% %{name}",
        "REQUIRE My_x-cuda13.0(x86-64) = 3:1.0-1.el9",
        "REQUIRE bash",
        "REQUIRE openmpi",
        "PROVIDE cmake(x)",
        "CONFLICT x-libs > 1:2",
        "OBSOLETE old < 2",
        "OBSOLETE x-dev",
    }
    assert "-Wl,-rpath,/usr/lib64/openmpi/lib" in (cell / "My_x.spec").read_text()


def test_relations_in_a_control_file(render):
    (cell,) = render(RELATED, distros=["debian-12"], options={"conflicts": ["libx2 <= 1"]})
    common, runtime, devel, tools = read_control(cell / "control")
    version = "3:1.0-1~deb12"
    assert (common["Version"], tools["Package"], devel["Replaces"]) == (version, "my-x-cuda13.0-tools", "x-dev")
    assert [runtime[field] for field in ("Provides", "Conflicts", "Breaks", "Replaces")] == [
        f"my-x-variant (= {version}), x (= {version})",
        "my-x-variant, libx2 (<= 1), older",
        "old (<< 2)",
        "old (<< 2), older",
    ]
    assert (cell / "changelog").read_text().startswith(f"my-x-cuda13.0 ({version}) ")


def test_variants_conflict_only_within_one_prefix(render):
    cells = render(
        {}, cuda=[12.9, 13.0], archs={"a": [80], "b": [90]}, distros=["debian-12"], options={"prefix": "/opt/x/{cuda}"}
    )
    names = [read_control(cell / "control")[1]["Conflicts"] for cell in cells]
    assert names[0] == names[1] != names[2] == names[3]


@pytest.mark.parametrize(
    ("distro", "soname", "has"),
    [
        ("debian-12", "libfmt.so.9", True),
        ("debian-12", "libfmt.so.11", False),
        ("debian-12", "libunheard.so.1", False),
        ("debian-13", "libfmt.so.9", False),
        ("debian-13", "libunheard.so.1", None),
        ("debian-12.site", "libunheard.so.1", None),
        ("el9", "libboost_regex.so.1.88.0", False),
        ("el9", "libunheard.so.1", None),
        ("fedora-43", "libopenblas.so.0", True),
        ("fedora-43", "libiconv.so.2", False),
    ],
)
def test_what_a_distro_has(distro, soname, has):
    assert presence(find_distro(distro), soname).has is has


def test_ubuntu_takes_either_debians_name():
    assert "\nlibssl.so.3 libssl3 | libssl3t64\n" in debian_relations("ubuntu-24.04")
