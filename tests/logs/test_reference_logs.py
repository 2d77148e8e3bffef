"""The right answers for the reference logs, as they are and as they arrive."""

import csv
import re

import pytest

from cukiln.logs import analyze, summary_lines


def labelled(shared_logs, names=("failures", "real", "wrapped", "causes")):
    for directory in (shared_logs / name for name in names):
        with (directory / "expected.tsv").open() as table:
            for row in csv.DictReader(table, delimiter="\t", quoting=csv.QUOTE_NONE):
                yield directory / row["file"], row


def answer(analysis, row):
    if row["kind"].startswith("warning-"):
        assert analysis.cause is None
        return analysis.findings[0]
    assert analysis.cause, row["file"]
    return analysis.cause


def test_hints(shared_logs):
    with (shared_logs / "causes/hints.tsv").open() as table:
        for row in csv.DictReader(table, delimiter="\t", quoting=csv.QUOTE_NONE):
            cause = analyze(shared_logs / "causes" / row["file"]).cause
            assert cause.line == int(row["line"]) and row["hint_should_hold"] in cause.hint


def each_line(template):
    return lambda log: b"".join(template % line for line in log.split(b"\n")[:-1])


@pytest.mark.parametrize(
    "arrive",
    [
        bytes,
        each_line(b"%s\r\n"),
        each_line(b"\x1b[01;31m\x1b[K%s\x1b[m\n"),
        each_line(b"2026-03-01T10:00:00.1234567Z %s\n"),
        each_line(b"[10:00:00] %s\n"),
        each_line(b"Dienstag, 3. M\xc3\xa4rz 2026 10:00:00 CET 2026 | %s\n"),
        each_line(b"linux (12.9)\tRun make\t2026-03-01T10:00:00.1Z %s\n"),
        each_line(b"#7 12.53 %s\n"),
        each_line(b"tiny-1.0> %s\n"),
        each_line(b"builder_1  | %s\n"),
        each_line(b"[build] %s\n"),
        each_line(b" 12%%\r 99%%\r%s\n"),
        lambda log: b"\xff\x00\xfe" + log.rstrip(b"\n"),
    ],
    ids=[
        "plain",
        "crlf",
        "colour",
        "github",
        "clock",
        "date",
        "columns",
        "steps",
        "name",
        "bar",
        "tag",
        "progress",
        "stray-bytes",
    ],
)
def test_causes(shared_logs, read, arrive):
    for path, row in labelled(shared_logs):
        found = answer(read(arrive(path.read_bytes())), row)
        assert found.line == int(row["line"]), row["file"]
        assert "arch" not in row or (found.arch or "-") == row["arch"], row["file"]
        assert row["substring"] in found.text


def test_causes_without_newlines(shared_logs, read):
    for path, row in labelled(shared_logs, ("failures", "real")):
        found = answer(read(b" ".join(path.read_bytes().split())), row)
        assert (found.line, row["substring"] in found.text) == (1, True), (row["file"], found.text)


@pytest.mark.parametrize(
    ("name", "kind", "file"),
    [
        ("fail-compile", "compile-error", "build.log"),
        ("fail-builddep", "missing-buildrequires", "root.log"),
        ("fail-timeout", "timeout", "console.txt"),
    ],
)
def test_failed_mock_directories(shared_logs, name, kind, file):
    analysis = analyze(shared_logs / "mock" / name)
    assert (analysis.cause.kind, analysis.cause.file) == (kind, str(shared_logs / "mock" / name / file))
    assert [finding.count for finding in analysis.findings if finding.kind == kind] == [1]


def test_successful_mock_directory(shared_logs):
    analysis = analyze(shared_logs / "mock" / "ok")
    assert (analysis.cause, analysis.summary.result) == (None, "ok")
    assert analysis.summary.phases["chroot init"] > 1


