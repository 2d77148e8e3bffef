import re
from pathlib import Path

import pytest

from cukiln.kit import KitError, PlanError
from cukiln.kit.arch import Arch
from cukiln.kit.compiler import toolkit
from cukiln.kit.description import Description, Layout
from cukiln.kit.packaging import components, installed, stage
from cukiln.kit.recipes import target_paths
from cukiln.kit.recipes.cmake import internal, recipe, settings, trace

LAYOUT = Layout(Path("usr"), Path("usr/lib64"))


def description(**options):
    return Description("cmake", "x-cuda13.0", "1", "13.0", [], {}, options)


def write(path, text=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


@pytest.fixture(autouse=True)
def in_source_root(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("archs", "expected"),
    [
        ("86 75 90a", "75-real;86;90a-real"),
        ("86-real", "86-real"),
        ("75-virtual 80+PTX 100f", "75-virtual;80;100f-real"),
    ],
)
def test_archs_in_cmakes_spelling(archs, expected):
    assert settings.architectures([Arch.of(arch) for arch in archs.split()]) == expected


@pytest.mark.parametrize(
    ("path", "link", "expected"),
    [
        ("usr/lib64/libx.so", "libx.so.1", "devel"),
        ("usr/lib64/libx.so", "libx-1.2.so", "devel"),
        ("usr/lib64/libx.so", None, "runtime"),
        ("usr/lib64/libx.so", "libother.so", "runtime"),
        ("usr/lib64/libx.so.1", "libx.so.1.0", "runtime"),
        ("usr/include/x/Core", None, "devel"),
        ("usr/share/x/xConfig.cmake", None, "devel"),
        ("usr/lib64/pkgconfig/x.pc", None, "devel"),
        ("usr/lib64/libx.a", None, "devel"),
        ("usr/share/man/man3/x.3", None, "devel"),
        ("usr/share/man/man1/x.1", None, "runtime"),
        ("usr/bin/include", None, "runtime"),
    ],
)
def test_each_installed_file_finds_its_package(path, link, expected):
    assert components.component(Path(path), link, static=False) == expected


def test_static_libraries_get_their_own_package_on_request():
    write(Path("root/usr/lib64/libx.a"))
    components.split(Path("root"), static=True)
    assert (stage.STAGE / "static/usr/lib64/libx.a").exists()


@pytest.mark.parametrize(("files", "cause"), [([], "installed nothing"), (["libx.so"], "no static library")])
def test_a_missing_install_is_named(files, cause):
    for name in files:
        write(Path("root/usr/lib64", name))
    with pytest.raises(KitError, match=cause):
        components.split(Path("root"), static=True)


def test_a_wrong_subdirectory_gets_the_right_one_as_a_hint():
    write(Path("cpp/CMakeLists.txt"))
    with pytest.raises(PlanError, match="subdirectory to one of cpp"):
        recipe.configure(description(subdirectory="."), LAYOUT, None)


def test_the_file_list_owns_no_system_directory():
    for name in ("usr/share/man/man1/x.1", "etc/x/x.conf", "usr/lib/libx.so"):
        write(stage.STAGE / "runtime" / name)
    stage.install(Path("root"), LAYOUT)
    listed = Path(".kit/runtime.files").read_text().splitlines()
    assert [line for line in listed if line.startswith("%")] == ['%dir "/etc/x"', '%config(noreplace) "/etc/x/x.conf"']


def test_own_names_match_only_what_the_files_provide():
    own = stage.own_names([Path("a/libx++.so.1"), Path("a/x.pc"), Path("a/x.h")])
    hidden = re.compile(f"^({own})([( ]|$)").match
    assert all(map(hidden, ["libx++.so.1()(64bit)", "pkgconfig(x) >= 1", "libcuda.so.1()(64bit)"]))
    assert not any(map(hidden, ["libx++.so.12()(64bit)", "libxx.so.1()(64bit)", "libcudart.so.13()(64bit)", "x.h"]))


def test_installed_settings_do_not_name_the_toolchain(monkeypatch):
    monkeypatch.setattr(target_paths, "own_root", lambda: (Path("/opt/c"), Path("/opt/c/x/sysroot")))
    used = "/opt/c/targets/x86_64-linux/lib/libcublas.so;/opt/c/lib/libz.so;/opt/c/include"
    config = write(Path("root/x.cmake"), f"{used};/opt/c/x/sysroot/usr/lib/libm.so;/opt/cuda;{toolkit.home()}/include")
    installed.rename_paths(Path("root"), target_paths.paths_on_target(description(), LAYOUT))
    assert config.read_text().split(";") == [
        "/usr/local/cuda-13.0/targets/x86_64-linux/lib/libcublas.so",
        "/usr/lib64/libz.so",
        "/usr/include",
        "/usr/lib64/libm.so",
        "/opt/cuda",
        "/usr/local/cuda-13.0/include",
    ]


def test_a_trace_that_grows_too_large_is_given_up(tmp_path, monkeypatch):
    monkeypatch.setattr(trace, "MAX_BYTES", 1000)
    monkeypatch.setattr(recipe, "TRACE", tmp_path / "trace.json")
    line = '{"args":["x"],"cmd":"add_library","file":"/a"}'
    script = f"""if [ $# = 0 ]; then echo plain; else exec yes '{line}' > {recipe.TRACE}; fi"""
    done = recipe._traced(["sh", "-c", script, "sh"], {"PATH": "/usr/bin:/bin"})
    assert (done.returncode, done.stdout, recipe.TRACE.stat().st_size) == (0, b"plain\n", 1000)
    assert internal.internal_libraries(recipe.TRACE) == []
