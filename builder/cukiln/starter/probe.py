"""Run the kit's probe on a draft, in the build root that the draft would get."""

import shutil
from contextlib import ExitStack

import msgspec

from cukiln.backends.base import Session
from cukiln.backends.local.additions import additions_for
from cukiln.backends.local.root import toolchain_of
from cukiln.backends.local.worker import Toolchain
from cukiln.backends.workspace import ROOT, open_workspace
from cukiln.common.cache import scratch_dir
from cukiln.kit.description import WORK
from cukiln.kit.probe import ANSWER, Answer
from cukiln.matrix.model import Matrix
from cukiln.render.files import DESCRIPTION, KIT, Renderer, kit_archive, lay_out
from cukiln.render.kinds import INPUTS, LDFLAGS, cxxflags
from cukiln.starter.names import HEADERS
from cukiln.toolchain import environments
from cukiln.toolchain.build_root import with_distro_layout
from cukiln.toolchain.lockfile import Lock

SECONDS = 900  # the time limit for one run; a Makefile can run any code while it is read


class Prober:
    """Runs one project's build system, as often as needed, on a copy of the source and with no network."""

    def __init__(self, stack: ExitStack, lock: Lock | None = None) -> None:
        """Its downloads and scratch files stay until the stack is closed. With `lock`, it uses those pins."""
        self._stack, self._scratch = stack, stack.enter_context(scratch_dir())
        self._lock = lock and stack.enter_context(lock.in_use())
        self.answers = 0

    def _lock_for(self, matrix: Matrix) -> Lock:
        """A lock that is never written to disk. It keeps its pins from one run to the next."""
        if not self._lock or self._lock.matrix.package.sources != matrix.package.sources:
            lock = self._stack.enter_context(Lock(matrix, update=True).in_use())
            lock.file = self._lock.file if self._lock else lock.file
            self._lock = lock
        self._lock.matrix = matrix
        return self._lock

    def toolchain(self, matrix: Matrix) -> Toolchain:
        return toolchain_of(self._lock_for(matrix), matrix.cells[0])

    def ask(self, matrix: Matrix) -> Answer:
        """Run the build system for the matrix's first cell, and return what it reports."""
        cell, lock, home = matrix.cells[0], self._lock_for(matrix), self._scratch / f"question-{self.answers}"
        files = Renderer(matrix, lock, sources=True).render(cell).files | {KIT: kit_archive()}  # with the probe
        inputs = lay_out(files, home / "inputs", lock.epoch)
        root = self.toolchain(matrix).install(self._scratch)
        root.check()
        workspace, _ = open_workspace(Session(matrix, lock, home, cores=1, memory=0, cache=False), root.tools, inputs)
        sandbox = with_distro_layout(root, home, environments.root_specs(matrix, cell))
        session = Session(matrix, lock, self._scratch, cores=1, memory=0)
        sandbox = additions_for(session).added_to(sandbox, cell, home)
        env = {"PYTHONPATH": f"{INPUTS}/{KIT}", "CXX": "g++", "CXXFLAGS": cxxflags(cell.cpu), "LDFLAGS": LDFLAGS}
        # Keep a directory between runs: for CMake's compiler checks, or for Meson's bytecode.
        (kept := self._scratch / f"build-{cell.cuda}").mkdir(exist_ok=True)
        write = {f"{ROOT}/{WORK}/build": kept} if matrix.package.recipe == "cmake" else {"/var/cache": kept}
        env |= {"PYTHONPYCACHEPREFIX": "/var/cache"} if matrix.package.recipe == "meson" else {}
        command = [
            "timeout",
            "--verbose",
            SECONDS,
            "python3",
            "-Bsm",
            "kit.probe",
            f"{INPUTS}/{DESCRIPTION}",
            *HEADERS.values(),
        ]
        workspace.run(sandbox.plus(read={INPUTS: inputs}, write=write, env=env), command)
        answer = msgspec.json.decode(workspace.read(ANSWER), type=Answer)
        shutil.rmtree(home, ignore_errors=True)
        self.answers += 1
        return answer
