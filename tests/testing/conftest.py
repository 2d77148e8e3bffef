"""Cells with small real debs and wheels, which need no CUDA toolchain."""

import os
import shutil
import subprocess
import sys
import zipfile

import pytest

from cukiln.backends.suite import pack_files
from cukiln.common.files import file_sha256, write_json
from cukiln.results.directory import CellDirectory
from cukiln.results.model import Audit, CellInfo, PackageFile, Result
from cukiln.results.suite import Suite, write_suite
from cukiln.testing.gpu import GpuHere

PYTHON = f"{sys.version_info.major}.{sys.version_info.minor}"


def write_wheel(directory, name, version, code="", requires=()):
    info = f"{name}-{version}.dist-info"
    metadata = [f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}", *(f"Requires-Dist: {x}" for x in requires)]
    directory.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(directory / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
        wheel.writestr(f"{name}/__init__.py", code)
        wheel.writestr(f"{info}/METADATA", "\n".join(metadata))
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr(f"{info}/RECORD", "")


class Cells:
    write_wheel = staticmethod(write_wheel)

    def __init__(self, top):
        self.top = top

    def deb(self, name="demo", prefix="usr", code="int answer(void) { return 42; }", link=(), **keys):
        """A library, its header and a pkg-config file."""
        if not (shutil.which("gcc") and shutil.which("dpkg-deb")):
            pytest.skip("gcc or dpkg-deb is not installed")
        tree, directory = self.top / "trees" / name, self.top / "out" / f"cu13.0-{name}-debian-12"
        for part in (f"{prefix}/lib/pkgconfig", f"{prefix}/include/demo", "DEBIAN"):
            (tree / part).mkdir(0o755, parents=True, exist_ok=True)
        library = tree / prefix / "lib/libdemo.so"
        compile_ = ["gcc", "-shared", "-fPIC", "-xc", "-", "-o", library, "-Wl,-soname,libdemo.so,--no-as-needed"]
        subprocess.run([*compile_, *link], input=code, text=True, check=True)
        (tree / prefix / "include/demo/demo.h").write_text("int answer(void);\n")
        (tree / prefix / "lib/pkgconfig/demo.pc").write_text(f"Cflags: -I/{prefix}/include/demo\n")
        fields = f"Package: demo-cuda13.0-{name}\nVersion: 1\nArchitecture: amd64\nMaintainer: x\nDescription: x\n"
        (tree / "DEBIAN/control").write_text(fields)
        directory.mkdir(parents=True, exist_ok=True)
        subprocess.run(["dpkg-deb", "-Znone", "--build", tree, directory], check=True, stdout=subprocess.DEVNULL)
        return self._finish(directory, CellInfo(directory.name, "13.0", ("80",), "debian-12"), name, **keys)

    def wheel(self, code="", needs=(), **keys):
        directory = self.top / "out/cu13.0-wheel"
        write_wheel(directory, "demo", "1.0", code, needs)
        return self._finish(directory, CellInfo(directory.name, "13.0", ("80",), "manylinux_2_28", PYTHON), "", **keys)

    def _finish(self, directory, info, name, findings=(), **suite):
        files = [path for path in directory.iterdir() if path.suffix in (".deb", ".whl")]
        packages = tuple(PackageFile(path.name, path.stat().st_size, file_sha256(path)) for path in files)
        fields = dict.fromkeys(["version", "release", "recipe", "backend", "cpu", "cukiln", "inputs", "date"], "1")
        fields |= {"name": f"demo-cuda13.0-{name}", "status": "ok", "source": PackageFile("s", 1, "a")}
        audit = Audit(findings=tuple(findings), gpus=(80, 86), jit_gpus=(90,))
        write_json(directory / "result.json", Result(cell=info, packages=packages, audit=audit, **fields))
        (directory / "build.log").touch()
        self.suite(directory, **suite)
        return CellDirectory(directory)

    def suite(self, directory, files=(), timeout=60, **keys):
        """`files` are in the test's own directory."""
        archive = self.top / "suite.zip"
        pack_files(self.top, files, archive)
        suite = Suite(files=files, files_sha256=file_sha256(archive), timeout=timeout, **keys)
        write_suite(directory, suite, archive)


@pytest.fixture
def cells(tmp_path, monkeypatch):
    """The machine has no container engine, and no GPU."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/absent.sock")
    monkeypatch.setenv("PATH", f"{os.path.dirname(sys.executable)}:{os.environ['PATH']}")  # noqa: PTH120
    monkeypatch.setattr("cukiln.testing.run.find_gpu", GpuHere)
    return Cells(tmp_path)


@pytest.fixture
def plug_in(monkeypatch):
    """Let the machine seem to have a GPU."""
    return lambda *facts: monkeypatch.setattr("cukiln.testing.run.find_gpu", lambda: GpuHere(*facts))
