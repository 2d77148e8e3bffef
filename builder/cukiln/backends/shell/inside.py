"""Start the user's command in the build root. Its source text runs there, on Python 3.9 or later.

inside.py SOCKET STREAMS DIRECTORY COMMAND...

STREAMS has a letter for each standard stream: `t` for a terminal, `p` for a pipe. They are created here, and their
other ends are sent to cukiln through SOCKET.
"""

import fcntl
import os
import signal
import socket
import sys
import termios


def main(address: str, streams: str, directory: str, *command: str) -> None:
    os.setsid()
    if "t" in streams:
        master, terminal = os.openpty()
        fcntl.ioctl(terminal, termios.TIOCSCTTY, 0)
    ends = []  # for each stream, the command's end and cukiln's
    for number, kind in enumerate(streams):
        ends.append((terminal, master) if kind == "t" else os.pipe()[:: -1 if number else 1])
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(address)
        socket.send_fds(connection, [b"."], [far for _, far in ends])
        connection.recv(1)  # wait until cukiln has set the terminal's size
    for number, (near, _) in enumerate(ends):
        os.dup2(near, number)
    for ignored in (signal.SIGPIPE, signal.SIGXFSZ, signal.SIGINT, signal.SIGQUIT):
        signal.signal(ignored, signal.SIG_DFL)
    try:
        os.chdir(directory)
        os.execvpe(command[0], command, {**os.environ, "PWD": directory})
    except (OSError, ValueError) as error:
        print(f"cannot run {command[0]!r}: {getattr(error, 'strerror', error)}", file=sys.stderr)
        sys.exit(127 if isinstance(error, FileNotFoundError) else 126)


if __name__ == "__main__":
    main(*sys.argv[1:])
