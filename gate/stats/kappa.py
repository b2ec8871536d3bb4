"""Cohen's kappa, in exact arithmetic so that a limit met exactly passes."""

from fractions import Fraction

import numpy as np

from gate.stats.confusion import Matrix


def disagreement_weights(levels: int, *, quadratic: bool) -> Matrix:
    """What each cell of a matrix costs. `unreadable` costs as much as the worst readable verdict."""
    distance = np.subtract.outer(np.arange(levels), np.arange(levels + 1))
    weights: Matrix = distance**2 if quadratic else (distance != 0).astype(np.int64)
    weights[:, levels] = weights[:, :levels].max(initial=1)
    return weights


def kappa(matrix: Matrix, *, quadratic: bool = False) -> Fraction | None:
    """One minus the ratio of the observed disagreement to the disagreement expected by chance.

    None when there are no cases, or when both sides use one and the same level throughout.
    Exactly 0 when just one side never varies.
    """
    # Python's integers, since the products below can outgrow 64 bits.
    counts = matrix.astype(object)
    weights = disagreement_weights(len(matrix), quadratic=quadratic).astype(object)
    observed = counts.sum() * (weights * counts).sum()
    by_chance = counts.sum(axis=1) @ weights @ counts.sum(axis=0)
    return 1 - Fraction(observed, by_chance) if by_chance else None
