"""An engine of the tests' own, a Debian base image, and a signed repository with nvcc under NVIDIA's names.

The engine is Podman, or Docker with CUKILN_TEST_ENGINE=docker.
"""

import functools
import os
import shutil
import subprocess
import tempfile
import threading
import time
from contextlib import ExitStack, closing, contextmanager
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import docker
import pytest

from cukiln.matrix.load import load_matrix
from cukiln.toolchain import environments
from cukiln.toolchain.lockfile import Lock

GEMM = Path(__file__).parents[3] / "examples/gemm"
BASE = "localhost/cukiln-test-base:12"
MMDEBSTRAP = ["mmdebstrap", "--variant=apt", "--dpkgopt=force-unsafe-io", "bookworm"]
CONTAINERS_CONF = """[containers]
netns = "none"
default_ulimits = ["nofile=20000:20000", "nproc=4096:4096"]
[engine]
runtime = "runc"
cgroup_manager = "cgroupfs"
events_logger = "file"
"""
REGISTRIES_CONF = """registry = [
  {location = "127.0.0.1", insecure = true},
  {location = "localhost", blocked = true},
  {location = "docker.io", blocked = true},
]
"""
# Package -> files of conda-forge's prefix, whose layout is close enough to NVIDIA's.
TOOLKIT = {
    "cuda-nvcc-13-0": "bin/nvcc* bin/ptxas bin/fatbinary bin/nvlink bin/cudafe++ bin/crt nvvm/bin nvvm/libdevice "
    "targets/*/nvvm",
    "cuda-cudart-dev-13-0": "targets/*/include targets/*/lib/libcuda[dr]*",
    "cuda-driver-dev-13-0": "targets/*/lib/stubs",
    "libcurand-dev-13-0": "",
}
# The repository's file index. It lists a library under /lib, as packages did before that became a link into /usr.
CONTENTS = """lib/x86_64-linux-gnu/libgemm.so.1    libs/libgemm1
usr/share/other/usr/include/gemm/gemm.h    devel/other
"""


