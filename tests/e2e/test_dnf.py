"""From two shards of a real CUDA build to a program that runs against what real dnf installed."""

import functools
import http.server
import os
import shutil
import subprocess
import tempfile
import threading
from pathlib import Path

import pytest

from cukiln.cli import main

pytestmark = pytest.mark.e2e
EXAMPLE = Path(__file__).parents[2] / "examples/gemm"
FAT, HOPPER = "gemm-cuda13.0-fat", "gemm-cuda13.0-hopper"
SYSTEM_LIBRARIES = "ld-linux-x86-64.so.2 libc.so.6 libm.so.6 libdl.so.2 libpthread.so.0 librt.so.1 libgcc_s.so.1"


def output(*command):
    return subprocess.check_output([str(word) for word in command], text=True)


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    project = shutil.copytree(EXAMPLE, tmp_path_factory.mktemp("dnf") / "gemm")
    head = (project / "matrix.yaml").read_text().partition("\ncuda:")[0]
    (project / "matrix.yaml").write_text(f"{head}\ncuda: 13.0\narchs: {{fat: [75, 80], hopper: [90]}}\ndistros: el9\n")
    for shard in "12":
        with pytest.raises(SystemExit, match=r"^0$"):
            main(["build", "-f", f"{project}/matrix.yaml", "--shard", f"{shard}/2", "--out", f"{project}/../{shard}"])
        shutil.copytree(project.parent / shard, project.parent / "run", dirs_exist_ok=True)
    return project


@pytest.fixture(scope="module")
def _keyring():
    if not (shutil.which("gpg") and shutil.which("rpmsign")):
        pytest.skip("gpg or rpmsign is not installed")
    with tempfile.TemporaryDirectory() as home:  # short, because the agent's socket lives in it
        for name in ("first", "second"):
            new_key = ["--passphrase=", "--quick-generate-key", f"{name}@example.org", "rsa2048", "sign"]
            subprocess.run(["gpg", "--homedir", home, "--batch", "--quiet", *new_key], check=True)
        yield home
        subprocess.run(["gpgconf", "--homedir", home, "--kill", "all"], check=True)


@pytest.fixture
def keys(_keyring, monkeypatch, tmp_path):
    """A keyring of two keys, first@example.org and second@example.org."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GNUPGHOME", _keyring)


@pytest.fixture
def url(tmp_path):
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path / "repo")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


class Machine:
    """An empty root. One package stands for the distro: it provides what this host's C and C++ libraries do."""

    def __init__(self, top):
        self.top, self.root = top, top / "root"
        (top / "repos").mkdir()
        (top / "dnf.conf").write_text(f"[main]\nreposdir={top}/repos\nplugins=0\nmetadata_expire=0\n")
        names = [*SYSTEM_LIBRARIES.split(), "libstdc++.so.6"]
        libraries = [Path(output("gcc", f"-print-file-name={name}").strip()).resolve() for name in names]
        provides = output(output("rpm", "--eval", "%_rpmconfigdir/elfdeps").strip(), "--provides", *libraries).split()
        self.system = self.package("system", "Provides", [*provides, "rtld(GNU_HASH)"])

    def package(self, name, tag, values):
        lines = [f"Name: {name}", "Version: 1", "Release: 1", "Summary: x", "License: MIT"]
        spec = self.top / f"{name}.spec"
        spec.write_text("\n".join([*lines, *(f"{tag}: {value}" for value in values), "%description", "%files", ""]))
        output("rpmbuild", "-bb", "--quiet", f"--define=_topdir {self.top}", spec)
        return next(self.top.glob(f"RPMS/*/{name}-1-1.*"))

    def dnf(self, *words, fails_with=None):
        command = ["dnf", "-y", "-c", self.top / "dnf.conf", "--installroot", self.root, "--releasever=9", *words]
        done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False)
        assert (bool(done.returncode), (fails_with or "") in done.stdout) == (bool(fails_with), True), done.stdout

    def installed(self):
        return set(output("rpm", "--root", self.root, "-qa", "--qf", "%{NAME} ", "gemm*").split())


