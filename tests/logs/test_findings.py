import pytest

from cukiln.logs import split_by_arch, summary_lines
from cukiln.logs.tally import MAX_PER_RULE

HOPPER = "[ 1%] Building CUDA object cutlass3x_sm90_gemm.cu.o\n"
OWN = """
[1/3] CUDA sm_80,sm_86 batch-1.cu
[sm_80] ptxas info    : Function properties for k
[sm_80]     8 bytes stack frame, 8 bytes spill stores, 8 bytes spill loads
[sm_86]     0 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads
[sm_86] a.h(3): warning #177-D: variable "x" was declared but never referenced
[sm_80] a.h(3): warning #177-D: variable "x" was declared but never referenced
[sm_86] b.h(9): warning #177-D: variable "y" was declared but never referenced
[2/3] CXX x.cpp
[3/3] LINK libtiny.so
"""


def brief(analysis):
    return [(finding.kind, finding.arch, finding.count, finding.line) for finding in analysis.findings]


def test_prefixes_attribute_exactly(read):
    analysis = read(OWN)
    assert brief(analysis) == [
        ("register-spill", "sm_80", 1, 3),
        ("compiler-warning", "sm_86", 2, 5),
        ("compiler-warning", "sm_80", 1, 6),
    ]
    assert analysis.findings[1].sources == ("a.h", "b.h")
    summary = analysis.summary
    assert (summary.result, summary.archs, summary.objects) == ("ok", ("sm_80", "sm_86"), {"CUDA": 1, "C++": 1})


def test_the_hosts_pass_repeats_no_finding(read):
    unused = 'a.cu(3): warning #177-D: variable "x" was declared but never referenced\n'
    host_only = "a.cu:9:1: warning: no return statement [-Wreturn-type]\n"
    analysis = read(f"[1/2] CUDA sm_86 a.cu\n[sm_86] {unused}{unused}{host_only}")
    assert brief(analysis) == [("compiler-warning", "sm_86", 1, 2), ("compiler-warning", "host", 1, 4)]
    assert brief(read(unused * 2)) == [("compiler-warning", None, 2, 1)]


def test_an_error_of_the_hosts_pass_is_on_the_host(read):
    assert read("[1/2] CUDA sm_86 a.cu\na.cu:9:1: error: no\n", failed=True).cause.arch == "host"


@pytest.mark.parametrize(
    ("warning", "archs"),
    [
        ("The 'compute_35', 'sm_35' and 'sm_37' architectures are deprecated, and may go", ["sm_35", "sm_37"]),
        ("Support for offline compilation for architectures prior to '<compute/sm/lto>_75' ends", ["sm_61", "sm_70"]),
    ],
)
def test_a_finding_carries_the_archs_that_it_is_about(read, warning, archs):
    findings = read(f"cmake -DCMAKE_CUDA_ARCHITECTURES=61;70;75\nnvcc warning : {warning}\n").findings
    assert [(finding.kind, finding.arch) for finding in findings] == [("deprecated-arch", arch) for arch in archs]


@pytest.mark.parametrize("arguments", [40, 600], ids=["long", "longer-than-a-row"])
def test_a_long_error_keeps_its_message(read, arguments):
    shape = ", ".join(f"Tile<{n}, Pad<1>>" for n in range(arguments))
    analysis = read(f'/{"dir/" * 40}a.cu(7): error: class "Gemm<{shape}>" has no member "Epilogue"\n')
    message = 'a.cu(7): error: class "Gemm<…>" has no member "Epilogue"'
    assert analysis.cause.text.endswith('has no member "Epilogue"')
    assert sum(line.endswith(message) for line in summary_lines(analysis)) == 2


def test_split_by_arch(write, tmp_path):
    split_by_arch(write(OWN), tmp_path / "logs", ["80", "sm_90a"])
    logs = {path.name: path.read_text().splitlines() for path in (tmp_path / "logs").iterdir()}
    lines = OWN.split("\n")
    assert logs == {
        "sm_80.log": [lines[n] for n in (1, 2, 3, 6)],
        "sm_86.log": [lines[n] for n in (1, 4, 5, 7)],
        "sm_90a.log": [],
    }


