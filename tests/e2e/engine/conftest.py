"""A source tree in a sandbox, whose scripts run with the engine or with the plain compilers."""

import os
from pathlib import Path

import pytest

from cukiln import load_matrix
from cukiln.audit import audit
from cukiln.kit.engine.store import Store, unbundle
from cukiln.kit.process import Processes
from cukiln.render.files import kit_archive
from cukiln.toolchain import compile_cache, environments
from cukiln.toolchain.lockfile import Lock
from cukiln.toolchain.sandbox import Sandbox

RUN = """
import subprocess, sys
sys.path.insert(0, "/kit.pyz")
from kit.arch import Arch
from kit.compiler.settings import Settings
from kit.engine.service import engine
from kit.description import Description
from kit.recipes.watch import watched_engine
archs = [Arch.of(arch) for arch in sys.argv[2:]]
with watched_engine(Description("make", "p", "1", "", archs, {}, {})) if archs else engine(Settings()) as running:
    sys.exit(subprocess.call(["sh", "-ec", sys.argv[1]], env=running.env))
"""


class Tree:
    """A source tree and its cache."""

    def __init__(self, sandbox, top):
        self.sandbox, self.source, self.cache = sandbox, top / "source", top / "cache"
        self.cache.mkdir(parents=True)
        self.source.mkdir()

    def write(self, files):
        for name, text in files.items():
            (self.source / name).parent.mkdir(parents=True, exist_ok=True)
            (self.source / name).write_text(text)

    def run(self, script, at="/build/one", code=0, plain=False, cell=()):
        sandbox = self.sandbox.plus(write={at: self.source, compile_cache.MOUNT: self.cache}, cwd=at)
        (self.source / ".kit").mkdir(exist_ok=True)
        command = ["sh", "-ec", script] if plain else ["python3", "-c", RUN, script, *cell]
        outcome = Processes().run(sandbox.command(command))
        assert code is None or outcome.code == code, outcome.output
        return outcome.output

    def stored(self):
        return {path.name for path in self.cache.glob("??/*")}

    def compiled(self, script, **keys):
        """The targets of the PTX that a script newly makes."""
        before = self.stored()
        self.run(script, **keys)
        entries = [Store(self.cache).get(key) for key in self.stored() - before]
        files = [data for entry in entries if b"\n" in entry for data in unbundle(entry)[1].values()]
        return sorted(line.split()[1].decode() for f in files for line in f.splitlines() if line[:8] == b".target ")

    def kernels(self, name):
        found = {(k.name, k.arch, k.digest) for k in audit([self.source / name]).kernels if k.code == "sass"}
        assert found
        return found


@pytest.fixture(scope="session")
def sandbox(tmp_path_factory):
    """CUKILN_TEST_CUDA names another toolkit than the shipped lock's."""
    top = tmp_path_factory.mktemp("engine")
    (top / "kit.pyz").write_bytes(kit_archive())
    matrix = load_matrix(Path(__file__).parents[3] / "matrix.yaml")
    lock, cell = Lock(matrix, write=False), matrix.cells[-1]
    specs = environments.compiler_specs(matrix.package, cell)
    specs[0] = f"cuda-version={os.environ.get('CUKILN_TEST_CUDA', cell.cuda)}"
    compilers = environments.install_compilers(lock.environment(specs))
    return Sandbox(
        environments.install_tools(lock.environment(environments.TOOLS)),
        read={environments.COMPILERS_MOUNT: compilers, "/kit.pyz": top / "kit.pyz"},
        env={**compile_cache.environment("test"), "SOURCE_DATE_EPOCH": "1", "KIT_CORES": "2"},
    )


@pytest.fixture
def empty_tree(sandbox, tmp_path):
    return lambda name: Tree(sandbox, tmp_path / name)
