import json
import os
import shutil
import subprocess
import tarfile
import tempfile
from pathlib import Path

import pytest

from cukiln import load_matrix, render_cells
from cukiln.errors import InputError
from cukiln.toolchain.lockfile import Lock
from cukiln.toolchain.private_keys import holds_private_key

pytestmark = pytest.mark.usefixtures("own_cache")
RELEASED = Path(__file__).parents[1] / "released"
KEY = "-----BEGIN {0} KEY-----\n{1}\n-----END {0} KEY-----\n".format("PRIVATE", "M" * 64)


def git(directory, *arguments):
    settings = ["-c", "user.name=t", "-c", "user.email=t@example.org", "-c", "protocol.file.allow=always"]
    subprocess.run(["git", "-C", directory, *settings, *arguments], check=True, capture_output=True)


def write(directory, *names, text="text"):
    for name in names:
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text(text)


def commit(directory, *names, ignore=""):
    write(directory, *names)
    write(directory, ".gitignore", text=ignore)
    git(directory, "init", "-q")
    git(directory, "add", ".")
    git(directory, "commit", "-qm", "all")


@pytest.fixture
def top(tmp_path):
    return tmp_path / "project"


@pytest.fixture
def packed(top, write_matrix):
    def pack(path="."):
        with tarfile.open(Lock(load_matrix(write_matrix(top, {"source": {"path": path}}))).source().path) as tar:
            return {member.name.removeprefix("source/"): member.linkname for member in tar}

    return pack


def test_git_decides(top, packed, caplog, monkeypatch):
    commit(top, "k.cu", ".clang-format", "ops/op.cu", "gone.cu", "was-a-file", ignore="*.json\n")
    write(top, "forced.json")
    git(top, "add", "-f", "forced.json")
    (top / "gone.cu").unlink()
    (top / "was-a-file").unlink()
    (top / "empty").mkdir()
    write(top, "new.cu", "secret.json", ".env", ".aws/config", "ops/CMakeCache.txt", "was-a-file/x", "caf\udce9\n")
    monkeypatch.setenv("GIT_DIR", "elsewhere")  # as in a hook
    tracked = {"k.cu", ".clang-format", ".gitignore", "ops/op.cu", "forced.json"}
    assert set(packed()) == tracked | {"new.cu", "was-a-file/x", "caf\udce9\n"}
    assert (
        all(name in caplog.text for name in (".aws, .env", "gone.cu", "empty", "ops")) and "secret" not in caplog.text
    )


def test_repositories_inside_a_repository(tmp_path, top, packed, caplog):
    commit(tmp_path / "library", "l.h", ignore="token\n")
    commit(top, "k.cu")
    for name in ("present", "absent"):
        git(top, "submodule", "add", tmp_path / "library", f"vendor/{name}")
    git(top, "submodule", "deinit", "-f", "vendor/absent")
    git(top, "clone", tmp_path / "library", "clone")
    write(top, "clone/token", "vendor/present/token", "vendor/present/new.h")
    inside = {"clone/l.h", "vendor/present/l.h", "vendor/present/new.h"}
    assert {name for name in packed() if not Path(name).name.startswith(".git")} == {"k.cu", *inside}
    assert "not checked out): vendor/absent" in caplog.text
    shutil.rmtree(top / ".git/modules")
    with pytest.raises(InputError, match="git cannot tell"):
        packed()


def test_a_part_of_a_work_tree(top, packed):
    commit(top, "cpp/k.cu", "other", ignore="*.json\n/unpacked\n/emptied/*\n")
    write(top, "cpp/secret.json", "fresh/k.cu", "fresh/secret.json", "unpacked/x/k.cu", "unpacked/x/.env", "emptied/a")
    assert [list(packed(path)) for path in ("cpp", "fresh", "unpacked/x")] == [["k.cu"]] * 3
    with pytest.raises(InputError, match="no file to pack"):
        packed("emptied")


def test_links_are_never_followed(tmp_path, top, packed, caplog):
    commit(top, "k.cu", "data/file")
    write(tmp_path, "private/file")
    shutil.rmtree(top / "data")
    (top / "data").symlink_to("../private")
    (top / "absolute").symlink_to(top / "k.cu")
    assert packed() == {".gitignore": "", "k.cu": "", "data": "../private", "absolute": "k.cu"}
    assert "lead to nothing in the source: data\n" in caplog.text


def test_outside_git_all_that_is_left_out_is_named(top, packed, caplog):
    write(top, "k.cu", ".env", "src/ops/op.cu", "src/ops/CMakeCache.txt", "venv/pyvenv.cfg")
    commit(top / "clone", "l.h", ignore="token\n")
    write(top, "clone/token")
    (top / "empty").mkdir()
    os.mkfifo(top / "pipe")
    assert set(packed()) == {"k.cu", "empty", "clone/l.h", "clone/.gitignore"}
    assert {line.rpartition(": ")[2] for line in caplog.messages} == {".env", "src/ops", "venv", "pipe"}


