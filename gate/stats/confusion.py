"""The confusion matrix, and the two shares that are read straight from it.

With k levels, a human label is coded 0..k-1 and a verdict 0..k, where k is `unreadable`.
"""

from collections.abc import Sequence
from fractions import Fraction
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

# Shape (k, k + 1): a row for each human level, a column for each verdict, `unreadable` last.
Matrix: TypeAlias = NDArray[np.int64]


def confusion(human: Sequence[int], judge: Sequence[int], levels: int) -> Matrix:
    """Count the cases by label and verdict. No cases give a matrix of zeros."""
    return count_cases(human, [judge], levels)


def count_cases(human: Sequence[int], judges: Sequence[Sequence[int]], levels: int) -> NDArray[np.int64]:
    """Count the cases in a table with one axis for the label and one for each judge's verdict."""
    if any(len(judge) != len(human) for judge in judges):
        raise ValueError(f"Each of the {len(human)} labels needs exactly one verdict from each judge.")
    shape = (levels, *[levels + 1] * len(judges))
    codes = np.array([human, *judges], dtype=np.int64)
    if (codes < 0).any() or (codes.transpose() >= shape).any():
        raise ValueError(f"Labels must be coded 0 to {levels - 1}, and verdicts 0 to {levels}.")
    cells = np.ravel_multi_index(tuple(codes), shape)
    return np.bincount(cells, minlength=np.prod(shape)).reshape(shape)


def agreement(matrix: Matrix) -> Fraction:
    """The share of cases whose verdict is their label; 0 when there are no cases."""
    return Fraction(int(matrix.trace()), int(matrix.sum()) or 1)


def majority_baseline(matrix: Matrix) -> Fraction:
    """The agreement that always guessing the commonest label would reach; 0 when there are no cases."""
    return Fraction(int(matrix.sum(axis=1).max()), int(matrix.sum()) or 1)
