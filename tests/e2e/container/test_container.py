import json
import os
import shlex
import signal
import subprocess
import sys
import time

import psutil
import pytest
from docker.types import Mount

from cukiln.backends.container import check
from cukiln.results.directory import read_result

pytestmark = pytest.mark.e2e
CELL = "cu13.0-default-debian-12"


def arguments(root, *more):
    return ["build", "-f", root / "matrix.yaml", "--out", root / "out", "--backend", "container", *more]


def start(root, **options):
    """A shell's background job inherits an ignored SIGINT, hence the reset."""
    command = [sys.executable, "-m", "cukiln", *arguments(root)]
    return subprocess.Popen(command, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL), **options)


def log_of(root):
    path = root / "out" / CELL / "build.log"
    return path.read_text() if path.exists() else ""


def until(condition, seconds=600):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def shell(engine, image, script, **options):
    container = engine.containers.create(image, ["sh", "-ec", script], network_mode="none", **options)
    container.start()
    code, output = container.wait()["StatusCode"], container.logs().decode()
    container.remove()
    assert code == 0, output
    return output


def test_a_cell_builds_installs_and_links(cukiln, engine, project, mirror):
    check()
    root = project()
    done = cukiln(*arguments(root, "--image", "localhost/gemm"))
    assert done.exit_code == 0, done.output + log_of(root)[-3000:]
    out = root / "out" / CELL
    result = read_result(out)
    assert [package.name for package in result.packages] == [
        "gemm-cuda13.0-dev_1.0.0-1~deb12_amd64.deb",
        "gemm-cuda13.0_1.0.0-1~deb12_amd64.deb",
    ]
    assert result.audit.passed
    assert (out / "logs/sm_80.log").exists()
    for line in ("Setting up gemm-cuda13.0-dev", "libc.so.6 =>", "Linking CXX executable uses_gemm__gemm"):
        assert line in (out / "install.log").read_text()
    assert "cuda-nvcc-13-0_13.0-1_amd64" in result.build_root
    assert any(name.startswith("g++-12_") for name in result.build_root)
    (pin,) = json.loads((root / "matrix.lock").read_text())["platforms"]["x86_64"]["images"].values()
    assert "sha256:" in pin
    assert not engine.containers.list(all=True, ignore_removed=True)

    # The runtime image is stock Debian plus the library, with all that it needs.
    found = shell(engine, f"localhost/gemm:{CELL}", "ldd /usr/lib/*/libgemm.so.1; ls /usr/include /usr/local /tmp")
    assert "libc.so.6 =>" in found
    assert not any(word in found for word in ("not found", "gemm", "cuda", "packages"))

    (builder,) = [tag for image in engine.images.list() for tag in image.tags if "cukiln-builder" in tag]
    mounts = [Mount("/debs", str(out), "bind", True), Mount("/source", str(root), "bind", True)]
    shell(engine, builder, "dpkg -i /debs/*.deb; g++ /source/tests/arguments.cpp -lgemm; ./a.out", mounts=mounts)

    again = cukiln(*arguments(root, "--no-cache"))
    assert again.exit_code == 0, again.output
    assert "Building the image" in done.output
    assert "Building the image" not in again.output
    assert read_result(out).packages == result.packages

    check_in_a_clean_container(cukiln, root, f"{mirror}/debian12/x86_64")
    assert not engine.containers.list(all=True, ignore_removed=True)


def check_in_a_clean_container(cukiln, root, url):
    """The stand-in repository is the distro's only one here. It has a file index, and no compiler."""
    matrix = root / "matrix.yaml"
    repositories = f"repositories: [{{url: '{url}', key: '{url}/3bf863cc.pub'}}], image:"
    commands = ["dpkg -s gemm-cuda13.0-dev libcurand-dev-13-0", "test -f tests/arguments.cpp", "test $(id -u) != 0"]
    section = {"files": ["tests"], "requires": {"deb": "libcurand-dev-{cuda}", "rpm": "absent"}, "run": commands}
    matrix.write_text(f"{matrix.read_text().replace('image:', repositories)}test: {json.dumps(section)}\n")
    done = cukiln("test", "-f", matrix, "--out", root / "out", "--json")
    steps = {step["name"]: step for step in json.loads(done.stdout)["cells"][0]["run"]["steps"]}
    assert (done.exit_code, [step["status"] for step in steps.values()]) == (
        1,
        ["failed", "passed", "passed", "left out", "passed"],
    ), steps
    assert steps["files"]["text"].endswith("/libgemm.so.1 already belongs to debian-12's package libgemm1")
    assert "cannot install g++" in steps["link"]["text"]


def test_packages_that_do_not_install_are_not_ok(cukiln, project):
    root = project()
    matrix = root / "matrix.yaml"
    matrix.write_text(matrix.read_text() + "options: {requires: [absent-library]}\n")
    assert cukiln(*arguments(root)).exit_code == 1
    assert "Depends: absent-library but it is not installable" in read_result(root / "out" / CELL).error


def test_the_build_is_offline_limited_and_sees_the_cache(cukiln, engine, project, monkeypatch):
    monkeypatch.setenv("SOME_TOKEN", "hunter2")
    root = project(
        "echo net: $(ls /sys/class/net); env; touch /build/SOURCES/x; test -w /cache && echo /cache; exit 7\n"
    )
    assert cukiln(*arguments(root, "-j", 1, "--memory", "1000M")).exit_code == 1
    log = log_of(root)
    (builder,) = [image for image in engine.images.list() if "cukiln-builder" in str(image.tags)]
    for line in ("net: lo", "KIT_CORES=1", "KIT_MEMORY=900", "/cache", f"CUKILN_TOOLCHAIN_ID={builder.id}"):
        assert line in log.splitlines()
    assert "Read-only file system" in log
    assert "hunter2" not in log
    assert "exit status 7" in read_result(root / "out" / CELL).error


