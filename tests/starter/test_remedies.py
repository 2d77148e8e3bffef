"""The remedies for failed builds, and the loop that applies them. The builds are played by a function."""

import json
from pathlib import Path

import msgspec
import pytest
import yaml

from cukiln import load_matrix
from cukiln.errors import InputError, MachineError
from cukiln.kit.downloads import MARK
from cukiln.kit.probe import Answer
from cukiln.logs import analyze
from cukiln.results.model import Result
from cukiln.starter import repair
from cukiln.starter.probe import Prober
from cukiln.starter.remedies import known_remedies

MATRIX = """\
# mine
package:
  name: fill
  version: 1.0.0
  source: {path: .}
  recipe: meson
  dependencies: cufft, zlib
cuda: [13.0]  # the newest
archs: [80]
distros: [el9]
"""
NO_CURAND = "a.cu:1:10: fatal error: curand_kernel.h: No such file or directory"
REMOVED = 'a.cu(3): error: class "cudaDeviceProp" has no member "clockRate"'
BROKEN = 'a.cu(4): error: expected a ";"'


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(Prober, "ask", lambda *_: Answer())
    Path("matrix.yaml").write_text(MATRIX)


@pytest.fixture
def result_of(result_json):
    """The result of a cell whose log has this text; an empty one is ok."""

    def make(cell, text, **keys):
        (log := Path("out", cell.id, "build.log")).parent.mkdir(parents=True, exist_ok=True)
        log.write_text(f"{text}\n")
        if text:
            cause = msgspec.to_builtins(analyze(log, failed=True).cause)
            keys |= {"status": "failed", "exit_code": 1, "error": "failed", "cause": cause}
        return msgspec.json.decode(result_json({"id": cell.id}, **keys), type=Result)

    return make


@pytest.fixture
def remedy_for(result_of):
    def find(text, matrix=MATRIX, **keys):
        Path("matrix.yaml").write_text(matrix)
        loaded = load_matrix()
        found = known_remedies(loaded, [result_of(loaded.cells[0], text, **keys)], Path("out"))
        return next((remedy.edit for remedy in found.values()), None)

    return find


@pytest.mark.parametrize(
    ("text", "edit"),
    [
        (NO_CURAND, {"package": {"dependencies": ["cufft", "zlib", "curand"]}}),
        (
            "/usr/bin/ld: cannot find -lgsl",
            {"package": {"extra_dependencies": [{"conda": "gsl", "rpm": "gsl-devel", "deb": "libgsl-dev"}]}},
        ),
        (
            "checking for cublas_v2.h... no\nconfigure: error: no working linear algebra was found",
            {"package": {"dependencies": ["cufft", "zlib", "cublas"]}},
        ),
        ("/usr/bin/ld: cannot find -lcufft", None),  # the matrix has it
        ("a.c:1:10: fatal error: unheard_of.h: No such file or directory", None),
        (REMOVED, {"cuda": ["12.9"]}),
        ("a.cu(3): error: texture is not a template", None),  # conda-forge has no release that old
        ("a.cpp:1:10: fatal error: format: No such file or directory", {"options": {"gcc": 13}}),
        ("a.o: undefined reference to `pthread_create'", {"options": {"link_libraries": ["pthread"]}}),
        ("a.o: undefined reference to `my_own'", None),
        (
            "a.h:2:9: error: 'uint8_t' in namespace 'std' does not name a type",
            {"options": {"include_headers": ["cstdint"]}},
        ),
        (
            'a.cu(3): error: namespace "thrust" has no member "sort_by_key"',
            {"options": {"include_headers": ["thrust/sort.h"]}},
        ),
        ("a.cc:1:1: error: 'sort' is not a member of 'mine'", None),
        (
            "CMake Error at a:1 (message):\n  Could NOT find Tools (missing: TOOLS_cublas_LIBRARY TOOLS_x_LIBRARY)",
            {"package": {"dependencies": ["cufft", "zlib", "cublas"]}},
        ),
        (BROKEN, None),
        (f"version.sh: line 9: git: command not found\n{BROKEN}", None),  # the build survived that
    ],
)
def test_a_failure_has_its_remedy(remedy_for, text, edit):
    assert remedy_for(text) == edit


def test_a_remedy_is_one_that_the_recipe_takes(remedy_for):
    text = "nvcc fatal   : Unsupported gpu architecture 'compute_35'"
    assert remedy_for(text, MATRIX.replace("meson", "cmake")) == {"options": {"replace_archs": True}}
    assert remedy_for(text) is None


def test_a_well_known_module_is_added_to_a_wheels_build(remedy_for):
    matrix = MATRIX.replace("meson", "python").replace("el9", "manylinux_2_28") + "python: [3.12]\n"
    assert remedy_for("ModuleNotFoundError: No module named 'yaml'", matrix) == {
        "wheels": {"build_requires": ["pyyaml"]}
    }
    assert remedy_for("ModuleNotFoundError: No module named 'anyones'", matrix) is None


def test_an_older_release_must_have_the_archs(remedy_for):
    assert remedy_for(REMOVED, MATRIX.replace("[80]", "[110]")) is None


def test_the_audits_undefined_symbols_are_linked(remedy_for):
    finding = {"kind": "undefined-symbol", "severity": "error", "text": "x", "sources": ["GOMP_parallel", "cuInit"]}
    edit = remedy_for("", status="failed", exit_code=1, audit={"findings": [finding]})
    assert edit == {"options": {"link_libraries": ["cuda", "gomp"]}}


