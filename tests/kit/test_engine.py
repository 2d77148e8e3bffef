"""The engine's parts, without compilers. tests/e2e/engine runs it with the real ones."""

import subprocess
import sys
import threading
import time
from functools import partial
from pathlib import Path

import pytest

from cukiln.kit.compiler import listing
from cukiln.kit.engine import preprocessed
from cukiln.kit.engine.broker import SOCKET, Broker, Cell, command_line
from cukiln.kit.engine.budget import Budget
from cukiln.kit.engine.client import Action, Client, Demand, Product
from cukiln.kit.engine.store import Store, sha256
from cukiln.kit.process import KILLED, Outcome, measured

# What each toolkit of conda-forge lists for:
#   nvcc -gencode=arch=compute_80,code=[sm_80,compute_80] -gencode=arch=compute_90a,code=sm_90a
#   -DTEXT='"a b"' -MD -MF a.d -rdc=true -shared a.cu -o a.so
LISTINGS = sorted(Path(__file__).with_name("listings").glob("*.txt"))


@pytest.mark.parametrize("file", LISTINGS, ids=lambda file: file.stem)
def test_each_toolkits_listing_is_read(file):
    read = listing.parse(file.read_text())
    device = [(kind, arch) for arch in ("sm_80", "sm_90a") for kind in (listing.PREPROCESS, "cicc", "ptxas")]
    assert sorted((stage.kind, stage.arch) for stage in read.stages if stage.arch) == sorted(device)
    host = [stage.kind for stage in read.stages if not stage.arch]
    assert host[:4] == [listing.PREPROCESS, "cudafe++", "fatbinary", listing.HOST]
    assert [kind for kind in host[4:] if kind != "fatbinary"] == [listing.LINK] * 4  # nvlink twice, its stub, the link
    assert (read.dependency_file, read.stages[-1].outputs) == ("a.d", ["a.so"])
    assert 'TEXT="a b"' in read.stages[0].words
    assert not any("$" in stage.words[0] for stage in read.stages)


def test_there_are_listings_of_both_major_releases():
    assert {file.stem[:2] for file in LISTINGS} == {"12", "13"}


@pytest.mark.parametrize(
    "line", ["gcc -E a.cu > x", 'gcc -D "A=$HOME" -E a.cu', "gcc `x` a.cu", "-- Something new --", 'gcc "open']
)
def test_a_line_that_needs_a_shell_is_not_understood(line):
    with pytest.raises(listing.NotUnderstood):
        listing.parse(f"#$ {line}\n")


def test_a_family_target_is_named():
    (stage,) = listing.parse("#$ g++ -D__CUDA_ARCH__=1000 -D__CUDA_ARCH_FAMILY_SPECIFIC__=1000 -E a.cu").stages
    assert stage.arch == "sm_100f"


TEXT = b'# 1 "a.cu"\n# 1 "/src/x.h" 1\nint x;\n# 2 "a.cu" 2\nint a;\n%sint b;\n'


def test_lines_that_only_another_arch_has_change_nothing():
    texts = [TEXT % gap for gap in (b"", b"\n \n", b'# 40 "a.cu"\n')]
    assert len(set(map(preprocessed.compact, texts))) == 1
    message = "a.cu(70000002): warning at line 70000000 about 70000001"
    assert [preprocessed.with_real_lines(message, text)[:8] for text in texts] == ["a.cu(3):", "a.cu(5):", "a.cu(40)"]
    assert preprocessed.with_real_lines(message, texts[0]).endswith("at line 1 about 70000001")


@pytest.mark.parametrize("code", [b'auto s = R"x(\n\n)x";\n', b"int n = __builtin_LINE();\n"])
def test_code_that_can_see_its_lines_keeps_them(code):
    assert preprocessed.can_compact(TEXT % b'puts("ERROR");\n')
    assert not preprocessed.can_compact(TEXT % code)


def test_only_line_markers_are_relocated():
    text = preprocessed.relocated(TEXT % b'"/src/x.h";\n# 1 "/src2/y.h"\n', b"/src", b"/new", b"/cwd")
    assert [line for line in text.splitlines() if b'"' in line] == [
        b'# 1 "/cwd/a.cu"',
        b'# 1 "/new/x.h" 1',
        b'# 2 "/cwd/a.cu" 2',
        b'"/src/x.h";',
        b'# 1 "/src2/y.h"',
    ]


def test_a_damaged_or_misplaced_entry_is_absent(tmp_path):
    store = Store(tmp_path)
    store.put("aa1", b"data")
    store.path("aa2").write_bytes(store.path("aa1").read_bytes())
    assert (store.get("aa1"), store.get("aa2"), store.get("aa3")) == (b"data", None, None)
    store.path("aa1").write_bytes(store.path("aa1").read_bytes()[:-1])
    assert store.get("aa1") is None


class Jobs:
    """Asks a budget for several jobs while it is full, and notes which others ran as each started."""

    def __init__(self, budget):
        self.budget, self.running, self.starts, self.codes = budget, set(), [], {}

    def _run(self, name, demand, *outcomes):
        left = list(outcomes)

        def job():
            self.running.add(name)
            self.starts.append((name, set(self.running)))
            time.sleep(0.02)
            self.running.remove(name)
            return left.pop(0) if left else Outcome(0)

        self.codes[name] = self.budget.run(job, demand).code

    def run(self, *requests):
        threads = [threading.Thread(target=self._run, args=request) for request in requests]

        def fill():
            for thread in threads:
                thread.start()
            while len(self.budget._waiting) < len(threads):
                time.sleep(0.001)
            return Outcome(0)

        self.budget.run(fill, Demand("", 10**9))
        for thread in threads:
            thread.join()
        return self


