"""Snapshots, with a small C program in the place of cicc."""

import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from cukiln.kit.compiler.listing import Stage
from cukiln.kit.engine import anonymous, preload
from cukiln.kit.engine.broker import Broker, Work, command_line
from cukiln.kit.engine.budget import Budget
from cukiln.kit.engine.client import Action, Demand
from cukiln.kit.engine.graph import Job
from cukiln.kit.engine.store import key_of, sha256
from cukiln.kit.process import Outcome, measured

# It sums its input and its id. Capital letters make it do what a fork must not get wrong.
CICC = r"""
#include <stdio.h>
#include <stdlib.h>
static int id(void) { FILE *file = fopen("id", "r"); return file ? getc(file) : 0; }
int main(void) {
  FILE *in = fopen("a.ii", "r"), *out = 0;
  unsigned long sum = 0;
  for (int c; (c = getc(in)) != EOF; sum = sum * 31 + c) {
    if (c == 'W') fprintf(stderr, "warning at %ld\n", ftell(in));
    if (c == 'E') return puts("error"), 3;
    if (c == 'I') sum += id();
    if (c == 'O') out = fopen("out", "w");
    if (c == 'S') fseek(in, 100000, SEEK_CUR);
  }
  fprintf(out ? out : fopen("out", "w"), "%lu %d", sum, id());
}
"""
HEADERS, MORE = b"h" * 700_000, b"m" * 700_000


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    directory = tmp_path_factory.mktemp("programs")
    subprocess.run(["gcc", "-xc", "-", "-o", "cicc"], input=CICC, text=True, cwd=directory, check=True)
    subprocess.run(preload.build_command("g++", directory), cwd=directory, check=True)
    return directory


class Run:
    def __init__(self, programs, top, memory=10_000):
        self.programs, self.top, self.started = programs, top, 0
        self.broker = Broker(Budget(2, memory), None)

    def start(self, action, directory):
        self.started += 1
        return measured(command_line(action, self.programs / preload.MOUNTED.name), cwd=directory)

    def __call__(self, text, name=b"1", flags=()):
        inputs = {"a.ii": text, "id": name}
        action = Action([str(self.programs / "cicc"), *flags], {}, {k: sha256(v) for k, v in inputs.items()}, ["out"])
        work = Work(key_of(action), action, inputs, Demand("", 1))
        product = self.broker.run_here(self.top, self.start, work, lambda: True)
        return product.outcome.code, product.outcome.output, product.files


@pytest.fixture
def run(programs, tmp_path):
    run = Run(programs, tmp_path / "work")
    (tmp_path / "cell").mkdir()
    with run.broker.serving(tmp_path / "cell", None):
        yield run
    assert not list(run.top.iterdir())


@pytest.fixture
def plain(programs, tmp_path):
    return lambda *args: Run(programs, tmp_path / "plain")(*args)


def test_sources_with_one_start_are_read_once_and_give_what_a_plain_run_gives(run, plain):
    texts = [b"W" + HEADERS + rest for rest in (b"a", b"bW", MORE + b"c", MORE + b"Wd", MORE + b"e", b"f")]
    sources = [(text, b"%d" % number) for number, text in enumerate(texts)]
    first = [run(*source) for source in sources[:2]]
    with ThreadPoolExecutor(4) as pool:
        assert [*first, *pool.map(lambda source: run(*source), sources[2:])] == [plain(*one) for one in sources]
    assert run.started == 2  # the first, which knew of no other, and the snapshot
    assert len(list(run.top.glob("*/*/socket"))) == 1  # a deeper one, for those that share more


def test_another_command_or_an_early_difference_shares_nothing(run):
    run(HEADERS + b"a"), run(HEADERS + b"b", flags=["-O"]), run(b"x" + HEADERS + b"c")
    assert (run.started, list(run.top.iterdir())) == (3, [])


@pytest.mark.parametrize("deed", [b"I", b"O", b"S", b"E"])
def test_a_compiler_that_cannot_be_forked_runs_in_the_plain_way(run, plain, deed):
    sources = [(deed + HEADERS + name, name) for name in (b"a", b"b", b"c", b"d")]
    assert [run(*source) for source in sources] == [plain(*source) for source in sources]
    assert run.started == 5  # a snapshot was tried once


def test_an_error_after_the_fork_is_the_plain_one(run, plain):
    run(HEADERS + b"a"), run(HEADERS + b"b")
    assert run(HEADERS + b"WE") == plain(HEADERS + b"WE") == (3, "warning at 700001\nerror\n", {})


def test_a_snapshot_gives_way_to_a_job_that_needs_its_memory(run, plain):
    run(HEADERS + b"a"), run(HEADERS + b"b")
    run.broker.budget.run(lambda: Outcome(0), Demand("large", 10_000))
    assert run(HEADERS + b"c") == plain(HEADERS + b"c")
    assert run.started == 3


SYSTEM = b'# 1 "/usr/include/big.h" 1 3\nint big;\n'
NAME = b'"%s"' % anonymous.SOURCE.encode()


def hidden(text, *flags):
    return anonymous.text(text, Job(Stage(["cicc", *flags]), 0)).replace(NAME, b"NAME")


def test_sources_look_alike_until_their_own_code():
    direct = b'# 0 "a.cu"\n\n\n' + SYSTEM + b'# 4 "a.cu" 2\nint a;\n'
    wrapped = b'# 0 "b.cu"\n# 1 "w.h" 1\n  \n# 1 "empty.h" 1\n# 2 "w.h" 2\n' + SYSTEM
    wrapped += b'# 3 "w.h" 2\nint w;\n# 2 "b.cu" 2\n\nint b;\n'
    start = b"# 1 NAME\n" + SYSTEM + b"# 1 NAME 2\n"
    assert hidden(direct) == start + b"# 4 NAME\nint a;\n"
    assert hidden(wrapped) == start + b'# 1 "w.h" 1\n# 3 "w.h"\nint w;\n# 1 NAME 2\n# 2 NAME\n\nint b;\n'


def test_code_that_can_ask_for_its_file_keeps_the_name():
    text = b'# 0 "a.cu"\n' + SYSTEM + b'# 4 "a.cu" 2\nauto file = __builtin_FILE();\n'
    assert hidden(text) == b"# 1 NAME\n" + SYSTEM + b'# 1 NAME 2\n# 4 "a.cu"\nauto file = __builtin_FILE();\n'
    assert hidden(text, "--promote_warnings") == text


def test_a_raw_string_that_holds_markers_is_left_alone():
    text = b'# 0 "a.cu"\nauto s = R"x(\n# 1 "w.h"\n# 2 "v.h"\n)x";\n'
    assert hidden(text) == text
