"""`cukiln bump` against real git repositories, and an index and archives on loopback."""

import datetime
import io
import json
import shutil
import subprocess
import tarfile
from pathlib import Path

import pytest

from cukiln import load_matrix
from cukiln.bump.spec import bumped_spec
from cukiln.bump.upstream import find_move
from cukiln.common.files import file_sha256

ROOT = Path(__file__).parents[2]
TODAY = datetime.datetime.now(datetime.UTC).date()
MATRIX = """# Maintained by the GPU team.
package:
  name: demo
  version: {version}  # upstream's
  release: 3
  source: {source}
  recipe: cmake
{more}
cuda: [13.0]   # keep in step with the cluster
archs: [80]
distros: [el9]
"""


def git(*words):
    who = ["-c", "user.name=t", "-c", "user.email=t@example.org"]
    return subprocess.check_output(["git", "-C", "upstream", *who, *words], text=True).strip()


def release(tag, **files):
    for name, text in (files or {"version": tag}).items():
        Path("upstream", name).write_text(text)
    git("add", ".")
    git("commit", "-qm", tag)
    git("tag", "-am", tag, tag)
    return git("rev-parse", "HEAD")


def archive(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    with tarfile.open(path, "w:gz") as tar:
        member = tarfile.TarInfo("demo/version")
        member.size = len(text)
        tar.addfile(member, io.BytesIO(text.encode()))
    return file_sha256(Path(path))


def matrix(source, version="1.9", more=""):
    Path("matrix.yaml").write_text(MATRIX.format(source=source, version=version, more=more))
    return load_matrix()


@pytest.fixture(autouse=True)
def _project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(ROOT / "matrix.lock", tmp_path)  # its toolchains, so that nothing is solved
    Path("upstream").mkdir()
    git("init", "-q", "-b", "main")


@pytest.fixture
def index(tmp_path, serve, monkeypatch):
    """An index whose project `demo` has these files; a name that ends in ! is yanked."""

    def publish(*names):
        hashes = {name: archive(f"index/demo/{name.rstrip('!')}", name) for name in names}
        links = (f'<a href="{n.rstrip("!")}" {"data-yanked" * n.endswith("!")}>{n.rstrip("!")}</a>' for n in names)
        Path("index/demo/index.html").write_text("".join(links))
        monkeypatch.setenv("PIP_INDEX_URL", serve(tmp_path / "index"))
        return hashes

    return publish


def test_the_newest_on_pypi(cukiln, index):
    names = "demo-1.9.tar.gz demo-1.10.tar.gz demo-1.11.tar.gz! demo-2.0rc1.tar.gz demo-3.0-cp312-cp312-win_amd64.whl"
    hashes = index(*names.split())
    matrix(f"{{pypi: demo==1.9, sha256: {hashes['demo-1.9.tar.gz']}}}")
    before, old_lock = Path("matrix.yaml").read_text(), json.loads(Path("matrix.lock").read_text())
    assert "1.9 -> 1.10" in cukiln("bump").output
    entry = f"  changelog:\n    - {{version: 1.10, date: {TODAY}, changes: [Update to 1.10]}}\n"
    expected = before.replace("1.9", "1.10").replace("release: 3", "release: 1").replace("cmake\n", f"cmake\n{entry}")
    assert Path("matrix.yaml").read_text() == expected.replace(hashes["demo-1.9.tar.gz"], hashes["demo-1.10.tar.gz"])
    lock = json.loads(Path("matrix.lock").read_text())
    assert (lock["source"]["archive"]["sha256"], lock["date"]) == (hashes["demo-1.10.tar.gz"], str(TODAY))
    assert (
        old_lock["platforms"]["x86_64"]["environments"].items() <= lock["platforms"]["x86_64"]["environments"].items()
    )
    assert cukiln("lock", "--locked").exit_code == 0
    assert "already at 1.10" in cukiln("bump").output
    assert json.loads(cukiln("bump", "2.0rc1", "--json").stdout)["version"] == "2.0rc1"
    assert [entry.version for entry in load_matrix().package.changelog] == ["2.0rc1", "1.10"]


@pytest.mark.parametrize(("version", "expected"), [("1.9", ("1.10", "1")), ("7.0", ("7.0", "4"))])
def test_the_packages_version_may_not_be_spelled_as_the_sources(cukiln, index, version, expected):
    index("demo-1.9.0.tar.gz", "demo-1.10.0.tar.gz")
    matrix("{pypi: demo==1.9.0}", version)
    assert cukiln("bump", "1.10").exit_code == 0
    package = load_matrix().package
    assert (package.version, package.release, package.source.pypi) == (*expected, "demo==1.10.0")


@pytest.mark.parametrize(
    ("tags", "version", "wanted", "expected"),
    [
        ("v1.9 v1.10 v2.0-rc1 nightly v20260101 tools-v9.0", "1.9", None, "v1.10"),
        ("v1.9 v1.10 v2.0-rc1", "1.9", "2.0rc1", "v2.0-rc1"),
        ("v2.0rc1 v2.0rc2 v1.10", "2.0~rc1", None, "v2.0rc2"),
        ("h5-2-1_9_0 h5-2-1_10_0 v7.0", "1.9.0", None, "h5-2-1_10_0"),
        ("v1.9.1-1 v1.9.2-1 v1.10.3-2", "1.9.1", None, "v1.10.3-2"),
        ("b5000 b5010 b900 v1.0", "0.1", None, "b5010"),
        ("cuda/v1.9-gpu cuda/v1.10-gpu cuda/v1.11", "1.9", None, "cuda/v1.10-gpu"),
        ("v1.9 demo-2.0", "1.9", "demo-2.0", "demo-2.0"),
        ("v1.9 v1.8", "1.9", None, "v1.9"),
    ],
)
def test_tags_are_followed_as_the_project_names_them(tags, version, wanted, expected):
    commits = {tag: release(tag) for tag in tags.split()}
    first = tags.split()[0]
    source = find_move(matrix(f"{{git: ./upstream, tag: {first}, commit: {commits[first]}}}", version), wanted).source
    assert (source.tag, source.commit) == (expected, commits[expected])


def test_a_commit_or_a_branch_moves_to_a_release():
    commits = [release(tag) for tag in ("v1.9", "v1.10")]
    source = find_move(matrix(f"{{git: ./upstream, commit: {commits[0]}}}"), None).source
    assert (source.tag, source.commit) == (None, commits[1])
    assert find_move(matrix("{git: ./upstream, tag: main}"), None).source.tag == "v1.10"


def test_a_directory_takes_the_newest_tag_of_its_own_history():
    release("v1.9"), release("v1.10"), release("v2.0")
    git("checkout", "-q", "v1.10")
    assert [find_move(matrix("{path: upstream}"), wanted).new for wanted in (None, "v3.1")] == ["1.10", "3.1"]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (
            "https://1.9.0.example.org/v1.9/demo-1.9.0.tar.gz?v=1.9.0",
            "https://1.9.0.example.org/v2.1/demo-2.1.3.tar.gz?v=1.9.0",
        ),
        ("https://example.org/1.9.0/demo_1_9_0-cuda11.9.0.zip", "https://example.org/2.1.3/demo_2_1_3-cuda11.9.0.zip"),
    ],
)
def test_only_the_version_in_a_url_changes(old, new):
    assert find_move(matrix(f"{{url: '{old}', sha256: {'a' * 64}}}", "1.9.0"), "2.1.3").source.url == new


