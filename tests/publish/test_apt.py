"""Real apt, with directories of its own, against published repositories."""

import functools
import http.server
import os
import shutil
import subprocess
import tempfile
import threading
from pathlib import Path

import pytest

from cukiln.common.files import file_sha256

pytestmark = pytest.mark.skipif(not (shutil.which("apt-get") and shutil.which("gpg")), reason="needs apt and gpg")
FAT, HOPPER = "demo-cuda13.0-fat", "demo-cuda13.0-hopper"


@pytest.fixture
def key(monkeypatch):
    with tempfile.TemporaryDirectory() as home:  # short, because the agent's socket lives in it
        monkeypatch.setenv("GNUPGHOME", home)
        new_key = ["--passphrase=", "--quick-generate-key", "p@example.org", "ed25519", "sign"]
        subprocess.run(["gpg", "--batch", "--quiet", *new_key], check=True)
        yield "p@example.org"
        subprocess.run(["gpgconf", "--kill", "all"], check=True)


@pytest.fixture
def url(tmp_path):
    class Handler(http.server.SimpleHTTPRequestHandler):
        def send_head(self):
            del self.headers["If-Modified-Since"]  # it counts in whole seconds
            return super().send_head()

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory="repo")) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture
def apt(tmp_path):
    root = tmp_path / "root"
    for name in (
        "etc/apt/apt.conf.d",
        "etc/apt/preferences.d",
        "var/lib/apt/lists/partial",
        "var/cache/apt",
        "var/lib/dpkg",
    ):
        (root / name).mkdir(parents=True)
    (root / "var/lib/dpkg/status").touch()
    settings = {
        "Dir": root,
        "Dir::Etc::SourceParts": tmp_path / "repo/debian-12",
        "Acquire::http::Proxy": "DIRECT",
        "APT::Sandbox::User": "root",
        "APT::Update::Error-Mode": "any",
    }
    (root / "conf").write_text("".join(f'{name} "{value}";\n' for name, value in settings.items()))

    def run(*words, fails_with=None):
        environment = {**os.environ, "APT_CONFIG": str(root / "conf"), "LC_ALL": "C"}
        done = subprocess.run(words, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, check=False)
        said = done.stdout.decode()
        assert (bool(done.returncode), (fails_with or "") in said) == (bool(fails_with), True), said
        return said

    return run


def test_apt_checks_what_it_fetches(cukiln, cell, key, url, apt):
    built = next(cell(distro="debian-12").glob("*.deb"))
    assert cukiln("publish", "--url", url, "--key", key).exit_code == 0
    assert "W:" not in apt("apt-get", "update")
    assert "Zoë" in (shown := apt("apt-cache", "show", FAT)) and "\n Filename: a line of text\n .\n" in shown
    apt("apt-get", "download", FAT)
    assert file_sha256(Path(built.name)) == file_sha256(built)
    Path(built.name).unlink()

    published = Path("repo/debian-12/pool", built.name)
    published.write_bytes(built.read_bytes()[::-1])
    apt("apt-get", "download", FAT, fails_with="Hash Sum mismatch")
    assert "1 package added" in cukiln("publish", "--key", key).output

    index = Path("repo/debian-12/dists/stable/InRelease")
    index.write_text(index.read_text().replace("Label: demo", "Label: demon"))
    apt("apt-get", "update", fails_with="BADSIG")
    index.unlink()
    apt("apt-get", "update", fails_with="signed")


def test_apt_finds_the_packages_of_each_cpu_in_one_repository(cukiln, cell, url, apt):
    for cpu in ("x86_64", "aarch64"):
        assert cukiln("publish", "--url", url, cell(distro="debian-12", cpu=cpu)).exit_code == 0
    for architecture in ("amd64", "arm64"):
        own = ["-o", f"APT::Architecture={architecture}", "-o", f"APT::Architectures={architecture}"]
        assert "W:" not in apt("apt-get", *own, "update")
        assert f"Architecture: {architecture}" in apt("apt-cache", *own, "show", FAT)


def test_apt_sees_a_whole_repository_at_every_step(cukiln, cell, key, url, apt, monkeypatch):
    publish = ["publish", "--url", url, "--key", key]
    cukiln(*publish, cell("old", distro="debian-12"))
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "1000000000")  # an older build must not make the index look older
    new, seen, replace = cell("new", distro="debian-12", variant="hopper"), [], os.replace

    def look(source, target):
        replace(source, target)
        if "dists" in Path(target).parts:
            for table in Path("root/var/lib/apt/lists").glob("*Packages*"):
                table.unlink()
            apt("apt-get", "update")
            seen.append(sorted(apt("apt-cache", "pkgnames").split()))

    with monkeypatch.context() as patched:
        patched.setattr(os, "replace", look)
        assert cukiln(*publish, new).exit_code == 0
    assert seen == [[FAT]] * 4 + [[FAT, HOPPER]] * 2

    next(Path("repo/debian-12/pool").glob(f"{FAT}_*")).unlink()
    cukiln(*publish, new)
    apt("apt-get", "update")
    assert apt("apt-cache", "pkgnames").split() == [HOPPER]
    assert "different contents" in cukiln(*publish, cell("again", distro="debian-12", text="Changed")).output


def test_an_unsigned_repository_works_where_it_lies(cukiln, cell, apt):
    assert cukiln("publish", cell(distro="debian-12")).exit_code == 0
    apt("apt-get", "update")
    assert f"Inst {FAT} (1.0-1~deb12 demo:stable" in apt("apt-get", "--simulate", "install", FAT)


def test_el8_needs_an_rsa_key(cukiln, cell, key):
    done = cukiln("publish", cell(distro="debian-12"), cell(distro="el8"), "--key", key)
    assert (done.exit_code, "RSA" in done.output, Path("repo").exists()) == (2, True, False)
