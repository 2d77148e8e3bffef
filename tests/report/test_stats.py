"""The flagging rule, on simulated rounds."""

import math
import random
import sys

import pytest
from scipy import stats

from cukiln.errors import MachineError
from cukiln.report.stats import estimate_all

RUNS = 100


def simulate(noise, spreads, slowdown=0.0):
    """Ten rounds of each timing. A round's process shifts all of them at once, and now and then one is disturbed."""
    shared = [noise.gauss(0, min(spreads)) for _ in range(10)]
    run = [
        [math.exp(shift + noise.gauss(0, spread)) * (1.3 if noise.random() < 0.01 else 1) for shift in shared]
        for spread in spreads
    ]
    run[0] = [sample * (1 + slowdown) for sample in run[0]]
    return run


def flagged(before, after, **options):
    estimates = estimate_all(list(zip(before, after, strict=True)), **options)
    return {index: one.verdict for index, one in enumerate(estimates) if one.verdict in ("slower", "faster")}


@pytest.mark.parametrize("spreads", [[0.003] * 100, [0.03] * 100, [0.003, 0.01, 0.1] * 30, [0.05]])
@pytest.mark.parametrize("min_effect", [0, 0.02])
def test_a_build_against_itself_is_flagged_in_at_most_one_run_of_twenty(spreads, min_effect):
    noise = random.Random(1)
    runs = (flagged(simulate(noise, spreads), simulate(noise, spreads), min_effect=min_effect) for _ in range(RUNS))
    assert sum(map(bool, runs)) <= RUNS // 20


def test_one_slowdown_of_three_percent_is_found_among_a_hundred_timings():
    noise, spreads = random.Random(2), [0.004] * 100
    found = [flagged(simulate(noise, spreads), simulate(noise, spreads, 0.03)) for _ in range(RUNS)]
    assert found.count({0: "slower"}) >= RUNS * 0.95


def test_a_sure_but_small_change_is_not_flagged_and_a_large_but_noisy_one_is_unsure():
    small, noisy, fast = estimate_all([([1] * 5, [1.01] * 5), ([1, 1.3, 0.8], [1.1, 1.5, 0.9]), ([1] * 5, [0.9] * 5)])
    assert (small.verdict, noisy.verdict, fast.verdict) == ("same", "unsure", "faster")
    assert small.q < 1e-6
    assert fast.low < fast.effect == pytest.approx(-0.1)


def test_the_test_is_scipys_trimmed_t_test():
    before, after = simulate(random.Random(3), [0.02, 0.03], 0.03)
    expected = stats.ttest_ind(*([*map(math.log, side)] for side in (before, after)), equal_var=False, trim=0.1)
    assert estimate_all([(before, after)])[0].q == pytest.approx(expected.pvalue)


def test_only_timings_need_scipy(monkeypatch):
    monkeypatch.setitem(sys.modules, "scipy", None)
    assert estimate_all([]) == []
    with pytest.raises(MachineError, match=r"cukiln\[stats\]"):
        estimate_all([([1, 1, 1], [1, 1, 1])])
