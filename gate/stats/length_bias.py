"""Whether the judge favours long answers more than people do."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gate.stats.rates import Z_95

_Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Lean:
    """Each side's rank correlation with length, and the 95% interval of `judge` minus `human`."""

    human: float
    judge: float
    low: float
    high: float


@dataclass(frozen=True)
class _Ranking:
    ties: NDArray[np.intp]  # each case's place among the distinct values
    ranks: _Floats  # mid-ranks, centred and scaled to lie between -1/2 and 1/2


def length_lean(lengths: Sequence[float], human: Sequence[int], judge: Sequence[int]) -> Lean | None:
    """Returns Spearman's correlation of each side's level with length. Pass readable verdicts only.

    None when the lengths, the labels or the verdicts never vary. The interval is a large-sample
    one, from each case's influence on the difference; it is (0, 0) when every verdict is its label.
    """
    if not len(lengths) == len(human) == len(judge):
        raise ValueError(f"Each of the {len(lengths)} lengths needs exactly one label and one verdict.")
    by_length = _rank(lengths)
    by_human = _rank(human)
    by_judge = _rank(judge)
    if not (by_length.ties.any() and by_human.ties.any() and by_judge.ties.any()):
        return None
    human_lean, human_influence = _correlation(by_length, by_human)
    judge_lean, judge_influence = _correlation(by_length, by_judge)
    margin = Z_95 * float(np.std(judge_influence - human_influence, ddof=1) / np.sqrt(len(lengths)))
    difference = judge_lean - human_lean
    return Lean(human_lean, judge_lean, max(difference - margin, -2.0), min(difference + margin, 2.0))


def _rank(values: Sequence[float]) -> _Ranking:
    _, ties, counts = np.unique(np.asarray(values, dtype=np.float64), return_inverse=True, return_counts=True)
    return _Ranking(ties, ((counts.cumsum() - counts / 2) / len(values) - 0.5)[ties])


def _correlation(x: _Ranking, y: _Ranking) -> tuple[float, _Floats]:
    """Returns the correlation, and each case's influence on it (up to a constant, which no variance sees)."""
    covariance, covariance_influence = _covariance(x, y)
    x_variance, x_influence = _covariance(x, x)
    y_variance, y_influence = _covariance(y, y)
    scale = float(np.sqrt(x_variance * y_variance))
    scale_influence = (x_influence / x_variance + y_influence / y_variance) / 2
    return covariance / scale, (covariance_influence - covariance * scale_influence) / scale


def _covariance(x: _Ranking, y: _Ranking) -> tuple[float, _Floats]:
    products = x.ranks * y.ranks
    # A case counts through its own product, and by pushing up the rank of every case above it.
    return float(products.mean()), products + _share_above(x, y.ranks) + _share_above(y, x.ranks)


def _share_above(ranking: _Ranking, values: _Floats) -> _Floats:
    """Returns, for each case, the sum of `values` over higher cases (ties count half), divided by the cases."""
    sums = np.bincount(ranking.ties, weights=values)
    above: _Floats = (sums.sum() - sums.cumsum() + sums / 2) / len(values)
    return above[ranking.ties]
