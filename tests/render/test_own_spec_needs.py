"""What cukiln reads from a packager's own spec, and the macros that it gives one."""

import re

import pytest

from cukiln.backends.local import root_packages
from cukiln.backends.local.spec_query import needs_of
from cukiln.errors import InputError, MachineError
from cukiln.kit.recipes.cmake.in_spec import split_arguments
from cukiln.matrix.facts import distros, find_distro
from cukiln.matrix.load import load_matrix
from cukiln.render import Renderer
from cukiln.render.own_spec import own_spec
from cukiln.render.rpm_macros import distro_macros, missing_macros, release_macros
from cukiln.render.spec_lines import renumber_log
from cukiln.toolchain import conda
from cukiln.toolchain.lockfile import Lock
from cukiln.toolchain.spec_needs import Needs, spec_needs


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
        ("Source1: https://a/b.tgz", "line 4: Source1: no file b.tgz is in the spec's directory"),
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


@pytest.mark.parametrize(
    ("requirement", "conda", "unknown"),
    [
        ("cmake >= 3.20, gcc-c++ meson", "cmake meson", ""),
        ("libcufft-devel-12-9 cuda-crt-13-0 cuda-nvcc-", "libcufft-dev", ""),
        ("pkgconfig(libzstd) >= 1.4 cmake(Eigen3) pkgconfig(unheard)", "eigen zstd", "pkgconfig(unheard)"),
        ("libpng-devel(x86-64) boost-devel /usr/bin/xxd /bin/sed", "libboost-devel libpng vim", ""),
        ("(unheard or pkgconfig(zlib) or fmt-devel)", "zlib", ""),
        ("(fmt-devel >= 9 with fmt-devel < 11)", "fmt", ""),
        ("((gsl-devel and flex) if unheard else bison)", "bison", ""),
        ("(one or other)", "", "one other"),
    ],
)
def test_requirements_resolve_to_what_provides_them(with_spec, requirement, conda, unknown):
    matrix = with_spec("")
    needs = spec_needs([requirement], matrix.package, matrix.cells[0])
    assert (" ".join(needs.conda), " ".join(needs.unknown)) == (conda, unknown)


def test_the_matrix_has_the_last_word_on_a_requirement(write_matrix):
    extra = [{"rpm": "cuda-toolkit-{cuda}"}, {"rpm": "unheard-devel", "conda": "heard"}]
    matrix = load_matrix(write_matrix(package={"extra_dependencies": extra}))
    assert spec_needs(["cuda-toolkit-12-9", "unheard-devel"], matrix.package, matrix.cells[0]) == Needs()
    assert "libcublas-dev" in spec_needs(["cuda-libraries-devel-13-0"], matrix.package, matrix.cells[0]).conda


@pytest.mark.e2e
def test_rpm_reads_the_requirements_of_each_cell(write_matrix, tmp_path):
    (tmp_path / "x.spec").write_text(
        "%bcond_with png\n%bcond_without gsl\nName: x\nVersion: 1\nRelease: 1\nSummary: x\nLicense: MIT\n"
        "BuildRequires: %{library}-devel-%(echo %{cuda_version} | tr . -)\n"
        "%if %{with png}\nBuildRequires: pkgconfig(libpng)\n%endif\n%{?with_gsl:BuildRequires: gsl-devel}\n"
        "%if %(/usr/lib/rpm/redhat/dist.sh --distnum) == 43\n"
        "BuildRequires: gcc14-c++ %(. /etc/os-release; echo $ID$VERSION_ID)\n%endif\n"
        "%description\n%build\n/usr/local/cuda-12/bin/nvcc\n"
    )
    fedora = {"rpm_with": ["png"], "rpm_without": ["gsl"], "rpm_define": {"library": "libcufft"}}
    file = write_matrix(
        package={"spec": "x.spec", "recipe": "make"},
        distros=["el8", "fedora-43"],
        options={"rpm_define": {"library": "libcurand"}},
        overrides=[{"distro": "fedora-43", "options": fedora}],
    )
    lock = Lock(matrix := load_matrix(file))
    assert [needs_of(lock, cell) for cell in matrix.cells] == [
        Needs(("gsl", "libcurand-dev"), toolkits=("cuda-12",)),
        Needs(("libcufft-dev", "libpng"), ("fedora43",), (14,), ("cuda-12",)),
    ]
    assert {"gxx_impl_linux-64=14", "libpng"} < set(root_packages.root_specs(lock, matrix.cells[1]))


def test_a_requirement_that_the_channel_lacks_is_left_out(with_spec, monkeypatch):
    def solve(specs, cpu):
        if {"gsl", "unheard"} & set(specs):
            raise MachineError("no gsl")
        return {f"linux-64/{spec}-1-0.conda": "0" * 64 for spec in specs if "=" not in spec}

    monkeypatch.setattr(conda, "solve", solve)
    monkeypatch.setattr(
        root_packages, "needs_of", lambda lock, cell: Needs(("gsl", "zlib"), ("cmake(Tiny)", "unheard-devel"))
    )
    matrix = with_spec("")
    assert root_packages.left_out(Lock(matrix), matrix.cells[0]) == ["unheard-devel", "gsl"]
    monkeypatch.delattr(conda, "solve")
    assert {"linux-64/zlib-1-0.conda", "linux-64/tiny-1-0.conda"} < set(
        root_packages.root_pins(Lock(matrix, locked=True), matrix.cells[0])
    )


