"""A remote cache serves another machine, and each of its faults gets one warning."""

import socket
import ssl
import subprocess
import time

import pytest

from cukiln.backends.local.remote import RemoteStore
from cukiln.toolchain.conda import tool_prefix

KEYS = [digit * 64 for digit in "abc"]


@pytest.fixture
def build(tmp_path, caplog):
    """Do as a build on a new machine does. Returns the hits and the warnings."""

    def run(remote):
        caplog.clear()
        store, hits = RemoteStore(tmp_path / f"machine-{time.monotonic_ns()}", remote), 0
        for key in KEYS:
            if store.get(key) is None:
                store.put(key, key.encode())
            else:
                hits += 1
            assert store.get(key) == key.encode()
        assert "SECRET" not in caplog.text
        return hits, [record.message for record in caplog.records if record.name.startswith("cukiln")]

    return run


@pytest.fixture
def tls_server(start_server, tmp_path, monkeypatch):
    for name in ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"):
        monkeypatch.delenv(name, raising=False)
    request = ["openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=test", "-keyout", "-"]
    (pem := tmp_path / "server.pem").write_bytes(
        subprocess.check_output([*request, "-addext", "subjectAltName=IP:127.0.0.1"])
    )
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(pem)
    return start_server(context)


def test_https_works_once_its_certificate_is_trusted(build, tls_server, tmp_path, monkeypatch):
    tls_server.login, remote = "Bearer SECRET", f"{tls_server.url}/cache bearer-token=SECRET layout=bazel"
    _, (warning,) = build(remote)
    assert "its certificate is not trusted" in warning
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "server.pem"))
    assert [build(remote), build(remote)] == [(0, []), (3, [])]
    assert list(tls_server.files) == [f"/cache/ac/{key}" for key in KEYS]


def test_stores_are_asked_in_turn_and_a_read_only_one_is_not_filled(build, server, tmp_path):
    both = f"{server.url}|read-only file:{tmp_path}/shared umask=002"
    assert [build(both), build(both), server.files] == [(0, []), (3, []), {}]
    assert {path.stat().st_mode & 0o777 for path in (tmp_path / "shared").rglob("*")} == {0o775, 0o664}


@pytest.mark.parametrize(
    ("remote", "cause"),
    [
        ("htp://bob:SECRET@{host}", "must start with one of file:, http:, https:, redis:"),
        ("s3://bucket", "must start with"),
        ("{tmp}", "must start with"),
        ("file:shared", "must be absolute"),
        ("file:{tmp}/misspelt/cache", "misspelt is not a directory"),
        ("file:{tmp}/misspelt read-only", "misspelt is not a directory"),
        ("http://{host} readonly", "attribute 1 is not one of read-only"),
        ("http://{host} read-only=yes", "must be true or false"),
        ("http://{host} header=SECRET", "not valid"),
        ("http://bob:SECRET@{host}:port", "not a valid URL"),
        ("http://bob:SECRET@{closed}/?SECRET", "Connection refused"),
        ("redis://SECRET@{closed}", "Connection refused"),
    ],
)
def test_a_wrong_setting_gets_one_warning(build, server, tmp_path, remote, cause):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        _, (warning,) = build(
            remote.format(host=server.host, tmp=tmp_path, closed=f"127.0.0.1:{closed.getsockname()[1]}")
        )
    assert cause in warning


@pytest.mark.parametrize(("fault", "cause"), [(403, "HTTP 403"), (503, "HTTP 503"), ("silent", "stalled")])
def test_a_refusing_server_gets_one_warning_and_is_left_alone(build, server, fault, cause):
    server.faults = [fault] * 99
    _, (warning,) = build(f"{server.url} operation-timeout={'200ms' if fault == 'silent' else '20s'}")
    assert f"{server.url} cannot be read" in warning
    assert (cause in warning, len({request.path for request in server.requests})) == (True, 1)


def test_a_server_that_refuses_uploads_is_still_read(build, server):
    build(server.url)
    del server.files[f"/aa/{KEYS[0]}"]
    server.faults = [None, 405]
    hits, (warning,) = build(server.url)
    assert (hits, "cannot be written: HTTP 405" in warning) == (2, True)


def test_corrupt_entries_get_one_warning_and_are_replaced(build, server):
    build(server.url)
    first, second, third = server.files
    server.files |= {first: b"", second: server.files[third]}
    hits, (warning,) = build(server.url)
    assert (hits, "has a corrupt entry" in warning, build(server.url)) == (1, True, (3, []))


@pytest.mark.e2e
def test_redis_serves_another_machine(build, tmp_path_factory, monkeypatch):
    monkeypatch.undo()  # the server comes through the usual cache
    path = tmp_path_factory.mktemp("redis") / "s"
    command = [tool_prefix("redis-server") / "bin/redis-server", "--port", "0", "--unixsocket", path, "--save", ""]
    with subprocess.Popen([*command, "--requirepass", "SECRET"], cwd=path.parent, stdout=subprocess.PIPE) as redis:
        try:
            next(line for line in redis.stdout if b"ready to accept" in line.lower())
            remote = f"redis+unix://SECRET@localhost{path}"
            assert [build(remote), build(remote)] == [(0, []), (3, [])]
            _, (warning,) = build(f"redis+unix:{path}")
            assert "authenticat" in warning.lower()
        finally:
            redis.kill()
