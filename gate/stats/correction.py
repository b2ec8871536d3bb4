"""A pass rate corrected for the judge's known errors.

The estimate is Rogan and Gladen's. The interval is Lang and Reiczigel's, which Lee et al. apply to
LLM judges in arXiv 2511.21140. Both assume that the judge errs on the scored outputs as it did on
the labelled cases.
"""

from dataclasses import dataclass
from fractions import Fraction
from math import sqrt

from gate.stats.proportion import Z_95, wilson_interval


@dataclass(frozen=True)
class CorrectedRate:
    """The share that people would pass, and its 95% interval: 0 <= low <= rate <= high <= 1."""

    rate: float
    low: float
    high: float


def corrected_pass_rate(
    passed: int, scored: int, true_passes: int, human_passes: int, true_fails: int, human_fails: int
) -> CorrectedRate | None:
    """Correct `passed` of `scored` by the calibration's sensitivity and specificity.

    The judge passed `true_passes` of the `human_passes` cases that people passed, and failed
    `true_fails` of the `human_fails` that they failed.

    None when nothing was scored, when people passed or failed no case, or when the 95% interval of
    sensitivity + specificity - 1 reaches zero: the correction divides by that figure.
    """
    shares = [(passed, scored), (true_passes, human_passes), (true_fails, human_fails)]
    if not all(0 <= count <= total for count, total in shares):
        raise ValueError(f"Each count must be from 0 to its total, but the pairs are {shares}.")
    if not (scored and human_passes and human_fails):
        return None

    raw, raw_variance = _padded_share(passed, scored, Z_95**2 / 2)
    sensitivity, sensitivity_variance = _padded_share(true_passes, human_passes, 1)
    specificity, specificity_variance = _padded_share(true_fails, human_fails, 1)
    skill = sensitivity + specificity - 1
    if skill <= Z_95 * sqrt(sensitivity_variance + specificity_variance):
        return None

    share = (raw + specificity - 1) / skill
    centre = share + 2 * Z_95**2 * (share * sensitivity_variance - (1 - share) * specificity_variance)
    variance = raw_variance + share**2 * sensitivity_variance + (1 - share) ** 2 * specificity_variance
    margin = Z_95 * sqrt(variance) / skill

    wrongly_passed = 1 - Fraction(true_fails, human_fails)
    estimate = (Fraction(passed, scored) - wrongly_passed) / (Fraction(true_passes, human_passes) - wrongly_passed)
    rate = min(max(float(estimate), 0.0), 1.0)
    # Clipping alone could leave [1, 1]. No judge proves more than people passing every output would.
    low = min(centre - margin, rate, wilson_interval(scored, scored)[0])
    high = max(centre + margin, rate, wilson_interval(0, scored)[1])
    return CorrectedRate(rate, max(low, 0.0), min(high, 1.0))


def _padded_share(count: int, total: int, padding: float) -> tuple[float, float]:
    """A share and its variance, with `padding` cases added to each outcome: 20 of 20 is not certain."""
    padded_total = total + 2 * padding
    share = (count + padding) / padded_total
    return share, share * (1 - share) / padded_total
