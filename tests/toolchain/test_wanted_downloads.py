"""The lines that supply what a project would download."""

import json
import os
from pathlib import Path

import pytest

from cukiln import load_matrix
from cukiln.kit import downloads
from cukiln.kit.description import Description
from cukiln.kit.recipes.cmake import supply, wanted
from cukiln.kit.sources import Further
from cukiln.logs import analyze, summary_lines

HEAD = "cuda: 13.0\narchs: 80\ndistros: el9\npackage:\n  name: a\n  version: 1\n  recipe: cmake\n  source: {path: .}\n"
SHA256 = "1" * 64


def test_the_lines_of_a_failed_build_load_as_they_are_printed(tmp_path):
    url = f"https://example.org/{'long/' * 40}a.zip?x=1,2&y={{3}}#z"
    asked = [
        {"fetch": "null", "url": url, "note": "a note"},
        {"into": "a b", **downloads.from_git("git@example.org:a.git", "refs/tags/1.10")},
        {"into": "c", **downloads.from_git("https://me:hunter2@example.org/c", "1" * 40)},
    ]
    marked = "".join(f"{downloads.MARK}{downloads.entry_line(one)}\n" for one in asked)
    (tmp_path / "log").write_text(f"{marked}error: cmake failed with exit status 1\n")
    lines = summary_lines(analyze(tmp_path / "log", failed=True))[-4:]
    assert lines == ["  sources:", *(f"    {downloads.entry_line(one)}" for one in asked)]
    (tmp_path / "matrix.yaml").write_text(HEAD + "\n".join(lines))
    first, second, third = load_matrix(tmp_path / "matrix.yaml").package.sources
    assert (first.fetch, first.url, second.into, second.tag) == ("null", url, "a b", "1.10")
    assert (third.git, third.commit) == ("https://example.org/c", "1" * 40)


@pytest.mark.parametrize(
    ("wrap", "expected"),
    [
        ("[wrap-git]\nurl = U\nrevision = HEAD", [{"into": "subprojects/z", "git": "U", "tag": "HEAD"}]),
        (
            "[wrap-git]\nurl = U\nrevision = v1\ndirectory = z-1\npatch_directory = z",
            [{"into": "subprojects/packagecache/z-1", "git": "U", "tag": "v1"}],
        ),
        (
            "[wrap-file]\nsource_url = S\nsource_filename = here\npatch_url = P\npatch_filename = p\n"
            f"patch_hash = {SHA256}",
            [{"file": "subprojects/packagecache/p", "url": "P", "sha256": SHA256}],
        ),
        ("[wrap-file]\nsource_filename = own.tar", []),
        ("not a wrap", []),
    ],
)
def test_a_meson_wrap(tmp_path, wrap, expected):
    (tmp_path / "subprojects/packagecache").mkdir(parents=True)
    (tmp_path / "subprojects/packagecache/here").touch()
    (tmp_path / "subprojects/z.wrap").write_text(wrap)
    assert list(downloads.missing_wraps(tmp_path, Path())) == expected


def test_an_archive_names_its_empty_submodules_at_any_depth(tmp_path):
    (tmp_path / "full/empty").mkdir(parents=True)
    (tmp_path / ".gitmodules").write_text(
        '[submodule "f"]\n\tpath = full\n\turl = F\n[submodule "x"]\npath=..\nurl=X\n'
    )
    (tmp_path / "full/.gitmodules").write_text('[submodule "e"]\n\tpath = empty\n  url = "E"\n\tbranch = stable\n')
    (found,) = downloads.empty_submodules(tmp_path)
    assert "does not say which commit" in found.pop("note")
    assert found == {"into": "full/empty", "git": "E", "tag": "stable"}


def test_a_patch_is_run_once_whichever_way_cpm_populates(tmp_path, monkeypatch):
    """CPM declares each package. From CMake 3.30 on it populates some directly, and CMake then patches those itself."""
    monkeypatch.chdir(tmp_path)
    calls = [
        ("FetchContent_Declare", "skipped PATCH_COMMAND echo once >> log"),
        ("FetchContent_Declare", "direct PATCH_COMMAND echo once >> log"),
        ("FetchContent_Populate", "direct PATCH_COMMAND echo once >> log"),
        ("CPMAddPackage", "NAME dropped PATCH_COMMAND true COMMAND echo once >> <SOURCE_DIR>/log OPTIONS A"),
        ("FetchContent_Populate", "dropped SOURCE_DIR there"),
    ]
    lines = (json.dumps({"args": words.split(), "cmd": cmd, "file": "a"}, separators=",:") for cmd, words in calls)
    Path("trace").write_text("".join(f"{line}\n" for line in lines))
    entries = [Further("", None, "", True, None, name)._asdict() for name in ("skipped", "direct", "dropped")]
    description = Description("cmake", "a", "1", "13.0", [], {}, {"sources": entries})
    for directory in supply.contents(description).values():
        directory.mkdir(parents=True)
    requests = wanted.read_requests(Path("trace"), tmp_path)
    assert [supply.complete(description, requests, dict(os.environ)) for _ in range(2)] == [True, False]
    logs = {log.parent.name: log.read_text() for log in tmp_path.rglob("log")}
    assert logs == {"skipped": "once\n", "dropped": "once\n"}


def test_a_copy_of_cpm_is_not_edited(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    call = "FetchContent_Populate(${PACKAGE} SOURCE_DIR a)\n"
    Path("own.cmake").write_text(call)
    Path("CPM.cmake").write_text(f"function(CPMAddPackage)\n{call}")
    entry = Further("", None, "", True, None, "a")._asdict()
    supply.edit_calls(Description("cmake", "a", "1", "13.0", [], {}, {"sources": [entry]}), Path(".kit/build"))
    assert [path.name for path in tmp_path.glob("*.cmake") if "KIT_FETCH" in path.read_text()] == ["own.cmake"]
