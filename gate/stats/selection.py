"""The kappa to expect of the best of several judges, corrected for its having been picked on the same cases.

Each bootstrap draw picks its own winner, and measures it on the cases that the draw left out.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gate.stats.kappa import disagreement_weights

_Floats = NDArray[np.float64]

NO_LABEL = -1
_SEED = 0
# The mean's noise depends on draws times cases, so more cases need fewer draws. This keeps it near 0.003.
_CASES_IN_ALL_DRAWS = 200_000
_FEWEST_DRAWS = 20


@dataclass(frozen=True)
class Ratings:
    """One criterion's label for each case, and each judge's verdicts, coded as in `confusion.py`.

    Every criterion lists the same cases, with `NO_LABEL` for one that it lacks.
    """

    levels: int
    human: Sequence[int]
    judges: Sequence[Sequence[int]]
    quadratic: bool = False


def expected_kappa(criteria: Sequence[Ratings]) -> float:
    """The winner is the judge whose lowest kappa is highest. The result is never above that kappa.

    Each criterion's labels must use two levels or more.
    """
    tables = [np.array([each.human, *each.judges]) for each in criteria]
    order = np.lexsort(np.vstack(tables))  # So that the order of the cases makes no difference.
    cases = len(order)
    draws = max(_CASES_IN_ALL_DRAWS // cases, _FEWEST_DRAWS)
    drawn = np.random.default_rng(_SEED).multinomial(cases, np.full(cases, 1 / cases), draws)
    weights = np.vstack([np.ones(cases), drawn, drawn == 0])
    kappas = np.array([_kappas(each, table[:, order], weights) for each, table in zip(criteria, tables, strict=True)])
    measured, in_bag, out_of_bag = np.split(kappas, [1, 1 + draws], axis=2)
    winners = np.nan_to_num(in_bag, nan=-np.inf).min(axis=0).argmax(axis=0)
    # The mean comes before the lowest criterion, or noise in the few cases left out would pull the result down.
    expected = np.nanmean(out_of_bag[:, winners, np.arange(draws)], axis=1).min()
    return float(min(expected, measured.min(axis=0).max()))


def _kappas(ratings: Ratings, table: NDArray[np.int64], weights: _Floats) -> _Floats:
    """Each judge's kappa under each row of case weights. NaN where the weighted labels use under two levels."""
    labelled = table[0] != NO_LABEL
    (human, *judges), weights = table[:, labelled], weights[:, labelled]
    costs = np.array(disagreement_weights(ratings.levels, quadratic=ratings.quadratic), dtype=np.float64)
    label_counts = weights @ np.eye(ratings.levels)[human]
    defined = np.count_nonzero(label_counts, axis=1) > 1
    total, chance_costs = np.where(defined, label_counts.sum(axis=1), np.nan), label_counts @ costs
    kappas = []
    for verdicts in judges:
        by_chance = (weights @ np.eye(ratings.levels + 1)[verdicts] * chance_costs).sum(axis=1) / total
        kappas.append(1 - weights @ costs[human, verdicts] / by_chance)
    return np.array(kappas)
