"""`cukiln test` on a machine without a container engine."""

import json
import subprocess
import tempfile
from pathlib import Path
from types import SimpleNamespace

import pytest

from cukiln.backends.installed.paths import own_prefixes
from cukiln.backends.suite import pack_files
from cukiln.errors import InputError
from cukiln.testing.variants import side_by_side
from cukiln.toolchain import landlock

USER = '#include "demo.h"\nint main(void) { return answer() != 42; }\n'
BUILD = "gcc $(sed -n 's/Cflags://p' $CUKILN_PREFIX/lib/pkgconfig/demo.pc) checks/user.c -ldemo && ./a.out"


def steps(done):
    (cell,) = json.loads(done.stdout)["cells"]
    return {step["name"]: step for step in cell["run"]["steps"]}


def statuses(done):
    return {name: step["status"] for name, step in steps(done).items()}


@pytest.mark.parametrize("prefix", ["usr", "opt/demo"])
def test_commands_see_the_packages_and_their_files_but_no_secret(cukiln, cells, monkeypatch, prefix):
    monkeypatch.setenv("SOME_TOKEN", "hunter2")
    Path("checks").mkdir()
    Path("checks/user.c").write_text(USER)
    cell = cells.deb(prefix=prefix, files=("checks",), run=(BUILD, "env"), gpu=("false",))
    done = cukiln("test", "--json")
    assert done.exit_code == 0, done.output
    left_out = dict.fromkeys(["files", "install", "link", "gpu"], "left out")
    assert statuses(done) == left_out | {"load": "passed", "run": "passed"}
    assert "there is no container engine" in steps(done)["install"]["text"]
    (log,) = cell.path.glob("test-*.log")
    assert "CUKILN_PREFIX=" in log.read_text() and "hunter2" not in log.read_text()
    assert cukiln("test", "--require", "gpu").exit_code == 3


@pytest.mark.parametrize(
    ("suite", "code", "said"),
    [
        ({"run": ("echo '::error::wrong sum'; false\necho later", "true")}, 1, "| ::error::wrong sum"),
        ({"run": ("sleep 60",), "timeout": 1}, 1, "ran for more than 1 s"),
        ({"run": ("absent-program",)}, 1, "exit status 127"),
        ({"run": ("absent-program",), "requires": ("absent",)}, 0, "if it needs one of absent"),
    ],
)
def test_commands_that_do_not_pass(cukiln, cells, suite, code, said):
    cells.deb(**suite)
    done = cukiln("test")
    assert (done.exit_code, said in done.stdout, "| later" in done.stdout) == (code, True, False), done.output
    assert cukiln("publish").exit_code == 1


@pytest.mark.parametrize(
    ("code", "said"),
    [
        ("int absent(void); int answer(void) { return absent(); }", "uses absent, but links to no library"),
        ("void _exit(int); __attribute__((constructor)) void start(void) { _exit(9); }", "ends with status 9"),
    ],
)
def test_a_library_that_does_not_load_fails(cukiln, cells, code, said):
    cells.deb(code=code)
    done = cukiln("test")
    assert (done.exit_code, said in done.stdout) == (1, True), done.output


def test_what_this_machine_lacks_is_no_fault_of_the_cell(cukiln, cells, monkeypatch, tmp_path):
    subprocess.run(["gcc", "-shared", "-xc", "/dev/null", "-o", "libother.so"], check=True)
    cells.deb(link=["-L.", "-lother"], run=("true",))
    done = cukiln("test", "--json")
    assert (done.exit_code, steps(done)["run"]["text"]) == (3, "this machine lacks libother.so")
    monkeypatch.setenv("LD_LIBRARY_PATH", str(tmp_path))
    assert statuses(cukiln("test", "--json"))["run"] == "passed"


@pytest.mark.parametrize(
    ("gpu", "status", "said"),
    [
        (("A10", 86, "13.0"), "failed", "on the A10"),
        (("H100", 90, "13.1"), "failed", "on the H100"),
        (("T4", 75, "13.0"), "left out", "no code for the T4"),
        (("A10", 86, "12.9"), "left out", "runs CUDA 12.9 at most"),
    ],
)
def test_gpu_commands_run_only_on_a_gpu_that_the_cell_is_for(cukiln, cells, plug_in, gpu, status, said):
    cells.deb(gpu=("false",))
    plug_in(*gpu)
    step = steps(cukiln("test", "--json"))["gpu"]
    assert step["status"] == status and said in step["text"]


def test_commands_cannot_open_the_users_files(cukiln, cells):
    if landlock.abi() < landlock.OLDEST_ABI:
        pytest.skip("this machine has no Landlock")
    with tempfile.NamedTemporaryFile(dir="/var/tmp") as private:  # /tmp is open to them
        for command in (f"cat {private.name}", f"echo x >> {private.name}"):
            cells.deb(run=(command,))
            assert "Permission denied" in cukiln("test").stdout
        assert private.read() == b""
        assert (cukiln("test", "--unconfined").exit_code, private.read()) == (0, b"x\n")


def test_damage_is_refused_and_does_not_stop_other_cells(cukiln, cells):
    first, second, _ = cells.deb("a"), cells.deb("b", run=("true",), files=("trees",)), cells.deb("c")
    next(first.path.glob("*.deb")).write_bytes(b"other")
    (second.path / "suite.zip").write_bytes(b"other")
    done = cukiln("test", "--json")
    errors = [cell["error"] for cell in json.loads(done.stdout)["cells"]]
    assert "does not have the sha256" in errors[0] and "suite.zip is missing or damaged" in errors[1]
    assert (errors[2], done.exit_code) == (None, 1)


def test_variants_with_other_prefixes_are_installed_together(cells):
    places = {"a": "opt/a", "b": "opt/b", "c": "opt/b", "d": "usr", "e": "opt/a", "f": "usr/local/f"}
    own, *_ = [cells.deb(name, prefix) for name, prefix in places.items()]
    subject = SimpleNamespace(directory=own, result=own.result, distro=SimpleNamespace(id="debian-12"))
    subject.prefixes = own_prefixes(["opt/a/lib/x/include/y", "usr/share/doc/a/include/z", "usr/lib/debug/opt/a/lib/x"])
    assert subject.prefixes == ["/opt/a"]
    assert [cell.result.name[-1] for cell in side_by_side(subject)] == ["b", "f"]


def test_files_must_be_inside_the_source(tmp_path):
    (source := tmp_path / "source/tests").mkdir(parents=True)
    (source / "again").symlink_to(".")
    pack_files(source.parent, ("tests",), tmp_path / "fine.zip")
    with pytest.raises(InputError, match="the source has no test"):
        pack_files(source.parent, ("test",), tmp_path / "suite.zip")
    (source / "data").symlink_to("../../fine.zip")
    with pytest.raises(InputError, match="tests/data links to a place outside the source"):
        pack_files(source.parent, ("tests",), tmp_path / "suite.zip")
