"""A server on loopback that can be told to fail, and a conda channel of one package for it to serve."""

import hashlib
import io
import json
import os
import tarfile
import threading
import time
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from urllib.parse import urlsplit

import pytest
import zstandard

from cukiln.common import downloads, http


class Request(NamedTuple):
    method: str
    path: str  # a proxy gets the whole URL
    headers: dict
    time: float


class Handler(BaseHTTPRequestHandler):
    """Serves `server.files`. Each request first uses up one of `server.faults`: a status, or a kind of stall."""

    def do_GET(self):
        server = self.server
        server.requests.append(Request(self.command, self.path, dict(self.headers), time.monotonic()))
        sent, path = self.rfile.read(int(self.headers["Content-Length"] or 0)), urlsplit(self.path).path
        fault, body = server.faults.pop(0) if server.faults else None, server.files.get(path)
        tag = f'"{hashlib.sha256(body or b"").hexdigest()}"'
        if server.login and self.headers["Authorization"] != server.login:
            self.answer(401, {"WWW-Authenticate": 'Basic realm="test"'})
        elif fault == "silent":
            server.closing.wait()
        elif fault == "stops midway" and body:
            self.answer(200, {"Content-Length": len(body)}, body[: len(body) // 2])
            server.closing.wait()
        elif fault and fault != "stops midway":
            self.answer(*(fault if isinstance(fault, tuple) else (fault, {})))
        elif self.command == "PUT":
            server.files[path] = sent
            self.answer(201, {})
        elif body is None:
            self.answer(404, {})
        elif self.headers["If-None-Match"] == tag:
            self.answer(304, {})
        else:
            self.answer(200, {"ETag": tag, "Content-Type": "text/html"}, body)

    do_PUT = do_HEAD = do_GET

    def answer(self, status, headers, body=b""):
        self.server.statuses.append(status)
        self.send_response(status)
        for name, value in ({"Content-Length": len(body)} | headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else body)

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def plain_network(tmp_path, own_cache, monkeypatch):
    """No proxy or netrc of the machine's, and no pauses between tries."""
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    monkeypatch.setattr(http, "BACKOFF", 0)
    monkeypatch.setattr(downloads, "TIMEOUT", 20)


@pytest.fixture
def start_server():
    with ExitStack() as stack:

        def start(tls=None):
            server = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Handler))
            server.socket = tls.wrap_socket(server.socket, server_side=True) if tls else server.socket
            server.files, server.faults, server.requests, server.statuses, server.login = {}, [], [], [], None
            server.closing, server.host = threading.Event(), f"127.0.0.1:{server.server_port}"
            server.url = f"{'https' if tls else 'http'}://{server.host}"
            threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
            stack.callback(server.shutdown)
            stack.callback(server.closing.set)
            return server

        yield start


@pytest.fixture
def server(start_server):
    return start_server()


@pytest.fixture
def add_channel(server):
    """Serve a channel at a path, and return the pins of its package, `tool`."""

    def add(path):
        index = {"name": "tool", "version": "1", "build": "0", "build_number": 0, "subdir": "linux-64", "depends": []}
        listed = {"_path": "bin/tool", "path_type": "hardlink", "sha256": hashlib.sha256(b"program").hexdigest()}
        info = {"info/index.json": index, "info/paths.json": {"paths": [listed], "paths_version": 1}}
        files = {"bin/tool": b"program"} | {name: json.dumps(value).encode() for name, value in info.items()}
        with tarfile.open(fileobj=(package := io.BytesIO()), mode="w:bz2") as tar:
            for name, data in files.items():
                member = tarfile.TarInfo(name)
                member.size = len(data)
                tar.addfile(member, io.BytesIO(data))
        sha256 = hashlib.sha256(package.getvalue()).hexdigest()
        repodata = json.dumps({"packages": {"tool-1-0.tar.bz2": index | {"sha256": sha256}}}).encode()
        server.files[f"{path}/linux-64/tool-1-0.tar.bz2"] = package.getvalue()
        server.files[f"{path}/linux-64/repodata.json.zst"] = zstandard.compress(repodata)
        server.files[f"{path}/noarch/repodata.json"] = b"{}"
        return {"linux-64/tool-1-0.tar.bz2": sha256}

    return add