@pytest.mark.parametrize("tracked", [False, True])
def test_cukilns_own_files_are_never_source(top, packed, tracked, caplog):
    write(top, "k.cu", "uv.lock", "ci.yaml", "doc.html", "tests/result.json")
    before = packed()
    for name, copy in (("matrix.yaml", "nightly.yml"), ("matrix.lock", "nightly.lock")):
        shutil.copy(RELEASED / name, top / copy)
    shutil.copytree(RELEASED / "repo", top / "site")
    shutil.copytree(RELEASED / "cell", top / "artifacts/cell")
    write(top, "docs/page.html", text='<!doctype html>\n<meta name="generator" content="cukiln">')
    if tracked:
        commit(top)
    assert (packed().keys() - {".gitignore"}, len(before), caplog.text) == (before.keys(), 5, "")


@pytest.mark.parametrize("state", ["empty", "in an empty parent", "with a log", "a link"])
def test_an_output_directory_is_never_source(tmp_path, top, packed, state):
    write(top, "k.cu")
    (top / "obj").mkdir()
    before, lock = packed(), (top / "matrix.lock").read_text()
    if state == "a link":
        (tmp_path / "disk").mkdir()
        (top / "dist").symlink_to(tmp_path / "disk")
    else:
        (top / "dist").mkdir()
    if state == "with a log":
        write(top, "dist/tee.log")
    out = top / ("dist/a/b" if state == "in an empty parent" else "dist")
    render_cells(load_matrix(top / "matrix.yaml"), out=out, sources=True)
    assert (top / "matrix.lock").read_text() == lock
    assert packed() == before == {"k.cu": "", "obj": ""}


def test_the_default_outputs_are_known_before_their_first_use(top, packed):
    write(top, "k.cu")
    for name in ("out", "repo", "src/out"):
        (top / name).mkdir(parents=True)
    assert set(packed()) == {"k.cu", "src/out"}


def test_a_refused_command_leaves_an_empty_output_directory_empty(top, write_matrix):
    (top / "out").mkdir(parents=True)
    with pytest.raises(InputError, match="no such patch"):
        render_cells(load_matrix(write_matrix(top, {"patches": ["absent"]})), out=top / "out")
    assert not list((top / "out").iterdir())


def test_only_a_tracked_private_key_is_packed(top, packed):
    write(top, "tests/fixture.pem", text=KEY)
    with pytest.raises(InputError, match=r"private key: tests/fixture\.pem"):
        packed()
    commit(top, ignore="ignored\n")
    write(top, "ignored", ".hidden", text=KEY)
    assert set(packed()) == {".gitignore", "tests/fixture.pem"}
    write(top, "account.txt", text=json.dumps({"private_key": KEY}))
    with pytest.raises(InputError, match=r"private key: account\.txt\n"):
        packed()


MAKE_KEYS = """set -e
for kind in RSA 'EC -pkeyopt group:P-256' ED25519; do
  n=${kind%% *}
  openssl genpkey -algorithm $kind -out $n.key
  openssl pkey -in $n.key -outform DER -out $n-der.key
  openssl pkcs8 -topk8 -in $n.key -nocrypt -outform DER -out $n-p8.key
  openssl pkcs8 -topk8 -in $n.key -passout pass:word -outform DER -out $n-locked.key
  openssl req -x509 -key $n.key -subj /CN=x -out $n.crt
  openssl x509 -in $n.crt -outform DER -out $n-der.crt
  openssl pkey -in $n.key -pubout -outform DER -out $n.pub
  openssl pkcs12 -export -inkey $n.key -in $n.crt -passout pass:word -out $n-p12.key
done
openssl rsa -in RSA.key -traditional -aes128 -passout pass:word -out old.key
for n in rsa2048 ed25519; do
  gpg --batch --passphrase= --quick-generate-key $n $n sign
  gpg --export-secret-keys $n >$n-gpg.key; gpg --armor --export-secret-keys $n >$n-asc.key
  gpg --export $n >$n-gpg.pub; gpg --armor --export $n >$n-asc.pub
done
cp $GNUPGHOME/private-keys-v1.d/*.key .
gpgconf --kill all
echo 'if (line == "-----BEGIN PRIVATE KEY-----") {}' >parser.c; printf '/%.0s' $(seq 80) >>parser.c
"""


@pytest.mark.skipif(not (shutil.which("openssl") and shutil.which("gpg")), reason="needs openssl and gpg")
def test_real_keys_are_known_and_their_public_halves_are_not(tmp_path):
    with tempfile.TemporaryDirectory() as home:
        subprocess.run(["sh", "-c", MAKE_KEYS], cwd=tmp_path, env={**os.environ, "GNUPGHOME": home}, check=True)
    assert {path for path in tmp_path.iterdir() if holds_private_key(path)} == set(tmp_path.glob("*.key"))
