"""Rules for files, modes, the library directory and vendored copies: what becomes of an installed tree."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from cukiln.kit import KitError
from cukiln.kit.description import Description, Layout
from cukiln.kit.packaging import components, findings, libdir, stage
from cukiln.kit.packaging.marks import Marks
from cukiln.kit.packaging.tree import STAGE, staged_files
from cukiln.kit.packaging.version import check as check_version
from cukiln.kit.recipes.base import recipe_for

LAYOUT = Layout(Path("usr"), Path("usr/lib64"))
DEBIAN = Layout(Path("usr"), Path("usr/lib/x86_64-linux-gnu"))
FILES = ["usr/bin/a", "usr/bin/b", "usr/lib64/libx.so.1", "usr/share/x/a.conf", "usr/share/x/deep/[1].txt"]
needs_gcc = pytest.mark.skipif(not shutil.which("g++"), reason="needs g++")


def write(files, top="tree"):
    """A text that starts with -> makes a link."""
    for name, text in (files if isinstance(files, dict) else dict.fromkeys(files, "")).items():
        path = Path(top, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.symlink_to(text[2:]) if text.startswith("->") else path.write_text(text)


@pytest.fixture
def finish(tmp_path, monkeypatch, capfd):
    """Package `tree`, and give each file's component and the findings."""
    monkeypatch.chdir(tmp_path)
    stage.begin()

    def run(files=(), layout=LAYOUT, version="1.2", **packaging):
        write(files)
        components.split(Path("tree"), static=False)
        options = {"debuginfo": False, "export_signs": {}, "packaging": {"stem": "x", "format": "deb", **packaging}}
        description = Description("cmake", "x-cuda13.0", version, "13.0", [], {}, options)
        check_version(description, recipe_for(description).project_version(description))
        stage.finish(description, layout)
        lines = capfd.readouterr().err.splitlines()
        said = [json.loads(line[len(findings.MARK) :]) for line in lines if line.startswith(findings.MARK)]
        held = {str(path): file.relative_to(STAGE).parts[0] for path, file in staged_files().items()}
        return held, [(one["severity"], one["kind"], *one["sources"]) for one in said]

    return run


@pytest.mark.parametrize(
    ("glob", "left_out"),
    [
        ("bin/*", [0, 1]),
        ("bin/[!a]", [1]),
        ("lib/libx.so*", [2]),
        ("/usr/share/x", [3, 4]),
        ("share/*/*.conf", [3]),
        ("**/*.txt", [4]),
        ("share/x/deep/?1?.txt", [4]),
    ],
)
def test_globs(finish, glob, left_out):
    held, _ = finish(FILES, rules=[{"match": [glob], "exclude": True}])
    assert [index for index, path in enumerate(FILES) if path not in held] == left_out
    assert all(any(path.iterdir()) for path in STAGE.glob("*/**/*") if path.is_dir())


def test_rules_apply_in_order_and_reach_the_file_lists(finish):
    rules = [
        {"match": ["bin/*"], "package": "tools", "mode": 0o750},
        {"match": ["bin/b", "bin/c"], "move": "libexec/x/"},
        {"match": ["share/x/a.conf"], "move": "etc/x.conf", "mode": 0o400},
        {"match": ["share/x"], "mark": "doc", "mode": 0o700},
        {"match": ["lib/libx.so.1"], "move": "include/x/libx.so.1"},
        {"match": ["absent"], "exclude": True, "optional": True},
    ]
    held, _ = finish({**dict.fromkeys(FILES, ""), "usr/bin/c": "->a"}, rules=rules)
    assert (held["usr/libexec/x/b"], held["usr/include/x/libx.so.1"]) == ("tools", "devel")
    assert (STAGE / "tools/usr/libexec/x/c").readlink() == Path("../../bin/a")
    stage.install(Path("root"), LAYOUT)
    assert '%attr(0750,root,root) "/usr/libexec/x/b"' in Path(".kit/tools.files").read_text()
    assert set(Path(".kit/runtime.files").read_text().splitlines()) == {
        '%attr(0400,root,root) %config(noreplace) "/etc/x.conf"',
        '%attr(0700,root,root) %dir "/usr/share/x"',
        '%dir "/usr/share/x/deep"',
        "%doc /usr/share/x/deep/?1?.txt",
    }


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ({"match": ["share/x/b.conf"], "exclude": True}, "no installed file matches .*nearest is /usr/share/x/a.conf"),
        ({"match": ["bin/*"], "move": "libexec"}, "cannot both become libexec"),
        ({"match": ["bin/a"], "move": "bin/b"}, "which is taken"),
        ({"match": ["bin/a"], "move": "bin/b/"}, "which is not a directory"),
        ({"match": ["bin/[z-a]"], "exclude": True}, "is not a glob"),
    ],
)
def test_a_rule_that_cannot_be_followed_is_refused(finish, rule, message):
    with pytest.raises(KitError, match=message):
        finish(FILES, rules=[rule])