@pytest.mark.parametrize(
    ("spec", "options", "message"),
    [
        ({}, {"rpm_with": ["cuda"]}, "is for your own spec"),
        ({}, {"replace_archs": True}, "belongs to the"),
        ({"spec": "x.spec"}, {"rpm_with": ["cuda"], "rpm_without": ["cuda"]}, "cuda is also under rpm_with"),
        ({"spec": "x.spec"}, {"rpm_define": {"archs": "%{open"}}, "opens a bracket"),
    ],
)
def test_a_key_that_cannot_work_is_refused(write_matrix, spec, options, message):
    with pytest.raises(InputError, match=message):
        load_matrix(write_matrix(package={"recipe": "cutlass", **spec}, options=options))


def test_definitions_reach_the_spec_with_the_cells_values(write_matrix, tmp_path):
    (tmp_path / "x.spec").write_text("Name: x\n%prep\n%patch1 -p1\n%files\n/lib/{%{name},y}\n")
    options = {"rpm_define": {"gpus": "{sm_archs:,}", "extra": ""}, "replace_archs": True, "nvcc_flags": ["-DA", "-DB"]}
    package = {"name": "x", "spec": "x.spec", "recipe": "make"}
    matrix = load_matrix(write_matrix(package=package, archs=[80, 90], options=options))
    text = Renderer(matrix, Lock(matrix)).render(matrix.cells[0]).files["x.spec"].decode()
    assert text.endswith("%define gpus sm_80,sm_90\n\nName: x\n%prep\n%patch -P 1 -p1\n%files\n/lib/{%{name},y}\n")
    assert "%define extra %{nil}\n" in text
    assert '__spec_build_cmd env NVCC_APPEND_FLAGS="-DA -DB" %{kit_spec} build' in text


def test_the_matrix_overrides_a_definition_and_sources_keep_their_numbers(write_matrix, tmp_path):
    sources = "%if 0\nSource: a.tar\n%else\nSource: b.tar\n%endif\nSource5: five\nSource: %{gpus}\n"
    for name, text in {"x.spec": f"%global gpus 75\nName: x\n{sources}", "five": "", "80": ""}.items():
        (tmp_path / name).write_text(text)
    package = {"name": "x", "spec": "x.spec", "recipe": "make"}
    matrix = load_matrix(write_matrix(package=package, options={"rpm_define": {"gpus": "80"}}))
    files = Renderer(matrix, Lock(matrix)).render(matrix.cells[0]).files
    own = files["x.spec"].decode().partition("%define gpus 80\n")[2]
    assert "%global gpus" not in own and "80" in files
    assert re.findall(r"Source(\d*):", own) == ["0", "0", "5", "6"]


def test_rpms_messages_get_the_lines_of_the_written_spec(with_spec, tmp_path):
    matrix = with_spec("{% if false %}\nGone: 1\n{% endif %}\nSource0: a.tar\n%endif\nWrong: 2")
    name, log = f"{matrix.package.name}.spec", tmp_path / "build.log"
    (tmp_path / name).write_bytes(rendered := Renderer(matrix, Lock(matrix)).render(matrix.cells[0]).files[name])
    last = rendered.count(b"\n")
    others = f"a.sh: line {last}: failed\n    line {last}: of a script\nerror: line 2: in cukiln's part\n"
    log.write_text(
        f"{others}error: /build/SOURCES/{name}:{last - 1}: Got a %endif with no %if\n"
        f"warning: line {last - 2}: Odd\nRPM build errors:\n    line {last}: Unknown tag\n"
    )
    renumber_log(matrix, tmp_path, log)
    assert log.read_text() == (
        f"{others}error: rpm/x.spec: line 8: Got a %endif with no %if\n"
        "warning: rpm/x.spec: line 7: Odd\nRPM build errors:\n    rpm/x.spec: line 9: Unknown tag\n"
    )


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
    leap = [distro_macros(find_distro(name)) for name in ("leap-15.6", "leap-16.0")]
    assert [(one["_vendor"], one.get("_libexecdir")) for one in leap] == [("suse", "/usr/lib"), ("suse", None)]


def test_only_macros_that_were_meant_are_missing():
    written = "%build\n%gone a\n# %{note}\nrpm --qf %%{NAME} %{lost}\ndate +%Y\n%files\n%doc a\n%changelog\n- %{old}\n"
    assert missing_macros(written, written.replace("%%", "%")) == ["gone", "lost"]


def test_the_directories_among_cmakes_arguments_are_found(tmp_path, monkeypatch):
    (tmp_path / "CMakeLists.txt").touch()
    (tmp_path / "build").mkdir()
    monkeypatch.chdir(tmp_path / "build")
    assert split_arguments(["-DA=1", "..", "-C", ".."]) == ("..", None, ["-DA=1", "-C", ".."])
    assert split_arguments(["-S", "a", "-Bb", "-G", "Ninja"]) == ("a", "b", ["-G", "Ninja"])
