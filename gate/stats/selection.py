"""Several judges on the same cases: how far each is behind the best, and what to expect of the best on new cases."""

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
# Each end of an interval is then good to about 1.5% of its width.
_PAIRED_BATCHES, _PAIRED_BATCH = 20, 100
_IMAGINED_CASES = 4.0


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
    """Each bootstrap draw picks its own winner, and measures it on the cases that the draw left out.

    The winner is the judge whose lowest kappa is highest. The result is never above that kappa.
    Each criterion's labels must use two levels or more.
    """
    tables = [np.array([each.human, *each.judges]) for each in criteria]
    order = np.lexsort(np.vstack(tables))  # So that the order of the cases makes no difference.
    cases = len(order)
    draws = max(_CASES_IN_ALL_DRAWS // cases, _FEWEST_DRAWS)
    picks = np.random.default_rng(_SEED).integers(cases, size=(draws, cases))
    drawn = np.bincount((picks + cases * np.arange(draws)[:, None]).ravel(), minlength=picks.size).reshape(picks.shape)
    weights = np.vstack([np.ones(cases), drawn, drawn == 0])
    kappas = np.array([_kappas(each, table[:, order], weights) for each, table in zip(criteria, tables, strict=True)])
    measured, in_bag, out_of_bag = np.split(kappas, [1, 1 + draws], axis=2)
    winners = np.nan_to_num(in_bag, nan=-np.inf).min(axis=0).argmax(axis=0)
    # The mean comes before the lowest criterion, or noise in the few cases left out would pull the result down.
    expected = np.nanmean(out_of_bag[:, winners, np.arange(draws)], axis=1).min()
    return float(min(expected, measured.min(axis=0).max()))


def differences_from_first(ratings: Ratings) -> list[tuple[float, float]]:
    """For each later judge, the 95% interval of its kappa minus the first one's.

    The method is that of `bootstrap.change_interval`, but one set of draws serves all the judges.
    """
    table = np.array([ratings.human, *ratings.judges])
    table, counts = np.unique(table[:, table[0] != NO_LABEL], axis=1, return_counts=True)
    used = np.unique(table[table < ratings.levels])
    label, first, later = (each.ravel() for each in np.meshgrid(used, used, used))
    table = np.hstack([table, [label, first, *[later] * (len(table) - 2)]])
    shapes = np.append(counts, np.full(len(label), _IMAGINED_CASES / len(label)))
    random = np.random.default_rng(_SEED)
    batches = (random.standard_gamma(shapes, (_PAIRED_BATCH, len(shapes))) for _ in range(_PAIRED_BATCHES))
    kappas = np.hstack([_kappas(ratings, table, weights) for weights in batches])
    return [(low, high) for low, high in np.nanquantile(kappas[1:] - kappas[0], [0.025, 0.975], axis=1).T.tolist()]


def _kappas(ratings: Ratings, table: NDArray[np.int64], weights: _Floats) -> _Floats:
    """Each judge's kappa under each row of case weights. NaN where the weighted labels use under two levels."""
    human, judges, levels = table[0], table[1:], np.arange(ratings.levels)
    costs = np.array(disagreement_weights(ratings.levels, quadratic=ratings.quadratic), dtype=np.float64)
    weights = weights * (human != NO_LABEL)
    label_counts = _sums(human == levels[:, None], weights)
    total = np.where(np.count_nonzero(label_counts, axis=0) > 1, label_counts.sum(axis=0), np.nan)
    # What each case's verdict would cost against each label, and so against a label drawn at random.
    against_level = _sums(costs[:, judges], weights)
    by_chance = (against_level * label_counts[:, None]).sum(axis=0) / total
    kappas: _Floats = 1 - _sums(costs[human, judges], weights) / by_chance
    return kappas


def _sums(values: NDArray[np.generic], weights: _Floats) -> _Floats:
    """The last axis, of cases, summed under each row of weights. `@` would start threads that cost more than this."""
    sums: _Floats = np.einsum("...c,dc->...d", np.ascontiguousarray(values, dtype=np.float64), weights)
    return sums