@pytest.mark.parametrize("newlines", [False, True])
def test_copr(shared_logs, read, newlines):
    log = (shared_logs / "field" / "copr-cutlass-3.5.log").read_bytes()
    if newlines:
        log = re.sub(rb" (?=\[[ \d]+%\]|ptxas |\++ |-- |Executing\(|Wrote: |INFO: |Hunk #|sh: |Warning: )", b"\n", log)
    analysis = read(log)
    summary = analysis.summary
    assert (analysis.cause, summary.result, summary.seconds) == (None, "ok", 407 * 60 + 10)
    assert (summary.objects["CUDA"], len(summary.packages), summary.toolchain["cuda"]) == (2912, 3, "12.6")
    assert summary.archs == ("sm_52", "sm_61", "sm_75", "sm_86", "sm_89", "sm_90")
    assert {(f.kind, f.arch): (f.count, len(f.sources)) for f in analysis.findings} == {
        ("dead-kernel", "sm_90"): (1230, 1230),
        ("ptxas-advisory", "sm_86"): (864, 28),
        ("ptxas-advisory", "sm_89"): (1120, 36),
        ("ptxas-advisory", "sm_90"): (864, 28),
        ("ptxas-advisory", None): (4, 0),
        ("deprecated-arch", "sm_52"): (1, 0),
        ("deprecated-arch", "sm_61"): (1, 0),
        ("network-use", None): (1, 0),
        ("fuzzed-patch", None): (1, 0),
        ("signature-check-skipped", None): (1, 0),
        ("unsupported-host-compiler", None): (1, 0),
        ("shell-syntax", None): (3, 0),
        ("stale-source-date-epoch", None): (1, 0),
    }
    assert [f.phases for f in analysis.findings if f.kind == "network-use"] == [("prep",)]
    lines = summary_lines(analysis)
    assert len(lines) <= 50
    assert lines[lines.index("") + 1].startswith("error dead-kernel: sm_90")
    assert not re.search(r"posix\.|libgpg-error|error_metrics|more finding", "\n".join(lines))


@pytest.fixture(params=["as-saved", "one-line"])
def document(request, shared_logs, read):
    def document(name):
        content = (shared_logs / "field" / name).read_bytes()
        analysis = read(content if request.param == "as-saved" else b" ".join(content.split()))
        assert analysis.cause is None
        [found] = analysis.documents
        return found.data, analysis.findings

    return document


def test_max_trace(document):
    data, findings = document("max-dispatch-trace.log")
    assert (data["matmuls"], data["launches"], data["completions"], data["ir_files"]) == (8, 32, 32, 9)
    assert [(shape["shape"], shape["types"]) for shape in data["shapes"]] == [("1024x1024x768", "float16")]
    assert [(f.kind, f.arch, f.count) for f in findings] == [
        ("vendor-fallback", "sm_90", 8),
        ("unfused-epilogue", "sm_90", 8),
    ]


def test_rocroller_report(document):
    targets = document("rocroller-ci-report.txt")[0]["targets"]
    timing = {arch: (row["performance"]["worse"], row["performance"]["better"]) for arch, row in targets.items()}
    assert timing == {"gfx1201": (5, 1), "gfx942": (10, 12), "gfx950": (22, 27)}
    resources = [(row["resource"]["rows"], row["resource"]["truncated"]) for row in targets.values()]
    assert resources == [(0, False), (23, True), (23, True)]
    assert targets["gfx942"]["performance"]["worst_percent"] == 7.78
    assert targets["gfx942"]["coverage"]["lines"] == {"percent": 80.28, "change": -0.02}


def test_ipu_profile(document):
    data, findings = document("ipu-tile-profile.txt")
    longest = data["phases"][data["longest_phase"]]
    assert (len(data["phases"]), data["end_cycle"]) == (8, 608_454)
    assert [longest[key] for key in ("index", "cycles", "occupancy", "late_tile")] == [1, 203_262, 95.79, 1360]
    assert [f.text[6] for f in findings if f.kind == "low-occupancy"] == list("24607")


def test_triton_dump(document):
    data, findings = document("triton-xpu-ir.txt")
    assert [module["kernels"] for module in data["modules"]] == [["_helion_attention"]] * 2
    assert [(f.kind, f.count) for f in findings] == [("block-pointer-rank", 4)] * 2
    places = {p["name"]: p["source"].partition(".py:")[2] for p in data["modules"][1]["block_pointers"][:3]}
    assert places == {"q": "32:139", "k": "44:143", "v": "66:143"}
