"""A sandbox ends with its run, even while it is still starting."""

import os
import pickle
import pty
import random
import subprocess
import sys
import threading
import time

import psutil
import pytest

from cukiln.kit.process import Processes

pytestmark = pytest.mark.e2e
OWNER = """
import os, pickle, sys, threading
from cukiln.kit.process import Processes
for command, seconds in pickle.load(sys.stdin.buffer):
    if not os.fork():
        threading.Timer(seconds, os.kill, [os.getpid(), 9]).start()
        Processes().run(command)
        os._exit(0)
    os.wait()
"""


@pytest.fixture
def starts(sandbox, tmp_path):
    """A long command, and the moments at which to end it. Fails if any of it is left."""
    rng, mark = random.Random(633), str(tmp_path)
    command = sandbox.command(["sh", "-c", "set -m; (sleep 600; :) & sleep 600; :", mark])
    yield [(command, rng.uniform(0, 0.03)) for _ in range(100)]
    marked = [p for p in psutil.process_iter(["cmdline"]) if mark in (p.info["cmdline"] or ())]
    left = [p for p in psutil.wait_procs(marked, timeout=5)[1] if p.status() != psutil.STATUS_ZOMBIE]
    for process in left:
        process.kill()
    assert not left


def test_a_stop_ends_a_starting_sandbox(starts):
    for command, seconds in starts:
        processes = Processes()
        thread = threading.Thread(target=processes.run, args=[command], daemon=True)
        thread.start()
        time.sleep(seconds)
        processes.stop()
        thread.join(30)
        assert not thread.is_alive()


def test_a_killed_run_takes_a_starting_sandbox_with_it(starts):
    subprocess.run([sys.executable, "-c", OWNER], input=pickle.dumps(starts), check=True)


def test_a_build_cannot_open_the_users_terminal(sandbox):
    probe = ["sh", "-c", "true </dev/tty"]
    script = f"""
import subprocess
from cukiln.kit.process import Processes
open({{!r}}).close()  # a session's first terminal becomes its own
print(subprocess.call({probe}), Processes().run({list(map(str, sandbox.command(probe)))}).code != 0)
"""
    master, slave = pty.openpty()
    said = subprocess.check_output([sys.executable, "-c", script.format(os.ttyname(slave))], start_new_session=True)
    os.close(master)
    os.close(slave)
    assert said.split() == [b"0", b"True"]


def test_no_process_outlives_the_command(sandbox, tmp_path):
    script = "import os, time; os.fork() and os._exit(0); os.setsid(); os.fork() or time.sleep(600)"
    assert Processes().run(sandbox.command(["python3", "-Sc", script, tmp_path])).code == 0
    assert not [p for p in psutil.process_iter(["cmdline"]) if str(tmp_path) in (p.info["cmdline"] or ())]


def test_exit_codes_and_the_childrens_cpu_time_come_back(sandbox):
    busy = "import time\nwhile time.process_time() < 0.1: pass\nraise SystemExit(7)"
    outcome = Processes().run(sandbox.command(["python3", "-Sc", busy]))
    assert (outcome.code, outcome.cpu_seconds >= 0.1) == (7, True)
    assert Processes().run(sandbox.command(["sh", "-c", "kill -9 $$"])).code == 137
