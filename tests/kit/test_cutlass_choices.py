import itertools
import random

import pytest

from cukiln.kit.arch import Arch
from cukiln.kit.description import Description
from cukiln.kit.recipes.cutlass.batches import MAX_MEMORY, MAX_SECONDS, estimate, form_batches
from cukiln.kit.recipes.cutlass.generate import Kernel, matches
from cukiln.kit.recipes.cutlass.targets import Targets

SPECIAL = {"90a", "100a", "100f", "103a", "103f", "120a", "120f"}
SIMT = Kernel("cutlass_simt_sgemm", "", 50, 1024, 16, "")
VOLTA = Kernel("cutlass_tensorop_h884gemm", "", 70, 75, 48, "")
AMPERE = Kernel("cutlass_tensorop_h16816gemm", "", 80, 1024, 72, "")
ROOMY = AMPERE._replace(shared_memory=144)
HOPPER = Kernel("cutlass3x_sm90_tensorop_gemm_f16", "", 90, 90, 0, "")
BLACKWELL = Kernel("cutlass3x_sm100_tensorop_gemm_f16", "", 100, 110, 0, "")
INTEGER = BLACKWELL._replace(name="cutlass3x_sm100_tensorop_gemm_s8_s8")
SPARSE_FP4 = BLACKWELL._replace(name="cutlass3x_sm100_bssptensorop_spgemm_ue4m3xe2m1_ue4m3xe2m1_f32")
SPARSE_FP8 = BLACKWELL._replace(name="cutlass3x_sm100_bssptensorop_spgemm_ue8m0xe4m3_ue8m0xe4m3_f32_void_ue8m0xe2m1_")
GEFORCE_SPARSE_FP4 = Kernel("cutlass3x_sm120_bssptensorop_spgemm_ue4m3xe2m1_ue4m3xe2m1_f32", "", 120, 121, 0, "")


@pytest.fixture
def shared_memory(rendered):
    return Description.read(rendered() / "build.json").shared_memory


@pytest.mark.parametrize(
    ("kernel", "requested", "compiled"),
    [
        (SIMT, "52 86 90a", "52 86+PTX 90a"),
        (SIMT, "75 86-real", "75 86-real"),
        (SIMT, "75+PTX 86 90-virtual", "75+PTX 86 90-virtual"),
        (VOLTA, "61 75 86", "75+PTX"),
        (AMPERE, "75 86 90", "86 90+PTX"),
        (ROOMY, "80 86 90a 120", "80+PTX 90a"),
        (HOPPER, "89 90 100", "90a"),
        (HOPPER, "90+PTX 90a", "90a"),
        (BLACKWELL, "90 100 120", "100f"),
        (BLACKWELL, "100a 107a", "100a"),
        (INTEGER, "100 103", "100a"),
        (INTEGER, "100f", ""),
        (SPARSE_FP4, "100 103", "100a 103a"),
        (SPARSE_FP8, "100 103", "100f 103f"),
        (GEFORCE_SPARSE_FP4, "100 120", "120a"),
        (BLACKWELL._replace(max_capability=130), "100 120", "100f"),
        (BLACKWELL._replace(withheld=(103,)), "100 103", "100f"),
        (Kernel("cutlass3x_sm103_newtensorop_gemm", "", 103, 103, 0, ""), "103", "103a"),
    ],
)
def test_a_kernel_is_compiled_only_where_it_works(shared_memory, kernel, requested, compiled):
    chosen = Targets(shared_memory, SPECIAL, True).choose(kernel, [Arch.of(arch) for arch in requested.split()])
    assert " ".join(map(str, chosen)) == compiled


def test_a_promotion_says_which_gpus_it_loses(shared_memory):
    assert Targets(shared_memory, SPECIAL, True).judge(BLACKWELL, Arch(100)).reason == "runs on the same GPUs"
    assert Targets(shared_memory, SPECIAL, False).judge(BLACKWELL, Arch(100)) == (
        Arch(100, "a"),
        "loses sm_103, sm_107",
    )


