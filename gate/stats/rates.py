"""Rates with their 95% intervals: a plain share, a corrected and an audited pass rate, and a change in pass rate.

The corrected rate is Rogan and Gladen's. Its interval holds every true rate that the three measured shares
(raw rate, sensitivity, specificity) do not rule out, so it includes the calibration's own uncertainty.
Both assume that the judge errs on the scored outputs as it did on the labelled cases. An audit assumes no such thing.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import hypot, sqrt
from statistics import NormalDist
from typing import NamedTuple

from gate.stats.kappa import share

Z_95 = NormalDist().inv_cdf(0.975)
_HALVINGS = 40


class Estimate(NamedTuple):
    """A value and its 95% interval: low <= value <= high."""

    value: float
    low: float
    high: float


class Stratum(NamedTuple):
    """A group of `size` outputs, of which people `passed` some of those `labelled`. With no label, all of it fails."""

    size: int
    passed: float
    labelled: int


class Moves(NamedTuple):
    """A group of `size` inputs, and how many in a sample of them got worse, stayed the same and got better."""

    size: int
    worse: float
    same: float
    better: float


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
) -> Estimate | None:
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
    return Estimate(min(max(float(estimate), 0.0), 1.0), low, high)


def with_sure_fails(rate: Estimate, share: float, outputs: int) -> Estimate:
    """Returns the pass rate of all the outputs, where `rate` is that of this `share` of them and the rest fail."""
    least, most = wilson_interval(share * outputs, outputs)
    value = share * rate.value
    below = hypot(share * (rate.value - rate.low), rate.value * (share - least))
    above = hypot(share * (rate.high - rate.value), rate.value * (most - share))
    return Estimate(value, max(value - below, 0), min(value + above, most) if share else most)


def audited_rate(strata: Sequence[Stratum], outputs: int) -> Estimate:
    """Returns the share that people pass, from a random sample of each stratum of these distinct outputs.

    It squares and adds the strata's Wilson intervals, and the chance in the strata's own sizes.
    """
    total = sum(each.size for each in strata)
    rates = [each.passed / each.labelled if each.labelled else 0 for each in strata]
    rate = sum(each.size * own for each, own in zip(strata, rates, strict=True)) / total
    below = above = 0.0
    for each, own in zip(strata, rates, strict=True):
        weight = each.size / total
        low, high = wilson_interval(each.passed, each.labelled) if each.labelled else (0, 0)
        between = Z_95**2 * weight * (own - rate) ** 2 / outputs
        below += (weight * (own - low)) ** 2 + between
        above += (weight * (high - own)) ** 2 + between
    return Estimate(rate, max(rate - sqrt(below), 0), min(rate + sqrt(above), 1))


def paired_change(groups: Sequence[Moves], inputs: int) -> Estimate:
    """Returns the change in pass rate over all the `inputs`. Those that are in no group have not changed.

    The interval adds half a count to each kind of move, so that a sample which lacks one does not rule it out.
    """
    value = centre = squares = variance = 0.0
    for size, worse, same, better in groups:
        weight, sampled = size / inputs, worse + same + better
        if sampled:
            value += weight * (better - worse) / sampled
        padded = sampled + 1.5
        mean = (better - worse) / padded
        centre += weight * mean
        squares += weight * mean**2
        variance += weight**2 * ((better + worse + 1) / padded - mean**2) / (padded + 1)
    margin = Z_95 * sqrt(variance + (squares - centre**2) / inputs + 2 / inputs**2)
    return Estimate(value, max(min(centre - margin, value), -1), min(max(centre + margin, value), 1))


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