def test_the_shards_merge_into_one_run(cukiln, project):
    check = ["ci", "-f", project / "matrix.yaml", "--check"]
    assert [len(list((project.parent / shard).glob("cu*"))) for shard in "12"] == [1, 1]
    assert cukiln(*check, project.parent / "1").exit_code == 1
    assert "one whole run of 2 cells" in cukiln(*check, project.parent / "run").output


def test_signing(cukiln, project, keys, tmp_path):
    publish = ["publish", project.parent / "run"]
    for key, count in (("nobody", 0), ("example.org", 2)):
        assert f"matches {count} secret keys" in cukiln(*publish, "--key", key).output
    assert "6 packages added" in cukiln(*publish, "--key", "first@").output
    rpmkeys = ["rpmkeys", "--dbpath", tmp_path / "db"]
    output(*rpmkeys, "--import", "repo/el9/RPM-GPG-KEY")
    assert output(*rpmkeys, "--checksig", *Path("repo/el9/Packages").iterdir()).count("signatures OK") == 6
    output("gpg", "--verify", "repo/el9/repodata/repomd.xml.asc", "repo/el9/repodata/repomd.xml")

    assert "0 packages added" in cukiln(*publish, "--key", "first@").output  # so the build's own files are unsigned
    for other in ([], ["--key", "second@"]):
        done = cukiln(*publish, *other)
        assert (done.exit_code, "key cannot change" in done.output) == (2, True)


@pytest.mark.skipif(not shutil.which("dnf") or os.geteuid(), reason="needs dnf, and root for its --installroot")
def test_dnf_picks_the_right_variant(cukiln, project, keys, url, tmp_path):
    def publish(variant):
        cell = project.parent / f"run/cu13.0-{variant}-el9"
        assert cukiln("publish", cell, "--url", url, "--key", "first@").exit_code == 0

    machine = Machine(tmp_path)
    application = machine.package("application", "Requires", ["libgemm.so.1()(64bit)"])
    publish("hopper")
    repo_file = Path(shutil.copy("repo/el9/gemm.repo", tmp_path / "repos"))
    assert "gpgcheck=1" in repo_file.read_text().split()

    # Dependencies count, and the Hopper-only variant satisfies no soname, even as the only candidate.
    machine.dnf("install", HOPPER, fails_with="nothing provides lib")
    machine.dnf("install", machine.system)
    machine.dnf("install", application, fails_with="nothing provides libgemm.so.1")

    # Signatures count: with another key, nothing installs.
    publish("fat")
    machine.dnf("clean", "metadata")  # dnf counts its cache's age in whole seconds
    (tmp_path / "other-key").write_text(output("gpg", "--armor", "--export", "second@"))
    machine.dnf(f"--setopt=gemm.gpgkey=file://{tmp_path}/other-key", "install", FAT, fails_with="GPG check FAILED")
    index = Path("repo/el9/repodata/repomd.xml")
    signed = index.read_text()
    index.write_text(signed + "\n")
    machine.dnf("clean", "metadata")
    machine.dnf("install", FAT, fails_with="GPG signature verification error")
    index.write_text(signed)
    machine.dnf("install", application)
    assert machine.installed() == {FAT}

    # One variant replaces another only on request.
    machine.dnf("remove", "--noautoremove", "application")
    machine.dnf("install", HOPPER, fails_with="conflicts with gemm-variant")
    machine.dnf("upgrade")
    assert machine.installed() == {FAT}
    machine.dnf("install", "--allowerasing", f"{HOPPER}-devel")
    machine.dnf("upgrade")
    machine.dnf("install", application, fails_with="conflicts with gemm-variant")
    assert machine.installed() == {HOPPER, f"{HOPPER}-devel"}

    usr, program = machine.root / "usr", tmp_path / "program"
    flags = [f"-I{usr}/include", f"-L{usr}/lib64", f"-Wl,-rpath,{usr}/lib64", "-lgemm"]
    output("g++", EXAMPLE / "tests/arguments.cpp", "-o", program, *flags)
    output(program)
    assert f"{usr}/lib64/libgemm.so.1" in output("ldd", program)