def test_a_spill_takes_the_arch_of_its_own_function(read):
    log = "".join(
        f"ptxas info    : Compiling entry function 'k' for '{arch}'\nptxas info    : Function properties for k\n"
        f"    0 bytes stack frame, {spill} bytes spill stores, 0 bytes spill loads\nptxas info    : Used 9 registers\n"
        for arch, spill in (("sm_80", 0), ("sm_90", 40), ("sm_100", 0))
    )
    assert brief(read(log)) == [("register-spill", "sm_90", 1, 7)]


def test_a_spill_in_a_device_function_takes_the_arch_of_its_run(read):
    function = "ptxas info    : Function properties for f\n    8 bytes stack frame, 8 bytes spill stores\n"
    kernel = "ptxas info    : Compiling entry function 'k' for '{}'\nptxas info    : Used 9 registers\n"
    runs = (kernel.format("sm_80") + function, function + kernel.format("sm_90"), function)
    log = "".join(f"ptxas info    : 0 bytes gmem\n{run}" for run in runs)
    assert [finding.arch for finding in read(log).findings] == ["sm_80", "sm_90", None]


def test_a_kernel_that_spills_both_kinds_of_register_counts_once(read):
    remark = "a.hip:4:1: remark:     {}GPRs Spill: {} [-Rpass-analysis=kernel-resource-usage]\n"
    kernels = ((4, 12), (0, 3), (5, 0), (0, 0))
    log = "".join(remark.format("S", scalar) + remark.format("V", vector) for scalar, vector in kernels)
    assert brief(read(log)) == [("register-spill", None, 3, 1)]


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("-DCUTLASS_NVCC_ARCHS=80;90", ["sm_90"]),
        ("-gencode arch=compute_80,code=sm_80", [None]),
        ("-DCUTLASS_NVCC_ARCHS='80;90a'", []),
        ("--generate-code=arch=compute_90a,code=[compute_90a,sm_90a]", []),
        ("with archs that the log does not name", []),
    ],
)
def test_dead_kernels_depend_on_the_archs(read, flags, expected):
    findings = read(f"build {flags}\n{HOPPER}{HOPPER}").findings
    assert [(f.arch, f.count) for f in findings if f.kind == "dead-kernel"] == [(arch, 1) for arch in expected]


@pytest.mark.parametrize(("year", "stale"), [(2024, True), (2021, False)])
def test_stale_epoch(read, year, stale):
    findings = read(f"setting SOURCE_DATE_EPOCH=1636416000\nCommitDate: Thu Apr 11 21:33:40 {year} -0400\n").findings
    assert bool(findings) == stale


def test_time_per_phase(read):
    summary = read(
        """
        2026-01-01T10:00:00.0Z Executing(%prep): /bin/sh
        2026-01-01T10:00:02.5Z Executing(%build): /bin/sh
        2026-01-01T10:05:02.5Z Executing(%install): /bin/sh
        2026-01-01T10:05:03.5Z Wrote: /RPMS/tiny-1-1.x86_64.rpm
    """.rstrip(" ")
    ).summary
    assert summary.phases == {"prep": 2.5, "build": 300, "install": 1}
    assert (summary.seconds, summary.packages) == (303.5, ("tiny-1-1.x86_64.rpm",))


def test_many_messages_fit_one_screen_and_none_is_lost(read):
    analysis = read("".join(f"a.c:1:1: error: bad name_{n}\n" for n in range(1000)) + "make: *** [a] Error 1\n")
    assert len(analysis.findings) == MAX_PER_RULE + 1
    assert sum(finding.count for finding in analysis.findings) == 1000
    assert len(summary_lines(analysis)) <= 50 < len(summary_lines(analysis, everything=True))
