"""Answer GCC's cached calls from a process that is running already.

To start Python and import the engine takes several times as long as a small compile. So a launcher first sends its
call to this server (`toolkit.launcher_script`). A fork takes on the call's directory, environment and umask, and looks
it up as `call.py` would. On a hit it writes the outputs and answers. On anything else it hangs up, and the launcher
runs the call itself.
"""

from __future__ import annotations

import gc
import marshal
import os
import select
import socket
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from ..compiler import toolkit
from . import call
from .client import listen_at
from .manifest import kit_digest


@contextmanager
def replaying(env: Mapping[str, str]) -> Iterator[None]:
    """Run the server for the engine whose variables are `env`. It ends when its standard input closes."""
    with listen_at(Path(env["KIT_TEMP"], toolkit.REPLAY_SOCKET)) as listener:
        code = f"import sys; sys.path.insert(0, {str(toolkit.KIT)!r}); from kit.engine.replay import main; main()"
        command = [sys.executable, "-I", "-S", "-B", "-c", code, str(listener.fileno())]
        server = subprocess.Popen(
            command, env=env, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, pass_fds=[listener.fileno()]
        )
    with server:
        yield


def _answer(connection: socket.socket) -> None:
    with connection.makefile("rb") as stream:
        words, environment, cwd, umask = marshal.loads(stream.read())
    os.chdir(cwd)
    os.umask(umask)
    os.environ.clear()
    os.environb.update(environment)
    if outcome := call.replay(list(map(os.fsdecode, words))):
        connection.sendall(b"+" + outcome.output.encode(errors="replace"))


def main() -> None:
    listener = socket.socket(fileno=int(sys.argv[1]))
    kit_digest()  # once for all forks
    gc.disable()
    with suppress(KeyboardInterrupt):
        while sys.stdin not in select.select([listener, sys.stdin], [], [])[0]:
            with listener.accept()[0] as connection:
                if not os.fork():
                    try:
                        listener.close()
                        _answer(connection)
                    finally:
                        os._exit(0)  # after an error, the launcher meets it again and reports it
            with suppress(ChildProcessError):
                while os.waitpid(-1, os.WNOHANG)[0]:
                    pass
