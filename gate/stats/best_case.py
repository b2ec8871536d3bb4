"""The highest kappa that a half-finished run can still reach."""

from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from gate.stats.confusion import Matrix
from gate.stats.kappa import disagreement_weights, kappa


def best_possible_kappa(matrix: Matrix, pending: Sequence[int], *, quadratic: bool = False) -> Fraction | None:
    """The exact maximum of kappa over every way to judge the rest: `pending[i]` cases labelled i.

    None when no way gives a defined kappa. When all labels are the same, a defined kappa is 0.

    Getting the rest right is not always best, since a wrong verdict also raises the disagreement
    expected by chance. But the labels are fixed, so kappa = 1 - O/E, where a case labelled i and
    judged j adds n·w[i, j] to O and c[j] = Σ labels[i]·w[i, j] to E, whatever the other verdicts are.
    A ratio below r therefore exists exactly when O - r·E can be negative, and each case minimises
    its own term of that sum. Repeating this from the ratio just reached (Dinkelbach's method) lowers
    it strictly among finitely many values, and stops only at the minimum.
    """
    levels = len(matrix)
    if len(pending) != levels or min(pending) < 0:
        raise ValueError(f"`pending` needs a count of zero or more for each of the {levels} levels.")
    labels = (matrix.sum(axis=1) + np.asarray(pending)).astype(object)
    weights = disagreement_weights(levels, quadratic=quadratic).astype(object)
    observed, by_chance = labels.sum() * weights, labels @ weights

    def kappa_with(verdicts: Sequence[int]) -> Fraction | None:
        finished = matrix.copy()
        finished[np.arange(levels), verdicts] += pending
        return kappa(finished, quadratic=quadratic)

    best = kappa_with(range(levels))
    if best is None:
        return Fraction(0) if any(pending) else None
    while True:
        ratio = 1 - best
        terms = observed * ratio.denominator - by_chance * ratio.numerator
        reached = kappa_with(terms.argmin(axis=1).tolist())
        if reached is None or reached <= best:
            return best
        best = reached
