"""Cohen's kappa and its confusion matrix, the labels that would settle it, and the best that a run can still reach.

With k levels, a human label is coded 0..k-1 and a verdict 0..k, where k is `unreadable`. The arithmetic is exact, so a
limit that is met exactly passes. numpy is imported late, since a run that measures nothing loads this module too.
"""

from collections.abc import Iterable, Sequence
from fractions import Fraction
from math import ceil
from operator import mul
from typing import TYPE_CHECKING, TypeAlias

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

# Shape (k, k + 1): a row for each human level, a column for each verdict, `unreadable` last.
# Each cell has the weight of its cases, which without weights is their number.
Matrix: TypeAlias = "NDArray[np.float64]"

_MOST_GROWTH = 100
_LARGEST_DENOMINATOR = 1_000_000


def kappa(matrix: Iterable[Iterable[float]], *, quadratic: bool = False) -> Fraction | None:
    """Returns one minus the ratio of the observed disagreement to the disagreement expected by chance.

    None when there are no cases, or when both sides use one and the same level throughout.
    Exactly 0 when just one side never varies.
    """
    counts = [list(map(exact_count, row)) for row in matrix]
    rows = list(zip(counts, disagreement_weights(len(counts), quadratic=quadratic), strict=True))
    verdicts = list(map(sum, zip(*counts, strict=True)))
    observed = sum(verdicts) * sum(sum(map(mul, row, weights)) for row, weights in rows)
    by_chance = sum(sum(row) * sum(map(mul, verdicts, weights)) for row, weights in rows)
    return 1 - Fraction(observed, by_chance) if by_chance else None


def exact_count(count: float) -> int | Fraction:
    """Returns a count as an exact number. A sum of thirds is then whole again, and no product outgrows 64 bits."""
    return int(count) if count == int(count) else Fraction(count).limit_denominator(_LARGEST_DENOMINATOR)


def share(part: float, whole: float) -> Fraction:
    """Returns one count as an exact share of another; 0 where that is 0."""
    return Fraction(exact_count(part), exact_count(whole) or 1)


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


def confusion(human: Sequence[int], judge: Sequence[int], levels: int, weights: Sequence[float] = ()) -> Matrix:
    """Adds up the cases' weights by label and verdict. Without `weights`, each is 1."""
    import numpy as np

    if len(judge) != len(human):
        raise ValueError(f"Each of the {len(human)} labels needs exactly one verdict.")
    shape = (levels, levels + 1)
    codes = np.array([human, judge], dtype=np.int64)
    if (codes < 0).any() or (codes.transpose() >= shape).any():
        raise ValueError(f"Labels must be coded 0 to {levels - 1}, and verdicts 0 to {levels}.")
    cells = np.ravel_multi_index(tuple(codes), shape)
    return np.bincount(cells, weights or None, levels * (levels + 1)).reshape(shape).astype(np.float64)


def agreement(matrix: Matrix) -> Fraction:
    """Returns the share of cases whose verdict is their label; 0 when there are no cases."""
    return share(matrix.trace(), matrix.sum())


def majority_baseline(matrix: Matrix) -> Fraction:
    """Returns the agreement that always guessing the commonest label would reach; 0 when there are no cases."""
    return share(matrix.sum(axis=1).max(), matrix.sum())


def with_verdicts(matrix: Matrix, pending: Sequence[float], verdicts: Sequence[int]) -> Matrix:
    """Returns the finished matrix, once all `pending[i]` cases labelled i get the verdict `verdicts[i]`."""
    finished = matrix.copy()
    finished[range(len(matrix)), verdicts] += pending
    return finished


def highest_kappa_matrix(matrix: Matrix, pending: Sequence[float], *, quadratic: bool = False) -> Matrix:
    """Returns the finished matrix with the highest kappa, however the `pending[i]` cases labelled i are judged.

    Getting the rest right is not always best, since a wrong verdict also raises the disagreement
    expected by chance. But the labels are fixed, so kappa = 1 - O/E, where a case labelled i and
    judged j adds n·w[i, j] to O and c[j] = Σ labels[i]·w[i, j] to E, whatever the other verdicts are.
    A ratio below r therefore exists exactly when O - r·E can be negative, and each case minimises
    its own term of that sum. Repeating this from the ratio just reached (Dinkelbach's method) lowers
    it strictly among finitely many values, and stops only at the minimum.
    """
    import numpy as np

    levels = len(matrix)
    if len(pending) != levels or min(pending) < 0:
        raise ValueError(f"`pending` needs a count of zero or more for each of the {levels} levels.")
    labels = np.array(list(map(exact_count, matrix.sum(axis=1) + np.asarray(pending))), dtype=object)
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
