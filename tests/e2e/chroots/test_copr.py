"""The real Copr client against a server on loopback."""

import base64
import signal
import subprocess
import sys
import threading

import pytest

from cukiln.backends.copr import backend, server
from cukiln.results.directory import read_result

from .copr_server import LOGIN, TOKEN, USUAL, Build, Copr

pytestmark = pytest.mark.e2e
EL9, EL10 = "epel-9-x86_64", "rhel+epel-10-x86_64"
NVIDIA = "https://developer.download.nvidia.com/compute/cuda/repos"
POLL = r"/build/\d+$"


@pytest.fixture
def copr(built, tmp_path, monkeypatch):
    monkeypatch.setattr(server, "PAUSES", (0.01,) * 4)
    monkeypatch.setattr(backend, "FIRST_POLL", 0)
    with Copr(built) as running:
        config = tmp_path / "copr.ini"
        config.write_text(f"[copr-cli]\ncopr_url={running.url}\nlogin={LOGIN}\ntoken={TOKEN}\nencrypted=no\n")
        monkeypatch.setenv("CUKILN_COPR_CONFIG", str(config))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=running.serve_forever, args=[0.01]).start()
        yield running
        running.closing.set()
        running.shutdown()


@pytest.fixture
def result(tmp_path):
    return lambda distro="el9": read_result(tmp_path / "out" / f"cu13.0-default-{distro}")


def test_success(cukiln, copr, gemm, built, result, tmp_path):
    run = cukiln(*gemm("copr"))
    assert run.exit_code == 0, run.output
    assert copr.projects == {"packager/gemm": {EL9: [f"{NVIDIA}/rhel9/x86_64"]}}
    (build,) = copr.builds
    assert build.content.startswith(b"\xed\xab\xee\xdb") and b"cuda-nvcc-13-0" in build.content
    cell = tmp_path / "out" / result().cell.id
    assert all((cell / package.name).read_bytes() == copr.package(package.name, build) for package in built)
    assert result().audit.passed and result().build_root == ("cuda-nvcc-13-0-13.0.88-1.x86_64",)
    assert "Executing(%build)" in (cell / "build.log").read_text()
    assert not any(TOKEN.encode() in path.read_bytes() for path in cell.rglob("*") if path.is_file())
    assert not any(credentials for path, credentials in copr.requests if path.startswith("/results"))


def test_each_cpu_has_its_own_chroot_and_repository(cukiln, copr, gemm, result):
    copr.chroots.append("alma+epel-9-aarch64")
    assert cukiln(*gemm("copr", "cpus: [x86_64, aarch64]")).exit_code == 1
    assert copr.projects["packager/gemm"] == {
        EL9: [f"{NVIDIA}/rhel9/x86_64"],
        "alma+epel-9-aarch64": [f"{NVIDIA}/rhel9/sbsa"],
    }
    assert [(build.chroot, b"aarch64" in build.content[:9000]) for build in copr.builds] == [
        (EL9, False),
        ("alma+epel-9-aarch64", True),
    ]
    assert result("el9-x86_64").status == "ok"
    assert "is a package for x86_64, but the cell is for aarch64" in result("el9-aarch64").error  # all that it has


def test_one_failed_chroot_in_a_project_that_keeps_its_settings(cukiln, copr, gemm, result):
    copr.projects["@gpu/libs"] = {"fedora-43-x86_64": [], EL9: ["copr://a/b"]}
    copr.states[EL10] = ["running", "failed"]
    arguments = gemm("copr", "copr: {project: '@gpu/libs', repositories: [https://example.org/r]}", "el9, el10")
    assert cukiln(*arguments).exit_code == 1
    failed = result("el10")
    assert (result().status, failed.status, failed.packages) == ("ok", "failed", ())
    assert failed.cause.arch == "sm_90" and '"tile" is undefined' in failed.cause.text
    assert copr.projects["@gpu/libs"] == {
        "fedora-43-x86_64": [],
        EL9: ["copr://a/b", f"{NVIDIA}/rhel9/x86_64", "https://example.org/r"],
        EL10: [f"{NVIDIA}/rhel10/x86_64", "https://example.org/r"],
    }

    copr.states.clear()
    assert cukiln(*arguments).exit_code == 0
    assert [build.chroot for build in copr.builds] == [EL9, EL10, EL10]


