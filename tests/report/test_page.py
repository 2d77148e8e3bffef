"""The report's file, and the data behind it."""

from cukiln.common.findings import Finding
from cukiln.compare.cells import read_run
from cukiln.report.kernels import kernel_rows
from cukiln.report.timeline import lay_out_jobs
from cukiln.results.model import HeaderCost, Plan, Timing, Unit


def test_only_a_report_is_overwritten(make, cukiln):
    run = make.cell("out").parent
    assert [cukiln("report", run).stdout.strip() for _ in range(2)] == [str(run / "report.html")] * 2
    (run / "notes.html").write_text("mine")
    done = cukiln("report", run, "--out", run / "notes.html")
    assert (done.exit_code, (run / "notes.html").read_text()) == (2, "mine")


def test_an_interrupted_cell_is_not_passed_over(make, cukiln):
    make.cell("out")
    (make.cell("out", id="cu13.0-fat-el8") / "result.json").unlink()
    cukiln("report", make.root / "out")
    page = (make.root / "out/report.html").read_text(encoding="utf-8")
    assert "1 of 2 cells built" in page
    assert "interrupted: cu13.0-fat-el8" in page


def test_a_linked_log_is_not_read(make, cukiln, tmp_path):
    cell = make.cell("out", findings=(Finding(kind="k", severity="note", text="t", line=1),))
    (tmp_path / "private").write_text("private words\n")
    (cell / "build.log").unlink()
    (cell / "build.log").symlink_to(tmp_path / "private")
    assert cukiln("report", cell).exit_code == 0
    assert "private words" not in (cell / "report.html").read_text(encoding="utf-8")


def test_shared_jobs_are_drawn_once_and_pauses_are_cut(make):
    shared = (Timing("CUDA sm_80 a", 100, 10, 9, 1), Timing("HOST a", 105, 10, 8, 1))
    make.cell("out", timings=(*shared, Timing("PACKAGE x", 110, 1, 1, 1)))
    make.cell("out", id="cu13.0-fat-el8", timings=(*shared, Timing("PACKAGE y", 90_000, 3, 1, 1)))
    timeline = lay_out_jobs(read_run(make.root / "out").values())
    assert sorted((bar.start, bar.lane) for bar in timeline.bars) == [(0, 0), (5, 1), (10, 0), (17, 0)]
    assert (timeline.seconds, timeline.cpu_seconds) == (20, {"cuda": 9, "host": 8, "package": 2})


def test_a_header_is_shown_as_in_the_cell_where_it_costs_most(make, cukiln):
    make.cell("out", headers=(HeaderCost("torch/extension.h", 7, 70_000_000), HeaderCost("<b>.h", 1, 2000)))
    jobs = (Timing("HOST a", 1, 1, 1, 1),)
    make.cell("out", id="cu13.0-fat-el8", timings=jobs, headers=(HeaderCost("torch/extension.h", 1, 10_000_000),))
    assert cukiln("report", make.root / "out").exit_code == 0
    page = (make.root / "out/report.html").read_text(encoding="utf-8")
    assert "<td>torch/extension.h</td><td>7</td><td>70.0 MB</td></tr>\n<tr><td>&lt;b&gt;.h</td><td>1</td>" in page


def test_a_kernel_is_charged_its_share_of_its_batch(make):
    kernels = [make.kernel(f"cutlass_{name}") for name in "abc"]
    plan = Plan((Unit("1.cu", (), ("cutlass_a", "cutlass_b")), Unit("2.cu", (), ("cutlass_c",))))
    timings = (Timing("CUDA sm_90a 1.cu", 0, 1, 10, 1), Timing("CUDA sm_90a 2.cu", 0, 1, 7, 1))
    make.cell("out", kernels, plan=plan, timings=timings)
    make.cell("out", kernels, "cu13.0-fat-el8")
    rows = kernel_rows(read_run(make.root / "out").values())
    assert [(row.name[-1], row.seconds, len(row.cells)) for row in rows] == [("c", 7, 2), ("a", 5, 2), ("b", 5, 2)]