@pytest.mark.parametrize("rules", [[], [{"match": ["bin/open"], "package": "tools"}]])
def test_private_files_stay_private(finish, rules):
    modes = {"etc/x/key": 0o600, "etc/x": 0o750, "usr/bin/open": 0o777, "usr/lib64/cmake/x.cmake": 0o600}
    write(name for name in modes if name != "etc/x")
    for name, mode in modes.items():
        Path("tree", name).chmod(mode)
    _, said = finish(rules=rules)
    assert Marks.load().modes == {"etc/x/key": 0o600, "etc/x": 0o750}
    assert staged_files()[Path("usr/bin/open")].stat().st_mode & 0o777 == 0o755
    assert said == [("warning", "file-mode", "usr/lib64/cmake/x.cmake")]


def test_a_file_outside_an_own_prefix_is_named(finish):
    layout = Layout(Path("opt/x"), Path("opt/x/lib"))
    _, said = finish(["opt/x/bin/a", "etc/opt/x/a.conf", "etc/a.conf"], layout)
    assert said == [("warning", "outside-prefix", "etc/a.conf")]


@pytest.mark.parametrize(
    ("file", "before", "after"),
    [
        ("cmake/x/t.cmake", '"${_IMPORT_PREFIX}/lib/libx.so.1"', '"${_IMPORT_PREFIX}/lib/x86_64-linux-gnu/libx.so.1"'),
        (
            "cmake/x/t.cmake",
            "${CMAKE_CURRENT_LIST_DIR}/../../libx.so",
            "${CMAKE_CURRENT_LIST_DIR}/../../x86_64-linux-gnu/libx.so",
        ),
        ("cmake/x/t.cmake", "${CUDA}/lib /usr/lib/libother.so", "${CUDA}/lib /usr/lib/libother.so"),
        (
            "pkgconfig/x.pc",
            "prefix=${pcfiledir}/../..\n-L/usr/lib",
            "prefix=${pcfiledir}/../../..\n-L/usr/lib/x86_64-linux-gnu",
        ),
        ("cmake/x/t.cmake", "${X_LIBDIR}/libx.so", None),
        ("pkgconfig/x.pc", "libdir=${prefix}/lib\n-I${libdir}/plugins", None),
    ],
)
def test_libraries_move_only_if_their_exports_can_follow(tmp_path, file, before, after):
    files = {"libx.so.1": "", "libx.so": "->libx.so.1", "plugins/libx.so": "->../libx.so.1", file: before}
    write(files, tmp_path / "usr/lib")
    libdir.relocate(tmp_path, DEBIAN)
    home = tmp_path / (DEBIAN.libdir if after else "usr/lib")
    assert (tmp_path / "usr/lib/plugins/libx.so").resolve() == (home / "libx.so").resolve() == home / "libx.so.1"
    assert next(tmp_path.rglob(Path(file).name)).read_text() == (after or before)


FMT = {"usr/include/fmt/core.h": "", "usr/lib64/libfmt.a": "", "usr/lib64/cmake/fmt/fmt-config.cmake": "fmt::fmt"}