def test_filters_match_parts_in_order():
    assert matches("s16816*nn", "cutlass_s16816gemm_nn_align8")
    assert not matches("nn*s16816", "cutlass_s16816gemm_nn_align8")


NAMES = [
    f"cutlass3x_sm90_tensorop_gemm_{a}_{b}_f32_{d}_{d}_{tile}_1x2x1_0_{layout}_align16_{schedule}"
    for a, b, d, tile, layout, schedule in itertools.product(
        ["e4m3", "e5m2"],
        ["e4m3", "e5m2"],
        ["f16", "bf16", "f32"],
        ["64x128x128", "128x128x128"],
        ["tnn", "ntn"],
        ["pingpong_epi_tma", "cooperative_epi_tma", "cooperative_epi_nosmem"],
    )
]


def test_batches_fit_their_limits_and_ignore_order():
    batches = form_batches(NAMES)
    assert sorted(name for batch in batches for name in batch) == sorted(NAMES)
    assert all(seconds <= MAX_SECONDS and memory <= MAX_MEMORY for seconds, memory in map(estimate, batches))
    assert form_batches(random.Random(1).sample(NAMES, len(NAMES))) == batches


def test_kernels_that_differ_only_in_operand_types_share_a_batch():
    homes = {name: index for index, batch in enumerate(form_batches(NAMES)) for name in batch}
    assert len(set(homes.values())) > 1
    assert all(home == homes[name.replace("e5m2", "e4m3")] for name, home in homes.items())


def test_a_new_kernel_mostly_changes_one_old_batch_and_never_many():
    after = set(map(tuple, form_batches(NAMES)))
    others = ([name for name in NAMES if name != new] for new in NAMES)
    changed = sorted(len(set(map(tuple, form_batches(names))) - after) for names in others)
    assert changed[len(changed) * 9 // 10] == 1
    assert changed[-1] <= 3 < len(after)


def test_what_is_left_over_of_unlike_shapes_shares_a_batch():
    """Halving alone gives 17 batches here, some of them one shape."""
    names = [f"cutlass3x_sm90_tensorop_gemm_f16_f16_f32_f16_f16_{m}x64x64_1x1x1_0_tnn_epi_nosmem" for m in range(60)]
    assert len(form_batches(names)) <= 14


HALF_TYPES = ["f16_f16_f16_f16_f16", "f16_f16_f32_f16_f16", "f16_f16_f32_f32_f32"]
HALF_TYPES += ["bf16_bf16_f32_bf16_bf16", "bf16_bf16_f32_f32_f32"]
NO_C_TYPES = ["{}_{}_{}_void_{}".format(*types.split("_")[:4]) for types in HALF_TYPES]
TWO_STAGED = ["pingpong_epi_tma", "stream_k_cooperative_epi_tma"]
UNSTAGED = ["epi_nosmem", "cooperative_epi_nosmem", "pingpong_epi_nosmem"]


def early(types, schedules):
    return [
        f"cutlass3x_sm90_tensorop_s64x128x16gemm_{one}_128x128x64_2x1x1_0_nnn_align8_{schedule}"
        for one, schedule in itertools.product(types, schedules)
    ]


@pytest.mark.parametrize(
    ("names", "peak"),  # of cicc 12.6 on CUTLASS 3.5, in MiB
    [
        (early(HALF_TYPES, [*TWO_STAGED, *UNSTAGED[:2]]), 6111),
        (early(HALF_TYPES, ["cooperative_epi_tma", *UNSTAGED]) + early(NO_C_TYPES, ["cooperative_epi_tma"]), 5079),
    ],
)
def test_the_memory_estimate_is_within_a_tenth_of_the_measured_peak(names, peak):
    assert estimate(names)[1] == pytest.approx(peak, rel=0.1)
    assert (len(form_batches(names)) > 1) == (peak > 1.1 * MAX_MEMORY)
