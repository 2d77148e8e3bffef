"""After any fault, the next run finishes with the right bytes."""

import json
import os
import random
import shutil
import signal
import subprocess
import sys
import time

import psutil
import pytest

from cukiln import load_matrix, read_result
from cukiln.common.cache import STORE
from cukiln.common.files import file_sha256
from cukiln.toolchain import environments
from cukiln.toolchain.lockfile import Lock

pytestmark = pytest.mark.e2e
CELL = "cu13.0-default-el9"


class Project:
    def __init__(self, matrix, cache):
        self.matrix, self.out, self.store = matrix, matrix.parent / "out", cache / STORE
        self.env = os.environ | {"CUKILN_CACHE": str(cache)}
        self.command = [sys.executable, "-m", "cukiln", "build", "-f", str(matrix), "--out", str(self.out)]

    def start(self, *more, before=(), **env):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        return subprocess.Popen([*before, *self.command, *more], env=self.env | env, **options)

    def build(self, *more, **env):
        process = self.start(*more, **env)
        output = process.communicate()[0]
        assert process.returncode == 0, output
        return output

    def leftovers(self):
        """Sandboxes that outlive their run."""
        found = [
            p
            for p in psutil.process_iter(["cmdline"])
            if str(self.store / "scratch") in " ".join(p.info["cmdline"] or ())
        ]
        return [p for p in psutil.wait_procs(found, timeout=5)[1] if p.status() != psutil.STATUS_ZOMBIE]


@pytest.fixture
def project(mini, tmp_path, warm_downloads):
    return Project(mini(package={"kernels": "_a"}), warm_downloads(tmp_path / "cache"))


@pytest.fixture
def right(project, package_hashes, known={}):  # noqa: B006 (one clean build serves every test)
    if not known:
        project.build("--no-cache")
        timings = read_result(project.out / CELL).timings  # these leave out the wait for downloads
        seconds = max(one.started + one.seconds for one in timings) - min(one.started for one in timings)
        known.update(hashes=package_hashes(project.out), seconds=seconds + 3)
        shutil.rmtree(project.out)
    return known


def test_fifty_kills_lose_nothing(project, right, package_hashes):
    rng = random.Random(50)
    (project.out / CELL).mkdir(parents=True)
    (project.out / CELL / "notes.txt").write_text("mine")
    result = project.out / CELL / "result.json"
    kills, window = 0, 0.6 * right["seconds"]
    while kills < 50:
        process, started = project.start(), time.monotonic()
        try:
            process.wait(rng.uniform(0, window))
            window = min(window, time.monotonic() - started)  # the machine may be less busy by now
        except subprocess.TimeoutExpired:
            process.send_signal(rng.choice([signal.SIGKILL, signal.SIGKILL, signal.SIGINT]))
            kills += 1
        process.communicate()
        assert not project.leftovers()
        if result.exists():
            packages = json.loads(result.read_text())["packages"]
            assert {f"{CELL}/{p['name']}": file_sha256(result.with_name(p["name"])) for p in packages} == right[
                "hashes"
            ]
            result.unlink()
            shutil.rmtree(project.store / "compiles")
    project.build()
    assert package_hashes(project.out) == right["hashes"]
    assert (project.out / CELL / "notes.txt").read_text() == "mine"
    assert not list((project.store / "scratch").glob("run-*"))


def test_ctrl_c_exits_130_and_the_build_resumes(project, right, package_hashes):
    process = project.start("-j1")
    first = next(line for line in process.stdout if "CUDA sm_80" in line).split("] ")[1].split(" (")[0]
    process.send_signal(signal.SIGINT)
    process.communicate()
    assert (process.returncode, project.leftovers()) == (130, [])
    assert not (project.out / CELL / "result.json").exists()
    assert first not in project.build()
    assert package_hashes(project.out) == right["hashes"]


