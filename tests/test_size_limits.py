"""A file that is too large is refused by its size, before any of it is read."""

import os
import shutil
from pathlib import Path

import pytest

from cukiln import load_matrix
from cukiln.toolchain.source_files import source_files

RELEASED = Path(__file__).parent / "released"


def make_huge(path):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).touch()
    os.truncate(path, 3 << 30)


@pytest.fixture(autouse=True)
def _project(tmp_path, monkeypatch, write_matrix, own_cache):
    monkeypatch.chdir(write_matrix(tmp_path / "p", {"patches": ["a.patch"], "source": {"path": "src"}}).parent)
    Path("a.patch").touch()
    Path("src").mkdir()
    Path("src/k.cu").touch()


@pytest.mark.parametrize(
    ("name", "command"),
    [
        ("matrix.lock", "build --locked"),
        ("matrix.lock", "render"),
        ("a.patch", "render"),
        ("out/.cukiln-files", "render"),
        ("run/cell/result.json", "publish run"),
        ("run/cell/result.json", "report run"),
        ("run/.cukiln-builds", "publish run"),
    ],
)
def test_an_oversized_file_is_refused(cukiln, name, command):
    shutil.copytree(RELEASED / "cell", "run/cell")
    make_huge(name)
    done = cukiln(*command.split())
    assert (done.exit_code, f"{name} is larger than the limit of" in done.output) == (2, True)


def test_a_lock_that_is_a_pipe_is_not_waited_for(cukiln):
    os.mkfifo("matrix.lock")
    assert "not a regular file" in cukiln("render").output


def test_a_large_file_that_is_only_named_like_a_result_is_not_read(monkeypatch):
    make_huge("src/data/result.json")
    matrix = load_matrix()
    monkeypatch.delattr(Path, "read_text")
    assert source_files(Path("src").resolve(), matrix).files[0].name == "result.json"
