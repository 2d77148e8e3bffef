"""What cukiln reads from a packager's own spec, and the macros that it gives one."""

import pytest

from cukiln.errors import InputError
from cukiln.kit.recipes.cmake.in_spec import split_arguments
from cukiln.matrix.facts import distros, find_distro
from cukiln.matrix.load import load_matrix
from cukiln.render import Renderer
from cukiln.render.own_spec import own_spec
from cukiln.render.rpm_macros import missing_macros, release_macros
from cukiln.toolchain.environments import compiler_specs, root_specs
from cukiln.toolchain.lockfile import Lock
from cukiln.toolchain.spec_text import unknown_requirements


@pytest.fixture
def with_spec(write_matrix, tmp_path):
    def load(text, *files):
        (tmp_path / "rpm").mkdir(exist_ok=True)
        for name in files:
            (tmp_path / "rpm" / name).write_text(name)
        (tmp_path / "rpm/x.spec").write_text(f"%global stem lib%{{?none}}x\nName: x\nVersion: 2\n{text}\n")
        return load_matrix(write_matrix(package={"spec": "rpm/x.spec", "recipe": "cmake"}))

    return load


def test_further_files_are_carried_and_pinned(with_spec, tmp_path):
    text = "Source1: %{stem}-%version.pc\nSOURCE2 : https://a/b#/c.txt\nPatch: p.diff\n%if 0\nSource3: absent\n%endif"
    matrix = with_spec(text, "libx-2.pc", "c.txt", "p.diff", "unnamed")
    files = Renderer(matrix, Lock(matrix)).render(matrix.cells[0]).files
    assert {"libx-2.pc", "c.txt", "p.diff"} <= set(files) and "unnamed" not in files
    assert Lock(matrix, locked=True).patches() == []
    (tmp_path / "rpm/c.txt").write_text("changed")
    with pytest.raises(InputError, match="is stale"):
        Lock(matrix, locked=True).patches()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("Source1: https://a/b.tgz", "Source1: no file b.tgz lies beside the spec"),
        ("Source1: ../matrix.yaml", "no file matrix.yaml"),
        ("Source1: build.json", "another file of this name"),
        ("Source1: link", "is outside"),
    ],
)
def test_a_file_that_cannot_be_carried_is_refused(with_spec, tmp_path, line, message):
    matrix = with_spec(line, "build.json")
    (tmp_path / "rpm/link").symlink_to(__file__)
    with pytest.raises(InputError, match=message):
        Renderer(matrix, Lock(matrix))


def test_known_build_requirements_are_installed_and_the_others_named(with_spec):
    text = (
        "BuildRequires: cmake >= 3.20, gcc meson libcublas-devel-%{cuda_suffix}\nBuildRequires: pkgconfig(a) (b or c)"
    )
    matrix = with_spec(text)
    cell = matrix.cells[0]
    assert root_specs(matrix, cell) == [
        *compiler_specs(matrix.package, cell),
        "libcublas-dev",
        "make",
        "meson",
        "unzip",
        "which",
    ]
    assert unknown_requirements(text, cell, ["cmake", "meson", "libcublas-dev"]) == ["(b or c)", "pkgconfig(a)"]
    assert "libcublas-devel-13-0" in unknown_requirements(text, cell, ["cmake", "meson"])


@pytest.mark.parametrize("release", ["", "-12-9", "-%{computed}", "%suffix", "-%(echo 13-0)"])
def test_the_toolkits_packages_are_known_however_their_release_is_written(with_spec, release):
    matrix = with_spec(f"BuildRequires: libcufft-devel{release}\nBuildRequires: cuda-crt-13-0 %{{other}}-devel")
    assert "libcufft-dev" in root_specs(matrix, cell := matrix.cells[0])
    assert unknown_requirements("BuildRequires: cuda-crt-13-0 cuda-nvcc cuda-toolkit", cell, []) == ["cuda-toolkit"]


@pytest.mark.parametrize(
    ("written", "rendered"),
    [
        ("%autosetup", "%autosetup -n source"),
        ("%autosetup -p1 -n %{name}-%{commit} -Sgit_am", "%autosetup -p1 -n source -Sgit_am"),
        ("%setup -qn cuTe-%version/lib -a1", "%setup -qn source/lib -a1"),
        ("%setup\n%setup -TD -a1\n%setup -Tb2 -n b", "%setup -n source\n%setup -n source -TD -a1\n%setup -Tb2 -n b"),
        ("%setup -qc -n top", "%setup -qc -n top"),
        ("%setup -c\n%setup -T -D -a1", "%setup -c\n%setup -T -D -a1"),
    ],
)
def test_setup_finds_a_source_that_is_a_directory(write_matrix, tmp_path, written, rendered):
    (tmp_path / "x.spec").write_text(f"%prep\n{written}\n")
    for path, expected in ((".", rendered), ("x.tar.gz", written)):
        matrix = load_matrix(write_matrix(package={"spec": "x.spec", "recipe": "cmake", "source": {"path": path}}))
        assert own_spec(matrix) == f"%prep\n{expected}\n"


def test_each_distro_has_its_own_macros():
    assert all(release_macros(distro) for distro in distros().values() if distro.format == "rpm")
    assert release_macros(find_distro("el10.site")) == {"rhel": "10", "el10": "1"}
    assert release_macros(find_distro("f43")) == {"fedora": "43", "fc43": "1"}
    assert release_macros(find_distro("leap-15.6"))["sle_version"] == "150600"


def test_only_macros_that_were_meant_are_missing():
    written = "%build\n%gone a\n# %{note}\nrpm --qf %%{NAME} %{lost}\ndate +%Y\n%files\n%doc a\n%changelog\n- %{old}\n"
    assert missing_macros(written, written.replace("%%", "%")) == ["gone", "lost"]


def test_the_directories_among_cmakes_arguments_are_found(tmp_path, monkeypatch):
    (tmp_path / "CMakeLists.txt").touch()
    (tmp_path / "build").mkdir()
    monkeypatch.chdir(tmp_path / "build")
    assert split_arguments(["-DA=1", "..", "-C", ".."]) == ("..", None, ["-DA=1", "-C", ".."])
    assert split_arguments(["-S", "a", "-Bb", "-G", "Ninja"]) == ("a", "b", ["-G", "Ninja"])