def test_corrupt_cache_entries_and_packages_are_rebuilt(project, right, package_hashes):
    project.build()
    entries = [path for path in (project.store / "compiles").rglob("*") if path.is_file() and path.stat().st_size]
    assert entries
    for path in [*entries, *project.out.glob("*/*.rpm")]:
        data = bytearray(path.read_bytes())
        data[len(data) // 2] ^= 0xFF
        path.write_bytes(data)
    project.build()
    assert package_hashes(project.out) == right["hashes"]


def test_runs_can_share_a_cache_and_an_output_directory(project, right, package_hashes, tmp_path):
    runs = [project.start(), project.start(), project.start("--out", str(tmp_path / "other"))]
    outputs = [run.communicate()[0] for run in runs]
    assert [run.returncode for run in runs] == [0, 0, 0], outputs
    assert package_hashes(project.out) == package_hashes(tmp_path / "other") == right["hashes"]


@pytest.mark.parametrize(("area", "size"), [("out", 64 << 10), ("scratch", 2 << 20)])
def test_a_full_disk_is_named_and_survived(project, right, package_hashes, area, size):
    small = project.out if area == "out" else project.store / "scratch"
    small.mkdir(exist_ok=True)
    tools = environments.install_tools(Lock(load_matrix(project.matrix)).environment(environments.TOOLS))
    mount = [
        tools / "bin/bwrap",
        "--dev-bind",
        "/",
        "/",
        "--unshare-user",
        "--uid",
        "4242",
        "--size",
        str(size),
        "--tmpfs",
        small,
    ]
    process = project.start(before=mount)
    output = process.communicate()[0]
    assert "No space left on device" in output or "cause: no-space" in output, output
    assert process.returncode in (1, 3)
    project.build()
    assert package_hashes(project.out) == right["hashes"]


def test_a_remote_cache_serves_another_machine(project, right, package_hashes, tmp_path):
    remote = f"file:{tmp_path / 'remote'}"
    assert "CUDA sm_80" in project.build(CUKILN_REMOTE_CACHE=remote)
    shutil.rmtree(project.store / "compiles")
    shutil.rmtree(project.out)
    assert "CUDA sm_80" not in project.build(CUKILN_REMOTE_CACHE=remote)
    assert package_hashes(project.out) == right["hashes"]


@pytest.fixture
def tls(tmp_path):
    """The key and certificate of every party, which also signs itself."""
    pem = tmp_path / "party.pem"
    request = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=test", "-keyout", "-"]
    pem.write_bytes(subprocess.check_output(request))
    return str(pem)


def test_a_cluster_that_loses_a_worker_gives_the_same_bytes(mini, tmp_path, warm_downloads, package_hashes, tls):
    import distributed

    project = Project(mini(archs="75 80 86"), warm_downloads(tmp_path / "cache"))
    project.build("--no-cache", "--out", str(tmp_path / "local"))
    options = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": {"dashboard": False}}
    files = dict.fromkeys(("tls_ca_file", "tls_scheduler_cert", "tls_client_cert"), tls)
    security = distributed.Security(require_encryption=True, **files)
    settings = {f"DASK_DISTRIBUTED__COMM__TLS__{name}": tls for name in ("CA_FILE", "CLIENT__CERT", "CLIENT__KEY")}
    with distributed.LocalCluster(n_workers=0, processes=True, security=security, **options) as cluster:
        command = [sys.executable, "-m", "distributed.cli.dask_worker", cluster.scheduler_address, "--no-nanny"]
        command += ["--host=127.0.0.1", "--nthreads=1", "--no-dashboard"]
        command += [f"--tls-{name}={tls}" for name in ("ca-file", "cert", "key")]
        caches = [warm_downloads(tmp_path / f"worker{n}") for n in (0, 1)]
        workers = [subprocess.Popen(command, env=os.environ | {"CUKILN_CACHE": str(cache)}) for cache in caches]
        try:
            cluster.wait_for_workers(2)
            build = project.start("--scheduler", cluster.scheduler_address, **settings)
            while not list(caches[0].glob("*/scratch/run-*/*/*.ii")):  # the first worker is compiling
                assert build.poll() is None, build.communicate()[0]
                time.sleep(0.02)
            workers[0].kill()
            output = build.communicate()[0]
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()
    assert build.returncode == 0, output
    assert (caches[1] / STORE / "scratch").exists()
    assert package_hashes(project.out) == package_hashes(tmp_path / "local")
