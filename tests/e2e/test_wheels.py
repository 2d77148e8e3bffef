"""The python recipe with real back ends, compilers, auditwheel, pip and uv, on one tiny extension."""

import json
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
import yaml

from cukiln import read_result
from cukiln.common.files import file_sha256
from cukiln.formats.packages import open_package
from cukiln.toolchain import conda

pytestmark = pytest.mark.e2e

PROJECT = Path(__file__).parent / "projects/extension"
OWN = f"{sys.version_info.major}.{sys.version_info.minor}"
OTHER = "3.12" if OWN != "3.12" else "3.13"
# As many are written: nvcc is called by hand, for a fixed arch, and the link names the toolkit's directory.
# It also installs a library of its own under two names, and asks for more requirements than it declares.
SETUP = """\
import os, subprocess
from setuptools import Extension, setup

cuda = os.environ["CUDA_HOME"]
subprocess.check_call([f"{cuda}/bin/nvcc", "-arch=sm_52", "-Xcompiler=-fPIC", "-c", "kernel.cu", "-o", "kernel.o"])
subprocess.check_call(f"g++ -shared kernel.o -Wl,-soname,libk.so.1,-rpath,{cuda}/lib64 -lcudart -o libk.so"
    " && cp libk.so libk.so.1 && cp libk.so* src/saxpy", shell=True)
core = Extension("saxpy._core", ["module.cpp"], libraries=["k", "gomp"], py_limited_api=True,
    library_dirs=["."], runtime_library_dirs=[os.getcwd()], extra_link_args=["-Wl,-u,omp_get_wtime"])
setup(name="saxpy", use_scm_version=True, setup_requires=["setuptools-scm"], packages=["saxpy"], ext_modules=[core],
    package_dir={"": "src"}, package_data={"": ["libk*"]}, options={"bdist_wheel": {"py_limited_api": "cp310"}})
"""


def cell(python):
    return f"cu13.0-default-manylinux_2_28-py{python}"


def test_an_extension_goes_from_init_to_an_imported_wheel(cukiln, tmp_path, monkeypatch, serve):
    served = serve(tmp_path / "repo")
    monkeypatch.chdir(shutil.copytree(PROJECT, tmp_path / "saxpy"))
    assert cukiln("init", "--cuda", "13.0", "--archs", "80").exit_code == 0
    matrix = yaml.load(Path("matrix.yaml").read_text(), yaml.BaseLoader)
    assert (matrix["package"]["recipe"], "torch" in matrix) == ("python", False)
    Path("matrix.yaml").write_text(json.dumps(matrix | {"python": [OWN, OTHER]}))
    built = cukiln("build", "--no-cache", "-j1")
    assert built.exit_code == 0, built.output

    first, second = (read_result(Path("out", cell(python))) for python in (OWN, OTHER))
    tag = "cp" + OWN.replace(".", "")
    assert [file.name for file in first.packages] == [f"saxpy-1.0rc1+cu130-{tag}-{tag}-manylinux_2_28_x86_64.whl"]
    assert [finding.text for finding in first.audit.findings if finding.severity != "note"] == []
    assert [(one.arch, one.kernels) for one in second.audit.archs] == [("sm_80", 1)]
    assert [job.cached for result in (first, second) for job in result.timings if "CUDA" in job.label] == [False, True]
    pins = json.loads(Path("matrix.lock").read_text())["platforms"]["x86_64"]["wheels"]
    assert all(any(file.startswith("scikit_build_core-") for file in files) for files in pins.values())

    assert cukiln("publish", "--out", tmp_path / "repo", "--url", served).exit_code == 0
    index, uv = f"{served}/cu130/simple/", conda.tool_prefix("uv>=0.8") / "bin/uv"
    installers = {  # PyPI has another project of this name, with a higher version
        "pip": [sys.executable, "-m", "pip", "install", "-r", f"{served}/cu130/saxpy.txt"],
        "uv": [uv, "pip", "install", "--no-cache", "--python", sys.executable, "--index", index, "saxpy==1.0rc1"],
    }
    for name, command in installers.items():
        subprocess.run([*command, "--target", tmp_path / name], check=True)
        code = "import saxpy; print(saxpy.count(3))"
        assert subprocess.check_output([sys.executable, "-S", "-c", code], cwd=tmp_path / name) == b"3\n"

    verified = cukiln("verify", cell(OWN), "--against", index)
    assert verified.exit_code == 0, verified.output
    for command in (["audit", "out"], ["compare", "out", "out"], ["report", "out"]):
        assert cukiln(*command).exit_code == 0
    assert f"manylinux_2_28 py{OTHER}" in Path("out/report.html").read_text()


def test_a_hand_written_setup_gives_a_wheel_that_finds_its_libraries(cukiln, write_matrix, tmp_path):
    source = shutil.copytree(PROJECT, tmp_path / "source", ignore=shutil.ignore_patterns("pyproject.toml"))
    (source / "setup.py").write_text(SETUP)
    package = {"name": "saxpy", "version": "2.0", "source": {"path": "source"}, "recipe": "python", "release": "2"}
    keys = {"package": package, "distros": ["manylinux_2_28"], "python": [OTHER]}
    out = tmp_path / "out" / cell(OTHER)

    failed = cukiln("build", "-f", write_matrix(**keys), "--out", out.parent)
    assert failed.exit_code == 1
    assert "`import saxpy` fails in a clean environment: ModuleNotFoundError: No module named 'six'" in " ".join(
        failed.output.split()
    )

    assert "Traceback" in (out / "build.log").read_text().partition("Step: import")[2]

    keys |= {"python": [OWN, OTHER], "wheels": {"name": "saxpy-cu{cuda_major}", "local_version": False}}
    built = cukiln("build", "-f", write_matrix(**keys, options={"requires": ["six >= 1"]}), "--out", out.parent)
    assert built.exit_code == 0, built.output
    wheel = out / "saxpy_cu13-2.0.post2-cp310-abi3-manylinux_2_28_x86_64.whl"
    assert read_result(out.with_name(cell(OWN))).packages == read_result(out).packages
    logs = [(out.with_name(cell(python)) / "build.log").read_text() for python in sorted((OWN, OTHER))]
    assert ["Building the wheel" in log for log in logs] == [True, False]
    subprocess.run([sys.executable, "-m", "twine", "check", wheel], check=True)
    link, library = (zipfile.ZipFile(wheel).read(f"saxpy/libk.so{end}") for end in ("", ".1"))
    assert (b"nv_fatbin" in link, b"nv_fatbin" in library) == (False, True)
    with open_package(wheel) as contents:
        assert contents.requires == ("nvidia-cuda-runtime~=13.0", "six >= 1")
    libraries = [Path(name).name.partition("-")[0] for name in zipfile.ZipFile(wheel).namelist() if ".libs/" in name]
    assert libraries == ["libgomp"]
    assert read_result(out).packages[0].sha256 == file_sha256(wheel)
    assert [finding.text for finding in read_result(out).audit.findings if finding.severity != "note"] == []
