"""Start the engine, and put it in front of a build's compilers."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from ..compiler import settings, toolkit
from ..compiler.settings import Settings
from ..description import WORK, toolchain_id
from ..machine import limits
from ..process import Outcome, Processes
from . import parts, preload
from .broker import SOCKET, Broker, Cell, command_line, listening
from .budget import Budget
from .client import Action, Client
from .replay import replaying
from .store import Store

# The launchers set these for a build system that clears its variables.
_KEPT = ("KIT_ENGINE", "KIT_TEMP", "KIT_SOURCE", "KIT_NVCC", "KIT_CACHE", "CUKILN_TOOLCHAIN_ID", settings.VARIABLE)


class Engine(NamedTuple):
    env: dict[str, str]  # for the build system
    calls: int  # how many it should have going at once; the job slots decide how many compilers run
    client: Client

    @property
    def launcher(self) -> Path:
        """It takes any compiler and its arguments."""
        return Path(self.env["KIT_SOURCE"], toolkit.LAUNCHER)


Listener = Callable[[Client, str, list[Any]], None]  # is told of the calls that may ignore the cell


@contextmanager
def _own_broker(root: Path, directory: Path) -> Iterator[str]:
    """Serve the calls from this process, and give the socket's path."""
    cache, processes, library = os.environ.get("KIT_CACHE"), Processes(), preload.place(str(directory))
    broker = Broker(Budget(*limits()), Store(Path(cache)) if cache and toolchain_id() else None)

    def start(action: Action, cwd: Path) -> Outcome:
        return processes.run(command_line(action, library if library.exists() else None), cwd=cwd)

    try:
        with broker.serving(directory, Cell(toolchain_id(), partial(broker.run_here, root / WORK / "actions", start))):
            yield str(directory / SOCKET)
    finally:
        processes.stop()


@contextmanager
def engine(cell: Settings, listen: Listener | None = None, root: Path | None = None) -> Iterator[Engine]:
    """The engine for the source in `root`, or here. Unless cukiln's own broker is within reach, one runs here."""
    root, calls = root or Path.cwd(), limits()[0] + 2
    if "KIT_TEMP" in os.environ:  # a spec's %cmake runs within its %build, whose engine is running already
        path = f"{Path(os.environ['KIT_SOURCE'], toolkit.LAUNCHERS)}:{toolkit.home() / 'bin'}:{toolkit.plain_path()}"
        yield Engine({**os.environ, "PATH": path}, calls, Client(os.environ["KIT_ENGINE"]))
        return
    with ExitStack() as stack:
        temporary = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="kit-", dir="/tmp")))
        env = {settings.VARIABLE: str(temporary / "settings.json"), **os.environ, "KIT_TEMP": str(temporary)}
        # Git must not find a repository above the source, whose commit would end up in the binaries.
        env |= {"KIT_SOURCE": str(root), "GIT_CEILING_DIRECTORIES": str(root.parent)}
        env["KIT_ENGINE"] = env.get("KIT_ENGINE") or stack.enter_context(_own_broker(root, temporary))
        client = Client(env["KIT_ENGINE"])
        if listen:
            (watching := temporary / "watch").mkdir()
            stack.enter_context(listening(watching, partial(listen, client)))
            cell = cell._replace(watch=str(watching / SOCKET))
        cell._replace(stand_in="" if toolkit.is_intercepted() else str(toolkit.home(root))).write(env)
        env |= toolkit.stand_in(root, {name: env[name] for name in _KEPT if name in env})
        stack.callback(toolkit.stand_in, root, {})  # later calls must not look for this engine, and run as they are
        if parts.ORDERS.exists():
            from .parts.share import surveying

            stack.enter_context(surveying(env, calls))
        elif "KIT_CACHE" in env:
            stack.enter_context(replaying(env))
        yield Engine(env, calls, client)
