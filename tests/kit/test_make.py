"""Where the files of the make and meson recipes end up."""

from pathlib import Path

import pytest

from cukiln.kit import KitError
from cukiln.kit.description import Description, Layout
from cukiln.kit.packaging import files, libdir
from cukiln.kit.packaging.stage import entries

LAYOUT = Layout(Path("usr"), Path("usr/lib64"))


def listed(root):
    return [str(path.relative_to(root)) for path in entries(root) if path.is_symlink() or not path.is_dir()]


def test_libraries_move_to_the_distros_directory(tmp_path):
    files.make_usual_directories(tmp_path, LAYOUT)
    lib = tmp_path / "usr/lib"
    (lib / "pkgconfig").mkdir()
    for name in ("libx.so.1", "libx.la", "script"):
        (lib / name).touch()
    (lib / "libx.so").symlink_to("/usr/lib/libx.so.1")
    (lib / "pkgconfig/x.pc").write_text("libdir=${prefix}/lib\ndata=${prefix}/lib/x\n")
    files.tidy(tmp_path, LAYOUT)
    libdir.relocate(tmp_path, LAYOUT)
    assert listed(tmp_path) == [
        "usr/lib/script",
        "usr/lib64/libx.so",
        "usr/lib64/libx.so.1",
        "usr/lib64/pkgconfig/x.pc",
    ]
    assert (tmp_path / "usr/lib64/libx.so").readlink() == Path("libx.so.1")
    assert (tmp_path / "usr/lib64/pkgconfig/x.pc").read_text() == "libdir=${prefix}/lib64\ndata=${prefix}/lib/x\n"
    assert not (tmp_path / "usr/bin").exists()


def test_listed_files_are_installed(tmp_path):
    source, root = tmp_path / "source", tmp_path / "root"
    for name in ("out/libx.so.1", "include/x/x.h", "other/x"):
        (source / name).parent.mkdir(parents=True)
        (source / name).touch()
    (source / "out/libx.so").symlink_to("libx.so.1")

    def copy(globs):
        options = {"install": globs, "packaging": {"stem": "x"}}
        files.copy([source], Description("make", "x-cuda13.0", "1", "13.0", [], {}, options), root, LAYOUT)

    copy({"lib": ["out/*.so*"], "include": ["include/*"]})
    assert listed(root) == ["usr/include/x/x.h", "usr/lib64/libx.so", "usr/lib64/libx.so.1"]
    copy({place: ["other/x"] for place in ("data", "doc", "etc/x", "lib/plugins", "/var/lib/x")})
    assert [path.removesuffix("/x") for path in listed(root) if path.endswith("/x")] == [
        "etc/x",
        "usr/lib64/plugins",
        "usr/share/doc/x-cuda13.0",
        "usr/share/x",
        "var/lib/x",
    ]
    with pytest.raises(KitError, match="/usr/share/x/x is installed already"):
        copy({"share/x": ["other/x"]})
    assert (root / "usr/lib64/libx.so").is_symlink()
    with pytest.raises(KitError, match="no file matches absent"):
        copy({"bin": ["absent"]})
    with pytest.raises(KitError, match="have the same name"):
        copy({"bin": ["*/x"]})
