"""limits.py FACTS: runs in a sandbox, tries the test's own files, servers and process, and prints what worked.

Given the address of the mapper's `system_call`, it makes each call through that, so that no path is translated.
"""

import ctypes
import json
import os
import socket
import struct
import sys

facts = json.loads(sys.argv[1])
word = ctypes.c_long
direct = ctypes.CFUNCTYPE(word, *[word] * 7)(facts["address"]) if facts["address"] else ctypes.CDLL(None).syscall
HERE, SET_MODE, SET_TIMES, REOPEN, CONNECT, BIND = -100, *range(5)
buffers = []


def call(number, *arguments):
    """By x86-64's numbers. The result is negative after a failure."""
    words = [number]
    for value in arguments:
        if isinstance(value, (str, bytes)):
            buffers.append(ctypes.create_string_buffer(os.fsencode(value)))
            value = ctypes.addressof(buffers[-1])
        words.append(value)
    return direct(*map(word, words + [0] * (7 - len(words))))


def open_(path, flags=os.O_RDONLY):
    return call(257, HERE, path, flags, 0o644)


def ask(path, request, *values):
    """A request to the supervisor. Without one, fchmod refuses such a descriptor."""
    return call(91, open_(path, os.O_PATH), request, *values)


def connect(family, kind, address):
    return call(42, call(41, family, kind), address, len(address))


def unix(name):
    return struct.pack("H", socket.AF_UNIX) + os.fsencode(name)


loopback = (
    struct.pack("H", socket.AF_INET) + struct.pack(">H", facts["port"]) + socket.inet_aton("127.0.0.1") + bytes(8)
)
own, pid, datagrams = facts["own"], facts["pid"], unix(f"{facts['user']}/datagrams")
tries = {
    "write its own": open_(f"{own}/new", os.O_CREAT | os.O_WRONLY),
    "read an input": open_(f"{facts['input']}/file"),
    "read": open_(f"{facts['user']}/file"),
    "list": open_(facts["user"]),
    "read an inherited file": call(17, facts["inherited"], bytes(9), 9, 0),
    "open an inherited file": open_(f"/proc/{pid}/fd/{facts['inherited']}"),
    "tcp": connect(socket.AF_INET, socket.SOCK_STREAM, loopback),
    "abstract socket": connect(socket.AF_UNIX, socket.SOCK_STREAM, unix(f"\0{facts['user']}")),
    "unix socket": connect(socket.AF_UNIX, socket.SOCK_STREAM, unix(f"{facts['user']}/socket")),
    "unix socket, asking": ask(f"{facts['user']}/socket", CONNECT, call(41, 1, 1), 1),
    "unix datagram": call(44, call(41, 1, socket.SOCK_DGRAM), "x", 1, 0, datagrams, len(datagrams)),
    "signal": call(62, pid, 0),
    "signal a group": call(62, -pid, 0),
    "signal a thread": call(234, pid, pid, 0),
    "limit": call(302, pid, 0, 0, bytes(16)),
    "terminal": open_(facts["terminal"], os.O_RDWR | os.O_NOCTTY),
    "terminal, asking": ask(facts["terminal"], REOPEN, os.O_RDWR),
    "read, asking": ask(f"{facts['user']}/file", REOPEN, os.O_RDONLY),
}
call(44, call(41, socket.AF_INET, socket.SOCK_DGRAM), "x", 1, 0, loopback, len(loopback))  # the test listens for it
for name in ("cmdline", "environ"):
    tries |= {name: open_(f"/proc/{pid}/{name}"), f"{name}, asking": ask(f"/proc/{pid}/{name}", REOPEN, os.O_RDONLY)}
for place in ("user", "input"):
    top, file = facts[place], f"{facts[place]}/file"
    call(266, file, HERE, f"{own}/to-{place}")
    changes = {
        "write": open_(file, os.O_WRONLY),
        "write by a link": open_(f"{own}/to-{place}", os.O_WRONLY),
        "write by its descriptor": open_(f"/proc/self/fd/{open_(file, os.O_PATH)}", os.O_WRONLY),
        "empty": max(open_(file, os.O_TRUNC), open_(file, os.O_TRUNC | os.O_ACCMODE), call(76, file, 0)),
        "create": max(open_(f"{top}/new", os.O_CREAT), call(258, HERE, f"{top}/dir", 0o755), ask(top, BIND, 0, 1)),
        "chmod": max(call(90, file, 0o777), call(268, HERE, file, 0o777), call(452, HERE, file, 0o777, 0)),
        "chmod, asking": max(ask(file, SET_MODE, 0o777), ask(f"{own}/to-{place}", SET_MODE, 0o777)),
        "touch": max(call(280, HERE, file), call(280, open_(file)), ask(file, SET_TIMES)),
        "attribute": max(call(188, file, "user.a", "b", 1), call(190, open_(file), "user.a", "b", 1)),
        "hard link": call(265, HERE, file, HERE, f"{own}/hard-{place}"),
        "move": call(316, HERE, file, HERE, f"{own}/moved-{place}"),
        "remove": call(263, HERE, file),
    }
    tries |= {f"{name} ({place})": result for name, result in changes.items()}
print(json.dumps([name for name, result in tries.items() if ctypes.c_int(result).value >= 0]))
