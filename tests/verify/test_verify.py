"""Real rebuilds of the GEMM example, and the attestations of its packages."""

import functools
import http.server
import json
import os
import re
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import psutil
import pytest
from cyclonedx.schema import SchemaVersion
from cyclonedx.validation.json import JsonStrictValidator
from google.protobuf.json_format import ParseDict
from in_toto_attestation.predicates.provenance.v1.provenance_pb2 import Provenance
from in_toto_attestation.v1 import statement_pb2
from in_toto_attestation.v1.resource_descriptor import ResourceDescriptor
from in_toto_attestation.v1.statement import Statement
from msgspec.structs import replace
from packageurl import PackageURL

from cukiln.common.files import file_sha256, write_json
from cukiln.matrix.load import load_matrix
from cukiln.render.attest import PROVENANCE, SBOM
from cukiln.results.directory import RESULT, read_result
from cukiln.verify.check import ClockUse, Verification, check_cell
from cukiln.verify.originals import open_originals
from cukiln.verify.run import verify_cells
from cukiln.verify.view import verification_lines

pytestmark = pytest.mark.e2e
CELL = "cu13.0-default-el9"
RUNTIME = "gemm-cuda13.0-1.0.0-1.el9.x86_64.rpm"
STAMP = 'extern "C" const char *gemm_built() { return __TIME__; }\n'


def plant(directory, cmake=""):
    """The example, for one arch, with a source that holds __TIME__."""
    shutil.copytree(Path(__file__).parents[2] / "examples/gemm", directory, ignore=shutil.ignore_patterns("out"))
    (directory / "src/stamp.cpp").write_text(STAMP)
    with (directory / "CMakeLists.txt").open("a") as file:
        file.write(f"target_sources(gemm PRIVATE src/stamp.cpp)\n{cmake}\n")
    matrix = directory / "matrix.yaml"
    matrix.write_text(re.sub(r"(?m)^archs:.*", "archs: [80]", matrix.read_text()))
    return matrix


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    return plant(tmp_path_factory.mktemp("verify") / "gemm").parent


@pytest.fixture(scope="module")
def verification(project):
    return verify_cells(load_matrix(project / "matrix.yaml"), out=project / "out", keep=project / "again")


@pytest.fixture
def check(project, verification, tmp_path):
    """Hold the one rebuild against other originals."""
    again = project / "again" / CELL
    return lambda place: check_cell(read_result(again), again, open_originals(str(place), tmp_path))


def states(cell):
    return sorted(package.status for package in cell.packages)


def test_a_pinned_time_repeats_and_is_pointed_out(project, verification):
    (cell,) = verification.cells
    assert (cell.status, states(cell)) == ("verified", ["identical"] * 3)
    assert verification.clock_uses == (ClockUse("src/stamp.cpp", 1, "__TIME__"),)
    for name in (SBOM, PROVENANCE):
        assert (project / "out" / CELL / name).read_bytes() == (project / "again" / CELL / name).read_bytes()


def test_the_real_time_and_date_are_traced_to_their_files(cukiln, tmp_path):
    matrix = plant(
        tmp_path / "gemm",
        'set_property(TARGET gemm PROPERTY RULE_LAUNCH_COMPILE "env -u SOURCE_DATE_EPOCH")\n'
        "execute_process(COMMAND date +%F OUTPUT_FILE ${PROJECT_BINARY_DIR}/day.txt)\n"
        "install(FILES ${PROJECT_BINARY_DIR}/day.txt DESTINATION share/gemm)",
    )
    done = cukiln("verify", "-f", matrix, "--out", tmp_path / "out")
    assert done.exit_code == 1
    assert "usr/lib64/libgemm.so.1.0.0 > .rodata: the time of day, such as __TIME__" in done.stdout
    assert "usr/share/gemm/day.txt: the date" in done.stdout
    assert "reads the clock at:\n  src/stamp.cpp:1: __TIME__" in done.stdout


def test_the_rebuild_runs_under_other_conditions_and_ends_with_its_parent(project, verification):
    command = [sys.executable, "-m", "cukiln", "verify", "-j", "5"]
    environment = {**os.environ, "TZ": "UTC", "LC_ALL": "C.UTF-8"}
    with psutil.Popen(command, cwd=project, env=environment, umask=0o022, stderr=subprocess.PIPE, text=True) as parent:
        assert "Installing" in parent.stderr.readline()
        (child,) = parent.children()
        assert (child.environ()["TZ"], child.environ()["LC_ALL"] != "C.UTF-8") == ("UTC-14", True)
        assert "Umask:\t0077" in Path(f"/proc/{child.pid}/status").read_text()
        assert str(project) not in " ".join(child.cmdline())
        assert '"jobs":5' in child.cmdline()[-1]
        parent.kill()
        assert CELL not in parent.stderr.read()  # the pipe closes when the child ends, and it did not finish