def test_a_finished_build_is_found_on_a_later_page(cukiln, copr, gemm, tmp_path):
    assert cukiln(*gemm("copr")).exit_code == 0
    copr.builds += [Build(number, EL9, "other.src.rpm", ["succeeded"], "other") for number in range(2, 252)]
    assert cukiln(*gemm("copr"), "--out", tmp_path / "elsewhere").exit_code == 0
    assert len(copr.builds) == 251
    assert cukiln(*gemm("copr"), "--no-cache").exit_code == 0
    assert len(copr.builds) == 252


def test_a_changed_source_or_repository_is_not_taken_for_the_old_build(cukiln, copr, gemm, tmp_path):
    assert cukiln(*gemm("copr")).exit_code == 0
    (tmp_path / "gemm" / "NOTICE").write_text("changed")
    assert cukiln(*gemm("copr")).exit_code == 0
    assert len(copr.builds) == 2
    assert cukiln(*gemm("copr", "copr: {repositories: https://example.org/r}")).exit_code == 0
    assert len({build.upload for build in copr.builds}) == 3


def test_a_build_whose_packages_were_replaced_is_not_taken_again(cukiln, copr, gemm, result, tmp_path):
    """The source changes and changes back, under one version and release."""
    notice = tmp_path / "gemm" / "NOTICE"
    for text in ("first", "second", "first"):
        notice.write_text(text)
        run = cukiln(*gemm("copr"))
        assert run.exit_code == 0, run.output
    assert "of build 2 in place of that of build 1" in run.output
    assert [build.upload == copr.builds[0].upload for build in copr.builds] == [True, False, True]
    assert all(b".copr00000003" in path.read_bytes() for path in tmp_path.glob("out/*/*.rpm"))


def test_a_new_builds_packages_are_waited_for_but_never_taken_unproven(cukiln, copr, gemm, result, tmp_path):
    copr.stale_downloads = 2
    assert cukiln(*gemm("copr")).exit_code == 0 and len(copr.builds) == 1

    copr.stale_downloads = 100
    assert cukiln(*gemm("copr"), "--no-cache").exit_code == 1
    assert "of build 1 in place of that of build 2" in result().error and not result().packages

    copr.stale_downloads = 0
    for name, path in copr.packages.items():
        copr.packages[name] = tmp_path / name
        copr.packages[name].write_bytes(path.read_bytes().replace(b"Copr packager", b"Mine packager"))
    assert cukiln(*gemm("copr"), "--no-cache").exit_code == 1 and "cannot confirm" in result().error
    copr.project_fields["storage"] = "backend"
    assert cukiln(*gemm("copr")).exit_code == 0


def test_another_server_or_user_is_not_up_to_date(cukiln, copr, gemm, tmp_path):
    config = tmp_path / "copr.ini"
    asked = []
    for text in ("", "", "username=other\n"):
        config.write_text(config.read_text() + text)
        copr.requests.clear()
        assert cukiln(*gemm("copr")).exit_code == 0
        asked.append(bool(copr.requests))
    config.write_text(config.read_text().replace(copr.url, f"{copr.url}/another"))
    assert asked == [True, False, True] and cukiln(*gemm("copr")).exit_code != 0


def test_centos_stream_stands_for_el10_only_when_it_is_named(cukiln, copr, gemm):
    copr.chroots.remove(EL10)
    run = cukiln(*gemm("copr", distros="el10"))
    assert run.exit_code == 2 and "has no chroot alma+epel-10-x86_64 or" in run.output
    assert cukiln(*gemm("copr", "copr: {chroots: {el10: epel-10}, repositories: copr://@g/p}", "el10")).exit_code == 0
    assert copr.projects == {"packager/gemm": {"epel-10-x86_64": [f"{NVIDIA}/rhel10/x86_64", "copr://@g/p"]}}


@pytest.mark.parametrize(
    ("settings", "says"),
    [
        ("repositories: 'file:///srv/repo'", "cannot read file:///srv/repo"),
        ("cuda_mirror: 'https://me:s3cret@example.org'", "password for https://example.org"),
    ],
)
def test_repositories_that_copr_would_reject_or_publish(cukiln, copr, gemm, settings, says):
    run = cukiln(*gemm("copr", f"copr: {{{settings}}}"))
    assert run.exit_code == 2 and says in run.output and "s3cret" not in run.output and not copr.requests


def test_5xx_and_cut_replies_are_retried(cukiln, copr, gemm):
    copr.faults = {"auth-check": [502], "upload": [503], POLL: [500, "json", 504, "cut"], r"\.rpm$": ["cut", 429]}
    run = cukiln(*gemm("copr"))
    assert run.exit_code == 0, run.output
    assert not any(copr.faults.values()) and len(copr.builds) == 1


