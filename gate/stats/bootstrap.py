"""Seeded resampling: intervals for kappa and for its change, and what to expect of the best of several judges.

The intervals use the Bayesian bootstrap: each draw gives the cases random weights. The weights are drawn for
whole cells of the table, so neither the number of cases nor their order affects the work done.

Resampling alone cannot produce a mistake that the sample lacks, so it calls six agreements out of six
certain and is too narrow when one label is rare. A few imagined cases, spread over the table, fix that
and fade as the real ones grow.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gate.stats.kappa import Matrix, confusion, count_cases, disagreement_weights, kappa

_Floats = NDArray[np.float64]

NO_LABEL = -1

_SEED = 0
_DRAWS = 4000
# Half a case for each cell of a two-level table, as in Jeffreys' prior.
_IMAGINED_CASES = 2.0
_IMAGINED_PAIRED_CASES = 4.0
_IMAGINED_SHARED_CASES = 4.0
# The mean's noise depends on draws times cases, so more cases need fewer draws. This keeps it near 0.003.
_CASES_IN_ALL_DRAWS = 200_000
_FEWEST_DRAWS = 20
# Each end of an interval is then good to about 1.5% of its width.
_PAIRED_BATCHES = 20
_PAIRED_BATCH = 100


@dataclass(frozen=True)
class Ratings:
    """One criterion's label for each case, and each judge's verdicts, coded as in `kappa.py`.

    Every criterion lists the same cases, with `NO_LABEL` for one that it lacks.
    """

    levels: int
    human: Sequence[int]
    judges: Sequence[Sequence[int]]
    quadratic: bool = False


def kappa_interval(matrix: Matrix, *, quadratic: bool = False) -> tuple[float, float] | None:
    """Returns the 95% interval of kappa, which always holds the measured value. None when kappa is undefined."""
    measured = kappa(matrix, quadratic=quadratic)
    if measured is None:
        return None
    used = _levels_in_use(matrix)
    anywhere = np.zeros(matrix.shape)
    anywhere[np.ix_(used, used)] = 1

    def interval(spread: _Floats) -> tuple[float, float]:
        (draws,) = _draw_kappas(matrix + _IMAGINED_CASES * spread / spread.sum(), [(0, 1)], quadratic)
        return _middle_95(draws, float(measured))

    low, high = interval(anywhere)
    if quadratic:
        # Imagined wide misses keep the lower end safe, but drag the upper end below a judge that only misses narrowly.
        _, high = interval(anywhere / np.maximum(disagreement_weights(len(matrix), quadratic=True), 1))
    return low, high


def change_interval(
    human: Sequence[int],
    before: Sequence[int],
    after: Sequence[int],
    levels: int,
    *,
    quadratic: bool = False,
    human_before: Sequence[int] | None = None,
) -> tuple[float, float] | None:
    """Returns the interval of kappa(after) - kappa(before), with both judges weighted alike in each draw.

    None when either kappa is undefined. It has some width even when no verdict changed, since
    the two judges may still differ on cases that the sample lacks.
    `human_before` holds the labels that `before` is measured against, where they are not the same.
    """
    old = confusion(human_before or human, before, levels)
    new = confusion(human, after, levels)
    old_kappa = kappa(old, quadratic=quadratic)
    new_kappa = kappa(new, quadratic=quadratic)
    if old_kappa is None or new_kappa is None:
        return None
    used = _levels_in_use(old + new)
    table = count_cases(human, [before, after, human_before or human], levels).astype(np.float64)
    labels, *verdicts = np.ix_(used, used, used)
    table[labels, *verdicts, labels] += _IMAGINED_PAIRED_CASES / len(used) ** 3
    old_draws, new_draws = _draw_kappas(table, [(3, 1), (0, 2)], quadratic)
    return _middle_95(new_draws - old_draws, float(new_kappa - old_kappa))


def differences_from_first(ratings: Ratings) -> list[tuple[float, float]]:
    """Returns, for each later judge, the 95% interval of its kappa minus the first one's.

    The method is that of `change_interval`, but one set of draws serves all the judges.
    """
    table = np.array([ratings.human, *ratings.judges])
    table, counts = np.unique(table[:, table[0] != NO_LABEL], axis=1, return_counts=True)
    used = np.unique(table[table < ratings.levels])
    label, first, later = (each.ravel() for each in np.meshgrid(used, used, used))
    table = np.hstack([table, [label, first, *[later] * (len(table) - 2)]])
    shapes = np.append(counts, np.full(len(label), _IMAGINED_SHARED_CASES / len(label)))
    random = np.random.default_rng(_SEED)
    batches = (random.standard_gamma(shapes, (_PAIRED_BATCH, len(shapes))) for _ in range(_PAIRED_BATCHES))
    kappas = np.hstack([_kappas(ratings, table, weights) for weights in batches])
    return [(low, high) for low, high in np.nanquantile(kappas[1:] - kappas[0], [0.025, 0.975], axis=1).T.tolist()]


def expected_kappa(criteria: Sequence[Ratings]) -> float:
    """Returns the kappa to expect, on new cases, of the judge that does best on these.

    Each bootstrap draw picks its own winner, and measures it on the cases that the draw left out.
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


def _levels_in_use(matrix: Matrix) -> NDArray[np.intp]:
    return np.flatnonzero(matrix.sum(axis=1) + matrix.sum(axis=0)[:-1])


def _draw_kappas(table: _Floats, axes: Sequence[tuple[int, int]], quadratic: bool) -> Iterator[_Floats]:
    """Yields kappa in every draw, for each pair of the table's axes: one of labels and one of verdicts."""
    weights = np.array(disagreement_weights(len(table), quadratic=quadratic))
    cells = np.nonzero(table)
    shares = np.random.default_rng(_SEED).dirichlet(table[cells], _DRAWS)
    for label_axis, verdict_axis in axes:
        labels, verdicts = cells[label_axis], cells[verdict_axis]
        chance_cost = shares @ weights[labels]
        yield 1 - shares @ weights[labels, verdicts] / (shares * chance_cost[:, verdicts]).sum(axis=1)


def _middle_95(draws: _Floats, measured: float) -> tuple[float, float]:
    low, high = np.quantile(draws, [0.025, 0.975])
    return min(float(low), measured), max(float(high), measured)


def _kappas(ratings: Ratings, table: NDArray[np.int64], weights: _Floats) -> _Floats:
    """Returns each judge's kappa under each row of case weights: NaN where those leave under two levels of label."""
    human, judges = table[0], table[1:]
    levels = np.arange(ratings.levels)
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
    """Sums the last axis, of cases, under each row of weights. `@` would start threads that cost more than this."""
    sums: _Floats = np.einsum("...c,dc->...d", np.ascontiguousarray(values, dtype=np.float64), weights)
    return sums
