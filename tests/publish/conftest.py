import shutil
import subprocess
import zipfile

import pytest

from cukiln.common.files import file_sha256, write_json
from cukiln.kit.cpu import CPUS
from cukiln.matrix.facts import distros
from cukiln.results.model import CellInfo, PackageFile, Result

SPEC = """Name: demo-cuda13.0-{variant}
Version: {version}
Release: {release}
Summary: {text}
License: MIT
%description
%files
"""
CONTROL = """Package: demo-cuda13.0-{variant}
Version: {version}-{release}
Architecture: {architecture}
Maintainer: Zoë <z@example.org>
Description: {text}
 Filename: a line of text
 .
 and another.
"""


def write_wheel(directory, name, version):
    info = f"{name}-{version}.dist-info"
    with zipfile.ZipFile(directory / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
        wheel.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n")
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr(f"{info}/RECORD", "")


@pytest.fixture(autouse=True)
def _in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def cell(tmp_path):
    """Make a cell's directory, with a real but empty RPM, deb or wheel."""
    if not (shutil.which("rpmbuild") and shutil.which("dpkg-deb")):
        pytest.skip("rpmbuild or dpkg-deb is not installed")

    def make(run="out", variant="fat", distro="el9", release="1", text="Demo", source="a", version="1.0", **changes):
        directory = tmp_path / run / "-".join(filter(None, ["cu13.0", variant, distro, changes.get("cpu")]))
        cpu = CPUS[changes.get("cpu", "x86_64")]
        directory.mkdir(parents=True)
        release += distros()[distro].dist
        if distros()[distro].format == "wheel":
            write_wheel(directory, f"demo_{variant}", version)
        elif distros()[distro].format == "deb":
            (tmp_path / "deb/DEBIAN").mkdir(0o755, parents=True, exist_ok=True)
            control = CONTROL.format(
                variant=variant, version=version, release=release, text=text, architecture=cpu.debian
            )
            (tmp_path / "deb/DEBIAN/control").write_text(control, encoding="utf-8")
            subprocess.run(["dpkg-deb", "--build", tmp_path / "deb", directory], check=True)
        else:
            (tmp_path / "demo.spec").write_text(
                SPEC.format(variant=variant, version=version, release=release, text=text)
            )
            macros = {"_topdir": tmp_path / "top", "_rpmdir": directory, "_rpmfilename": "%%{NVRA}.rpm"}
            defines = [f"--define={name} {value}" for name, value in macros.items()]
            how = ["-ba", f"--target={cpu}", f"--define=_srcrpmdir {directory}"] if "cpu" in changes else ["-bb"]
            subprocess.run(["rpmbuild", *how, "--quiet", *defines, tmp_path / "demo.spec"], check=True)
        packages = tuple(PackageFile(path.name, path.stat().st_size, file_sha256(path)) for path in directory.iterdir())
        fields = dict.fromkeys(["recipe", "backend", "cpu", "cukiln", "inputs", "date"], "") | {"status": "ok"}
        fields |= {"name": f"demo-cuda13.0-{variant}", "version": version, "release": release, "packages": packages}
        info = CellInfo(directory.name, "13.0", ("80",), distro)
        write_json(directory / "result.json", Result(cell=info, source=PackageFile("s", 1, source), **fields | changes))
        (directory / "build.log").touch()
        return directory

    return make
