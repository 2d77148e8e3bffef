"""Run the engine's actions, each in its own sandbox: on this machine, or on a Dask worker.

A worker shares no files with the client. It installs the lock's toolchains, and each action carries its own inputs.
"""

import threading
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from tempfile import mkdtemp
from typing import NamedTuple

from cukiln.common.cache import scratch_dir
from cukiln.common.files import digest
from cukiln.kit.engine import preload
from cukiln.kit.engine.broker import Work, carry_out, command_line, within
from cukiln.kit.engine.budget import Budget
from cukiln.kit.engine.client import Action, Product
from cukiln.kit.machine import usable_cores, usable_memory
from cukiln.kit.process import Outcome, Processes
from cukiln.matrix.support import BUILDER
from cukiln.toolchain import conda, environments
from cukiln.toolchain.build_root import with_distro_layout
from cukiln.toolchain.sandbox import Sandbox

_MOUNT = "/build/action"


class Toolchain(NamedTuple):
    tools: conda.Pins
    compilers: conda.Pins

    @property
    def id(self) -> str:
        return digest(self.compilers)

    def install(self, scratch: Path) -> Sandbox:
        """A sandbox that holds the toolchain and nothing else, under every path by which a build may name a tool."""
        compilers = environments.once_per_run(scratch, environments.install_compilers, self.compilers)
        tools = environments.once_per_run(scratch, environments.install_tools, self.tools)
        bare = Sandbox(tools, read={environments.COMPILERS_MOUNT: compilers})
        home = Path(mkdtemp(prefix="root-", dir=scratch))
        return _with_library(with_distro_layout(bare, home), home / "preload")


def _with_library(sandbox: Sandbox, directory: Path) -> Sandbox:
    """Add the engine's preloaded library, built once for all cells.

    A failure is not reported here: the sandbox's check or the build shows the cause.
    """
    directory.mkdir()
    outcome = _run_in(directory, sandbox, Processes(), preload.build_command(f"{BUILDER.triple}-gcc", directory))
    return sandbox if outcome.code else sandbox.plus(read={str(preload.MOUNTED): directory / preload.MOUNTED.name})


def _run_in(directory: Path, sandbox: Sandbox, processes: Processes, command: list[str]) -> Outcome:
    return processes.run(sandbox.plus(write={_MOUNT: directory}, cwd=_MOUNT).command(command))


def start_action(sandbox: Sandbox, processes: Processes, action: Action, directory: Path) -> Outcome:
    library = preload.MOUNTED if str(preload.MOUNTED) in sandbox.read else None
    return _run_in(directory, sandbox, processes, command_line(action, library))


class _Site:
    """One run's state on this worker."""

    def __init__(self) -> None:
        self.stack, self.processes = ExitStack(), Processes()
        self.scratch = self.stack.enter_context(scratch_dir())
        self.sandboxes: dict[str, Sandbox] = {}
        self.budget = Budget(usable_cores(), usable_memory())


_sites: dict[str, _Site] = {}
_sites_lock = threading.Lock()


def run_action(run: str, toolchain: Toolchain, work: Work) -> Product:
    with _sites_lock:
        site = _sites[run] = _sites.get(run) or _Site()
        if toolchain.id not in site.sandboxes:
            sandbox = toolchain.install(site.scratch)
            sandbox.check()
            site.sandboxes[toolchain.id] = sandbox
    start = partial(start_action, site.sandboxes[toolchain.id], site.processes)
    return within(site.budget, work.demand, partial(carry_out, work, site.scratch, start))


def end_run(run: str) -> None:
    with _sites_lock:
        if site := _sites.pop(run, None):
            site.processes.stop()
            site.stack.close()
