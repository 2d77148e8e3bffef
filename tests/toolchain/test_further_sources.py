"""Further sources, tags and submodules: what the lock pins, what the kit unpacks, and what both refuse."""

import json
import shutil
import subprocess
import sys
import tarfile
import zipfile

import pytest

from cukiln import load_matrix
from cukiln.errors import BuildError, InputError
from cukiln.render import render_cells
from cukiln.toolchain.lockfile import Lock

pytestmark = pytest.mark.usefixtures("own_cache")

KEY = f"-----BEGIN PRIVATE KEY-----\n{'A' * 64}\n"
NOWHERE = "1" * 40


def git(directory, *arguments):
    command = ["git", "-C", directory, "-c", "user.name=a", "-c", "user.email=a@b", *arguments]
    return subprocess.check_output(command, text=True).strip()


def commit(directory, files, submodules=()):
    """`submodules` holds a path, a URL and a commit for each."""
    listing = "".join(f'[submodule "{path}"]\n\tpath = {path}\n\turl = {url}\n' for path, url, _ in submodules)
    directory.mkdir(parents=True, exist_ok=True)
    for name, text in (files | ({".gitmodules": listing} if listing else {})).items():
        (directory / name).write_text(text)
    git(directory, "init", "-q")
    git(directory, "add", ".")
    for path, _, wanted in submodules:
        git(directory, "update-index", "--add", "--cacheinfo", f"160000,{wanted},{path}")
    git(directory, "commit", "-qm", "one")
    return git(directory, "rev-parse", "HEAD")


def held(archive):
    with tarfile.open(archive.path) as tar:
        return {one.name.removeprefix("source/"): tar.extractfile(one).read().decode() for one in tar}


@pytest.fixture
def matrix(tmp_path, write_matrix):
    def load(*sources, source=None, **package):
        (tmp_path / "main").mkdir(exist_ok=True)
        (tmp_path / "main/a.txt").write_text("a\n")
        package = {"recipe": "cmake", "source": source or {"path": "main"}, "sources": sources, **package}
        file = write_matrix(package=package)
        document = json.loads(file.read_text())
        document["package"].pop("kernels", None)
        file.write_text(json.dumps(document))
        return load_matrix(file)

    return load


@pytest.fixture
def unpack(tmp_path):
    def run(matrix):
        (cell,) = render_cells(matrix, out=tmp_path / "out", sources=True)
        inputs = tmp_path / "out" / cell
        shutil.rmtree(tmp_path / "tree", ignore_errors=True)
        (tmp_path / "tree").mkdir()
        files = [inputs / "build.json", inputs / Lock(matrix).source_name(), *inputs.glob("*.patch")]
        command = [sys.executable, inputs / "kit.pyz", "unpack", *files]
        return subprocess.run(command, cwd=tmp_path / "tree", capture_output=True, text=True, check=False)

    return run


@pytest.mark.parametrize(
    ("entry", "says"),
    [
        ({"path": "x"}, "say where it goes"),
        ({"path": "x", "into": "a", "fetch": "a"}, "say where it goes"),
        ({"into": "a"}, "give `pypi`"),
        ({"into": "a", "git": "./x"}, "`git` with `commit` or `tag`"),
        ({"into": "a", "git": "./x", "tag": "--upload-pack=x"}, "name of a tag"),
        ({"into": "a", "url": "http://example.org/a.tar"}, "add its sha256"),
        ({"file": "a", "git": "./x", "tag": "v1"}, "one file as it is"),
        ({"download": "https://example.org/%2e%2e/a"}, "no spaces or"),
        ({"into": "first/", "path": "y"}, "same place"),
        *(({"into": place, "path": "x"}, "relative path") for place in ("../a", "a/../..", "/a", ".", ".kit")),
        ({"into": "a", "path": "x", "subdirectory": "../a"}, "relative path"),
    ],
)
def test_a_bad_entry_is_refused(matrix, entry, says):
    with pytest.raises(InputError, match=says):
        matrix({"into": "first", "path": "x"}, entry)


def test_trees_and_files_arrive_ahead_of_the_patches(tmp_path, matrix, unpack):
    with zipfile.ZipFile(tmp_path / "lib.whl", "w") as wheel:
        for name in ("lib/source/x.h", "lib/other.py", "lib-1.dist-info/licenses/LICENSE.txt"):
            wheel.writestr(name, "old\n")
    (tmp_path / "main/third/lib").mkdir(parents=True)
    (tmp_path / "main/third/lib/bundled.h").touch()
    (tmp_path / "x.patch").write_text("--- a/third/lib/x.h\n+++ b/third/lib/x.h\n@@ -1 +1 @@\n-old\n+new\n")
    inner = {"file": "third/lib/data/x.zip", "path": "lib.whl"}
    outer = {"into": "third/lib", "path": "lib.whl", "subdirectory": "lib/source"}
    assert unpack(matrix(inner, outer, patches=["x.patch"])).returncode == 0
    tree = tmp_path / "tree/third/lib"
    assert sorted(path.name for path in tree.iterdir()) == ["LICENSE.txt", "data", "x.h"]
    assert (tree / "x.h").read_text() == "new\n"
    assert (tree / "data/x.zip").read_bytes() == (tmp_path / "lib.whl").read_bytes()