@pytest.mark.parametrize(
    ("text", "findings", "install"),
    [
        (
            "error: the project installed nothing; list the files under package.install",
            [],
            {"lib": ["a/libk.so*", "libh.so*"]},
        ),
        ("", [{"kind": "kernels-not-packaged", "sources": [".kit/build/a/libk.so.1"]}], {"lib64": ["a/libk.so*"]}),
    ],
)
def test_what_is_built_and_not_installed_is_listed(remedy_for, monkeypatch, text, findings, install):
    monkeypatch.setattr(Prober, "ask", lambda *_: Answer(install={"lib": ["a/libk.so*", "libh.so*"]}))
    audit = {"findings": [one | {"severity": "error", "text": "x"} for one in findings]} if findings else None
    assert remedy_for(text, status="failed", exit_code=1, audit=audit) == {"package": {"install": install}}


def test_a_log_can_add_only_public_sources(remedy_for):
    entries = ["{file: a, path: secret}", "{file: b, url: 'file:///etc/passwd'}", "{file: c, url: https://host/c}", "["]
    edit = remedy_for("\n".join([BROKEN, *(f"{MARK}- {entry}" for entry in entries)]))
    assert edit == {"package": {"sources": [{"file": "c", "url": "https://host/c"}]}}


@pytest.fixture
def played(result_of, monkeypatch):
    """Have each build write the log that `play(matrix, cell)` gives. Returns the list of the cells built."""

    def install(play):
        built = []

        def build(matrix, names=(), **_):
            cells = [cell for cell in matrix.cells if not names or cell.id in names]
            built.extend(cell.id for cell in cells)
            return [result_of(cell, play(matrix, cell)) for cell in cells]

        monkeypatch.setattr(repair, "build_cells", build)
        monkeypatch.setattr("cukiln.cli.build.build_cells", build)
        return built

    return install


def needs_curand_and_cuda_12(matrix, cell):
    return NO_CURAND if "curand" not in matrix.package.dependencies else REMOVED * (cell.cuda == "13.0")


def test_remedies_are_applied_to_one_cell_first(played, cukiln):
    Path("matrix.yaml").write_text(before := MATRIX.replace("[el9]", "[el9, el8]"))
    built = played(needs_curand_and_cuda_12)
    done = cukiln("init", "--build")
    assert (done.exit_code, built.count("cu13.0-default-el8"), built[-1]) == (0, 0, "cu12.9-default-el8")
    assert Path("matrix.yaml").read_text() == before.replace("cufft, zlib", "[cufft, zlib, curand]").replace(
        "13.0", "12.9"
    )
    assert "Changed in matrix.yaml:\n  package.dependencies: [cufft, zlib, curand] (" in done.stdout
    assert sorted(path.name for path in Path("out").iterdir()) == ["cu12.9-default-el8", "cu12.9-default-el9"]


def test_a_later_cell_is_mended_too(played):
    Path("matrix.yaml").write_text(MATRIX.replace("[13.0]", "[12.8, 13.0]"))
    played(lambda _, cell: REMOVED * (cell.cuda == "13.0"))
    results = repair.build_and_repair(load_matrix()).results
    assert {one.cell.id: one.status for one in results} == {"cu12.8-default-el9": "ok", "cu12.9-default-el9": "ok"}


def test_a_release_that_was_asked_for_stays(played, cukiln):
    played(needs_curand_and_cuda_12)
    done = cukiln("init", "--build", "--cuda", "13.0")
    assert (done.exit_code, load_matrix().file.cuda, "\ncuda: [12.9]\n" in done.stdout) == (1, ("13.0",), True)


def refuse_curand(matrix, _cell):
    if "curand" in matrix.package.dependencies:
        raise MachineError("cannot get libcurand-dev")
    return NO_CURAND


@pytest.mark.parametrize("play", [lambda *_: BROKEN, refuse_curand])
def test_an_edit_that_does_not_help_is_taken_back(played, cukiln, play):
    built = played(play)
    done = cukiln("init", "--build", "--json")
    assert (done.exit_code, json.loads(done.stdout)["changes"], "undone" in done.stderr) == (1, [], True)
    assert (Path("matrix.yaml").read_text(), built[-1]) == (MATRIX, "cu13.0-default-el9")


def test_what_the_user_writes_during_a_build_stays(played):
    played(lambda *_: Path("matrix.yaml").write_text(f"{MATRIX}# more\n") and NO_CURAND)
    with pytest.raises(InputError, match="changed during the build"):
        repair.build_and_repair(load_matrix())
    assert Path("matrix.yaml").read_text() == f"{MATRIX}# more\n"


def test_a_plain_build_prints_the_edit(played, cukiln):
    played(needs_curand_and_cuda_12)
    lines = cukiln("build").stdout.partition("do it:\n")[2].partition("\n\n")[0]
    (remedy,) = json.loads(cukiln("build", "--json").stdout)["remedies"].values()
    assert yaml.safe_load(lines) == remedy["edit"] == {"package": {"dependencies": ["cufft", "zlib", "curand"]}}
    assert Path("matrix.yaml").read_text() == MATRIX


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--archs", "90"], "not agree with --archs"),
        (["--no-run"], "only one"),
        (["x.zip"], "another source than x.zip"),
    ],
)
def test_options_that_contradict_are_refused(cukiln, arguments, message):
    done = cukiln("init", "--build", *arguments)
    assert (done.exit_code, message in done.stderr, Path("matrix.yaml").read_text()) == (2, True, MATRIX)