@pytest.mark.parametrize(
    "place", ["archive/refs/tags/v{0}.tar.gz", "-/archive/v{0}/demo-v{0}.tar.gz", "releases/download/v{0}/demo-{0}.tgz"]
)
def test_the_archive_of_a_tag_leads_to_the_repositorys_tags(cukiln, serve, tmp_path, place):
    release("v1.9"), release("v1.10")
    git("update-server-info")
    shutil.copytree("upstream/.git", "web/demo")
    hashes = [archive(f"web/demo/{place.format(version)}", version) for version in ("1.9", "1.10")]
    url = f"{serve(tmp_path / 'web')}/demo/{place}"
    matrix(f"\n    url: {url.format('1.9')}\n    sha256: {hashes[0]}")
    assert cukiln("bump").exit_code == 0
    source = load_matrix().package.source
    assert (source.url, source.sha256) == (url.format("1.10"), hashes[1])


@pytest.mark.parametrize(
    ("source", "more", "words", "says"),
    [
        ("{git: ./upstream, tag: v1.9}", "", ["7"], "its newest are 1.9, 1.10"),
        ("{git: ./upstream, tag: v1.9}", "  patches: [absent.patch]", [], "no such patch"),
        ("{path: demo-1.9.tgz}", "", [], "name the version"),
        ("{path: demo-1.9.tgz}", "", ["2.0"], "demo-2.0.tgz does not exist"),
        ("{path: demo.tgz}", "", ["2.0"], "does not contain the version"),
        ("{path: upstream}", "", ["$(x)"], "not a version"),
    ],
)
def test_a_refusal_changes_nothing(cukiln, source, more, words, says):
    release("v1.9"), release("v1.10")
    matrix(source, more=more)
    before = {path: path.read_bytes() for path in Path().glob("matrix.*")}
    done = cukiln("bump", *words)
    assert (done.exit_code, says in done.output) == (2, True), done.output
    assert {path: path.read_bytes() for path in Path().glob("matrix.*")} == before


