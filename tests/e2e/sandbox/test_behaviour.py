"""Programs cannot tell the mapped paths from bubblewrap's mounts."""

from pathlib import Path

import pytest

from cukiln.kit.process import Processes
from cukiln.toolchain.sandbox import Sandbox

pytestmark = pytest.mark.e2e


def test_programs_behave_as_under_bubblewrap(use, tools, tmp_path):
    for name in ("r/data", "r/covered", "r/inner/hidden", "inner/shown", "cover"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(name)
    (tmp_path / "r/up").symlink_to("..")
    read = {
        f"/build/{inside}": tmp_path / name
        for inside, name in [("r", "r"), ("r/inner", "inner"), ("r/covered", "cover")]
    }
    read |= {"/build/twice": tmp_path / "r/inner", "/probe.py": Path(__file__).with_name("behaviour.py")}

    def observe(name):
        use(name)
        (writable := tmp_path / f"{name} é").mkdir()
        outcome = Processes().run(Sandbox(tools, read, {"/build/w": writable}).command(["python3", "/probe.py"]))
        assert outcome.code == 0, outcome.output
        return outcome.output.splitlines()

    expected = observe("bubblewrap")
    assert 'os.stat("loop") -> ELOOP' in expected
    assert observe("landlock") == expected
    assert observe("landlock 2") == expected
    # Only the supervisor knows that an open file is in a read-only mount.
    assert [line for line in observe("unconfined") if line not in expected] == [
        'os.fchmod(os.open("out", os.O_RDONLY), os.stat("out").st_mode) -> None',
    ]


def test_a_log_file_can_be_opened_again(sandbox, tmp_path):
    with (tmp_path / "log").open("ab") as log:
        Processes().run(sandbox.command(["sh", "-c", "echo a; echo b | tee -a /dev/stderr >/dev/null"]), log)
    assert (tmp_path / "log").read_text() == "a\nb\n"


def test_each_run_has_a_tmp_of_its_own(sandbox):
    command = sandbox.command(["sh", "-c", "ls /tmp /dev/shm; mkdir -p /tmp/a/b /dev/shm/c; chmod 0 /tmp/a"])
    assert [Processes().run(command).output.split() for _ in range(2)] == [["/dev/shm:", "/tmp:"]] * 2
