"""Rates with their 95% intervals: a plain share, and a pass rate corrected for the judge's known errors.

The corrected rate is Rogan and Gladen's. Its interval holds every true rate that the three measured shares
(raw rate, sensitivity, specificity) do not rule out, so it includes the calibration's own uncertainty.
Both assume that the judge errs on the scored outputs as it did on the labelled cases.
"""

from dataclasses import dataclass
from math import hypot, sqrt
from statistics import NormalDist

from gate.stats.kappa import share

Z_95 = NormalDist().inv_cdf(0.975)
_HALVINGS = 40


@dataclass(frozen=True)
class CorrectedRate:
    """The share that people would pass, and its 95% interval: 0 <= low <= rate <= high <= 1."""

    rate: float
    low: float
    high: float


@dataclass(frozen=True)
class _Share:
    """A measured share, and how far its 95% interval reaches below and above it."""

    value: float
    below: float
    above: float

    @classmethod
    def of(cls, count: float, total: float) -> "_Share":
        # Agresti and Coull's interval. Wilson's is too short after one miss in ten, which would flatter a release.
        value = count / total
        padded_total = total + Z_95**2
        centre = (count + Z_95**2 / 2) / padded_total
        margin = Z_95 * sqrt(centre * (1 - centre) / padded_total)
        return cls(value, value - max(centre - margin, 0), min(centre + margin, 1) - value)

    def rest(self) -> "_Share":
        return _Share(1 - self.value, self.above, self.below)


def wilson_interval(successes: float, total: float) -> tuple[float, float]:
    """Returns Wilson's score interval. With no trials nothing is known, so it is (0, 1)."""
    if not 0 <= successes <= total:
        raise ValueError(f"{successes} of {total} is not a share: the count must be from 0 to the total.")
    if total == 0:
        return 0.0, 1.0
    failures = total - successes
    centre = (successes + Z_95**2 / 2) / (total + Z_95**2)
    margin = Z_95 * sqrt(successes * failures / total + Z_95**2 / 4) / (total + Z_95**2)
    low = centre - margin if successes else 0.0
    high = centre + margin if failures else 1.0
    return low, high


def corrected_pass_rate(
    passed: int, scored: int, true_passes: float, human_passes: float, true_fails: float, human_fails: float
) -> CorrectedRate | None:
    """Corrects `passed` of `scored` by the calibration's sensitivity and specificity.

    The judge passed `true_passes` of the `human_passes` cases that people passed, and failed
    `true_fails` of the `human_fails` that they failed. `low` never rises with fewer `passed`,
    more `true_passes` or fewer `true_fails`.

    None when nothing was scored, when people passed or failed no case, or when the 95% interval of
    sensitivity + specificity - 1 reaches zero: the correction divides by that figure.
    """
    counts = [(passed, scored), (true_passes, human_passes), (true_fails, human_fails)]
    if not all(0 <= count <= total for count, total in counts):
        raise ValueError(f"Each count must be from 0 to its total, but the pairs are {counts}.")
    if not (scored and human_passes and human_fails):
        return None
    raw = _Share.of(passed, scored)
    sensitivity = _Share.of(true_passes, human_passes)
    specificity = _Share.of(true_fails, human_fails)
    if sensitivity.value + specificity.value - 1 <= hypot(sensitivity.below, specificity.below):
        return None

    wrongly_passed = 1 - share(true_fails, human_fails)
    estimate = (share(passed, scored) - wrongly_passed) / (share(true_passes, human_passes) - wrongly_passed)
    # No judge proves more than people passing every output would.
    ceiling = wilson_interval(scored, scored)[0]
    low = _lowest_rate(raw, sensitivity, specificity.rest(), ceiling)
    high = 1 - _lowest_rate(raw.rest(), specificity, sensitivity.rest(), ceiling)
    return CorrectedRate(min(max(float(estimate), 0.0), 1.0), low, high)


def _lowest_rate(raw: _Share, rightly_passed: _Share, wrongly_passed: _Share, ceiling: float) -> float:
    """Returns the lowest true rate, up to `ceiling`, at which this judge could still give so high a raw rate.

    The three intervals are combined as in Newcombe's interval for a difference. `reach` is
    convex in the rate, so from below the raw rate it crosses it once at most.
    """

    def reach(rate: float) -> float:
        expected = rate * rightly_passed.value + (1 - rate) * wrongly_passed.value
        return expected + hypot(rate * rightly_passed.above, (1 - rate) * wrongly_passed.above, raw.below)

    if reach(0) >= raw.value:
        return 0.0
    low, high = 0.0, ceiling
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        if reach(middle) < raw.value:
            low = middle
        else:
            high = middle
    return low
