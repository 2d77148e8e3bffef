"""Which of a prefix's libraries a build can see."""

import json
from pathlib import Path

import pytest

from cukiln import load_matrix
from cukiln.toolchain.build_root import with_distro_layout
from cukiln.toolchain.environments import COMPILERS_MOUNT, TOOLS, lock_key
from cukiln.toolchain.lockfile import Lock
from cukiln.toolchain.pkg_config import write_modules
from cukiln.toolchain.sandbox import Sandbox

DEPENDS = {
    "cuda-version": [],
    "cmake": ["libcurl >=8", "zstd"],
    "libcurl": ["openssl"],
    "openssl": [],
    "zstd": [],
    "libtiff": ["__glibc >=2.17", "libwebp>=1.3,<2"],
    "libwebp": ["zstd 1.5.* *_1", "libtiff"],
    "libcufile-dev": ["rdma-core"],
    "rdma-core": [],
}


@pytest.mark.parametrize(
    ("specs", "seen"),
    [
        (["cmake", "libcufile-dev"], "cmake libcufile-dev"),
        (["cmake", "libtiff=4.6"], "cmake libtiff libwebp zstd libcufile-dev"),
        (["cmake", "conda-forge::libcurl[version='>=8']"], "cmake libcurl openssl libcufile-dev"),
    ],
)
def test_a_build_sees_what_it_asks_for_and_what_that_depends_on(tmp_path, specs, seen):
    prefix, tools = tmp_path / "prefix", tmp_path / "tools"
    for directory in (prefix / "conda-meta", prefix / "include", tools / "bin"):
        directory.mkdir(parents=True)
    (tools / "bin/pkg-config").touch()
    (prefix / ".cukiln-depends.json").write_text(json.dumps(DEPENDS))
    for name in DEPENDS:
        files = [f"include/{name}.h", *["targets/x86_64-linux/include/cufile.h"] * (name == "libcufile-dev")]
        (prefix / files[0]).touch()
        (prefix / f"conda-meta/{name}.json").write_text(json.dumps({"name": name, "version": "13.0", "files": files}))
    root = with_distro_layout(Sandbox(tools, read={COMPILERS_MOUNT: prefix}), tmp_path / "root", specs)
    for directory in (root.read["/usr"] / "include", root.read[f"{COMPILERS_MOUNT}/include"]):
        assert {path.stem for path in directory.iterdir()} == {"cuda-version", *seen.split()}


@pytest.mark.parametrize(
    ("line", "on_debian"),
    [
        ("prefix=/opt/compilers", "prefix=/usr"),
        ("libdir=${exec_prefix}/lib", "libdir=${exec_prefix}/lib/x86_64-linux-gnu"),
        ("tools=${prefix}/libexec/x", "tools=${prefix}/libexec/x"),
        ("plugins=/opt/compilers/lib/x-1.0/", "plugins=/usr/lib/x86_64-linux-gnu/x-1.0/"),
        ("prefix=${pcfiledir}/../..", "prefix=/usr"),
        ("sysconfdir=/opt/compilers/etc", "sysconfdir=/etc"),
        ("Cflags: -I/opt/compilers/targets/x/include -DA", "Cflags: -I/usr/local/cuda-13.0/targets/x/include -DA"),
    ],
)
def test_pkg_config_files_name_the_distros_directories(tmp_path, line, on_debian):
    (tmp_path / "lib/pkgconfig").mkdir(parents=True)
    (tmp_path / "lib/pkgconfig/x.pc").write_text(line)
    write_modules(
        tmp_path, ["lib/pkgconfig/x.pc"], tmp_path / "new", "/usr/lib/x86_64-linux-gnu", "/usr/local/cuda-13.0"
    )
    assert (tmp_path / "new/x.pc").read_text() == on_debian


def test_a_lock_without_the_small_tools_keeps_its_build_root():
    lock = Lock(load_matrix(Path(__file__).parents[1] / "released/matrix.yaml"), locked=True)
    assert any("/rpm-tools-" in name for name in lock.environment(TOOLS))
    assert "which" in lock_key(TOOLS, {}).split()
