"""From generated kernels to batches, and from a batch to smaller ones."""

import re
from pathlib import Path

import pytest

from cukiln.kit.arch import Arch
from cukiln.kit.description import Description
from cukiln.kit.engine.shared_headers import END_OF_HEADERS
from cukiln.kit.recipes.cutlass import tree, units
from cukiln.kit.recipes.cutlass.catalog import nearest
from cukiln.kit.recipes.cutlass.generate import Kernel


def kernel(name, *headers):
    limits = (90, 90) if name.startswith("cutlass3x") else (50, 1024)
    includes = "".join(f'#include "{header}"\n' for header in headers)
    return Kernel(name, "", *limits, 0, f"{includes}struct {name};\n")


@pytest.fixture
def select(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tree.LIBRARY.mkdir(parents=True)
    (tree.LIBRARY / "conv_operation_3x.hpp").touch()

    def batches(*kernels):
        monkeypatch.setattr(units, "chosen_kernels", lambda description: kernels)
        return units.select(Description("cutlass", "x", "4.2", "13.0", [Arch(90, "a")], {90: 227, 100: 227}, {})).units

    return batches


def test_only_kernels_whose_headers_go_together_share_a_batch(select):
    made = select(
        kernel("cutlass3x_sm90_a", "gemm_operation_3x.hpp", "b.h"),
        kernel("cutlass3x_sm90_b", "gemm_operation_3x.hpp", "b.h"),
        kernel("cutlass3x_sm90_c", "b.h", "gemm_operation_3x.hpp"),
        kernel("cutlass3x_sm90_d", "conv_operation_3x.hpp"),
        kernel("cutlass_simt_e", "gemm_operation.h", "gemm_operation_3x.hpp"),
        kernel("cutlass_simt_f", "conv2d_operation.h"),
        kernel("cutlass_simt_g", "conv2d_operation.h", "unheard_of.h"),
    )
    assert sorted("".join(sorted(name[-1] for name in unit.kernels)) for unit in made) == ["ab", "c", "d", "ef", "g"]


@pytest.mark.parametrize(
    ("header", "fixed"), [("", True), ("op_args.problem_count = arguments->problem_count;", False)]
)
def test_a_grouped_gemm_is_fixed_where_the_library_forgets_its_groups(select, header, fixed):
    (tree.LIBRARY / "gemm_operation.h").write_text(header)
    text = 'manifest.append(new GemmGroupedOperation<\n    cutlass::gemm::device::GemmGrouped<g>\n  >("g"));'
    (batch,) = select(kernel("g")._replace(text=text), kernel("h"))
    source = Path(batch.source).read_text()
    assert (text not in source) == fixed
    assert ("struct Counted : cutlass::gemm::device::GemmGrouped<g> {" in source) == fixed
    assert ('GemmGroupedOperation<Counted>("g"));' in source) == fixed


@pytest.mark.parametrize(("call", "fixed"), [("", True), ("UpdateFusionArgs<T>::update_(a, b);", False)])
def test_a_convolution_is_fixed_where_the_library_forgets_alpha_and_beta(select, call, fixed):
    header = f"struct UpdateFusionArgs {{ Status update_(); }};\n{call}\nout_args.mainloop.ptr_A = a;"
    (tree.LIBRARY / "conv_operation_3x.hpp").write_text(header)
    _, batch = sorted(select(kernel("cutlass3x_sm90_c", "conv_operation_3x.hpp")), key=lambda unit: unit.kernels)
    (included,) = set(re.findall(r'#include "(.*)"', Path(batch.source).read_text()))
    assert (included != "conv_operation_3x.hpp") == fixed
    if fixed:
        copy = Path(batch.source).with_name(included).read_text()
        assert 0 < copy.index("::update_(scalars, in_args)") < copy.index("kErrorNotSupported") < copy.index("ptr_A")


@pytest.mark.parametrize(("given", "fixed"), [("stride_A", True), ("stride_act", False)])
def test_a_dgrad_is_fixed_where_the_library_gives_it_the_wrong_strides(select, given, fixed):
    header = f"to_strides(config.stride_a, 4); config.layout_a(conv_kind); shape(/* stride_act   = */ {given});"
    (tree.LIBRARY / "conv_operation_3x.hpp").write_text(header)
    select(kernel("cutlass3x_sm90_c", "conv_operation_3x.hpp"))
    copies = [path.read_text() for path in Path().rglob("convolution-*.hpp")]
    assert len(copies) == fixed
    assert all("kDgrad ? config.stride_c" in copy and "config.layout_activations;" in copy for copy in copies)


def test_the_host_sees_the_same_headers_in_all_batches_of_older_kernels(select):
    made = select(
        kernel("a", "gemm_operation.h"),
        kernel("b", "conv2d_operation.h")._replace(min_capability=90, max_capability=90),
    )
    starts = [Path(unit.source).read_text().partition(END_OF_HEADERS)[0] for unit in made]
    assert len(starts) == 2
    assert starts[0] == starts[1]
    assert all(f'#include "{name}_operation.h"' in starts[0] for name in ("gemm", "conv2d"))


def test_halving_a_batch_ends_at_each_kernel_alone(select):
    names = [f"cutlass_simt_{letter}" for letter in "abcde"]
    (batch,) = select(*(kernel(name, "gemm_operation.h") for name in names))

    def smallest(unit):
        return [leaf for half in units.halves(unit) for leaf in smallest(half)] or [unit]

    leaves = smallest(batch)
    assert sorted(leaf.kernels for leaf in leaves) == [[], *([name] for name in names)]  # the first: the reductions
    whole, *parts = (Path(unit.source).read_text().split(f"{END_OF_HEADERS}\n#endif\n") for unit in (batch, *leaves))
    assert {start for start, _ in parts} == {whole[0]}
    assert "".join(kernels for _, kernels in parts) == whole[1]
    assert all(leaf.archs == batch.archs and leaf.seconds < batch.seconds for leaf in leaves)


@pytest.mark.parametrize(
    ("pattern", "index"), [("sm90*dgard", 1), ("SGEMM", 2), ("cutlass_simt_sgem_64x64", 3), ("sm90*gemm*e9m9", 0)]
)
def test_the_nearest_name_comes_first(pattern, index):
    names = [
        "cutlass3x_sm90_tensorop_gemm_f16_f16_64x64x32",
        "cutlass3x_sm90_tensorop_dgrad_f16nhwc_f16nhwc_64x64x32",
        "cutlass_simt_sgemm_32x32_nn",
        "cutlass_simt_sgemm_64x64_8x2_nn",
    ]
    assert nearest(pattern, names)[0] == names[index]
