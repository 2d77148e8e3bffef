import json
import os
import re
import shutil
import subprocess
import sys
import threading
from contextlib import ExitStack
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
import yaml
from click.testing import CliRunner
from hypothesis import settings

from cukiln.cli import main
from cukiln.common.cache import STORE, cache_dir
from cukiln.common.files import file_sha256
from cukiln.kit.machine import usable_cores

ROOT = Path(__file__).parent.parent

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=100, database=None)
settings.load_profile("seeded")

# Under .ci/run, which installs every program that a test needs, only these reasons may skip one.
ALLOWED_SKIPS = (
    "the reference logs are not at ../shared/logs",  # they are not part of a clone
    "this engine cannot limit memory",  # nested machines delegate no memory cgroup
    "Podman lets the running step of an image build go on",  # the test is of Docker's behaviour
)


# The tests of these directories share builds or servers, so one worker runs each. Elsewhere a file stays together.
SHARING = (
    "tests/audit",
    "tests/bench",
    "tests/e2e/chroots",
    "tests/e2e/container",
    "tests/publish/release",
    "tests/report",
)
LONGEST = ("test_faults.py", "test_cutlass_draw.py", "container")  # these start first, so that no worker ends alone


def group_of(item):
    directory = str(item.path.parent.relative_to(ROOT))
    return directory if directory in SHARING else str(item.path.relative_to(ROOT))


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    real = {group_of(item) for item in items if item.get_closest_marker("e2e")}
    items.sort(key=lambda item: (not group_of(item).endswith(LONGEST), group_of(item) not in real))
    for item in items:
        if "test_command_lines.py" not in item.nodeid:  # its draws are many, and share nothing
            item.add_marker(pytest.mark.xdist_group(group_of(item).replace("/", ".")))


def pytest_xdist_auto_num_workers():
    return usable_cores() + 1  # many tests wait for a download, a server or a timer


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CUKILN_TEST_STRICT") and not report.longrepr[2].endswith(ALLOWED_SKIPS):
        report.outcome, report.longrepr = "failed", f"a skip that is not in ALLOWED_SKIPS: {report.longrepr[2]}"
    return report


@pytest.fixture
def result_json():
    """The text of a released result.json, with these keys replaced. `cell` is merged."""
    released = json.loads((ROOT / "tests/released/cell/result.json").read_text())
    blank = {"packages": [], "timings": [], "findings": [], "audit": None}
    return lambda cell=(), **keys: json.dumps(released | blank | keys | {"cell": released["cell"] | dict(cell)})


@pytest.fixture
def cukiln():
    """Run the command line in this process."""
    return lambda *args, **kwargs: CliRunner().invoke(main, [str(a) for a in args], catch_exceptions=False, **kwargs)


@pytest.fixture
def shared_logs():
    logs = ROOT.parent / "shared" / "logs"
    if not logs.is_dir():
        pytest.skip("the reference logs are not at ../shared/logs")
    return logs


PACKAGE = {"name": "cutlass", "version": "4.2.0", "source": {"pypi": "nvidia-cutlass==4.2.0.0"}, "recipe": "cutlass"}


@pytest.fixture
def write_matrix(tmp_path):
    """Write a one-cell matrix. Keywords replace its top-level keys; `package` is merged."""

    def write(directory=tmp_path, package=(), **keys):
        document = {"package": PACKAGE | dict(package), "cuda": ["13.0"], "archs": ["80"], "distros": ["el9"], **keys}
        directory.mkdir(parents=True, exist_ok=True)
        (directory / "matrix.yaml").write_text(json.dumps(document, indent=1, ensure_ascii=False), encoding="utf-8")
        return directory / "matrix.yaml"

    return write


@pytest.fixture
def serve():
    """Serve a directory on loopback until the test ends, and return its URL."""
    with ExitStack() as stack:

        def start(directory):
            handler = partial(SimpleHTTPRequestHandler, directory=directory)
            server = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), handler))
            threading.Thread(target=server.serve_forever, daemon=True).start()
            stack.callback(server.shutdown)
            return f"http://127.0.0.1:{server.server_port}"

        yield start


@pytest.fixture
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("CUKILN_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture(scope="session")
def warm_downloads():
    """Make a cache whose compiles are its own, and whose downloads and toolchains are the usual ones."""

    def make(directory):
        (directory / STORE).mkdir(parents=True)
        for area in ("downloads", "toolchains"):
            (directory / STORE / area).symlink_to(cache_dir(area))
        return directory

    return make


@pytest.fixture(scope="session")
def package_hashes():
    return lambda out: {str(path.relative_to(out)): file_sha256(path) for path in sorted(out.glob("*/*.rpm"))}


@pytest.fixture
def mini(write_matrix, tmp_path):
    """Write a matrix for the miniature CUTLASS, with the shipped lock's toolchains."""

    def write(directory=tmp_path, package=(), **keys):
        if not (directory / "source").exists():
            shutil.copytree(ROOT / "tests/e2e/mini_cutlass", directory / "source")
            shutil.copy(ROOT / "matrix.lock", directory)
        return write_matrix(directory, {"source": {"path": "source"}, **dict(package)}, **keys)

    return write


@pytest.fixture(scope="session")
def follow(tmp_path_factory):
    """Follow a tutorial from a directory, and return the directory that it ends in.

    `sh` blocks are run, and `yaml` blocks set keys of matrix.yaml. `console` blocks need root or an outside service.
    """

    def run(page, directory, programs=Path(sys.executable).parent):
        scratch = tmp_path_factory.mktemp("tutorial")
        path = os.pathsep.join([str(programs), str(Path(sys.executable).parent), os.environ["PATH"]])
        env = os.environ | {"PATH": path, "DOCKER_HOST": f"unix://{scratch}/no-engine"}
        for language, text in re.findall(r"(?ms)^```(\w+)\n(.*?)^```", (ROOT / "docs" / page).read_text()):
            if language == "yaml":
                matrix = directory / "matrix.yaml"
                before = yaml.load(matrix.read_text(), yaml.BaseLoader) if matrix.exists() else {}
                matrix.write_text(json.dumps(before | yaml.load(text, yaml.BaseLoader)))
            elif language == "sh":
                for line in text.splitlines():
                    subprocess.run(["bash", "-c", f"{line} && pwd >{scratch}/pwd"], cwd=directory, env=env, check=True)
                    directory = Path((scratch / "pwd").read_text().strip())
        return directory

    return run
