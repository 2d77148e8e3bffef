"""One project with MPI, Fortran, a carried library and rules for its files, as an RPM under a prefix and as a deb."""

import shutil
import subprocess
from pathlib import Path

import pytest

from cukiln.audit.package import unpack
from cukiln.results.directory import read_result

pytestmark = [pytest.mark.e2e, pytest.mark.skipif(not shutil.which("readelf"), reason="needs readelf")]
SOURCES = {
    "CMakeLists.txt": """cmake_minimum_required(VERSION 3.24)
        project(mix VERSION 1.0 LANGUAGES C Fortran)
        find_library(ZSTD zstd)
        add_library(mix SHARED mix.c start.f90)
        target_link_libraries(mix PRIVATE mpi mpifort ${ZSTD})
        add_executable(tool tool.c)
        target_link_libraries(tool mix)
        install(TARGETS mix tool LIBRARY DESTINATION lib)
        install(FILES mix.h TYPE INCLUDE)
        install(FILES tool.c DESTINATION /etc/mix RENAME key PERMISSIONS OWNER_READ OWNER_WRITE)""",
    "mix.h": "#include <mpi.h>\n",
    "mix.c": '#include "mix.h"\n#include <zstd.h>\nint mix() { MPI_Finalize(); return ZSTD_maxCLevel(); }',
    "start.f90": "subroutine start()\ninteger e\ncall MPI_Init(e)\nprint *, e\nend\n",
    "tool.c": "int mix(); int main() { return mix(); }",
    "LICENSE": "Free\n",
}
PACKAGE = {
    "name": "mix",
    "version": "1.0",
    "epoch": 2,
    "source": {"path": "source"},
    "recipe": "cmake",
    "dependencies": ["mpich", "fortran"],
    "extra_dependencies": [{"conda": "zstd", "rpm": "libzstd-devel", "deb": "libzstd-dev"}],
    "files": [{"match": "bin/*", "package": "tools"}, {"match": "share/doc/none", "package": "doc", "optional": True}],
}


def test_packages_take_the_matrixs_shape(cukiln, write_matrix, tmp_path):
    (tmp_path / "source").mkdir()
    for name, text in SOURCES.items():
        (tmp_path / "source" / name).write_text(text)
    overrides = [
        {"distro": "el9", "options": {"prefix": "/opt/{name}"}},
        {"distro": "debian-12", "options": {"carry": "libzstd"}},
    ]
    matrix = write_matrix(package=PACKAGE, archs=[80], distros=["el9", "debian-12"], overrides=overrides)
    done = cukiln("build", "-f", matrix, "--out", tmp_path / "out")
    assert done.exit_code == 0, done.output

    def packages(distro):
        result = read_result(cell := tmp_path / f"out/cu13.0-default-{distro}")
        files = (cell / one.name for one in result.packages if ".src." not in one.name)
        unpacked = (unpack(file, tmp_path / distro) for file in files)
        return result, {one.headers["name"].removeprefix("mix-cuda13.0"): one for one in unpacked}

    def dynamic(path):
        return subprocess.run(["readelf", "-d", tmp_path / path], capture_output=True, text=True, check=True).stdout

    result, rpms = packages("el9")
    assert set(rpms) == {"", "-devel", "-tools"}
    assert [one.sources for one in result.audit.unconfirmed_libraries] == [("libzstd.so.1",)]
    assert "mpich" in rpms[""].requires and not [name for name in rpms[""].requires if name.startswith("libmpi")]
    assert "mpich-devel" in rpms["-devel"].requires
    assert "[/opt/mix-cuda13.0/lib:/usr/lib64/mpich/lib]" in dynamic("el9/opt/mix-cuda13.0/bin/tool")

    result, debs = packages("debian-12")
    assert (set(debs), result.version, result.audit.unconfirmed_libraries) == ({"", "-dev", "-tools"}, "1.0", [])
    assert set(debs[""].requires) == {"libc6", "libgfortran5", "libmpich12"}
    assert "libmpich-dev" in debs["-dev"].requires
    libdir = Path("debian-12/usr/lib/x86_64-linux-gnu")
    assert "[libmpich.so.12]" in dynamic(libdir / "libmix.so")
    assert (tmp_path / libdir / "mix-cuda13.0/libzstd.so.1").is_file()
    for runtime in (rpms[""], debs[""]):
        assert [member.mode for member in runtime.members if member.path == "etc/mix/key"] == [0o600]
