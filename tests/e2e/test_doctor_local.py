import subprocess
import sys

import pytest

pytestmark = pytest.mark.e2e


def test_the_sandbox_starts(cukiln):
    done = cukiln("doctor", "local")
    assert (done.exit_code, done.output) == (0, "local      works, in the bubblewrap sandbox\n")


def test_a_machine_without_user_namespaces():
    # The limit belongs to the namespace that unshare makes, and ends with it.
    forbid = ["unshare", "--map-root-user", "sh", "-c", 'echo 0 > /proc/sys/user/max_user_namespaces && "$@"', "sh"]
    if subprocess.call([*forbid, "true"]):
        pytest.skip("cannot set a limit inside a new user namespace here")
    command = [*forbid, sys.executable, "-m", "cukiln", "doctor", "local"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stdout) == (0, "local      works, in the Landlock sandbox\n")
