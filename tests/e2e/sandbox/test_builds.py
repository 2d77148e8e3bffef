"""A real cell builds to the same bytes in each sandbox, and without one only when the user allows it."""

import json
import os
import subprocess
import sys

import pytest

from cukiln.common.cache import cache_dir
from cukiln.render.attest import PROVENANCE
from cukiln.toolchain import landlock

pytestmark = pytest.mark.e2e
CELL = "cu13.0-default-el9"


def test_every_sandbox_gives_the_same_packages(cukiln, use, tools, mini, package_hashes, tmp_path):
    build = ["build", "-f", mini(package={"kernels": "_a"}), "-j1", "--out"]
    use("bubblewrap")
    assert cukiln(*build, tmp_path / "usual").exit_code == 0
    expected = package_hashes(tmp_path / "usual")
    assert len(expected) == 3

    use("")  # cukiln has to find out for itself
    forbid = [tools / "bin/bwrap", "--dev-bind", "/", "/", "--unshare-user", "--disable-userns", "--uid", "4242"]
    subprocess.run([*forbid, sys.executable, "-m", "cukiln", *build, tmp_path / "second", "--no-cache"], check=True)
    assert package_hashes(tmp_path / "second") == expected

    use("landlock 1")
    refused = cukiln(*build, tmp_path / "none")
    assert (refused.exit_code, package_hashes(tmp_path / "none")) == (3, {})
    assert all(text in refused.output for text in ("its version is 1", "sudo sysctl", "--allow-unconfined"))
    assert cukiln(*build, tmp_path / "none", "--allow-unconfined").exit_code == 0
    assert package_hashes(tmp_path / "none") == expected

    usual, second, none = (
        json.loads((tmp_path / out / CELL / PROVENANCE).read_text()) for out in ("usual", "second", "none")
    )
    assert none["predicate"]["buildDefinition"]["externalParameters"].pop("unconfined") is True
    assert usual == second == none


def test_the_flag_never_weakens_a_sandbox_that_works(cukiln, use, monkeypatch):
    use("landlock")
    monkeypatch.setenv("CUKILN_ALLOW_UNCONFINED", "1")
    assert json.loads(cukiln("doctor", "local", "--json").stdout)["checks"][0]["sandbox"] == "landlock"


def test_a_misspelt_sandbox_is_refused(cukiln, use):
    use("landlok")
    assert "CUKILN_SANDBOX='landlok' names no sandbox" in cukiln("doctor", "local").output


def test_what_a_killed_sandbox_left_is_removed(warm_downloads, tmp_path, monkeypatch):
    monkeypatch.setenv("CUKILN_CACHE", str(warm_downloads(tmp_path / "cache")))
    old, new = (cache_dir("scratch") / f"sandbox-{name}" for name in ("old", "new"))
    for directory in (old, new):
        (directory / "tmp").mkdir(parents=True)
    os.utime(old, (0, 0))
    landlock.install()
    assert (old.exists(), new.exists()) == (False, True)