def test_stalled_connections_are_left_and_a_lost_reply_submits_once(cukiln, copr, gemm, monkeypatch):
    monkeypatch.setattr(server, "DEADLINE", 1.0)
    copr.faults = {"upload": ["lose reply"], POLL: ["stall"], r"\.rpm$": ["stall"]}
    run = cukiln(*gemm("copr"))
    assert run.exit_code == 0, run.output
    assert not any(copr.faults.values()) and len(copr.builds) == 1


def test_a_lasting_fault_quotes_no_token_and_its_build_is_reported_later(cukiln, copr, gemm, result):
    copr.faults = {POLL: ["quote"] * 5}
    run = cukiln(*gemm("copr"))
    assert run.exit_code == 3 and "HTTP 500" in run.output
    assert TOKEN not in run.output and base64.b64encode(f"{LOGIN}:{TOKEN}".encode()).decode() not in run.output

    copr.builds[0].states = ["failed"]
    assert cukiln(*gemm("copr")).exit_code == 1
    assert len(copr.builds) == 1 and result().error == f"Copr build 1 failed in {EL9}"


def test_wrong_token(cukiln, copr, gemm, tmp_path):
    config = tmp_path / "copr.ini"
    config.write_text(config.read_text().replace(TOKEN, "expiredtoken"))
    run = cukiln(*gemm("copr"))
    assert run.exit_code == 3 and "rejected the token" in run.output and "expiredtoken" not in run.output
    assert copr.requests == [("/api_3/auth-check", True)]


@pytest.mark.parametrize(("stop", "code"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_interrupt_and_reattach(cukiln, copr, gemm, stop, code):
    copr.states[EL9] = ["running"]
    command = [sys.executable, "-m", "cukiln", *gemm("copr")]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        assert any("Copr build 1: running" in line for line in process.stderr)
        process.send_signal(stop)
        assert ("re-attach" in process.stderr.read()) == (stop == signal.SIGINT)
    assert process.returncode == code

    copr.builds[0].states = USUAL[-2:]
    run = cukiln(*gemm("copr"))
    assert run.exit_code == 0 and "re-attached" in run.output
    assert len(copr.builds) == 1


@pytest.mark.parametrize(
    ("states", "code", "error"),
    [
        (["pending", "waiting", "unknown", "forked"], 0, ""),
        (["skipped"], 0, ""),
        (["canceled"], 1, "was canceled"),
        (["unknown"], 3, "stuck in the state unknown"),
    ],
)
def test_other_states(cukiln, copr, gemm, result, states, code, error):
    copr.states[EL9] = states
    assert cukiln(*gemm("copr")).exit_code == code
    assert error in (result().error or "")


def test_a_failed_import_gives_the_source_log(cukiln, copr, gemm, result, tmp_path):
    copr.states[EL9], copr.import_fails = ["importing", "failed"], True
    assert cukiln(*gemm("copr")).exit_code == 1
    assert "before it was built" in result().error
    assert "Unknown tag" in (tmp_path / "out" / result().cell.id / "build.log").read_text()


def test_only_a_chosen_timeout_does_not_yield_to_the_servers_limit(cukiln, copr, gemm, result):
    copr.max_timeout = 7200
    assert cukiln(*gemm("copr", "copr: {timeout: 3h}")).exit_code == 1
    assert "between 0 and 7200" in result().error
    assert cukiln(*gemm("copr")).exit_code == 0
    assert [build.timeout for build in copr.builds] == [7200]


def test_unpublished_packages_in_pulp(cukiln, copr, gemm):
    copr.project_fields = {"storage": "pulp", "devel_mode": True}
    assert cukiln(*gemm("copr")).exit_code == 0


def test_a_package_name_cannot_leave_the_directory(cukiln, copr, gemm, built, result):
    copr.packages = {"../../gemm-1-1.x86_64.rpm": built[0]}
    assert cukiln(*gemm("copr")).exit_code == 1
    assert "not a package's file name" in result().error


@pytest.mark.parametrize(
    ("settings", "message"),
    [("chroots: {el9: epel-99}", "has no chroot epel-99-x86_64"), ("project: other/gemm", "not authorized")],
)
def test_a_project_that_cannot_be_set_up(cukiln, copr, gemm, settings, message):
    run = cukiln(*gemm("copr", f"copr: {{{settings}}}"))
    assert run.exit_code == 2 and message in run.output and not copr.builds