def test_what_it_writes_belongs_to_the_caller(cukiln, project):
    root = project("touch /build/rpm/mine; echo ready; until [ -e /build/rpm/go ]; do sleep 0.1; done; exit 1\n")
    cache = root.parent / "cache"
    with start(root, env={**os.environ, "CUKILN_CACHE": str(cache)}) as build:
        until(lambda: "ready" in log_of(root) or build.poll() is not None)
        (mine,) = cache.rglob("mine")
        owner = mine.stat().st_uid
        mine.with_name("go").touch()
    assert owner == os.getuid()


def test_a_link_among_the_packages_is_not_followed(cukiln, project):
    root = project('ln -s /etc/hostname "$2/x.deb"\n')
    assert cukiln(*arguments(root)).exit_code == 1
    assert "not a plain file" in read_result(root / "out" / CELL).error
    assert not (root / "out" / CELL / "x.deb").exists()


def test_running_out_of_memory_has_its_own_message(cukiln, engine, project):
    if not engine.info()["MemoryLimit"]:
        pytest.skip("this engine cannot limit memory")
    root = project("python3 -c 'b\"x\" * (600 << 20)' || exit 1\n")
    assert cukiln(*arguments(root, "--memory", "100M")).exit_code == 1
    result = read_result(root / "out" / CELL)
    assert "ran out of memory: its limit was 100 MiB" in result.error
    assert result.cause.kind == "out-of-memory"


@pytest.mark.parametrize(("how", "code"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_no_container_outlives_cukiln(engine, project, how, code):
    root = project("echo ready; sleep 3600\n")
    with start(root) as build:
        until(lambda: "ready" in log_of(root) or build.poll() is not None)
        running = engine.api.containers()
        build.send_signal(how)
    assert (len(running), build.returncode) == (1, code)
    if how == signal.SIGKILL:
        until(lambda: not engine.api.containers(all=True))
    assert not engine.api.containers(all=True)
    assert not (root / "out" / CELL / "result.json").exists()


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_no_image_build_outlives_cukiln(engine, project, how):
    if "Podman" in str(engine.version()):
        pytest.skip("Podman lets the running step of an image build go on")
    sleep = ["sleep", f"90.{os.getpid()}{how:d}"]
    root = project(f"FROM {{{{ root.base }}}}\nRUN {' '.join(sleep)}\n", template="Containerfile.j2")

    def sleeping():
        return any(process.info["cmdline"] == sleep for process in psutil.process_iter(["cmdline"]))

    with start(root) as build:
        until(lambda: sleeping() or build.poll() is not None)
        assert sleeping()
        build.send_signal(how)
    until(lambda: not sleeping(), seconds=60)


def test_a_repository_with_the_wrong_key_is_refused(cukiln, project, mirror):
    url = f"{mirror}/debian12/x86_64"
    root = project(sources=f"image: 'localhost/cukiln-test-base:12', cuda: {{url: '{url}', key: '{url}/other.pub'}}")
    assert cukiln(*arguments(root)).exit_code == 1
    assert "NO_PUBKEY" in log_of(root)
    assert "did not build" in read_result(root / "out" / CELL).error


def test_a_failed_pull_has_its_own_message(cukiln, project, mirror):
    name = f"{mirror.removeprefix('http://')}/absent:1"
    done = cukiln(*arguments(project(sources=f"image: '{name}'")))
    assert done.exit_code == 3
    assert f"cannot pull the base image {name}" in done.output


def test_an_image_other_than_the_pinned_one_is_refused(cukiln, project):
    root = project()
    lock = json.loads((root / "matrix.lock").read_text())
    lock["platforms"]["x86_64"]["images"] = {"localhost/cukiln-test-base:12": "id:sha256:" + "0" * 64}
    (root / "matrix.lock").write_text(json.dumps(lock))
    done = cukiln(*arguments(root))
    assert done.exit_code == 3
    assert "is not the image that" in done.output


def test_the_shell_repeats_a_failure_and_has_nvcc_and_a_terminal(cukiln, engine, project):
    root = project()
    (root / "CMakeLists.txt").write_text("message(FATAL_ERROR unmended)\n")
    failed = cukiln(*arguments(root))
    (line,) = [line for line in failed.output.splitlines() if line.startswith("  cukiln shell ")]
    repeat = [sys.executable, "-m", *shlex.split(line)]
    again = subprocess.run(repeat, input="", capture_output=True, text=True)
    assert (repeat[-1], again.returncode, "unmended" in again.stdout) == ("build", 1, True), again

    script = "test -t 0 && ls -d .kit && nvcc --version; exit 7"
    words = shlex.join([*repeat[:-5], "--", "sh", "-c", script])  # with no --backend
    done = subprocess.run(["script", "-qec", words, "/dev/null"], input="", capture_output=True, text=True)
    assert (done.returncode, ".kit" in done.stdout, "release 13.0" in done.stdout) == (7, True, True), done
    assert "/opt/compilers" not in again.stdout and not engine.containers.list(all=True, ignore_removed=True)
