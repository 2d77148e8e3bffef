"""What the kit makes of a project's installed files, with the system's CMake, compiler and rpmbuild."""

import shutil
import subprocess
from pathlib import Path

import pytest

from cukiln.kit import KitError
from cukiln.kit.description import Description, Layout
from cukiln.kit.packaging import components, installed, stage
from cukiln.kit.packaging.deb.depends import Linkage, depends, linkage
from cukiln.kit.recipes.cmake import internal, native, trace

LAYOUT = Layout(Path("usr"), Path("usr/lib64"))
MATRIX = """
package:
  name: x
  version: 1.0rc1
  source: {pypi: x==1}
  recipe: cmake
  dependencies: [cublas, cufft, zlib, git]
  extra_dependencies: [{conda: fmt=10, rpm: fmt-devel}]
cuda: 13.0
archs: 80
distros: el9
options: {static: true}
"""
NVCC, CUDART = "cuda-nvcc-13-0", "cuda-cudart-devel-13-0"
ODD_NAMES = ["a b,c=[1, 2].json", "100%{name}", "{a,b}", "*", "why?", 'say "it\'s"', "back\\slash", "größe", "[d] e/f"]


def needs(*programs):
    return pytest.mark.skipif(not all(map(shutil.which, programs)), reason=f"needs {', '.join(programs)}")


def run(*argv, **options):
    return subprocess.run(argv, check=True, stdout=subprocess.PIPE, encoding="utf-8", **options).stdout