@pytest.mark.e2e
def test_each_patch_is_tried_on_top_of_those_that_apply(cukiln):
    release("v1.9", a="1\n", b="1\n", c="1\n")
    release("v1.10", a="1\n", b="fixed\n", c="other\n")
    edits = {"half": ["a1 9", "c1 9"], "good": ["a1 2"], "merged": ["b1 fixed"], "stacked": ["a2 3"]}
    for name, changes in edits.items():
        hunks = (f"--- a/{c[0]}\n+++ b/{c[0]}\n@@ -1 +1 @@\n-{c[1]}\n+{c[3:]}\n" for c in changes)
        Path(name).write_text("".join(hunks))
    matrix("{git: ./upstream, tag: v1.9}", more=f"  patches: [{', '.join(edits)}]")
    done = cukiln("bump", "--json")
    patches = json.loads(done.stdout)["patches"]
    assert [patch["status"] for patch in patches] == ["fails", "applies", "upstream", "applies"]
    assert (done.exit_code, "Hunk #1 FAILED" in patches[0]["output"]) == (1, True)
    assert json.loads(Path("matrix.lock").read_text())["source"]["commit"] == git("rev-parse", "HEAD")


def test_an_own_spec_moves_too(cukiln):
    release("v1.9"), release("v1.10")
    log = "%changelog\n* Mon Jan 05 2026 A <a@example.org> - 1.9-3\n- Old\n"
    Path("demo.spec").write_text(f"%global up 1.9\nName: demo\nVersion: %{{up}}\nRelease: 3%{{?dist}}\n{log}")
    matrix("{git: ./upstream, tag: v1.9}", more="  spec: demo.spec")
    assert cukiln("bump").exit_code == 0
    text = Path("demo.spec").read_text()
    assert text.startswith("%global up 1.10\nName: demo\nVersion: %{up}\nRelease: 1%{?dist}\n%changelog\n* ")
    assert "- 1.10-1\n- Update to 1.10\n\n* Mon Jan 05" in text
    assert bumped_spec("Version: %{major}.9\n", "1.9", "1.10", "A", TODAY) is None