def test_a_signed_repository_verifies_from_disk_and_over_http(cukiln, project, check, tmp_path, monkeypatch):
    if not (shutil.which("gpg") and shutil.which("rpmsign")):
        pytest.skip("gpg and rpmsign are not on PATH")
    (tmp_path / "g").mkdir(mode=0o700)
    monkeypatch.setenv("GNUPGHOME", str(tmp_path / "g"))
    try:
        subprocess.run(["gpg", "--batch", "--passphrase=", "--quick-gen-key", "test", "rsa2048", "sign"], check=True)
        done = cukiln("publish", project / "out", "--out", tmp_path / "repo", "--key", "test")
    finally:
        subprocess.run(["gpgconf", "--kill", "gpg-agent"], check=True)
    assert done.exit_code == 0, done.output
    assert states(check(tmp_path / "repo")) == ["signed"] * 3

    published = next((tmp_path / "repo").rglob(RUNTIME))
    base = next(directory for directory in published.parents if (directory / "repodata").exists())
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=base)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            url = f"http://127.0.0.1:{server.server_port}"
            assert check(url).status == "verified"
            published.write_bytes(published.read_bytes().replace(b"A small matrix", b"A SMALL matrix"))
            (altered,) = (package for package in check(url).packages if not package.passed)
        finally:
            server.shutdown()
    assert {difference.field for difference in altered.differences} <= {"summary", "description"}


def test_missing_and_damaged_packages_fail(project, check, tmp_path):
    published = shutil.copytree(
        project / "out" / CELL, tmp_path / "tree", ignore=shutil.ignore_patterns("*.json", "*.src.rpm")
    )
    assert (check(published).status, states(check(published))) == (
        "verified",
        ["identical", "identical", "unpublished"],
    )
    (published / RUNTIME).write_bytes((published / RUNTIME).read_bytes()[:-500])
    assert check(published).status == "different"
    (published / RUNTIME).unlink()
    assert (check(published).exit_code, states(check(published))) == (1, ["identical", "missing", "unpublished"])


def test_drift_of_the_build_root_is_reported(project, check, tmp_path):
    copy = shutil.copytree(project / "out" / CELL, tmp_path / CELL)
    result = read_result(copy)
    write_json(copy / RESULT, replace(result, build_root=("gcc-11.4.1-3.el9.x86_64", *result.build_root[1:])))
    lines = verification_lines(Verification({}, (check(copy),)))
    assert lines[1:4] == [
        "  the build root has drifted:",
        "    - gcc-11.4.1-3.el9.x86_64",
        f"    + {result.build_root[0]}",
    ]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--keep out", "among the originals"),
        ("--against src", "contains no package"),
        ("--backend mock", "--backend local"),
    ],
)
def test_refusals(cukiln, project, verification, monkeypatch, options, words):
    monkeypatch.chdir(project)
    done = cukiln("verify", *options.split())
    assert (done.exit_code, words in done.stderr) == (2, True)


def test_a_changed_source_is_not_pinned_anew(cukiln, project, verification, tmp_path):
    copy = shutil.copytree(project, tmp_path / "copy")
    (copy / "src/stamp.cpp").write_text("")
    done = cukiln("verify", "-f", copy / "matrix.yaml", "--out", copy / "out")
    assert (done.exit_code, f"{copy}/matrix.lock is stale" in done.stderr) == (2, True)


def test_the_sbom_is_valid_cyclonedx(project, verification):
    text = (project / "out" / CELL / SBOM).read_text()
    validator = JsonStrictValidator(SchemaVersion.V1_6)
    assert validator.validate_str(text) is None
    assert validator.validate_str(text.replace('"SHA-256"', '"SHA256"')) is not None
    sbom = json.loads(text)
    files = {one["name"]: one["hashes"][0]["content"] for one in sbom["metadata"]["component"]["components"]}
    assert files == {path.name: file_sha256(path) for path in (project / "out" / CELL).glob("*.rpm")}
    tools = {PackageURL.from_string(one["purl"]).name for one in sbom["formulation"][0]["components"] if "purl" in one}
    assert {"cuda-nvcc-impl", "rpm-tools"} <= tools


def test_the_provenance_is_a_valid_in_toto_statement(project, verification):
    document = json.loads((project / "out" / CELL / PROVENANCE).read_text())
    Statement.copy_from_pb(ParseDict(document, statement_pb2.Statement())).validate()
    dependencies = ParseDict(document["predicate"], Provenance()).build_definition.resolved_dependencies
    for dependency in dependencies:
        ResourceDescriptor.copy_from_pb(dependency).validate()
    result = read_result(project / "out" / CELL)
    assert {one["digest"]["sha256"] for one in document["subject"]} == {file.sha256 for file in result.packages}
    assert dependencies[0].digest["sha256"] == result.source.sha256
    assert {"gemm.spec", *result.build_root} <= {one.name for one in dependencies if one.digest}
