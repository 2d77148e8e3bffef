"""Cache keys and a project's own cache, without compilers."""

import os
from pathlib import Path

import pytest

from cukiln.kit.compiler import listing
from cukiln.kit.compiler.command import Command
from cukiln.kit.engine import actions, inputs
from cukiln.kit.engine.cached_call import CachedCall, list_stages
from cukiln.kit.engine.dependencies import dependency_text, included_files
from cukiln.kit.engine.graph import Graph
from cukiln.kit.engine.manifest import ProjectCache, may_hide_root
from cukiln.kit.engine.paths import Paths
from cukiln.kit.engine.preload import CLOCK


@pytest.fixture
def enter(tmp_path, monkeypatch):
    """Go into a source root of this name, with a header in it. All roots share one cache."""
    monkeypatch.setenv("CUKILN_TOOLCHAIN_ID", "one")
    monkeypatch.setenv("KIT_CACHE", str(tmp_path / "cache"))
    for name in ("gcc", "mpicc", "cicc", "cudafe++", "ptxas", "fatbinary"):
        (tmp_path / name).touch(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))

    def go(name="first", header="1"):
        (root := tmp_path / name).mkdir(exist_ok=True)
        (root / "a.h").write_text(header)
        (root / ".stages").mkdir(exist_ok=True)
        (root / ".stages").touch()  # the call begins now
        monkeypatch.chdir(root)
        monkeypatch.setenv("KIT_SOURCE", str(root))
        inputs.state_of.cache_clear()  # as in a new call
        return ProjectCache.open(Paths(str(root)))

    return go


def traced(cache, *looked_at):
    tracer = inputs.Tracer(".stages", cache.paths)
    Path(tracer.environment("job")["KIT_TRACE"]).write_text("\0".join(map(str, looked_at)))
    return tracer.inputs("job", "/usr/bin/gcc", ["a.o"])


def test_a_result_holds_while_its_inputs_do_and_earlier_states_come_back(enter):
    for header in "12":
        cache = enter(header=header)
        assert cache.get("key") is None
        cache.put("key", traced(cache, Path("a.h").absolute(), "b.h", "/usr/include/c.h", "a.o"), header, {"0": b"x"})
    assert [enter("second", header).get("key")[:2] for header in "12"] == [("1", {"0": b"x"}), ("2", {"0": b"x"})]
    Path("b.h").touch()
    assert enter("second").get("key") is None


@pytest.mark.parametrize("seen", [[], ["a.h", CLOCK], ["pipe"], ["/dev/stdin"], ["/dev/zero"], ["a.h.gch"]])
def test_nothing_is_stored_unless_every_input_is_known(enter, seen):
    cache = enter()
    os.mkfifo("pipe")
    Path("a.h.gch").mkdir()
    cache.put("key", traced(cache, *seen), "", {})
    assert cache.get("key") is None


def test_a_file_that_changes_during_the_compile_is_not_known(enter):
    tracer = inputs.Tracer(".stages", enter().paths)
    tracer.since = Path("a.h").stat().st_ctime_ns - 1
    Path(tracer.environment("job")["KIT_TRACE"]).write_text("a.h")
    assert not tracer.inputs("job", "/usr/bin/gcc", []).are_known


def test_a_result_with_the_sources_path_serves_only_that_path(enter):
    cache = enter()
    cache.put("key", traced(cache, "a.h"), "", {"0": os.fsencode(Path("a.h").absolute())})
    assert (bool(enter().get("key")), enter("second").get("key")) == (True, None)


@pytest.mark.parametrize(
    ("flag", "hides"),
    [("-gz", True), ("-ffile-prefix-map=/build=.", True), ("-ffile-prefix-map=/build/a-1/src=.", False), ("-g", False)],
)
def test_flags_that_may_hide_the_sources_path(flag, hides):
    assert may_hide_root(Command("gcc", [flag]), Paths("/build/a-1")) is hides


def test_a_cache_that_cannot_be_written_only_costs_time(enter, tmp_path):
    cache = enter()
    (tmp_path / "cache").write_text("a file in place of the directory")
    with cache.lock("0" * 64):
        cache.put("key", traced(cache, "a.h"), "", {})
    assert cache.get("key") is None


