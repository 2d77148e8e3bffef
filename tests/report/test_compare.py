import json
import re

import pytest
from markdown_it import MarkdownIt
from msgspec.structs import replace

from cukiln.common.findings import Finding
from cukiln.compare.run import compare_runs
from cukiln.compare.view import comparison_markdown
from cukiln.results.model import PackageFile, Timing


def warning(text, line=1, severity="warning"):
    return Finding(kind="spill", severity=severity, text=text, arch="sm_90a", line=line)


def listed(comparison):
    return [(change.kind, change.worse, change.kernel) for change in comparison.changes]


@pytest.fixture
def changed(make):
    k = make.kernel
    same = [k("cutlass_same"), k("cutlass_same", "sm_80")]
    old = [k(f"cutlass_{name}") for name in ("lost", "dies", "spills", "lean", "grows", "jit")]
    new = [
        k("cutlass_new"),
        k("cutlass_dies", dead=True, dead_reason="only traps", digest="1"),
        k("cutlass_spills", stack=32, digest="2"),
        k("cutlass_lean", registers=40, digest="3"),
        k("cutlass_grows", size=1500, digest="4"),
        k("cutlass_jit", code="ptx", registers=None, size=9000, digest="5"),
    ]
    return (
        make.cell("a", same + old, findings=(warning("a.cu:10: old"), warning("fixed"))),
        make.cell("b", same + new, findings=(warning("a.cu:12: old", 7), warning("fresh"), warning("x", 1, "note"))),
    )


def test_changes_come_worst_first(changed):
    comparison = compare_runs(*changed)
    assert listed(comparison) == [
        ("dead", True, "cutlass_dies"),
        ("lost", True, "cutlass_jit"),
        ("lost", True, "cutlass_lost"),
        ("findings", True, None),
        ("spills", True, "cutlass_spills"),
        ("size", True, "cutlass_grows"),
        ("registers", False, "cutlass_lean"),
        ("added", False, "cutlass_new"),
        ("fixed", False, None),
    ]
    counts = [(row.arch, row.added, row.lost, row.identical, row.changed) for row in comparison.archs]
    assert counts == [("sm_80", 0, 0, 1, 0), ("sm_90a", 1, 1, 1, 5)]


@pytest.mark.parametrize(
    ("options", "code"),
    [("", 0), ("any", 1), ("slower,registers", 0), ("slower,spills", 1), ("sloer", 2)],
)
def test_fail_on_gates_only_what_got_worse(cukiln, changed, options, code):
    assert cukiln("compare", *changed, "--fail-on", options).exit_code == code


def test_a_run_equals_itself(cukiln, changed):
    done = cukiln("compare", changed[1].parent, changed[1].parent, "--fail-on", "any", "--json")
    assert (done.exit_code, json.loads(done.stdout)["changes"]) == (0, [])


def test_two_cells_pair_whatever_their_ids_and_anonymous_namespaces(make, cukiln):
    def cell(cuda, path_hash, seconds, cached=False):
        symbol = f"_ZN19_GLOBAL__N_{path_hash}5sgemmEi"

        kernels = [replace(make.kernel("x", "sm_80"), name=symbol)]
        timings = (Timing("CUDA sm_80 a.cu", 0, 1, seconds, 1, cached), Timing("CUDA sm_80a b.cu", 0, 1, 99, 1))
        return make.cell("a", kernels, f"cu{cuda}-fat-el9", timings=timings)

    first = cell("12.9", "1234abcd", 10)
    output = cukiln("compare", first, cell("13.0", "ffff0000", 12)).stdout
    assert re.search(r"Nothing flagged.*cu12.9-fat-el9 → cu13.0-fat-el9 .* 1 of 1 .* 10.0 s → 12.0 s", output, re.S)
    assert compare_runs(first, cell("13.1", "00001111", 0.1, cached=True)).archs[0].after.compile_seconds is None


