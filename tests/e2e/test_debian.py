"""Debian cells on the local back end, read and installed by the real dpkg."""

import gzip
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from cukiln.results.directory import read_result

from .linters import lint_errors

pytestmark = [
    pytest.mark.e2e,
    pytest.mark.skipif(not all(map(shutil.which, ("dpkg", "g++", "lintian"))), reason="needs dpkg, g++ and lintian"),
]
GEMM = Path(__file__).parents[2] / "examples/gemm"


def run(*argv, **options):
    return subprocess.run(argv, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options)


def test_packages_repeat_install_and_link(cukiln, tmp_path):
    source = shutil.copytree(GEMM, tmp_path / "gemm", ignore=shutil.ignore_patterns("out"))
    matrix = source / "matrix.yaml"
    matrix.write_text(
        matrix.read_text().partition("\ncuda:")[0] + "\ncuda: [13.0]\narchs: [80]\ndistros: [debian-12]\n"
    )
    for out, more in (("first", []), ("second", ["--no-cache", "-j", 1])):
        done = cukiln("build", "-f", matrix, "--out", tmp_path / out, *more)
        assert done.exit_code == 0, done.output
    first, second = (tmp_path / out / "cu13.0-default-debian-12" for out in ("first", "second"))
    assert read_result(first).packages == read_result(second).packages

    assert lint_errors(first) == set()

    root = tmp_path / "root"
    status = root / "var/lib/dpkg/status"
    status.parent.mkdir(parents=True)
    status.touch()
    dpkg = ["dpkg", f"--root={root}", f"--log={tmp_path}/dpkg.log", "--force-not-root", "--force-bad-path"]
    refused = run(*dpkg, "--install", *first.glob("*.deb"))
    assert refused.returncode != 0
    assert "depends on libc6 (>= 2." in refused.stdout

    # Now with this machine's C and C++ libraries on record.
    libraries = run("dpkg-query", "--status", "libc6:amd64", "libstdc++6:amd64", "libgcc-s1:amd64").stdout
    status.write_text(f"{status.read_text()}\n{libraries}")
    installed = run(*dpkg, "--install", *first.glob("*.deb"))
    assert installed.returncode == 0, installed.stdout
    assert run(*dpkg, "--verify", "gemm-cuda13.0", "gemm-cuda13.0-dev").stdout.count("/usr/") == 0
    assert "Apache License" in (root / "usr/share/doc/gemm-cuda13.0/copyright").read_text()
    changelog = gzip.decompress((root / "usr/share/doc/gemm-cuda13.0/changelog.Debian.gz").read_bytes()).decode()
    assert run("dpkg-parsechangelog", "-l-", "-SVersion", input=changelog).stdout == "1.0.0-1~deb12\n"

    libdir, program = root / "usr/lib/x86_64-linux-gnu", tmp_path / "program"
    linked = run("g++", source / "tests/arguments.cpp", f"-I{root}/usr/include", f"-L{libdir}", "-lgemm", "-o", program)
    assert linked.returncode == 0, linked.stdout
    assert run(program, env={**os.environ, "LD_LIBRARY_PATH": str(libdir)}).returncode == 0