def key(line):
    command = Command("gcc", [*line.format(root=Path.cwd()).split(), "-c", "a.c"])
    call = CachedCall(command, list_stages(command, ".stages"), ".stages", None)
    return call.cache.key(str(Path.cwd()), *call.key_parts())


def test_a_calls_key_holds_its_flags_and_variables_but_not_its_place(enter, monkeypatch):
    enter()
    lines = ["-I{root}/include", "-DWHERE={root}", "-D WHERE={root}", "-O2", "-MD", "-MD -MT x", "-o b.o"]
    first = list(map(key, lines))
    assert len(set(first)) == len(lines)
    enter("second")
    assert [line for line in lines if key(line) not in first] == lines[1:3]
    for name in ("CPATH", "CUKILN_TOOLCHAIN_ID", "SOURCE_DATE_EPOCH"):
        earlier = key("-O2")
        monkeypatch.setenv(name, "2")
        assert key("-O2") != earlier


@pytest.mark.parametrize(
    "line",
    [
        "-c a.c b.c",
        "a.c",
        "-c a.f90",
        "-c a.c --coverage",
        "-c a.c --new",
        "-c a.c -o /dev/null",
        "-c a.c -MD -MF -",
        "-c a.s -MD",
    ],
)
def test_a_call_with_unknown_inputs_or_outputs_runs_as_it_is(enter, line):
    enter()
    with pytest.raises(listing.NotUnderstood):
        list_stages(Command("gcc", line.split()), ".stages")


def test_a_wrapper_of_gcc_is_not_cached(enter):
    enter()
    command = Command("mpicc", ["-c", "a.c"])
    assert CachedCall(command, list_stages(command, ".stages"), ".stages", None).cache is None


def graph(host_flags, arch="80"):
    text = f"""\
#$ gcc -E -x c++ a.cu -o .stages/a.cpp4.ii
#$ cudafe++ --gen_c_file_name .stages/a.cudafe1.cpp --stub_file_name a.cudafe1.stub.c .stages/a.cpp4.ii
#$ gcc -D__CUDA_ARCH__={arch}0 -c -x c++ {host_flags} .stages/a.cudafe1.cpp -o a.o
"""
    read = listing.parse(text)
    stages = [listing.Stage([f"/usr/bin/{stage.words[0]}", *stage.words[1:]]) for stage in read.stages]
    return Graph(read._replace(stages=stages), ".stages", Paths.of_call())


@pytest.mark.parametrize(
    ("flags", "is_action"),
    [("-I. -O2", True), ("-include b.h", False), ("-specs=a.h", False), ("-Ishadow", False), ("-flto", False)],
)
def test_a_host_compile_that_reads_the_projects_files_runs_in_place(enter, monkeypatch, flags, is_action):
    enter()
    monkeypatch.setattr("shutil.which", lambda program, path: program)
    Path("shadow/crt").mkdir(parents=True)
    assert graph(flags).jobs[-1].is_action is is_action


def test_a_host_actions_key_holds_neither_archs_nor_the_projects_directories(enter, monkeypatch):
    paths = enter().paths
    monkeypatch.setattr("shutil.which", lambda program, path: program)
    hosts = [graph(*call).jobs[-1].stage.command for call in [("-Ia",), ("-I b", "90"), ("-Ia -O2",), ("-I/opt/a",)]]
    first, *others = (actions.to_assembly(host, "a.s", paths) for host in hosts)
    assert [words == first for words in others] == [True, False, False]


def test_nvccs_dependency_file():
    text = b'# 1 "a.cu"\n# 1 "<command-line>" 1\n# 1 "/usr/s.h" 1 3 4\n# 1 "b c.h" 1\n# 2 "a.cu" 2\n# 1 "gen.y"\n'
    included = [included_files(text), {"host.h": False, "b c.h": False}]
    words = ["-MMD", "-MP", "-odir", "out", "-c", "src/a.cu"]
    expected = "out/a.o : src/a.cu \\\n    b\\ c.h \\\n    host.h\n\nb\\ c.h:\n\nhost.h:\n"
    assert dependency_text(Command("nvcc", words), included) == expected
    assert dependency_text(Command("nvcc", ["-MD", "-MT=x", "a.cu"]), included).startswith("x : a.cu \\\n    /usr/s.h")