def test_cells_that_fail_come_and_go(make):
    size = [(PackageFile("a.rpm", size, ""),) for size in (100, 200)]
    make.cell("a", [make.kernel("cutlass_a")], "cu13.0-fat-el9")
    make.cell("b", id="cu13.0-fat-el9", status="failed", error="it broke", audit=None)
    make.cell("a", id="cu13.0-fat-el8")
    make.cell("b", id="cu13.0-fat-el10")
    make.cell("a", id="cu12.9-fat-el9", packages=size[0])
    make.cell("b", id="cu12.9-fat-el9", packages=size[1])
    assert [(one.kind, one.cell, one.text) for one in compare_runs(make.root / "a", make.root / "b").changes] == [
        ("failed", "cu13.0-fat-el9", "now fails: it broke"),
        ("lost", "cu13.0-fat-el8", "the cell is gone"),
        ("size", "cu12.9-fat-el9", "packages 100 bytes → 200 bytes (+100%)"),
        ("added", "cu13.0-fat-el10", "a new cell"),
    ]


def test_bad_input_names_its_cause(make, cukiln):
    for run, distro in (("a", "el8"), ("a", "el9"), ("b", "el10")):
        make.cell(run, id=f"cu13.0-fat-{distro}")
    for other, words in ((make.root / "b", "share no cell"), (make.root, "contains no result.json")):
        done = cukiln("compare", make.root / "a", other)
        assert (done.exit_code, words in done.stderr) == (2, True)


@pytest.fixture
def timed(make):
    """The GPU runs the sm_90a code, where only cutlass_a's differs."""
    kernels = [make.kernel("cutlass_b"), make.kernel("cutlass_a", "sm_80")]
    a, b = (make.cell(run, [*kernels, make.kernel("cutlass_a", digest=run)]) for run in "ab")
    make.bench(a, {"cutlass_a": 1, "cutlass_b": 2, "cutlass_c": 1, "cutlass_d": 1})
    return a, b


def test_timings_and_wrong_results(make, timed):
    make.bench(timed[1], {"cutlass_a": 1.03, "cutlass_b": 1.9, "cutlass_c": 1, "cutlass_d": "incorrect"}, seed=1)
    comparison = compare_runs(*timed)
    assert listed(comparison) == [
        ("wrong", True, "cutlass_d"),
        ("slower", True, "cutlass_a"),
        ("faster", False, "cutlass_b"),
    ]
    assert [("identical SASS" in one.text, one.arch) for one in comparison.changes[1:]] == [
        (False, "sm_90a"),
        (True, "sm_90a"),
    ]
    assert listed(compare_runs(*timed, min_effect=0.1)) == [("wrong", True, "cutlass_d")]


@pytest.mark.parametrize(
    ("options", "note"),
    [
        ({"gpu": "NVIDIA H200"}, "are not compared"),
        ({"inputs": "2"}, "earlier build"),
        ({"rounds": 2}, "under 3 rounds"),
    ],
)
def test_timings_that_cannot_be_compared_are_not(make, timed, options, note):
    make.bench(timed[1], {"cutlass_a": 5}, **options)
    comparison = compare_runs(*timed)
    assert not comparison.timings
    assert note in " ".join(comparison.notes)


def test_markdown_fits_a_comment_and_counts_what_it_leaves_out(make):
    names = [f"cutlass_{'x' * 90}_{number}" for number in range(3000)]
    before = make.cell("a", [make.kernel(name) for name in ["cutlass_lost", *names]])
    text = comparison_markdown(compare_runs(before, make.cell("b", [make.kernel(n, registers=99) for n in names])))
    assert 50_000 < len(text.encode()) < 65_536
    assert text.index("cutlass_lost") < text.index("**registers**")
    assert f"Left out: registers ({3000 - text.count('**registers**'):,})" in text


def test_text_stays_text(make, cukiln):
    hostile = "`` | <img src=x> [a](b) @all \\| `\n# title \x1b[2J ##[error]"
    runs = make.cell("a"), make.cell("b", findings=(warning(hostile),))
    tokens = MarkdownIt().enable("table").parse(cukiln("compare", *runs, "--markdown").stdout)
    assert [token.type for token in tokens].count("heading_open") == 1
    (holder,) = (child for token in tokens for child in token.children or () if "img" in child.content)
    assert holder.type == "code_inline"
    assert "# title" in holder.content
    assert not re.search(r"\x1b|##\[|\n#", cukiln("compare", *runs, color=True).stdout)
