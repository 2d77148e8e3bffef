"""`cukiln shell` on `local`, run as a user would: in a process of its own, with and without a terminal."""

import os
import pty
import shlex
import shutil
import subprocess
import sys
import termios
from contextlib import suppress
from pathlib import Path

import pytest

from cukiln.common.cache import FAILED, STORE

pytestmark = pytest.mark.e2e

CUKILN = [sys.executable, "-m", "cukiln"]
RPM, DEB = "cu13.0-default-el9", "cu13.0-default-debian-12"
MATRIX = """\
package: {name: a, version: "1.0", source: {path: source}, recipe: make, spec: a.spec, patches: [fix.patch]}
cuda: ["13.0"]
archs: ["80"]
distros: [el9, debian-12]
"""
FILES = {
    "matrix.yaml": MATRIX,
    "source/a.cu": "#include <absent.h>\n",
    "source/Makefile": "a.ii:\n\tnvcc -E a.cu -o $@\n",
    "fix.patch": "--- /dev/null\n+++ b/patched\n@@ -0,0 +1 @@\n+yes\n",
    "a.spec": """\
Name: a
Version: 1.0
Release: 1
Summary: A test
License: MIT
Source0: a.tar.gz
Patch0: fix.patch
%description
A test.
%prep
%autosetup -p1 -n source
%build
mkdir build
make
%files
""",
}
# It takes its terminal for the user's, and types a line that the user's shell would then run.
TYPIST = """
import fcntl, os, termios
print("size", tuple(os.get_terminal_size()), "answer", input("ready"))
try:
    for key in b"typed\\n":
        fcntl.ioctl(os.open("/dev/tty", os.O_RDWR), termios.TIOCSTI, bytes([key]))
except OSError:
    pass
exit(5)
"""


@pytest.fixture
def project(tmp_path, warm_downloads, monkeypatch):
    root = tmp_path / "a project"
    for name, text in FILES.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    shutil.copy(Path(__file__).parents[2] / "matrix.lock", root)
    monkeypatch.setenv("CUKILN_CACHE", str(warm_downloads(tmp_path / "cache")))
    monkeypatch.chdir(root)
    return root


def run(*words, **options):
    return subprocess.run([*CUKILN, *words], capture_output=True, text=True, **{"input": "", **options})


@pytest.mark.parametrize("cell", [RPM, DEB])
def test_the_printed_command_repeats_the_failure_in_the_kept_tree(cukiln, project, cell, monkeypatch):
    monkeypatch.chdir(project.parent)
    build = ["build", "-j", 1, "-f", project / "matrix.yaml", cell]
    failed = cukiln(*build)
    assert failed.exit_code == 1 and "BuildRequires" not in failed.output
    (line,) = [line for line in failed.output.splitlines() if line.startswith("  cukiln shell ")]
    words = shlex.split(line)[1:]
    assert words[-2:] == ["/build/step", "build"]
    again = run(*words)
    assert again.returncode == 1 and "absent.h: No such file" in again.stdout + again.stderr

    run(*words[:-2], "sh", "-c", "cat >a.cu", input="int fixed;\n")
    assert "int fixed;" in run(*words[:-2], "sh", "-c", "/build/step build; cat a.ii").stdout

    cukiln(*build)
    (tree,) = (project.parent / "cache" / STORE / FAILED).iterdir()
    assert {path.read_text() for path in tree.rglob("a.cu")} == {FILES["source/a.cu"]}


def test_with_no_failed_build_it_opens_on_the_patched_source(project):
    with (project / "fix.patch").open() as only_to_read:
        script = "cat patched; echo x >/proc/self/fd/0; echo aside >&2; exit 7"
        done = run("shell", "*el9", "--", "sh", "-c", script, input=None, stdin=only_to_read)
    assert (done.returncode, done.stdout, done.stderr.splitlines()[-1]) == (7, "yes\n", "aside")
    assert (project / "fix.patch").read_text() == FILES["fix.patch"]


def test_the_command_gets_a_terminal_that_is_not_the_users(project):
    master, users = pty.openpty()
    termios.tcsetwinsize(users, (31, 97))
    before, shown = termios.tcgetattr(users), b""
    command = ["setsid", "--ctty", "sh", "-c", '"$@"; echo "status $?"; read -r line; echo "next: $line"', "sh"]
    command += [*CUKILN, "shell", RPM, "--", "python3", "-c", TYPIST]
    with subprocess.Popen(command, stdin=users, stdout=users, stderr=users) as process:
        for prompt, keys in [(b"ready", b"42\r"), (b"status", b"own\r"), (b"next: ", b"")]:
            while prompt not in shown:
                shown += os.read(master, 1000)
            os.write(master, keys)
        process.wait()
    assert termios.tcgetattr(users) == before
    os.close(users)
    with suppress(OSError):
        shown += os.read(master, 1000)
    os.close(master)
    assert all(text in shown for text in (b"size (97, 31) answer 42", b"status 5", b"next: own")), shown