def test_no_link_leads_an_entry_out_of_the_source(tmp_path, matrix, unpack):
    (tmp_path / "outside/kept").mkdir(parents=True)
    (tmp_path / "main").mkdir()
    (tmp_path / "main/link").symlink_to(tmp_path / "outside")
    for entry, says in (
        ({"into": "link/kept"}, "leads out of the source"),
        ({"into": "a", "subdirectory": "link"}, "has no directory link"),
    ):
        done = unpack(matrix({**entry, "path": "main"}))
        assert (done.returncode, says in done.stderr) == (2, True)
    assert unpack(matrix({"into": "link", "path": "main"})).returncode == 0
    assert [path.name for path in (tmp_path / "outside").rglob("*")] == ["kept"]


def test_the_guards_of_the_main_source_hold(tmp_path, matrix):
    (tmp_path / "keys").mkdir()
    (tmp_path / "keys/id").write_text(KEY)
    for entry, error, says in (
        ({"into": "a", "path": "keys"}, InputError, "private key"),
        ({"file": "a", "path": "keys/id"}, InputError, "private key"),
        ({"into": "a", "path": ".."}, InputError, "is outside"),
        ({"into": "a", "git": "../x", "tag": "v1"}, InputError, "is outside"),
        ({"file": "a", "path": "main/a.txt", "sha256": "0" * 64}, BuildError, "hash mismatch"),
    ):
        with pytest.raises(error, match=says):
            Lock(matrix(entry)).sources()


def test_the_lock_follows_the_entries_and_is_of_format_1_without_any(tmp_path, matrix, own_cache):
    (tmp_path / "x").write_text("one")
    entry = {"file": "a", "url": f"file://{tmp_path}/x"}
    Lock(matrix()).source()
    before = (tmp_path / "matrix.lock").read_text()
    with pytest.raises(InputError, match="does not pin the source of a"):
        Lock(matrix(entry), locked=True).sources()
    assert Lock(matrix(entry)).sources() == Lock(matrix(entry), locked=True).sources()
    assert [json.loads(text)["format"] for text in (before, (tmp_path / "matrix.lock").read_text())] == [1, 2]
    (tmp_path / "x").write_text("two")
    shutil.rmtree(own_cache)
    with pytest.raises(BuildError, match="hash mismatch"):
        Lock(matrix(entry)).sources()
    Lock(matrix()).sources()
    assert (tmp_path / "matrix.lock").read_text() == before


def test_a_tag_that_moves_is_noticed_and_its_pin_is_kept(tmp_path, matrix, own_cache, caplog):
    first = commit(tmp_path / "repo", {"k": "first"})
    git(tmp_path / "repo", "tag", "-am", "annotated", "v1")
    tagged = matrix(source={"git": "./repo", "tag": "v1"})
    Lock(tagged).source()
    Lock(tagged).check_tags()
    assert (Lock(tagged).pin_of().commit, caplog.text) == (first, "")
    second = commit(tmp_path / "repo", {"k": "second"})
    git(tmp_path / "repo", "tag", "-f", "v1")
    Lock(tagged).check_tags()
    shutil.rmtree(own_cache)
    assert held(Lock(tagged, locked=True).source()) == {"k": "first"}
    assert caplog.text.count(f"has moved from {first} to {second}") == 2
    assert held(Lock(tagged, update=True).source()) == {"k": "second"}
    assert held(Lock(matrix(source={"git": "./repo", "tag": first[:8]})).source()) == {"k": "first"}
    with pytest.raises(BuildError, match=f"is commit {second}, not {first}"):
        Lock(matrix(source={"git": "./repo", "tag": "v1", "commit": first})).source()
    with pytest.raises(InputError, match="no tag or branch v2"):
        Lock(matrix(source={"git": "./repo", "tag": "v2"})).source()


def test_submodules_come_along_unless_another_source_supplies_them(tmp_path, matrix, own_cache):
    leaf = commit(tmp_path / "leaf", {"k": "leaf"})
    commit(tmp_path / "leaf", {"k": "later"})
    middle = commit(tmp_path / "middle", {}, [("leaf", "../leaf", leaf)])
    top = commit(tmp_path / "top", {}, [("middle", "../middle", middle), ("gone", "../gone", NOWHERE)])
    source, other = {"git": "./top", "commit": top}, {"into": "gone", "path": "leaf"}
    with pytest.raises(InputError, match=r"(?s)submodule gone.*into: gone"):
        Lock(matrix(source=source)).source()
    assert held(Lock(matrix(other, source=source)).source())["middle/leaf/k"] == "leaf"
    shutil.rmtree(own_cache)  # the pin holds, and gives the same bytes, when more is supplied
    assert "middle/leaf/k" in held(Lock(matrix(other, other | {"into": "middle"}, source=source), locked=True).source())
    with pytest.raises(InputError, match="does not pin"):
        Lock(matrix(source=source), locked=True).source()
    fewer = Lock(matrix(source=source | {"without": ["gone/", "middle/leaf"]})).source()
    assert sorted(held(fewer)) == [".gitmodules", "middle/.gitmodules"]
    with pytest.raises(InputError, match="has no submodule typo"):
        Lock(matrix(source=source | {"without": ["gone", "typo"]})).source()


def test_a_servers_submodule_cannot_name_a_path_on_this_machine(tmp_path, matrix, monkeypatch):
    private = commit(tmp_path / "private", {"k": "mine"})
    top = commit(tmp_path / "top", {}, [("m", tmp_path / "private", private)])
    for name, value in {"COUNT": "1", "KEY_0": f"url.{tmp_path}/.insteadOf", "VALUE_0": "https://git.invalid/"}.items():
        monkeypatch.setenv(f"GIT_CONFIG_{name}", value)
    with pytest.raises(InputError, match="not the URL of a git server"):
        Lock(matrix(source={"git": "https://git.invalid/top", "commit": top})).source()
