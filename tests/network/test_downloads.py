"""Each kind of download meets each fault of a network."""

import base64
import hashlib
import io
import os
import subprocess
import zipfile

import pytest

from cukiln.common import downloads, http
from cukiln.errors import CukilnError, InputError, MachineError
from cukiln.toolchain import conda, wheels
from cukiln.toolchain.git_sources import commit_of
from cukiln.toolchain.package_index import project_files

LOGIN = "Basic " + base64.b64encode(b"bob:SECRET").decode()


@pytest.fixture(params=["file", "package index", "conda index", "conda package"])
def download(request, server, add_channel, monkeypatch):
    """Download one thing from a server's address, and check it."""
    pins = add_channel("/channel")
    server.files |= {"/a.tar": b"source", "/simple/a/": b'<a href="a-1.tar.gz">a-1.tar.gz</a>'}

    def get(base=server.url):
        monkeypatch.setenv("CUKILN_CONDA_CHANNEL", f"{base}/channel")
        if request.param == "file":
            assert b"".join(downloads.url_chunks(f"{base}/a.tar")) == b"source"
        elif request.param == "package index":
            assert [file.filename for file in project_files("a", f"{base}/simple/")] == ["a-1.tar.gz"]
        elif request.param == "conda index":
            assert conda.solve(["conda-forge::tool"]) == pins
        else:
            assert (conda.install(pins) / "bin/tool").read_bytes() == b"program"

    return get


def test_a_busy_server_is_asked_again(server, download):
    server.faults = [503, 429, (500, {"Retry-After": "soon"}), 522]
    download()
    assert server.faults == []


def test_retry_after_is_honoured_up_to_a_limit(server, download, monkeypatch):
    monkeypatch.setattr(http, "LONGEST_PAUSE", 0.3)
    server.faults = [(429, {"Retry-After": "86400"})]
    download()
    assert server.requests[1].time - server.requests[0].time >= 0.3


@pytest.mark.parametrize("status", [429, 503])
def test_a_server_that_stays_busy_is_named(server, download, status):
    server.faults = [status] * 99
    with pytest.raises(MachineError, match=rf"{server.host}.*HTTP {status}"):
        download()
    assert len(server.requests) == http.RETRIES + 1


@pytest.mark.parametrize("stall", ["silent", "stops midway"])
def test_a_stall_ends_and_leaves_nothing_broken(server, download, monkeypatch, stall):
    server.faults = [stall] * 99
    with monkeypatch.context() as patch, pytest.raises(MachineError, match="the connection stalled"):
        patch.setattr(downloads, "TIMEOUT", 0.2)
        download()
    server.faults = []
    download()


def test_netrc_is_used_unless_the_address_has_a_login(server, download, tmp_path):
    server.login = LOGIN
    (tmp_path / "netrc").write_text("machine 127.0.0.1 login bob password WRONG\n")
    with pytest.raises(CukilnError, match="HTTP 401"):
        download()
    download(f"http://bob:SECRET@{server.host}")


def test_netrc_logs_in(server, download, tmp_path):
    server.login = LOGIN
    (tmp_path / "netrc").write_text("machine 127.0.0.1 login bob password SECRET\n")
    download()


def test_a_proxy_is_used(server, start_server, download, monkeypatch):
    origin = start_server()
    monkeypatch.setenv("http_proxy", server.url)
    download(origin.url)
    assert (origin.requests, server.requests[0].path.startswith(origin.url)) == ([], True)


def test_a_missing_file_is_asked_for_once(server):
    with pytest.raises(InputError, match="HTTP 404 Not Found"):
        list(downloads.url_chunks(f"{server.url}/absent"))
    assert len(server.requests) == 1


def test_an_unchanged_index_and_an_unpacked_package_come_once(server, add_channel, monkeypatch):
    pins = add_channel("/channel")
    monkeypatch.setenv("CUKILN_CONDA_CHANNEL", f"{server.url}/channel/")
    for mount in ("/opt/a", "/opt/b"):
        conda.install(conda.solve(["tool"]), mount)
    assert (server.statuses.count(200), server.statuses.count(304)) == (3, 2)
    with pytest.raises(MachineError, match="does not have the hash that the lock pins"):
        conda.install(dict.fromkeys(pins, "0" * 64))


@pytest.fixture
def repository(server, tmp_path):
    """The URL of a repository whose branch `main` is at commit 111..., as git's plain HTTP protocol lists it."""
    server.files |= {"/a.git/info/refs": b"1" * 40 + b"\trefs/heads/main\n", "/a.git/HEAD": b"ref: refs/heads/main\n"}
    return f"{server.url}/a.git"


