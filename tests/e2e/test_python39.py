"""The kit runs on the oldest Python of any distro."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from cukiln.toolchain.conda import tool_prefix

ROOT = Path(__file__).parents[2]


@pytest.mark.e2e
def test_the_kits_tests_pass_on_python_39():
    python = tool_prefix("python=3.9", "pytest") / "bin/python"
    command = [python, "-B", "-m", "pytest", "-q", "-p", "no:cacheprovider", "--confcutdir=tests/kit", "tests/kit"]
    command += ["-o", "addopts=--import-mode=importlib"]  # this pytest has no xdist
    env = os.environ | {"PYTHONPATH": str(ROOT / "builder"), "CUKILN_TEST_PYTHON": sys.executable}
    subprocess.run(command, cwd=ROOT, env=env, check=True)
