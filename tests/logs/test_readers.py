"""Documents of the four run-time formats, unlike the reference ones."""

import pytest


def matmul(device, shape, *rest):
    lines = ["---- MATMUL GPU execution started ----", f"MxNxK: {shape}", f"Device:  {device}"]
    lines += ["Data types: A= bfloat16  B= bfloat16  C= float32", *rest]
    return "".join(f"INFO::: {line}\n" for line in lines)


def test_max_trace(read):
    analysis = read(
        matmul("NVIDIA B200", "8x64x32", "Executing: vendor BLAS fallback")
        + matmul("NVIDIA H200", "8x64x32", "------ Dispatching to sm90 ------")
        + matmul("AMD Instinct MI300X", "1x2x3", "Executing: Naive MATMUL kernel") * 2
        + matmul("Some Future GPU", "4x4x4", "Executing: Vendor BLAS")
        + "[OP] LAUNCH softmax [id=7] target=gpu:0\n"
    )
    assert [(f.kind, f.arch, f.count) for f in analysis.findings] == [
        ("vendor-fallback", "sm_100", 1),
        ("naive-fallback", "gfx942", 2),
        ("vendor-fallback", None, 1),
        ("op-not-completed", None, 1),
    ]
    data = analysis.documents[0].data
    assert (data["matmuls"], data["fallbacks"], data["shapes"][1]["types"]) == (5, 4, "bfloat16/float32")


def test_a_long_trace_is_counted_once_across_blocks(read):
    ops = "".join(f"[OP] LAUNCH add [id={n}] target=gpu:0\n[OP] COMPLETE add [id={n}]\n" for n in range(20_000))
    data = read(ops).documents[0].data
    assert (data["launches"], data["completions"]) == (20_000, 20_000)


def test_rocroller_markdown(read):
    report = """
        # Performance Report for gfx90a
        ```diff
        -  12.50% | p=1.0000e-03
        \t| 1. GEMM(M: 64, N: 32, K: 16, alpha: 2)| solution
        +   0.50% | p=2.0000e-02
        ```
        # Resource Report for gfx90a
        + VGPR: 64 -> 60 (-4) | LDS: 2048 -> 1024 bytes (-1024)
        - LDS: 0 -> 512 bytes (+512)
        # Code Coverage Report for gfx90a
        |Lines|100|10|12|-2|90.00%|88.00%|2.00%|
    """
    analysis = read(report * 2)  # a page can show a comment twice
    assert [(f.kind, f.severity, f.arch, f.count) for f in analysis.findings] == [
        ("timing-regression", "warning", "gfx90a", 1),
        ("resource-increase", "warning", "gfx90a", 1),
        ("timing-improvement", "note", "gfx90a", 1),
        ("resource-decrease", "note", "gfx90a", 1),
    ]
    assert analysis.findings[0].sources == ("GEMM(M: 64, N: 32, K: 16)",)
    assert analysis.documents[0].data["targets"]["gfx90a"]["coverage"]["lines"] == {"percent": 90, "change": 2}


def test_ipu_profile(read):
    analysis = read("""
        epoch=0 next=0 compute=0..100 span=100 occupancy=99.00% tiles=4 work=1
          barrier=0..100 lateTile=1 exchangeOccupancy=10.00%
        epoch=1 next=end compute=100..1000 span=900 occupancy=20% tiles=2 work=1
          barrier=100..1000 lateTile=3 exchangeOccupancy=99.00%
          late tile: operation.4 softmax 200..1000
    """)
    assert [(f.kind, f.line, f.sources) for f in analysis.findings] == [
        ("low-occupancy", 3, ("softmax",)),
        ("late-tile", 3, ("softmax",)),
    ]
    assert analysis.documents[0].data["end_cycle"] == 1000


def module(file, shape, attributes=""):
    return f"""
        #loc = loc("{file}":1:0)
        module {attributes}{{
          tt.func public @scale(%x: !tt.ptr<f32> loc(#loc)) {{
            %0 = tt.make_tensor_ptr %x, [%a], [%b], [%c] {{order = array<i32: 0>}} : <tensor<{shape}xf32>> loc(#loc3)
            %1 = tt.make_tensor_ptr %x, [%a], [%b], [%c] {{order = array<i32: 0>}} : <tensor<8x8xf32>> loc(#loc4)
          }}
        }} loc(#loc)
        #loc1 = loc("library.py":9:9)
        #loc2 = loc("{file}":20:4)
        #loc3 = loc(callsite(#loc1 at #loc2))
        #loc4 = loc(#loc4)
    """


def test_each_module_has_its_own_locations(read):
    cuda = 'attributes {ttg.target = "cuda:90"} '
    analysis = read(module("one.py", "1x1x8x8") + module("two.py", "4x8x8") + module("three.py", "1x8x8", cuda))
    assert [(f.severity, f.sources) for f in analysis.findings] == [
        ("warning", ("one.py:20:4",)),
        ("note", ("two.py:20:4",)),
    ]
    last = analysis.documents[0].data["modules"][2]
    assert (last["arch"], [p["source"] for p in last["block_pointers"]]) == ("sm_90", ["three.py:20:4", None])


def test_a_diagnostic_resolves_to_its_source(read):
    analysis = read(module("one.py", "8x8") + "    loc(#loc3): error: 'tt.load' op has a bad mask\n")
    assert analysis.cause.kind == "mlir-error"
    assert ("one.py:20:4",) in [finding.sources for finding in analysis.findings]


@pytest.mark.parametrize("joint", ["\n", " "])
def test_the_code_that_a_test_expects_is_not_code(read, joint):
    expected = """
        // CHECK: module {
        // CHECK-LABEL: tt.func public @expected
        // CHECK: %9 = tt.make_tensor_ptr %x, [%a], [%b], [%c] : <tensor<1x8x8xf32>>
    """
    analysis = read(joint.join((expected + module("one.py", "8x8")).split("\n")).encode())
    [only] = analysis.documents[0].data["modules"]
    assert (only["kernels"], len(only["block_pointers"]), analysis.findings) == (["scale"], 2, ())


def test_ipu_phases_keep_their_numbers_in_any_order(read):
    rows = (("5", 500, 900), ("end", 900, 910), ("4", 400, 500))
    table = "".join(f"epoch=0 next={name} compute={start}..{end} occupancy=9% tiles=1\n" for name, start, end in rows)
    data = read(table).documents[0].data
    assert [(phase["index"], phase["line"]) for phase in data["phases"]] == [(4, 3), (5, 1), (6, 2)]
    assert data["longest_phase"] == 5
