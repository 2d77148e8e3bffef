"""Run a command that can open only some directories. This is a script, which needs only the standard library.

    confine.py READABLE... --write WRITABLE... -- COMMAND...

The build's sandboxes hide this machine's programs and GPUs, which a test needs, so this uses Landlock alone.
"""

import ctypes
import os
import signal
import stat
import struct
import sys

# From linux/landlock.h, version 2. The system calls have these numbers on every CPU.
_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_EXECUTE, _WRITE_FILE, _READ_FILE, _READ_DIRECTORY, _TRUNCATE = 1, 2, 4, 8, 1 << 14
_NO_NEW_PRIVILEGES = 38
_libc = ctypes.CDLL(None, use_errno=True)


def _call(number: int, *arguments: int | bytes | None) -> int:
    words = (ctypes.c_long(one) if isinstance(one, int) else one for one in (number, *arguments))
    if (result := int(_libc.syscall(*words))) < 0:
        raise OSError(ctypes.get_errno(), f"Landlock: {os.strerror(ctypes.get_errno())}")
    return result


def confine(readable: list[str], writable: list[str]) -> None:
    version = _call(_CREATE_RULESET, None, 0, 1)
    everything = (1 << 14) - 1 | (_TRUNCATE if version >= 3 else 0)
    rules = _call(_CREATE_RULESET, struct.pack("Q", everything), 8, 0)
    for paths, rights in ((readable, _EXECUTE | _READ_FILE | _READ_DIRECTORY), (writable, everything)):
        for path in filter(os.path.exists, paths):
            opened = os.open(path, os.O_PATH)
            is_directory = stat.S_ISDIR(os.fstat(opened).st_mode)
            allowed = rights if is_directory else rights & (_EXECUTE | _WRITE_FILE | _READ_FILE | _TRUNCATE)
            _call(_ADD_RULE, rules, 1, struct.pack("=Qi", allowed, opened), 0)
            os.close(opened)
    _libc.prctl(_NO_NEW_PRIVILEGES, *map(ctypes.c_ulong, (1, 0, 0, 0)))
    _call(_RESTRICT_SELF, rules, 0)


if __name__ == "__main__":
    write, command = sys.argv.index("--write"), sys.argv.index("--")
    confine(sys.argv[1:write], sys.argv[write + 1 : command])
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores them, and the command would inherit that
        signal.signal(number, signal.SIG_DFL)
    os.execv(sys.argv[command + 1], sys.argv[command + 1 :])
