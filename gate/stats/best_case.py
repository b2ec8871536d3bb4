"""The highest kappa that a half-finished run can still reach."""

from collections.abc import Sequence

import numpy as np

from gate.stats.confusion import Matrix
from gate.stats.kappa import disagreement_weights, kappa


def with_verdicts(matrix: Matrix, pending: Sequence[int], verdicts: Sequence[int]) -> Matrix:
    """The finished matrix, once all `pending[i]` cases labelled i get the verdict `verdicts[i]`."""
    finished = matrix.copy()
    finished[np.arange(len(matrix)), verdicts] += pending
    return finished


def highest_kappa_matrix(matrix: Matrix, pending: Sequence[int], *, quadratic: bool = False) -> Matrix:
    """The finished matrix with the highest kappa, over every way to judge the rest: `pending[i]` cases labelled i.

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
    weights = np.array(disagreement_weights(levels, quadratic=quadratic), dtype=object)
    observed, by_chance = labels.sum() * weights, labels @ weights
    best = with_verdicts(matrix, pending, range(levels))
    while (highest := kappa(best, quadratic=quadratic)) is not None:
        ratio = 1 - highest
        terms = observed * ratio.denominator - by_chance * ratio.numerator
        candidate = with_verdicts(matrix, pending, terms.argmin(axis=1).tolist())
        reached = kappa(candidate, quadratic=quadratic)
        if reached is None or reached <= highest:
            break
        best = candidate
    return best
