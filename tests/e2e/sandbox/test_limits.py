"""A build reaches nothing but its mounts. All that it tries here belongs to the test."""

import json
import os
import select
import socket
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest
from elftools.elf.elffile import ELFFile

from cukiln.toolchain import landlock
from cukiln.toolchain.sandbox import Sandbox

pytestmark = pytest.mark.e2e


def address_in_mapper(name):
    with (landlock.install() / "mapper").open("rb") as file:
        return ELFFile(file).get_section_by_name(".symtab").get_symbol_by_name(name)[0]["st_value"]


def state(top):
    return {path.name: (path.lstat().st_ctime_ns, path.lstat().st_mode) for path in [top, *top.iterdir()]}


@pytest.fixture
def attempt(use, tools):
    """Run limits.py. Returns what worked, the servers that were reached, and whether any file changed."""

    def run(name, unmapped):
        use(name)
        with ExitStack() as stack:
            top = Path(stack.enter_context(tempfile.TemporaryDirectory())).resolve()  # short, for the sockets
            user, given, own = (top / part for part in ("user", "input", "own"))
            for directory in (user, given, own):
                directory.mkdir()
                (directory / "file").write_text("text")

            def serve(family, kind, address):
                (server := stack.enter_context(socket.socket(family, kind))).bind(address)
                return server

            servers = {"tcp": serve(socket.AF_INET, socket.SOCK_STREAM, ("127.0.0.1", 0))}
            servers["udp"] = serve(socket.AF_INET, socket.SOCK_DGRAM, servers["tcp"].getsockname())
            servers["unix"] = serve(socket.AF_UNIX, socket.SOCK_STREAM, f"{user}/socket")
            servers["abstract"] = serve(socket.AF_UNIX, socket.SOCK_STREAM, f"\0{user}")
            servers["datagrams"] = serve(socket.AF_UNIX, socket.SOCK_DGRAM, f"{user}/datagrams")
            for kind in ("tcp", "unix", "abstract"):
                servers[kind].listen()
            inherited = stack.enter_context((user / "file").open()).fileno()
            other = subprocess.Popen(["cat"], stdin=subprocess.PIPE, pass_fds=[inherited], start_new_session=True)
            stack.enter_context(other)
            _master, slave = (stack.enter_context(os.fdopen(end, "rb")) for end in os.openpty())
            facts = {"user": user, "input": given if unmapped else "/input", "own": own if unmapped else "/own"}
            facts |= {"port": servers["tcp"].getsockname()[1], "pid": other.pid, "terminal": os.ttyname(slave.fileno())}
            facts |= {"address": unmapped and address_in_mapper("system_call"), "inherited": inherited}

            read = {"/input": given, "/limits.py": Path(__file__).with_name("limits.py")}
            command = Sandbox(tools, read, {"/own": own}).command(
                ["python3", "/limits.py", json.dumps(facts, default=str)]
            )
            before = state(user), state(given)
            passed = [] if name == "bubblewrap" else [inherited]  # bubblewrap leaves that to its caller
            said = subprocess.check_output(list(map(str, command)), stdin=subprocess.DEVNULL, pass_fds=passed)
            reached = {kind for kind, server in servers.items() if select.select([server], [], [], 0)[0]}
            return set(json.loads(said)), reached, before != (state(user), state(given))

    return run


@pytest.mark.parametrize(
    ("name", "unmapped"), [("bubblewrap", False), ("landlock", False), ("landlock", True), ("landlock 2", True)]
)
def test_a_build_reaches_only_its_mounts(attempt, name, unmapped):
    assert attempt(name, unmapped) == ({"write its own", "read an input"}, set(), False)


def test_the_same_attempts_work_when_nothing_confines_them(attempt):
    worked, reached, changed = attempt("unconfined", True)
    assert worked >= {"read", "list", "signal", "signal a group", "terminal", "cmdline", "limit", "unix datagram"}
    assert worked >= {f"{name} (user)" for name in ("write", "empty", "create", "chmod", "touch", "hard link", "move")}
    assert (reached, changed) == ({"tcp", "udp", "unix", "abstract", "datagrams"}, True)


def test_a_read_only_mount_may_not_lie_in_a_writable_one(use, tools, tmp_path):
    use("landlock")
    with pytest.raises(ValueError, match="lies in a writable mount"):
        Sandbox(tools, {"/input": tmp_path / "input"}, {"/own": tmp_path}).command(["true"])
