"""Wheels: with real pip and uv against an index on loopback, and with no index."""

import pytest


def test_without_an_index_the_machines_own_packages_serve(cukiln, cells):
    needs = ["click>=8", "absent; extra == 'more'", "absent; python_version < '3'"]
    cells.wheel("import click\nanswer = 42", needs, run=("python -c 'import demo; assert demo.answer == 42'",))
    done = cukiln("test", "--unpacked")
    assert (done.exit_code, "partly passed; left out: install\n" in done.stdout) == (0, True), done.output

    cells.wheel("import click", ["click<2"])
    done = cukiln("test", "--unpacked")
    assert (done.exit_code, "lacks click<2" in done.stdout) == (3, True), done.output

    cells.wheel("import os; os._exit(9)")
    done = cukiln("test", "--unpacked")
    assert (done.exit_code, "`import demo` ends with status 9" in done.stdout) == (1, True), done.output


@pytest.mark.e2e
def test_pip_installs_the_newest_releases_or_the_oldest(cukiln, cells, serve, monkeypatch, tmp_path):
    for version, code in (("1.0", ""), ("2.0", ""), ("3.0", "feature = 1")):
        cells.write_wheel(tmp_path / "index/base", "base", version, code)
    cells.write_wheel(tmp_path / "index/checker", "checker", "1.0")
    monkeypatch.setenv("PIP_INDEX_URL", serve(tmp_path / "index"))
    monkeypatch.setenv("PIP_CONFIG_FILE", "/dev/null")
    monkeypatch.delenv("PIP_EXTRA_INDEX_URL", raising=False)
    run = ("python -c 'import demo, checker'", "! python -c 'import click'", 'test -z "$PIP_INDEX_URL"')
    cells.wheel("from base import feature", ["base>=2"], requires=("checker",), run=run)
    done = cukiln("test")
    assert (done.exit_code, "verdict of all runs: passed" in done.stdout) == (0, True), done.output

    done = cukiln("test", "--oldest")
    assert (done.exit_code, "with base==2.0" in done.stdout) == (1, True), done.output
    assert "failed: load (pip, oldest releases)" in done.stdout
