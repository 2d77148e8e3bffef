import json

import pytest


@pytest.fixture(autouse=True)
def _bare_machine(tmp_path, monkeypatch):
    """No engine, no Copr account, no programs, and a file where the cache should be."""
    (tmp_path / "file").touch()
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/engine.sock")
    monkeypatch.setenv("CUKILN_COPR_CONFIG", str(tmp_path / "copr"))
    monkeypatch.setenv("CUKILN_CACHE", str(tmp_path / "file"))
    monkeypatch.setenv("PATH", str(tmp_path))


def test_each_problem_has_its_fix(cukiln):
    done = cukiln("doctor", "--json")
    checks = {check["name"]: check for check in json.loads(done.output)["checks"]}
    assert (done.exit_code, list(checks)) == (3, ["local", "container", "mock", "copr", "signing"])
    assert all(not check["ok"] and check["problem"] and check["fix"] for check in checks.values())
    assert "CUKILN_CACHE" in checks["local"]["fix"]
    assert "engine.sock" in checks["container"]["problem"]


def test_one_back_end_is_enough_unless_others_are_named(cukiln, monkeypatch):
    monkeypatch.setattr("cukiln.backends.copr.check", lambda: None)
    done = cukiln("doctor")
    assert (done.exit_code, "copr       works" in done.output) == (0, True)
    assert [cukiln("doctor", *names).exit_code for names in (["copr"], ["copr", "mock"], ["pbuilder"])] == [0, 3, 2]
