"""The confusion matrix, the shares that are read from it, and the best one that a half-finished run can reach.

With k levels, a human label is coded 0..k-1 and a verdict 0..k, where k is `unreadable`.
"""

from collections.abc import Sequence
from fractions import Fraction
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from gate.stats.kappa import disagreement_weights, kappa

# Shape (k, k + 1): a row for each human level, a column for each verdict, `unreadable` last.
Matrix: TypeAlias = NDArray[np.int64]


def confusion(human: Sequence[int], judge: Sequence[int], levels: int) -> Matrix:
    """Counts the cases by label and verdict. No cases give a matrix of zeros."""
    return count_cases(human, [judge], levels)


def count_cases(human: Sequence[int], judges: Sequence[Sequence[int]], levels: int) -> NDArray[np.int64]:
    """Counts the cases in a table with one axis for the label and one for each judge's verdict."""
    if any(len(judge) != len(human) for judge in judges):
        raise ValueError(f"Each of the {len(human)} labels needs exactly one verdict from each judge.")
    shape = (levels, *[levels + 1] * len(judges))
    codes = np.array([human, *judges], dtype=np.int64)
    if (codes < 0).any() or (codes.transpose() >= shape).any():
        raise ValueError(f"Labels must be coded 0 to {levels - 1}, and verdicts 0 to {levels}.")
    cells = np.ravel_multi_index(tuple(codes), shape)
    return np.bincount(cells, minlength=np.prod(shape)).reshape(shape)


def agreement(matrix: Matrix) -> Fraction:
    """Returns the share of cases whose verdict is their label; 0 when there are no cases."""
    return Fraction(int(matrix.trace()), int(matrix.sum()) or 1)


def majority_baseline(matrix: Matrix) -> Fraction:
    """Returns the agreement that always guessing the commonest label would reach; 0 when there are no cases."""
    return Fraction(int(matrix.sum(axis=1).max()), int(matrix.sum()) or 1)


def with_verdicts(matrix: Matrix, pending: Sequence[int], verdicts: Sequence[int]) -> Matrix:
    """Returns the finished matrix, once all `pending[i]` cases labelled i get the verdict `verdicts[i]`."""
    finished = matrix.copy()
    finished[np.arange(len(matrix)), verdicts] += pending
    return finished


def highest_kappa_matrix(matrix: Matrix, pending: Sequence[int], *, quadratic: bool = False) -> Matrix:
    """Returns the finished matrix with the highest kappa, however the `pending[i]` cases labelled i are judged.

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
    observed = labels.sum() * weights
    by_chance = labels @ weights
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