def run(*argv, **options):
    return subprocess.run(list(map(str, argv)), check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def need(*programs):
    if missing := [program for program in programs if not shutil.which(program)]:
        pytest.skip(f"not installed: {', '.join(missing)}")


@contextmanager
def daemon(argv, socket, log):
    with log.open("a") as output, subprocess.Popen(argv, stdout=output, stderr=output, cwd=log.parent) as process:
        try:
            deadline = time.monotonic() + 60
            while not socket.exists():
                if process.poll() is not None or time.monotonic() > deadline:
                    pytest.skip(f"{argv[0]} cannot start here: {log.read_text()[-300:]}")
                time.sleep(0.1)
            yield
        finally:
            process.terminate()


def start_podman(stack, home, patch):
    need("podman", "runc")
    (home / "containers.conf").write_text(CONTAINERS_CONF)
    (home / "registries.conf").write_text(REGISTRIES_CONF)
    patch.setenv("CONTAINERS_CONF", str(home / "containers.conf"))
    patch.setenv("CONTAINERS_REGISTRIES_CONF", str(home / "registries.conf"))
    podman = ["podman", f"--root={home}/data", f"--runroot={home}/run", f"--tmpdir={home}/tmp"]
    stack.callback(subprocess.run, [*podman, "rmi", "--all", "--force"], capture_output=True)
    service = [*podman, "system", "service", "--time=0", f"unix://{home}/api.sock"]
    stack.enter_context(daemon(service, home / "api.sock", home / "log"))


def start_docker(stack, home, _patch):
    need("dockerd", "containerd")
    if Path("/sys/class/net/docker0").exists():
        pytest.skip("a second dockerd would remove the bridge of this machine's own")
    (home / "containerd.toml").write_text('version = 2\ndisabled_plugins = ["io.containerd.grpc.v1.cri"]\n')
    containerd = ["containerd", f"--config={home}/containerd.toml", f"--address={home}/c.sock"]
    containerd += [f"--root={home}/c-data", f"--state={home}/c-state"]
    stack.enter_context(daemon(containerd, home / "c.sock", home / "log"))
    (home / "daemon.json").write_text(f'{{"deprecated-key-path": "{home}/key.json"}}')
    dockerd = ["dockerd", f"--config-file={home}/daemon.json", f"--containerd={home}/c.sock", f"--pidfile={home}/pid"]
    dockerd += [f"--data-root={home}/data", f"--exec-root={home}/run", f"--host=unix://{home}/api.sock"]
    dockerd += ["--bridge=none", "--iptables=false", "--ip-forward=false", "--ip-masq=false"]
    stack.callback(subprocess.run, ["umount", home / "run/netns/default"], capture_output=True)  # dockerd leaves it
    stack.enter_context(daemon(dockerd, home / "api.sock", home / "log"))


@pytest.fixture(scope="module")
def engine():
    """A client of the engine, which holds BASE and which DOCKER_HOST names."""
    need("mmdebstrap", "gpg", "dpkg-deb")
    home = Path(tempfile.mkdtemp(prefix="engine-"))  # short, for the sockets
    with ExitStack() as stack:
        stack.callback(shutil.rmtree, home, ignore_errors=True)
        patch = stack.enter_context(pytest.MonkeyPatch.context())
        {"podman": start_podman, "docker": start_docker}[os.environ.get("CUKILN_TEST_ENGINE", "podman")](
            stack, home, patch
        )
        patch.setenv("DOCKER_HOST", f"unix://{home}/api.sock")
        patch.setenv("DOCKER_CONFIG", str(home))
        patch.setenv("CUKILN_CONTAINER_NETWORK", "host")  # the repository is on loopback
        patch.delenv("DOCKER_TLS_VERIFY", raising=False)
        patch.delenv("DOCKER_CERT_PATH", raising=False)
        client = stack.enter_context(closing(docker.from_env(timeout=600)))
        if not (archive := os.environ.get("CUKILN_TEST_BASE_TAR")):
            archive = home / "base.tar"
            made = subprocess.run([*MMDEBSTRAP, archive], capture_output=True, text=True)
            if made.returncode:
                pytest.skip(f"mmdebstrap cannot make a base image here: {made.stderr[-300:]}")
        client.api.import_image_from_file(str(archive), BASE, changes=["ENV PATH=/usr/sbin:/usr/bin:/sbin:/bin"])
        probe = client.containers.create(BASE, ["true"], network_mode="none")  # `run` would pull a missing image
        try:
            probe.start()
        except docker.errors.APIError as error:
            pytest.skip(f"no container can start here: {error.explanation}")
        probe.remove(force=True)
        yield client


def _wrap(prefix, name, patterns, work, repository):
    root = work / name
    toolkit = root / "usr/local/cuda-13.0"
    toolkit.mkdir(parents=True)
    for pattern in patterns.split():
        run("cp", "-a", "--parents", *(path.relative_to(prefix) for path in prefix.glob(pattern)), toolkit, cwd=prefix)
    (root / "DEBIAN").mkdir()
    control = f"Package: {name}\nVersion: 13.0-1\nArchitecture: amd64\nMaintainer: test\nDescription: a stand-in\n"
    (root / "DEBIAN/control").write_text(control)
    deb = repository / f"{name}.deb"
    run("dpkg-deb", "--root-owner-group", "-Znone", "--build", root, deb)
    shutil.rmtree(root)
    return f"{control}Filename: ./{deb.name}\nSize: {deb.stat().st_size}\nSHA256: {run('sha256sum', deb)[:64]}\n\n"


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def mirror(engine):
    """The address of a copy of NVIDIA's layout. Beside the right key lies other.pub."""
    matrix = load_matrix(GEMM / "matrix.yaml")
    specs = environments.compiler_specs(matrix.package, matrix.cells[0])
    prefix = environments.install_compilers(Lock(matrix, write=False).environment(specs))
    with tempfile.TemporaryDirectory() as directory:
        work = Path(directory)
        repository = work / "www/debian12/x86_64"
        repository.mkdir(parents=True)
        index = repository / "Packages"
        index.write_text("".join(_wrap(prefix, *package, work, repository) for package in TOOLKIT.items()))
        (contents := repository / "Contents-amd64").write_text(CONTENTS)
        hashes = (f" {run('sha256sum', file)[:64]} {file.stat().st_size} {file.name}\n" for file in (index, contents))
        (repository / "Release").write_text(f"Date: Mon, 01 Jan 2024 00:00:00 UTC\nSHA256:\n{''.join(hashes)}")
        gpg = ["gpg", "--homedir", work, "--batch", "--quiet", "--passphrase", ""]
        try:
            for key in ("3bf863cc", "other"):
                run(*gpg, "--quick-generate-key", f"{key}@localhost", "ed25519", "sign", "never")
                (repository / f"{key}.pub").write_text(run(*gpg, "--armor", "--export", f"{key}@localhost"))
            run(*gpg, "-u", "3bf863cc@localhost", "-o", repository / "InRelease", "--clearsign", repository / "Release")
        finally:
            run("gpgconf", "--homedir", work, "--kill", "gpg-agent")
        with ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(QuietHandler, directory=work / "www")) as server:
            threading.Thread(target=server.serve_forever, daemon=True).start()
            yield f"http://127.0.0.1:{server.server_port}"
            server.shutdown()


@pytest.fixture(scope="module")
def project(mirror, tmp_path_factory):
    """Make a copy of the GEMM example for Debian 12; `script` stands in for one of its templates."""

    def make(script=None, sources=f"image: {BASE!r}", template="build-deb.sh.j2"):
        root = shutil.copytree(GEMM, tmp_path_factory.mktemp("project") / "gemm", ignore=shutil.ignore_patterns("out"))
        text = (root / "matrix.yaml").read_text().partition("\ncuda:")[0]
        text += "\ncuda: [13.0]\narchs: [80]\ndistros: [debian-12]\n"
        text += f"container:\n  cuda_mirror: {mirror}\n  distros:\n    debian-12: {{{sources}}}\n"
        if script:
            (root / "templates").mkdir()
            (root / "templates" / template).write_text(script)
            text += "templates: templates\n"
        (root / "matrix.yaml").write_text(text)
        return root

    return make
