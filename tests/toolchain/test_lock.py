import hashlib
import http.server
import json
import os
import subprocess
import tarfile
import threading

import pytest

from cukiln import load_matrix
from cukiln.errors import BuildError, InputError, MachineError
from cukiln.toolchain import conda
from cukiln.toolchain.lockfile import Lock

pytestmark = pytest.mark.usefixtures("own_cache")
BODY = b"the source" * 1000
SHA256 = hashlib.sha256(BODY).hexdigest()


@pytest.fixture
def server():
    """Answers each request with the next of `server.bodies`, under the length of the whole source."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Length", str(len(BODY)))
            self.end_headers()
            self.wfile.write(self.server.bodies.pop(0))

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.source = {"url": f"http://127.0.0.1:{server.server_port}/a.tar.gz", "sha256": SHA256}
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def test_a_download_cut_short_or_altered_is_never_kept(server, write_matrix):
    matrix = load_matrix(write_matrix(package={"source": server.source}))
    server.bodies = [BODY[:100], BODY.upper(), BODY]
    with pytest.raises(MachineError, match="cannot reach"):
        Lock(matrix).source()
    with pytest.raises(BuildError, match="hash mismatch"):
        Lock(matrix).source()
    assert Lock(matrix).source().path.read_bytes() == BODY
    assert Lock(matrix, locked=True).source().name == "cutlass-4.2.0.tar.gz"  # with no further request


def test_a_corrupt_download_in_the_cache_is_fetched_again(server, write_matrix):
    matrix = load_matrix(write_matrix(package={"source": server.source}))
    server.bodies = [BODY, BODY]
    Lock(matrix).source().path.write_bytes(b"rot")
    assert Lock(matrix).source().path.read_bytes() == BODY


def test_a_directory_is_pinned_by_content_alone(tmp_path, write_matrix):
    pins = []
    for name, mode, time in (("a", 0o600, 1), ("b", 0o664, 10**9)):
        matrix = load_matrix(write_matrix(tmp_path / name, package={"source": {"path": "."}}))
        (tmp_path / name / "k.cu").write_text("kernel")
        (tmp_path / name / "k.cu").chmod(mode)
        os.utime(tmp_path / name / "k.cu", (time, time))
        (tmp_path / name / ".env").write_text(f"TOKEN={name}")
        pins += [Lock(matrix).source(), Lock(matrix, locked=True).source()]
    assert len(set(pins)) == 1
    (tmp_path / "b/k.cu").write_text("edited")
    with pytest.raises(InputError, match="stale"):
        Lock(matrix, locked=True).source()
    assert Lock(matrix).source() != pins[0]


def test_a_git_commit_is_taken_as_committed(tmp_path, write_matrix):
    def git(*arguments):
        command = ["git", "-C", tmp_path / "repo", "-c", "user.name=t", "-c", "user.email=t@example.org", *arguments]
        return subprocess.check_output(command, text=True).strip()

    (tmp_path / "repo").mkdir()
    git("init", "-q")
    commits = []
    for text in ("first", "second"):
        (tmp_path / "repo/k.cu").write_text(text)
        git("add", ".")
        git("commit", "-qm", text)
        commits.append(git("rev-parse", "HEAD"))
    archive = Lock(load_matrix(write_matrix(package={"source": {"git": "./repo", "commit": commits[0]}}))).source()
    with tarfile.open(archive.path) as tar:
        assert [(member.name, tar.extractfile(member).read()) for member in tar] == [("source/k.cu", b"first")]


@pytest.mark.parametrize("name", ["../outside", "link"])
def test_paths_outside_the_project_need_the_users_word(tmp_path, write_matrix, name):
    (tmp_path / "outside").write_text("secret")
    file = write_matrix(tmp_path / "project", package={"source": {"path": name}, "patches": [name]})
    (tmp_path / "project/link").symlink_to("../outside")
    for read in (Lock.source, Lock.patches):
        with pytest.raises(InputError, match="--allow-outside"):
            read(Lock(load_matrix(file)))
        assert read(Lock(load_matrix(file, allow_outside=True)))


def test_a_pinned_entry_is_solved_again_only_on_request(write_matrix, monkeypatch):
    answers = [{f"linux-64/nvcc-{version}-0.conda": SHA256} for version in (1, 2)]
    monkeypatch.setattr(conda, "solve", lambda specs, cpu, left=list(answers): left.pop(0))
    matrix = load_matrix(write_matrix())
    with pytest.raises(InputError, match="missing"):
        Lock(matrix, locked=True)
    assert Lock(matrix).environment(["nvcc"]) == Lock(matrix).environment(["nvcc"]) == answers[0]
    with pytest.raises(InputError, match="does not pin gcc"):
        Lock(matrix, locked=True).environment(["gcc"])
    assert Lock(matrix, update=True).environment(["nvcc"]) == answers[1]


def test_two_runs_keep_each_others_pins(write_matrix):
    matrix = load_matrix(write_matrix())
    first, second = Lock(matrix), Lock(matrix)
    first.image("a", lambda: "1")
    second.image("b", lambda: "2")
    assert json.loads(first.path.read_text())["platforms"]["x86_64"]["images"] == {"a": "1", "b": "2"}


@pytest.mark.parametrize(("text", "message"), [('{"format": 3}', "upgrade cukiln"), ("<<<<<<< HEAD", "cannot read")])
def test_an_unreadable_lock_is_refused_and_kept(write_matrix, text, message):
    lock = write_matrix().with_suffix(".lock")
    lock.write_text(text)
    with pytest.raises(InputError, match=message):
        Lock(load_matrix(lock.with_suffix(".yaml")))
    assert lock.read_text() == text


@pytest.mark.parametrize("url", ["http://[x/a.tar", "file://[x/a.tar", "http://:0/", "file:///absent"])
def test_a_malformed_url_is_bad_input(write_matrix, url):
    with pytest.raises(InputError):
        Lock(load_matrix(write_matrix(package={"source": {"url": url, "sha256": SHA256}}), allow_outside=True)).source()


def test_a_project_may_have_any_path(tmp_path, write_matrix):
    lock = Lock(load_matrix(write_matrix(tmp_path / "caf\udce9")))
    assert (lock.image("a", lambda: "1"), lock.path.exists()) == ("1", True)
