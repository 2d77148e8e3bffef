"""What `build` leaves on disk when it is refused, and what it remembers for `publish`. The back end is a stand-in."""

import shutil
from pathlib import Path

import pytest
from msgspec.structs import replace

from cukiln.backends.base import Done
from cukiln.errors import MachineError
from cukiln.results.directory import CellDirectory
from cukiln.results.history import HISTORY, origin_of

CELL = Path("out/cu13.0-a-el9")


class Backend:
    reuses_results = True
    refusal = None

    def pin(self, cell):
        return None

    def run(self, tasks):
        if self.refusal:
            raise self.refusal
        for task in tasks:
            task.log.write_text("built")
            yield Done(task)


def collect(_done, pending, directory, _session):
    directory.finish(replace(pending, status="ok"), {}, ())
    return directory.result


@pytest.fixture
def build(cukiln, write_matrix, tmp_path, own_cache, monkeypatch):
    (tmp_path / "project/src").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "project")
    Path("src/k.cu").write_text("kernel")
    monkeypatch.setattr("cukiln.build.open_backend", lambda *_: Backend())
    monkeypatch.setattr("cukiln.backends.collect.collect", collect)

    def run(*arguments, file="matrix.yaml", sets="a", **package):
        written = write_matrix(tmp_path, {"source": {"path": "src"}, **package}, archs={name: ["80"] for name in sets})
        shutil.move(written, file)
        return cukiln("build", "-f", file, *arguments)

    return run


def snapshot(top):
    """All but the matrix, which each run writes, and the cache's empty directories and locks."""
    paths = [path for path in top.rglob("*") if path.name != "matrix.yaml"]
    kept = [path for path in paths if "cache" not in path.parts or (path.is_file() and path.stat().st_size)]
    return {path: path.is_file() and (path.read_bytes(), path.stat().st_mtime_ns) for path in kept}


@pytest.mark.parametrize("built_before", [False, True])
def test_a_refused_build_changes_nothing(build, tmp_path, monkeypatch, built_before):
    if built_before:
        assert build().exit_code == 0
    Path("src/k.cu").write_text("edited")
    Path("theirs/cu13.0-b-el9").mkdir(parents=True)
    Path("theirs/cu13.0-b-el9/build.log").touch()
    before = snapshot(tmp_path)

    def refused(run, says):
        assert (run.exit_code > 1, says in run.output) == (True, True), run.output
        assert snapshot(tmp_path) == before

    refused(build("--locked"), "matrix.lock")
    refused(build("--out", "theirs", sets="ab"), "not written by cukiln")
    refused(build("--out", "src/k.cu/out"), "a file is in the way")
    with monkeypatch.context() as patched:
        patched.setenv("CUKILN_CACHE_SIZE", "lots")
        refused(build(), "is not a size")
    monkeypatch.setattr(Backend, "refusal", MachineError("no sandbox"))
    refused(build(sets="ab"), "no sandbox")
    refused(build("--out", "new/deep/out"), "no sandbox")


@pytest.mark.parametrize("junk", [b"\xf5\xff", b"a\0b/c", b"x" * 5000, b"/etc/hostname", b"../../src/k.cu"])
def test_a_damaged_manifest_does_no_harm(build, junk):
    assert build().exit_code == 0
    with (CELL / ".cukiln-files").open("ab") as manifest:
        manifest.write(junk)
    assert (build().exit_code, Path("src/k.cu").exists()) == (0, True)


def left_behind():
    cells = sorted(Path("out").glob("cu*"))
    return "".join(path.name.split("-")[1] for path in cells if origin_of(CellDirectory(path)).left_behind)


def test_cells_that_a_later_build_left_behind(build, cukiln):
    build(sets="abc")
    build(file="other.yaml", sets="x", version="9")
    build("*-a-*", sets="abc")
    assert left_behind() == ""
    build(sets="ab")
    assert left_behind() == "c"
    for path in ("out", "out/cu13.0-c-el9"):
        assert (
            "out of date with their matrix, so nothing was published\n  out/cu13.0-c-el9\n"
            in cukiln("publish", path).output
        )
    Path("src/k.cu").write_text("edited")
    build("*-a-*", sets="abc")
    assert left_behind() == "bc"
    Path("matrix.yaml").unlink()
    build(file="renamed.yaml", sets="ab")
    assert left_behind() == "c"


def test_a_directory_without_a_history(build):
    build(sets="abc")
    Path("out", HISTORY).unlink()
    build("*-a-*", sets="ab")
    assert left_behind() == "c"
