"""Which timings differ: Yuen's test on the logarithms of round times, then Benjamini and Hochberg's correction.

Launches within one process share its clocks and memory placement, so they are not independent. The unit is a round:
one sample from one process.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

from cukiln.compare.model import TimingVerdict
from cukiln.errors import MachineError

MIN_EFFECT = 0.02
FDR = 0.01
MIN_ROUNDS = 3
_TRIM_EVERY = 7  # of this many rounds, the fastest and the slowest are set aside
_NOISE_FLOOR = 5e-4  # equal samples come from the timer's resolution, and do not mean that there is no noise
_LAUNCH_DRIFT = 1e-4  # milliseconds; launch overhead drifts between runs, which the rounds of one run do not show


class Estimate(NamedTuple):
    before: float
    after: float
    effect: float
    low: float
    high: float
    q: float
    verdict: TimingVerdict


class _Side(NamedTuple):
    mean: float
    variance: float  # of the mean
    freedom: int

    @property
    def drift(self) -> float:
        """The variance that more rounds do not reduce."""
        return (_LAUNCH_DRIFT / max(math.exp(self.mean), _LAUNCH_DRIFT)) ** 2


def _side(samples: Sequence[float]) -> _Side:
    logs, cut = sorted(map(math.log, samples)), len(samples) // _TRIM_EVERY
    kept = logs[cut : len(logs) - cut]
    winsorized = [kept[0]] * cut + kept + [kept[-1]] * cut
    centre = sum(winsorized) / len(logs)
    variance = sum((value - centre) ** 2 for value in winsorized) / (len(kept) * (len(kept) - 1))
    return _Side(sum(kept) / len(kept), max(variance, _NOISE_FLOOR**2 / len(kept)), len(kept) - 1)


def _ratio(logarithm: float) -> float:
    return math.expm1(min(logarithm, 100))


def estimate_all(
    pairs: Sequence[tuple[Sequence[float], Sequence[float]]], min_effect: float = MIN_EFFECT, fdr: float = FDR
) -> list[Estimate]:
    """Test pairs of samples, correcting for multiple comparisons. Each side must have MIN_ROUNDS or more."""
    if not pairs:
        return []
    try:
        from scipy import special, stats
    except ImportError:
        raise MachineError("comparing timings needs scipy", "pip install scipy") from None
    sides = [(_side(before), _side(after)) for before, after in pairs]
    errors = [math.sqrt(a.variance + a.drift + b.variance + b.drift) for a, b in sides]
    freedoms = [
        error**4 / (a.variance**2 / a.freedom + b.variance**2 / b.freedom)
        for (a, b), error in zip(sides, errors, strict=True)
    ]
    scores = [abs(b.mean - a.mean) / error for (a, b), error in zip(sides, errors, strict=True)]
    q_values = stats.false_discovery_control(2 * stats.t.sf(scores, freedoms))
    margins = special.stdtrit(freedoms, 0.975) * errors

    estimates = []
    for (a, b), q, margin in zip(sides, q_values, margins, strict=True):
        shift = b.mean - a.mean
        verdict: TimingVerdict = "same"
        if abs(shift) >= math.log1p(min_effect) and shift:
            verdict = "unsure" if q > fdr else "slower" if shift > 0 else "faster"
        interval = _ratio(shift - margin), _ratio(shift + margin)
        estimates.append(Estimate(math.exp(a.mean), math.exp(b.mean), _ratio(shift), *interval, float(q), verdict))
    return estimates
