"""The kit's .deb writer against the real dpkg-deb, on small C++ libraries."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from cukiln.kit import KitError
from cukiln.kit.description import Description
from cukiln.kit.packaging.deb.depends import Linkage, depends
from cukiln.kit.packaging.deb.packages import write_packages
from cukiln.kit.packaging.stage import place

pytestmark = pytest.mark.skipif(not (shutil.which("dpkg-deb") and shutil.which("g++")), reason="needs dpkg-deb and g++")
LIBDIR = Path("usr/lib/x86_64-linux-gnu")
MATRIX = """
package:
  name: My_Lib
  version: 1.2
  source: {pypi: x==1}
  recipe: cutlass
  description: "Größe ${shlibs:Depends}\\n\\nPackage: other\\n# kept\\nDepends: more"
cuda: [13.0]
archs: [80]
distros: [ubuntu-24.04]
options: {profiler: true}
"""
NAME, VERSION = "my-lib-cuda13.0", "1.2-1~ubuntu24.04"


def run(*argv, **options):
    return subprocess.run(argv, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def link(output, code, *more):
    run("g++", "-x", "c++", "-", "-x", "none", "-fPIC", "-Wl,--as-needed", "-o", output, *more, input=code)
    return output


def library(output, code, *more):
    return link(output, code, "-shared", f"-Wl,-soname,{output.name}", *more)


@pytest.fixture
def pack(rendered, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("control", "build.json"):
        shutil.copy(rendered(MATRIX) / name, name)

    def write(out="out"):
        write_packages(Description.read(Path("build.json")), Path("control"), Path(out))
        return lambda ending="": Path(out, f"{NAME}{ending}_{VERSION}_amd64.deb")

    return write


def test_depends_follow_from_the_binaries(pack):
    outside = [library(Path(name), f"void f{i}() {{}}") for i, name in enumerate(("libcuda.so.1", "libcublasLt.so.13"))]
    code = "#include <string>\nvoid f0(), f1(); std::string text(const char *s) { f0(); f1(); return s; }"
    own = library(place("runtime", LIBDIR / "libmine.so.1"), code, *outside)
    code = "#include <string>\nstd::string text(const char *); int main() { text(0); }"
    link(place("profiler", Path("usr/bin/tool")), code, own, "-Wl,-rpath-link,.")
    deb = pack()
    runtime = run("dpkg-deb", "--field", deb(), "Depends").strip().split(", ")
    assert [relation.split()[0] for relation in runtime] == ["libc6", "libcublas-13-0", "libgcc-s1", "libstdc++6"]
    tool = run("dpkg-deb", "--field", deb("-profiler"), "Depends")
    assert tool.startswith(f"{NAME} (= {VERSION}), libc6 (>= 2.")
    assert tool.count(NAME) == 1
    assert not deb("-dev").exists()  # it would be empty
    assert run("dpkg-deb", "--info", deb(), "shlibs") == f"libmine 1 {NAME} (>= 1.2)\n"
    assert "ldconfig" in run("dpkg-deb", "--info", deb(), "triggers")


def test_floors_are_the_newest_versions_in_use():
    binary = Linkage(None, ["a", "b"], ["GLIBC_2.9", "GLIBC_2.28", "GLIBC_PRIVATE", "GLIBCXX_3.4.26", "CXXABI_1.3.13"])
    assert depends([binary], {"a": "libc6", "b": "libstdc++6"}) == ["libc6 (>= 2.28)", "libstdc++6 (>= 11)"]


def test_an_unknown_library_is_an_error(pack):
    library(
        place("runtime", LIBDIR / "libmine.so.1"),
        "void f(); void g() { f(); }",
        library(Path("libodd.so.7"), "void f() {}"),
    )
    with pytest.raises(KitError, match=r"libodd\.so\.7; add it"):
        pack()


def test_a_description_stays_text(pack):
    place("runtime", Path("usr/share/a")).touch()
    deb = pack()
    assert run("dpkg-deb", "--field", deb(), "Package", "Depends").strip() == f"Package: {NAME}"
    text = run("dpkg-deb", "--field", deb(), "Description", encoding="utf-8")
    assert "\n Größe ${shlibs:Depends}\n .\n Package: other\n # kept\n Depends: more\n" in text


def test_bytes_depend_on_neither_times_nor_umask(pack, monkeypatch):
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "86400")
    made, long = [], Path("usr/share", "d" * 120, "a file")
    for out, umask in (("one", 0o022), ("two", 0o077)):
        before = os.umask(umask)
        try:
            place("runtime", long).write_text("odd")
            os.utime(place("runtime", long), (umask, umask))
            made.append(pack(out)())
        finally:
            os.umask(before)
        shutil.rmtree(".kit")
    assert made[0].read_bytes() == made[1].read_bytes()
    listing = run("dpkg-deb", "--contents", made[0], env={**os.environ, "TZ": "UTC"})
    assert f"-rw-r--r-- root/root 3 1970-01-02 00:00 ./{long}" in " ".join(listing.split())
