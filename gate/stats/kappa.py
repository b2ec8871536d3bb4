"""Cohen's kappa, in exact arithmetic so that a limit met exactly passes, and the labels that would settle it."""

from collections.abc import Iterable
from fractions import Fraction
from math import ceil
from operator import mul

_MOST_GROWTH = 100


def kappa(matrix: Iterable[Iterable[int]], *, quadratic: bool = False) -> Fraction | None:
    """Returns one minus the ratio of the observed disagreement to the disagreement expected by chance.

    None when there are no cases, or when both sides use one and the same level throughout.
    Exactly 0 when just one side never varies.
    """
    # Python's integers, since the products below can outgrow 64 bits.
    counts = [list(map(int, row)) for row in matrix]
    rows = list(zip(counts, disagreement_weights(len(counts), quadratic=quadratic), strict=True))
    verdicts = list(map(sum, zip(*counts, strict=True)))
    observed = sum(verdicts) * sum(sum(map(mul, row, weights)) for row, weights in rows)
    by_chance = sum(sum(row) * sum(map(mul, verdicts, weights)) for row, weights in rows)
    return 1 - Fraction(observed, by_chance) if by_chance else None


def disagreement_weights(levels: int, *, quadratic: bool) -> list[list[int]]:
    """Returns what each cell of a confusion matrix costs. `unreadable` costs as much as the worst readable verdict."""

    def cost(distance: int) -> int:
        return distance**2 if quadratic else int(distance != 0)

    worst = max(cost(levels - 1), 1)
    return [[*(cost(label - verdict) for verdict in range(levels)), worst] for label in range(levels)]


def labels_to_settle(kappa: float, interval: tuple[float, float], limit: float, cases: int) -> int | None:
    """Estimates how many more labels it takes, if kappa stays put and the interval narrows as 1/√cases.

    Rounded up to tens, and to two significant digits. 0 when the interval is already on one side
    (a lower end on the limit passes). None when kappa is on the limit, or so near it that it would
    take over 100 times the cases.
    """
    low, high = interval
    if low >= limit or high < limit:
        return 0
    gap = abs(kappa - limit)
    # The interval is lopsided, and only the arm that crosses the limit has to shrink.
    arm = kappa - low if kappa > limit else high - kappa
    if gap == 0 or arm**2 > _MOST_GROWTH * gap**2:
        return None
    more = max(1, round(cases * ((arm / gap) ** 2 - 1)))
    step: int = 10 ** max(1, len(str(more)) - 2)
    return ceil(more / step) * step