def test_the_longest_call_goes_first_and_then_the_oldest():
    demands = {"new": Demand("", 1, 0, 2), "old": Demand("", 1, 0, 1), "long": Demand("", 1, 9, 3)}
    assert [name for name, _ in Jobs(Budget(1, 100)).run(*demands.items()).starts] == ["long", "old", "new"]


def test_jobs_stay_within_memory_and_one_too_large_still_runs():
    sizes = {"a": 4000, "b": 4000, "c": 1500, "d": 1500, "huge": 9000}
    starts = Jobs(Budget(16, 6000)).run(*((name, Demand("", size)) for name, size in sizes.items())).starts
    assert len(starts) == 5
    assert all(others == {"huge"} or sum(sizes[name] for name in others) <= 6000 for _, others in starts)


def test_a_measured_peak_corrects_later_estimates():
    budget = Budget(4, 6000)
    budget.run(lambda: Outcome(0, memory=4000), Demand("k", 1000))
    assert all(len(others) == 1 for _, others in Jobs(budget).run(*((n, Demand("k", 1000)) for n in "abc")).starts)


def test_only_a_killed_job_is_tried_again_and_alone():
    small, killed = Demand("", 1), Outcome(KILLED)
    jobs = Jobs(Budget(3, 100)).run(
        ("victim", small, killed), ("doomed", small, killed, killed), ("wrong", small, Outcome(1)), ("fine", small)
    )
    assert jobs.codes == {"victim": 0, "doomed": KILLED, "wrong": 1, "fine": 0}
    assert [others for name, others in jobs.starts if name == "victim"][1] == {"victim"}


@pytest.fixture
def act(tmp_path, monkeypatch):
    """Have a real broker run a shell command on a file `in`."""
    monkeypatch.chdir(tmp_path)
    broker = Broker(Budget(2, 1000), Store(tmp_path / "store"))
    run = partial(broker.run_here, tmp_path / "work", lambda action, cwd: measured(command_line(action, None), cwd=cwd))

    def ask(script, data=b"x", claimed=b"x", name="in"):
        action = Action(["sh", "-c", script], {"PATH": "/usr/bin:/bin"}, {name: sha256(claimed)}, ["out"])
        return Client(SOCKET).act(action, Demand("", 1), lambda: {name: data})

    with broker.serving(tmp_path, Cell("toolchain", run)):
        yield ask


def test_an_action_runs_once(act):
    first, second = act("cp in out; echo $$"), act("cp in out; echo $$")
    assert (first.files, first.cached, second.files, second.cached) == ({"out": b"x"}, False, {"out": b"x"}, True)
    assert first.outcome.output == second.outcome.output


@pytest.mark.parametrize("recurs", [True, False])
def test_with_no_store_only_an_action_that_recurs_is_kept(tmp_path, monkeypatch, recurs):
    monkeypatch.chdir(tmp_path)
    broker, runs = Broker(Budget(2, 1000), None), []

    def run(work, is_waiting):
        runs.append(work)
        return Product(Outcome(0), {"out": b"x"})

    with broker.serving(tmp_path, Cell("toolchain", run)):
        ask = partial(Client(SOCKET).act, Action(["true"], {}, {}, ["out"]), Demand("", 1, recurs=recurs), dict)
        assert ask().files == ask().files == {"out": b"x"}
    assert len(runs) == (1 if recurs else 2)


def test_nothing_is_stored_under_the_name_of_other_inputs(act):
    with pytest.raises(OSError, match="changed"):
        act("cp in out", data=b"other")
    assert act("cp in out").files == {"out": b"x"}


def test_an_action_has_plain_files_only(act, tmp_path):
    (tmp_path / "private").write_text("private")
    assert act(f"ln -s {tmp_path}/private out").files == {}
    with pytest.raises(OSError, match="plain names"):
        act("true", name="../in")


def test_a_failure_is_not_stored(act, tmp_path):
    assert act("echo wrong; exit 1").outcome[:2] == (1, "wrong\n")
    assert not (tmp_path / "store").exists()


def test_a_killed_action_is_not_remembered(act, tmp_path):
    script = f"test -e {tmp_path}/room || kill -9 $$; cp in out"
    assert act(script).outcome.code == KILLED
    (tmp_path / "room").touch()
    assert act(script).files == {"out": b"x"}


@pytest.mark.parametrize("script", [": > out", f"head -c 5000 {sys.executable} > out"])
def test_an_output_that_is_cut_short_fails_and_is_not_stored(act, tmp_path, script):
    outcome = act(script).outcome
    assert (outcome.code, "is the disk full?" in outcome.output) == (1, True)
    assert not (tmp_path / "store").exists()


def test_a_store_that_cannot_be_written_fails_no_action(act, tmp_path):
    (tmp_path / "store").touch()
    assert act("cp in out").files == {"out": b"x"}


def test_an_error_in_the_broker_reaches_the_call_as_itself(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with Broker(Budget(1, 1), None).serving(tmp_path, Cell("toolchain", lambda *_: {}["fault"])):  # noqa: SIM117
        with pytest.raises(OSError, match="KeyError: 'fault'"):
            Client(SOCKET).act(Action(["true"], {}, {}, []), Demand("", 1), dict)


def test_a_call_without_an_engine_runs_as_it_is(rendered):
    code = f"import sys; sys.path.insert(0, {str(rendered() / 'kit.pyz')!r}); from kit.engine.call import main; main()"
    assert subprocess.check_output([sys.executable, "-c", code, "echo", "-c", "-o", "x"]) == b"-c -o x\n"
