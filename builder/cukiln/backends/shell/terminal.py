"""Connect a command in a build root to the user's standard streams, by copying bytes.

The command never gets the streams themselves. With the user's terminal it could type into the user's shell, and it
could reopen an input file for writing. So it gets pipes, or a terminal that belongs to the build root.
"""

import os
import select
import signal
import socket
import termios
import tty
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from contextlib import ExitStack, suppress
from pathlib import Path
from threading import Thread
from typing import TypeVar

from cukiln.backends.shell.base import OpenRoot
from cukiln.errors import MachineError
from cukiln.kit.engine.client import listen_at

MOUNT = "/build/terminal"
_INSIDE = Path(__file__).with_name("inside.py")
_SOCKET = "socket"
_T = TypeVar("_T")


def attach(root: OpenRoot, mounted: Path, directory: str, command: Sequence[str]) -> int:
    """Run a command in a directory of the root, and return its exit status. The root has `mounted` at MOUNT."""
    streams = "".join("t" if _is_interactive() and os.isatty(number) else "p" for number in range(3))
    argv = ["env", f"TERM={os.environ.get('TERM', 'dumb')}"] if "t" in streams else []
    argv += [root.python, "-I", "-c", _INSIDE.read_text(encoding="utf-8"), f"{MOUNT}/{_SOCKET}", streams, directory]
    with ExitStack() as stack:
        server = _listen(mounted, stack)
        ended = _in_thread(root.run, [*argv, *command])
        while not select.select([server], [], [], 0.05)[0]:
            if ended.done():
                raise MachineError(f"cannot start a command in the build root: {ended.result().output.strip()}")
        with server, server.accept()[0] as connection:
            ends = socket.recv_fds(connection, 1, 3)[1]
            if "t" in streams:
                _take_terminal(ends[0], stack)
        if os.isatty(0) and "t" not in streams:  # the keys are meant for another program, such as a pager
            os.close(ends[0])
        else:
            _in_thread(_copy, 0, ends[0], ends[0])
        if streams == "ttt":  # one terminal carries both outputs
            os.close(ends.pop())
        outputs = [_in_thread(_copy, end, number, end) for number, end in enumerate(ends[1:], 1)]
        code = ended.result().code
        wait(outputs)
        return code


def _is_interactive() -> bool:
    try:
        return os.tcgetpgrp(0) == os.getpgrp() and os.isatty(1)
    except OSError:
        return False


def _listen(directory: Path, until: ExitStack) -> socket.socket:
    (directory / _SOCKET).unlink(missing_ok=True)
    return until.enter_context(listen_at(directory / _SOCKET))


def _in_thread(job: Callable[..., _T], *arguments: object) -> Future[_T]:
    """Run a job in a plain thread. A pool would make Ctrl-C wait for it; the back end ends it afterwards instead."""
    future: Future[_T] = Future()

    def work() -> None:
        try:
            future.set_result(job(*arguments))
        except Exception as error:
            future.set_exception(error)

    Thread(target=work, daemon=True).start()
    return future


def _take_terminal(master: int, until: ExitStack) -> None:
    """Pass every key and each change of size on to the root's terminal."""
    own, before = os.dup(master), termios.tcgetattr(0)
    until.callback(os.close, own)

    def resize(*_: object) -> None:
        termios.tcsetwinsize(own, termios.tcgetwinsize(0))

    resize()
    termios.tcsetattr(own, termios.TCSANOW, before)
    until.callback(signal.signal, signal.SIGWINCH, signal.signal(signal.SIGWINCH, resize))
    # Discard unread input, such as the terminal's reply to an escape sequence, so that it does not reach the user's
    # shell.
    until.callback(termios.tcsetattr, 0, termios.TCSAFLUSH, before)
    tty.setraw(0, termios.TCSANOW)


def _copy(source: int, target: int, end: int) -> None:
    """Copy until either side closes, and then close the `end` that leads to the command."""
    with suppress(OSError):
        while data := os.read(source, 1 << 16):
            while data:
                data = data[os.write(target, data) :]
    os.close(end)
