"""The mock back end against mock's recorded behaviour."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from cukiln.results.directory import read_result

pytestmark = pytest.mark.e2e
CELL = "out/cu13.0-default-el9"
NO_CHECK = "import cukiln.backends.mock.backend as b; b.check = lambda: None; from cukiln.cli import main; main()"


@pytest.fixture
def replay(tmp_path, monkeypatch):
    """Put a mock on PATH that leaves these files and exits with this code. Returns where it keeps its configs."""
    program, calls = tmp_path / "bin" / "mock", tmp_path / "calls"
    program.parent.mkdir()
    calls.mkdir()
    program.write_text(f"#!{sys.executable}\n" + Path(__file__).with_name("replay_mock.py").read_text())
    program.chmod(0o755)
    monkeypatch.setenv("PATH", f"{program.parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("REPLAY", str(tmp_path / "replay.json"))
    monkeypatch.setattr("cukiln.backends.mock.backend.check", lambda: None)
    monkeypatch.setattr("cukiln.backends.mock.backend.SLOTS", f"cukiln-test-{os.getpid()}")  # tests run side by side

    def arrange(files, code, **answers):
        script = {"files": list(map(str, files)), "code": code, "calls": str(calls), "answers": answers}
        (tmp_path / "replay.json").write_text(json.dumps(script))
        return calls

    return arrange


def wait_for(condition):
    for _ in range(1200):
        if condition():
            return
        time.sleep(0.05)
    pytest.fail("it never happened")


def test_a_cmake_cell_builds_with_ccaches_links_first_on_path(built):
    assert "+ export PATH=/build/rpm/BUILD/gemm-cuda13.0-1.0.0-build/lib64/ccache:" in (
        built[0].with_name("build.log").read_text()
    )


def test_recorded_success(cukiln, gemm, replay, built, shared_logs, tmp_path):
    calls = replay([*(shared_logs / "mock/ok").iterdir(), *built], 0)
    run = cukiln(*gemm("mock"))
    assert run.exit_code == 0, run.output
    result = read_result(tmp_path / CELL)
    assert (result.backend, result.cause, result.build_root) == ("mock", None, ("buildroot-base-12-1.x86_64",))
    assert {package.name for package in result.packages} == {path.name for path in built}
    assert (tmp_path / CELL / "build.log").read_bytes() == (shared_logs / "mock/ok/build.log").read_bytes()
    first, install, *_, last = (calls / "trial").read_text().splitlines()
    assert first == last == "clean"
    assert install.split() == ["install", *sorted(path.name for path in built if ".src." not in path.name)]
    assert "link against usr/lib64/cmake/gemm" in (tmp_path / CELL / "install.log").read_text()


@pytest.mark.parametrize(
    ("answers", "code", "error"),
    [
        ({"install": (30, "  - nothing provides libmpi.so.40")}, 1, "do not install on el9: - nothing provides libmpi"),
        ({"chroot": (0, "\tlibmpi.so.40 => not found")}, 1, "needs libmpi.so.40, which the loader does not find"),
        ({"install": (60, "ERROR: Build root is locked")}, 3, "could not be checked"),
    ],
)
def test_packages_that_do_not_install_or_load_are_not_ok(cukiln, gemm, replay, built, tmp_path, answers, code, error):
    replay(built, 0, **answers)
    assert cukiln(*gemm("mock")).exit_code == code
    assert error in read_result(tmp_path / CELL).error


@pytest.mark.parametrize(
    ("case", "code", "error", "cause"),
    [
        ("fail-builddep", 30, "a build dependency is missing: No matching package", "'cuda-nvcc-12-8'"),
        ("fail-compile", 1, "rpmbuild failed", "tiny.c:5:16: error"),
        ("fail-timeout", 11, "time limit", "Timeout(3) expired"),
    ],
)
def test_recorded_failures(cukiln, gemm, replay, shared_logs, tmp_path, case, code, error, cause):
    replay((shared_logs / "mock" / case).iterdir(), code)
    assert cukiln(*gemm("mock")).exit_code == 1
    result = read_result(tmp_path / CELL)
    assert error in result.error and cause in result.cause.text and not result.packages
    assert cause in (tmp_path / CELL / "build.log").read_text().splitlines()[result.cause.line - 1]


def test_parallel_cells_have_their_own_chroots_and_a_share_of_the_machine(cukiln, gemm, replay, built):
    calls = replay(built, 0)
    run = cukiln(*gemm("mock", distros="el9, el10"), "-j", 6, "--memory", "10G")
    assert run.exit_code == 0, run.output
    configs = [path.read_text() for path in calls.glob("*.cfg")]
    assert len(configs) == 2
    assert all("'KIT_CORES': '3', 'KIT_MEMORY': '5120'" in config for config in configs)


def test_later_cells_reuse_the_root_cache_and_the_bootstrap_chroot(cukiln, gemm, replay, tmp_path):
    calls = replay([], 0)
    for out in ("one", "two"):
        cukiln(*gemm("mock"), "--out", tmp_path / out)
    assert len(list(calls.glob("*.cfg"))) == 2
    assert [path.read_text() for path in calls.glob("*.tar")] == ["made\n"]
    assert len(list(calls.glob("*-bootstrap-*"))) == 1


def test_only_mock_sees_a_password(cukiln, gemm, replay, tmp_path):
    private = "https://me:s3cret@example.org"
    (tmp_path / "root.log").write_text(f"DEBUG util.py:1:  Status code: 404 for {private}/r/repodata/repomd.xml\n")
    (tmp_path / "console.txt").write_text(f"ERROR: cannot download {private}/r\n")
    calls = replay([tmp_path / "root.log", tmp_path / "console.txt"], 30)
    settings = (
        f"mock: {{cuda_mirror: '{private}/', repositories: [{{url: '{private}/r', key: 'https://example.org/k'}}]}}"
    )
    arguments = gemm("mock", settings)
    said = cukiln("render", *arguments[1:5]).output + cukiln(*arguments, "--allow-outside").output
    (config,) = (path.read_text() for path in calls.glob("*.cfg"))
    for line in (f"baseurl={private}/rhel9/x86_64", f"baseurl={private}/r", "gpgkey=https://example.org/k"):
        assert line in config.splitlines()
    assert "404 for https://example.org/r/" in (tmp_path / CELL / "build.log").read_text()
    written = [tmp_path / "gemm/matrix.lock", *(tmp_path / CELL).rglob("*.*")]
    assert "s3cret" not in said and not [path for path in written if b"s3cret" in path.read_bytes()]


def test_success_without_packages_is_a_failure(cukiln, gemm, replay, tmp_path):
    replay([], 0)
    assert cukiln(*gemm("mock")).exit_code == 1
    assert "left no package" in read_result(tmp_path / CELL).error


def test_a_broken_spec_fails_before_mock(cukiln, gemm, replay, tmp_path):
    calls = replay([], 0)
    (tmp_path / "gemm/mine").mkdir()
    (tmp_path / "gemm/mine/spec.j2").write_text("Nam: gemm\n")
    assert cukiln(*gemm("mock", "templates: mine")).exit_code == 1
    assert "Unknown tag" in (tmp_path / CELL / "build.log").read_text() and not list(calls.iterdir())


@pytest.mark.parametrize(("stop", "code"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_the_log_is_live_and_mock_is_hung_up_on(gemm, replay, tmp_path, stop, code):
    calls, log = replay([], None), tmp_path / CELL / "build.log"
    with subprocess.Popen([sys.executable, "-c", NO_CHECK, *gemm("mock")]) as process:
        wait_for(lambda: log.exists() and "compiling" in log.read_text())
        process.send_signal(stop)
    assert process.returncode == code
    wait_for((calls / "hung-up").exists)
    assert not (tmp_path / CELL / "result.json").exists()
