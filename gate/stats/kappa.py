"""Cohen's kappa, in exact arithmetic so that a limit met exactly passes."""

from collections.abc import Iterable
from fractions import Fraction
from operator import mul


def disagreement_weights(levels: int, *, quadratic: bool) -> list[list[int]]:
    """What each cell of a confusion matrix costs. `unreadable` costs as much as the worst readable verdict."""

    def cost(distance: int) -> int:
        return distance**2 if quadratic else int(distance != 0)

    worst = max(cost(levels - 1), 1)
    return [[*(cost(label - verdict) for verdict in range(levels)), worst] for label in range(levels)]


def kappa(matrix: Iterable[Iterable[int]], *, quadratic: bool = False) -> Fraction | None:
    """One minus the ratio of the observed disagreement to the disagreement expected by chance.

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
