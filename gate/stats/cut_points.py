"""The cuts of a judge's ordered scores into levels that give the highest kappa, and what they gain on unseen cases."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gate.stats.kappa import disagreement_weights

_Codes = NDArray[np.int64]

_FOLDS = 10
_REPEATS = 3
_SEED = 0
_FEWEST_CASES = 30
_SMALLEST_GAIN = 0.03
# The gain alone would move a well-placed threshold too often: see benchmarks/suggestion.py.
_STANDARD_ERRORS = 1.5
_TINY = 1e-9


@dataclass(frozen=True)
class Cuts:
    """The level for each score, the kappa that it gives on all the cases, and the cross-validated kappa."""

    levels: list[int]
    fitted_kappa: float
    kappa: float


@dataclass(frozen=True)
class _Cases:
    """Each case's label, the rank of its score or -1 if it has none, its verdict now, and its weight."""

    labels: _Codes
    ranks: _Codes
    verdicts: _Codes
    weights: NDArray[np.float64]

    def subset(self, chosen: NDArray[np.bool_] | _Codes) -> "_Cases":
        return _Cases(self.labels[chosen], self.ranks[chosen], self.verdicts[chosen], self.weights[chosen])

    def verdicts_under(self, levels: _Codes) -> _Codes:
        return np.where(self.ranks < 0, self.verdicts, levels[self.ranks])


def better_cuts(
    labels: list[int],
    ranks: list[int],
    verdicts: list[int],
    now: list[int],
    levels: int,
    *,
    quadratic: bool,
    weights: Sequence[float] = (),
) -> Cuts | None:
    """Returns the best cuts, if cross-validation shows a gain of over 0.03 that chance does not explain.

    `now` has the present level of each rank. A higher rank never gets a lower level.
    """
    if len(labels) < _FEWEST_CASES or len(set(labels)) < 2 or not now:
        return None
    costs = np.array(disagreement_weights(levels, quadratic=quadratic))
    present = np.array(now)
    cases = _Cases(np.array(labels), np.array(ranks), np.array(verdicts), np.array(weights or [1.0] * len(labels)))
    best = _fit(cases, present, costs)
    before = _kappa(cases, cases.verdicts, costs)
    fitted = _kappa(cases, cases.verdicts_under(best), costs)
    if fitted - before <= _SMALLEST_GAIN:
        return None
    # Sorted, so that the order of the rows does not decide the folds.
    cases = cases.subset(np.lexsort((cases.weights, cases.verdicts, cases.ranks, cases.labels)))
    chance = np.random.default_rng(_SEED)
    rounds = [_out_of_fold(cases, chance.permutation(len(labels)) % _FOLDS, present, costs) for _ in range(_REPEATS)]
    unseen = float(np.mean([_kappa(cases, each, costs) for each in rounds]))
    changes = cases.weights * (costs[cases.labels, np.array(rounds)] - costs[cases.labels, cases.verdicts])
    by_chance = (cases.weights * _chance_costs(cases, costs)[np.array(rounds)]).sum(1).mean()
    error = np.sqrt((changes**2).mean(axis=0).sum()) / by_chance
    if unseen - before <= max(_SMALLEST_GAIN, _STANDARD_ERRORS * error):
        return None
    return Cuts(best.tolist(), fitted, min(unseen, fitted))


def _out_of_fold(cases: _Cases, folds: _Codes, present: _Codes, costs: _Codes) -> _Codes:
    """Returns each case's verdict under the cuts that fit the other folds."""
    verdicts = cases.verdicts.copy()
    for fold in range(_FOLDS):
        fitted = _fit(cases.subset(folds != fold), present, costs)
        verdicts[folds == fold] = cases.subset(folds == fold).verdicts_under(fitted)
    return verdicts


def _fit(cases: _Cases, present: _Codes, costs: _Codes) -> _Codes:
    """Returns the level for each rank that gives the highest kappa.

    This is Dinkelbach's method: kappa is one minus a ratio of two sums over the scores, so each step minimises one sum.
    """
    levels = len(costs)
    scored = cases.subset(cases.ranks >= 0)
    counts = np.bincount(scored.ranks * levels + scored.labels, scored.weights, len(present) * levels).reshape(
        -1, levels
    )
    observed = counts @ costs[:, :-1]
    expected = np.outer(counts.sum(axis=1), _chance_costs(cases, costs)[:-1])
    moving = _TINY * (present[:, None] != np.arange(levels))  # Of equal choices, take the one that moves least.
    best = present
    best_kappa = _kappa(cases, cases.verdicts, costs)
    while True:
        found = _cheapest_rising(observed - (1 - best_kappa) * expected + moving)
        found_kappa = _kappa(cases, cases.verdicts_under(found), costs)
        if found_kappa <= best_kappa + _TINY:
            return best
        best, best_kappa = found, found_kappa


def _cheapest_rising(costs: NDArray[np.float64]) -> _Codes:
    """Picks a column for each row, never to the left of the row above, with the lowest total cost."""
    rows, columns = costs.shape
    sums = np.vstack([np.zeros(columns), costs.cumsum(axis=0)])
    lowest = sums[:, 0]
    starts = []
    for column in range(1, columns):
        starts.append(lowest - sums[:, column])
        lowest = np.minimum.accumulate(starts[-1]) + sums[:, column]
    chosen = np.zeros(rows, dtype=np.int64)
    end = rows
    for column in range(columns - 1, 0, -1):
        start = int(starts[column - 1][: end + 1].argmin())
        chosen[start:end] = column
        end = start
    return chosen


def _kappa(cases: _Cases, verdicts: _Codes, costs: _Codes) -> float:
    observed = (cases.weights * costs[cases.labels, verdicts]).sum()
    by_chance = (cases.weights * _chance_costs(cases, costs)[verdicts]).sum()
    return 1 - float(observed / max(by_chance, _TINY))


def _chance_costs(cases: _Cases, costs: _Codes) -> NDArray[np.float64]:
    """Returns what each verdict costs against a label drawn at random."""
    chance: NDArray[np.float64] = np.bincount(cases.labels, cases.weights, len(costs)) @ costs / cases.weights.sum()
    return chance