@needs_gcc
@pytest.mark.parametrize(
    ("own", "packaging", "stays"),
    [
        ({"usr/include/x.h": "// fmt"}, {}, False),
        ({"usr/include/x.h": "#include <fmt/core.h>"}, {}, True),
        ({"usr/lib64/cmake/x/x.cmake": "find_dependency(fmt)"}, {}, True),
        ({"usr/lib64/libx.a": ""}, {}, True),
        ({"usr/include/x.h": "#include <spdlog/s.h>", "usr/include/spdlog/s.h": "#include <fmt/core.h>"}, {}, True),
        ({}, {"conflicts": ["libfmt-dev"]}, True),
        ({}, {"stem": "libfmt"}, True),
    ],
)
def test_a_vendored_library_is_left_out_unless_it_is_used(finish, own, packaging, stays):
    held, said = finish({**FMT, **own}, **packaging)
    assert set(held) == {*own, *(FMT if stays else ())}
    assert [one[:2] for one in said] == ([] if stays else [("warning", "vendored-files")])


OTHERS = {"usr/include/x/one.h": "", "usr/include/x/two.h": ""}


@needs_gcc
@pytest.mark.parametrize(
    ("headers", "expected"),
    [
        ({"x.h": '#pragma once\n#include "made.h"'}, [("error", "made.h")]),
        ({"x.h": "#include <x/inner.h>", "x/inner.h": '#include "../made.h"'}, [("error", "../made.h")]),
        ({"x.h": '#define X_ON\n#ifdef X_ON\n#include "made.h"\n#endif'}, [("error", "made.h")]),
        ({"x/internal.h": '#include "made.h"'}, [("warning", "made.h")]),
        ({"x.h": "#include <nowhere/else.h>"}, [("warning", "nowhere/else.h")]),
        ({"x.h": '#ifdef _WIN32\n#include "x/win.h"\n#endif', "x/win.h": '#include "made.h"'}, []),
        ({"x.h": '#if __has_include("made.h")\n#include "made.h"\n#endif\n/*\n#include "made.h" */'}, []),
        ({"x/hip.h": '#include <hip/hip_runtime_x.h>\n#include "made.h"'}, []),
        ({"x.h": "#include <vector>\n#include <sys/types.h>\n#include <one.h>\n#error no"}, []),
    ],
)
def test_the_includes_of_public_headers(finish, headers, expected):
    write(["made.h"], ".kit/build")
    _, said = finish({**OTHERS, **{f"usr/include/{name}": text for name, text in headers.items()}})
    assert said == [(severity, "missing-header", name) for severity, name in expected]


@pytest.mark.skipif(
    not (shutil.which("dpkg-query") and Path("/usr/include/crypt.h").exists()), reason="needs libcrypt-dev"
)
def test_devel_requires_the_distros_package_of_a_header(finish):
    assert finish({"usr/include/x.h": "#include <crypt.h>\n#include <vector>\n#include <stdio.h>"})[1] == []
    assert stage.DEVEL_REQUIRES.read_text() == "libcrypt-dev\n"


@pytest.mark.parametrize(("version", "differs"), [("1.2", False), ("1.2.0rc1", False), ("1.3", True), ("1.2.1", True)])
def test_the_version_is_held_against_the_projects(finish, version, differs):
    write(
        {
            "CMakeLists.txt": "project(x\n VERSION 1.2.0)",
            ".kit/build/CMakeCache.txt": "CMAKE_PROJECT_VERSION:STATIC=1.2.0",
        },
        ".",
    )
    assert finish(FILES, version=version)[1] == [("warning", "version-mismatch")] * differs


@needs_gcc
@pytest.mark.parametrize(
    ("built", "expected"),
    [
        ({"libk.so": "-shared", "k.o": "-c"}, [("error", "libk.so")]),
        ({"k.o": "-c"}, [("error", "k.o")]),
        ({"run": "", "k.o": "-c"}, [("warning", "run")]),
        ({"tests/libk.so": "-shared", "k.o": "-c"}, []),
        ({"CMakeFiles/3.31/CompilerIdCUDA/a.out": "", "k_example": ""}, []),
    ],
)
def test_kernels_that_are_built_and_not_packaged(finish, built, expected):
    for name, flag in built.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        code = b"void __device_stub__Z1kv() {} int main() {}"
        subprocess.run(["gcc", "-xc", "-", "-o", name, *flag.split()], input=code, check=True)
    assert finish(FILES)[1] == [(severity, "kernels-not-packaged", name) for severity, name in expected]