def test_git_waits_for_a_busy_server(server, repository, tmp_path):
    server.faults = [503, 429, 503]
    assert commit_of(repository, "main", tmp_path) == "1" * 40


def test_git_gives_up_on_a_stall(server, repository, tmp_path, monkeypatch):
    monkeypatch.setattr(downloads, "TIMEOUT", 1)
    server.faults = ["silent"] * 99
    with pytest.raises(CukilnError, match="too slow"):
        commit_of(repository, "main", tmp_path)


def holders(top, secret):
    """The files under `top` that have the secret in their name or content, also as HTTP encodes a login."""
    marks = [secret.encode(), LOGIN.split()[1].encode()]
    files = [path for path in top.rglob("*") if path.is_file()]
    return [
        path for path in files if any(mark in os.fsencode(path.relative_to(top)) + path.read_bytes() for mark in marks)
    ]


@pytest.mark.parametrize(
    ("login", "path", "query"),
    [("bob:SECRET@", "/c", ""), ("", "/t/SECRET/c", ""), ("", "/api/t/SECRET/c", ""), ("", "/c", "?key=SECRET")],
)
def test_a_mirrors_secret_reaches_no_file_or_message(server, add_channel, own_cache, monkeypatch, login, path, query):
    pins, server.login = add_channel(path), login and LOGIN
    monkeypatch.setenv("CUKILN_CONDA_CHANNEL", f"http://{login}{server.host}{path}{query}")
    messages = []
    for faults, step in [
        ([], lambda: conda.solve(["absent"])),
        ([404] * 9, lambda: conda.solve(["tool"])),
        ([503] * 9, lambda: conda.solve(["tool"])),
        ([403], lambda: conda.install(pins)),
        ([200], lambda: conda.install(pins)),
    ]:
        server.faults = faults
        with pytest.raises(MachineError) as failure:
            step()
        messages.append(str(failure.value))
    conda.install(conda.solve(["tool"]))
    assert all(request.path.endswith(query) for request in server.requests)
    assert [text for text in messages if "SECRET" in text or server.host not in text] == []
    assert holders(own_cache, "SECRET") == []


def test_a_repositorys_password_is_not_written_into_its_copy(server, tmp_path):
    def git(*arguments):
        identity = ["-c", "user.name=a", "-c", "user.email=a@example.org"]
        return subprocess.check_output(["git", *identity, "-C", origin, *arguments], text=True).strip()

    (origin := tmp_path / "origin").mkdir()
    (scratch := tmp_path / "scratch").mkdir()
    for command in (["init", "-q"], ["commit", "-q", "--allow-empty", "-m", "a"], ["update-server-info"]):
        git(*command)
    server.login = LOGIN
    server.files = {f"/{path.relative_to(origin)}": path.read_bytes() for path in origin.rglob("*") if path.is_file()}
    commit = git("rev-parse", "HEAD")
    assert commit_of(f"http://bob:SECRET@{server.host}/.git", commit[:8], scratch) == commit
    assert holders(scratch, "SECRET") == []


@pytest.fixture(scope="module")
def uv_prefix():
    """From the usual cache: a module's fixture runs before the test gets a cache of its own."""
    return conda.tool_prefix("uv>=0.8")


@pytest.mark.e2e
@pytest.mark.parametrize(("login", "path"), [("bob:SECRET@", "/simple"), ("", "/t/SECRET/simple")])
def test_a_python_mirrors_secret_reaches_no_file_or_message(uv_prefix, server, own_cache, monkeypatch, login, path):
    name = "a-1-py3-none-any.whl"
    with zipfile.ZipFile(wheel := io.BytesIO(), "w") as archive:
        archive.writestr("a-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: a\nVersion: 1\n")
        archive.writestr("a-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        archive.writestr("a-1.dist-info/RECORD", "")
    sha256 = hashlib.sha256(wheel.getvalue()).hexdigest()
    server.login = login and LOGIN
    server.files[f"{path}/a/"] = f'<a href="{name}#sha256={sha256}">{name}</a>'.encode()
    server.files[f"{path}/a/{name}"] = wheel.getvalue()
    monkeypatch.setenv("PIP_INDEX_URL", f"http://{login}{server.host}{path}")
    monkeypatch.setattr(conda, "tool_prefix", lambda *_: uv_prefix)
    server.faults = [400] * 9
    with pytest.raises(CukilnError) as failure:
        wheels.resolve(["a"], "3.12", None)
    server.faults = [503]
    assert wheels.resolve(["a"], "3.12", None) == {name: sha256}
    wheels.install(name, sha256, None)
    assert ("SECRET" in str(failure.value), holders(own_cache, "SECRET")) == (False, [])
