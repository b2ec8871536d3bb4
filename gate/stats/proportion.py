"""A 95% interval for a share."""

from math import sqrt
from statistics import NormalDist

Z_95 = NormalDist().inv_cdf(0.975)


def wilson_interval(successes: int, total: int) -> tuple[float, float]:
    """Wilson's score interval. With no trials nothing is known, so it is (0, 1)."""
    if not 0 <= successes <= total:
        raise ValueError(f"{successes} of {total} is not a share: the count must be from 0 to the total.")
    if total == 0:
        return 0.0, 1.0
    failures = total - successes
    centre = (successes + Z_95**2 / 2) / (total + Z_95**2)
    margin = Z_95 * sqrt(successes * failures / total + Z_95**2 / 4) / (total + Z_95**2)
    return centre - margin if successes else 0.0, centre + margin if failures else 1.0