def write(path, text=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


@pytest.fixture(autouse=True)
def in_source_root(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path(".kit").mkdir()


@pytest.mark.parametrize(
    ("file", "text", "required"),
    [
        ("x.cmake", 'set_target_properties(x PROPERTIES INTERFACE_LINK_LIBRARIES "Threads::Threads;m")', []),
        ("x.cmake", 'INTERFACE_LINK_LIBRARIES "\\$<LINK_ONLY:CUDA::cublasLt>"', [CUDART, NVCC, "libcublas-devel-13-0"]),
        ("x.cmake", 'INTERFACE_INCLUDE_DIRECTORIES "/usr/local/cuda-13.0/include"', [CUDART]),
        (
            "x.cmake",
            "find_dependency(ZLIB)\nfind_dependency(fmt 10)\n# find_package(cufft)",
            ["fmt-devel", "zlib-devel"],
        ),
        ("x.cmake", "find_package(CUDAToolkit QUIET)\nmessage(cublas)", []),
        ("Findcufft.cmake", "find_package(CUDAToolkit REQUIRED)", []),
        ("x.cmake", 'list(APPEND _cmake_import_check_files_for_x "${P}/libx.a" )', ["x-cuda13.0-static"]),
        ("x.pc", "a=-lcufft\nLibs: -lx ${a} -lzstd\nLibs.private: -lz -lcublas", ["libcufft-devel-13-0"]),
    ],
)
def test_devel_requires_what_its_exports_use(rendered, file, text, required):
    write(stage.STAGE / "devel" / file, text)
    assert stage.devel_requires(Description.read(rendered(MATRIX) / "build.json")) == required


@needs("rpmbuild")
def test_the_spec_packages_odd_names_empty_directories_and_needs(rendered, tmp_path):
    """The rendered spec's own install and file lists, on a stage that is made here."""
    for name in ODD_NAMES:
        write(Path("tree/usr/share/x", name))
    write(Path("tree/usr/lib64/libx.a"))
    write(Path("tree/usr/lib64/cmake/x/x-config.cmake"))
    Path("tree/usr/lib64/x/plugins").mkdir(parents=True)
    components.split(Path("tree"), static=True)
    stage.DEVEL_REQUIRES.write_text("libcublas-devel-13-0\n")
    head, _, rest = (rendered(MATRIX) / "x.spec").read_text().partition("%{kit} unpack")
    write(Path("x.spec"), f"{head}cp -a {tmp_path}/.kit .\n{rest[rest.index('%install') :]}")
    macros = {"_topdir": tmp_path / "top", "_sourcedir": rendered(MATRIX), "_libdir": "/usr/lib64", "dist": ".el9"}
    run("rpmbuild", "-bb", "--nodeps", *(f"--define={name} {value}" for name, value in macros.items()), "x.spec")
    runtime, devel = (f"top/RPMS/x86_64/x-cuda13.0{part}-1.0~rc1-1.el9.x86_64.rpm" for part in ("", "-devel"))
    files = run("rpm", "-qp", "--qf", "[%{FILENAMES}\n]", runtime).splitlines()
    assert {"/usr/lib64/x/plugins", *(f"/usr/share/x/{name}" for name in ODD_NAMES)} <= set(files)
    assert "libcublas-devel-13-0" in run("rpm", "-qp", "--requires", devel).split()
    assert "libcublas" not in run("rpm", "-qp", "--requires", runtime)


def test_a_name_that_rpm_cannot_hold_is_refused():
    write(stage.STAGE / "runtime/usr/two\nlines")
    with pytest.raises(KitError, match="control character"):
        stage.install(Path("root"), LAYOUT)


def test_no_deb_depends_on_the_driver():
    driver = ["libcuda.so.1", "libnvidia-ml.so.1", "libnvcuvid.so.1", "libnvidia-encode.so.1", "libnvoptix.so.1"]
    assert depends([Linkage(None, [*driver, "libcudart.so.13"], [])], {"libcudart.*": "cudart"}) == ["cudart"]


@needs("cmake", "gcc")
@pytest.mark.parametrize(
    ("given", "kept"),
    [
        ("/opt/compilers/lib:$ORIGIN/../lib64/x:$ORIGIN/../lib:lib::/usr/lib64/x", "$ORIGIN/../lib64/x:/usr/lib64/x"),
        ("/usr/lib64:/build/rpm/BUILD", ""),
        ("$ORIGIN", "$ORIGIN"),
    ],
)
def test_only_run_paths_into_the_package_stay(given, kept):
    write(Path("root/usr/lib64/x/libx.so"))
    program = write(Path("root/usr/bin/tool"))
    run("gcc", "-xc", "-", "-o", program, f"-Wl,-rpath,{given}", input="int main() {}")
    installed.trim_run_paths(Path("root"))
    assert linkage(program).run_path == kept


@needs("cmake")
@pytest.mark.parametrize(
    ("first_line", "expected"),
    [
        ("option(BUILD_SHARED_LIBS Shared OFF)", ["helper", "hidden"]),
        ("option(BUILD_SHARED_LIBS Shared ON)", []),
        ("function(add_library)\nendfunction()", []),
    ],
)
def test_internal_libraries_have_no_type_and_no_install_rule(first_line, expected):
    project = f"""cmake_minimum_required(VERSION 3.20)
        project(x NONE)
        {first_line}
        set(public one two)
        foreach(name helper ${{public}} copied)
          ADD_LIBRARY(${{name}} a.c)
        endforeach()
        add_library(hidden EXCLUDE_FROM_ALL a.c)
        add_library(typed SHARED a.c)
        install(TARGETS ${{public}})
        install(FILES $<TARGET_FILE:copied> DESTINATION lib)"""
    write(Path("CMakeLists.txt"), project)
    subprocess.run(["cmake", "-B", "b", *trace.options(Path("trace"))], capture_output=True, check=False)
    assert internal.internal_libraries(Path("trace")) == expected


@pytest.mark.parametrize(("flags", "expected"), [("-O2 -march=native", ["X_NATIVE"]), ("-O2", [])])
def test_tuning_for_the_build_machine_is_turned_off_unless_it_was_asked_for(flags, expected):
    write(Path("b/build.ninja"), f"FLAGS = {flags}")
    write(Path("b/CMakeCache.txt"), "X_NATIVE:BOOL=ON\nASKED_NATIVE:BOOL=ON\nY_NATIVE:BOOL=OFF\nZ:BOOL=ON\n")
    assert native.native_options(Path("b"), ["cmake", "-DASKED_NATIVE=ON"]) == expected
