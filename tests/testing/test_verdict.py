"""How runs add up, and what `publish`, `compare` and `report` make of them."""

import shutil
from pathlib import Path

import pytest

from cukiln.common.findings import Finding
from cukiln.errors import BuildError
from cukiln.results.directory import CellDirectory
from cukiln.results.gate import require_tested
from cukiln.results.suite import read_suite
from cukiln.results.verdict import Step, new_log, read_verdict, store_run


def record(cell, place, date="2027", **statuses):
    suite, log = read_suite(cell.path), new_log(cell)
    log.touch()
    steps = (Step(name, one, f"<{name}>", place=place, suite=suite.identity(name)) for name, one in statuses.items())
    store_run(cell, tuple(steps), date, log)
    return read_verdict(cell).summary


def test_runs_on_two_machines_add_up_by_copying(cells, tmp_path):
    here = cells.wheel(run=("true",), gpu=("true",))
    there = CellDirectory(shutil.copytree(here.path, tmp_path / "there"))
    assert record(here, "pip", install="passed", run="passed", gpu="left out") == "partly passed; left out: gpu"
    assert record(there, "unpacked", install="left out", gpu="passed") == "partly passed; left out: install, run"
    shutil.copytree(there.path, here.path, dirs_exist_ok=True)
    assert (read_verdict(here).summary, require_tested([here])) == ("passed", [])


def test_a_failure_stands_until_the_step_passes_in_the_same_place(cells):
    cell = cells.wheel(run=("true",))
    record(cell, "pip", run="failed")
    assert record(cell, "unpacked", run="passed") == record(cell, "pip", run="left out") == "failed: run (pip)"
    with pytest.raises(BuildError, match=r"the run step failed \(pip\)"):
        require_tested([cell])
    assert record(cell, "pip", date="1999", run="passed") == "passed"  # that machine's clock is behind
    assert len(list(cell.path.glob("test-*.json"))) == len(list(cell.path.glob("test-*.log"))) == 3


def test_a_verdict_holds_only_for_the_same_packages_and_commands(cells):
    cell = cells.wheel(run=("true",))
    record(cell, "pip", install="passed", run="passed")
    cells.suite(cell.path, run=("true",), gpu=("true",))
    assert read_verdict(cell).summary == "partly passed; left out: gpu"
    cells.suite(cell.path, run=("other",))
    with pytest.raises(BuildError, match="commands have never passed"):
        require_tested([cell])
    assert read_verdict(cell).status_of("install") == "passed"
    assert read_verdict(cells.wheel(code="changed = 1")).status == "untested"


def test_a_library_that_the_distro_may_lack_needs_an_install(cukiln, cells):
    cell = cells.deb(findings=[Finding(kind="foreign-library", severity="warning", text="it needs libx.so.9")])
    record(cell, "unpacked", install="left out", load="passed")
    done = cukiln("publish")
    assert (done.exit_code, "needs libx.so.9" in done.output, Path("repo").exists()) == (1, True, False)
    record(cell, "container", install="passed", load="passed", files="left out")
    assert require_tested([cell]) == [f"{cell.result.cell.id}: the files step of `cukiln test` was left out: <files>"]
    assert cukiln("publish").exit_code == 0


def test_an_untested_cell_without_commands_only_gets_a_warning(cells):
    (warning,) = require_tested([cells.wheel(gpu=("true",))])
    assert "not tested" in warning


def test_compare_and_report_show_the_verdict(cukiln, cells):
    cell = cells.wheel(run=("true",), gpu=("true",))
    record(cell, "pip", run="passed")
    shutil.copytree("out", "base")
    record(cell, "pip", run="failed")
    done = cukiln("compare", "base", "out", "--fail-on", "tests")
    assert (done.exit_code, "the run step now fails (pip): <run>" in done.output) == (1, True)
    fixed = cukiln("compare", "out", "base", "--fail-on", "any", "--markdown")
    assert (fixed.exit_code, "| `partly passed; left out: gpu` |" in fixed.output) == (0, True)
    assert cukiln("report").exit_code == 0
    page = Path("out/report.html").read_text()
    assert "tests: failed" in page and "&lt;run&gt;" in page and "these commands have never run" in page
