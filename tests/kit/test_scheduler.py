import signal
import subprocess
import sys
import threading

import pytest

from cukiln.kit import machine
from cukiln.kit.process import KILLED, Outcome, Processes
from cukiln.kit.scheduler import Job, Scheduler


class Recorder:
    """Makes jobs that note which others were running when they started."""

    def __init__(self):
        self.running, self.starts, self.lock = set(), [], threading.Lock()

    def job(self, label, *outcomes, **estimates):
        pending = list(outcomes)

        def run():
            with self.lock:
                self.running.add(label)
                self.starts.append((label, set(self.running)))
            threading.Event().wait(0.02)
            self.running.remove(label)
            return pending.pop(0) if pending else Outcome(0)

        return Job(label, run, **estimates)


def run(goals, cores, memory=10_000, elsewhere=0):
    return [(job.label, outcome.code) for job, outcome in Scheduler(goals, cores, memory, elsewhere).run(lambda: None)]


def test_the_longest_chain_starts_first():
    r = Recorder()
    chain = r.job("after", needs=[r.job("short", seconds=1)], seconds=10)
    assert [label for label, _ in run([r.job("long", seconds=5), chain], 1)] == ["short", "after", "long"]


def test_jobs_stay_within_memory_and_one_too_large_still_runs():
    r = Recorder()
    sizes = {"a": 4000, "b": 4000, "c": 1500, "d": 1500, "huge": 9000}
    assert len(run([r.job(name, memory=size) for name, size in sizes.items()], 16, 6000)) == 5
    assert all(others == {"huge"} or sum(sizes[name] for name in others) <= 6000 for _, others in r.starts)


def test_a_measured_peak_corrects_later_estimates():
    r = Recorder()
    first = r.job("first", Outcome(0, memory=4000), memory=1000, kind="k")
    run([r.job(name, needs=[first], memory=1000, kind="k") for name in "abc"], 4, 6000)
    assert max(len(others) for _, others in r.starts) == 1


def test_a_killed_job_is_retried_alone_once():
    r = Recorder()
    jobs = [r.job("victim", Outcome(KILLED), seconds=9), r.job("doomed", Outcome(KILLED), Outcome(KILLED), seconds=8)]
    codes = dict(run([*jobs, *(r.job(name) for name in "abcd")], 3))
    assert codes == {"victim": 0, "doomed": KILLED, **dict.fromkeys("abcd", 0)}
    assert [others for label, others in r.starts if label == "victim"][1] == {"victim"}


def test_a_failure_drops_only_the_work_that_nothing_else_needs():
    r = Recorder()
    shared = r.job("shared")
    doomed = r.job("doomed", needs=[r.job("bad", Outcome(1), seconds=9), r.job("wasted"), shared])
    assert run([doomed, r.job("fine", needs=[shared])], 1) == [("bad", 1), ("shared", 0), ("fine", 0)]


def test_jobs_elsewhere_take_no_local_core():
    together = threading.Barrier(4, timeout=30)
    jobs = [Job(str(n), lambda: Outcome(0, str(together.wait())), cores=int(n == 0)) for n in range(4)]
    assert len(run(jobs, 1, elsewhere=3)) == 4


def test_stopping_ends_running_programs():
    processes = Processes()
    sleeper = Job("sleep", lambda: processes.run(["sleep", "600"]))
    outcomes = Scheduler([sleeper, Job("quick", lambda: Outcome(0))], 2, 1000).run(processes.stop)
    assert next(outcomes)[0].label == "quick"
    outcomes.close()
    assert processes.run(["true"]).code == 128 + signal.SIGINT


def test_a_program_is_measured():
    outcome = Processes().run(
        [sys.executable, "-c", "import os; x = b'x' * (80 << 20); print('hi', flush=True); os.kill(os.getpid(), 9)"]
    )
    assert (outcome.code, outcome.output) == (KILLED, "hi\n")
    assert outcome.memory >= 80


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        ("0::/a/b\n", {"a/memory.max": "1048576000", "a/b/memory.max": "max", "a/b/cpu.max": "50000 100000"}),
        (
            "4:memory:/a\n2:cpu,cpuacct:/a\n",
            {
                "memory/a/memory.limit_in_bytes": "1048576000",
                "cpu,cpuacct/a/cpu.cfs_quota_us": "50000",
                "cpu,cpuacct/a/cpu.cfs_period_us": "100000",
            },
        ),
    ],
)
def test_cgroup_limits_are_read(tmp_path, monkeypatch, membership, files):
    for name, text in {**files, "membership": membership}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(machine, "CGROUPS", tmp_path)
    monkeypatch.setattr(machine, "MEMBERSHIP", tmp_path / "membership")
    assert (machine.usable_cores(), machine.usable_memory()) == (1, 900)


INTERRUPTED = """
import faulthandler, random, signal
from cukiln.kit.process import Outcome
from cukiln.kit.scheduler import Job, Scheduler

faulthandler.dump_traceback_later(60, exit=True)
signal.signal(signal.SIGALRM, signal.default_int_handler)
rng, interrupts = random.Random(1), 0
while interrupts < 500:
    outcomes = Scheduler([Job("", lambda: Outcome(0)) for _ in range(100)], 4, 1000).run(lambda: None)
    next(outcomes)
    try:
        signal.setitimer(signal.ITIMER_REAL, rng.uniform(1e-5, 1e-3))
        list(outcomes)
        signal.setitimer(signal.ITIMER_REAL, 0)
    except KeyboardInterrupt:
        interrupts += 1
    outcomes.close()
"""


def test_an_interrupt_at_any_moment_leaves_no_thread_waiting():
    subprocess.run([sys.executable, "-c", INTERRUPTED], check=True)
