"""Seeded 95% intervals for kappa, and for the change in kappa between two judges.

Both use the Bayesian bootstrap: each draw gives the cases random weights. The weights are drawn for
whole cells of the table, so neither the number of cases nor their order affects the work done.

Resampling alone cannot produce a mistake that the sample lacks, so it calls six agreements out of six
certain and is too narrow when one label is rare. A few imagined cases, spread over the table, fix that
and fade as the real ones grow.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from gate.stats.confusion import Matrix, confusion, count_cases
from gate.stats.kappa import disagreement_weights, kappa

_Floats = NDArray[np.float64]

_SEED = 0
_DRAWS = 4000
# Half a case for each cell of a two-level table, as in Jeffreys' prior.
_IMAGINED_CASES = 2.0
_IMAGINED_PAIRED_CASES = 4.0


def kappa_interval(matrix: Matrix, *, quadratic: bool = False) -> tuple[float, float] | None:
    """The interval of kappa, which always holds the measured value. None when kappa is undefined."""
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
    """The interval of kappa(after) - kappa(before), with both judges weighted alike in each draw.

    None when either kappa is undefined. It has some width even when no verdict changed, since
    the two judges may still differ on cases that the sample lacks.
    `human_before` holds the labels that `before` is measured against, where they are not the same.
    """
    old, new = confusion(human_before or human, before, levels), confusion(human, after, levels)
    old_kappa, new_kappa = kappa(old, quadratic=quadratic), kappa(new, quadratic=quadratic)
    if old_kappa is None or new_kappa is None:
        return None
    used = _levels_in_use(old + new)
    table = count_cases(human, [before, after, human_before or human], levels).astype(np.float64)
    labels, *verdicts = np.ix_(used, used, used)
    table[labels, *verdicts, labels] += _IMAGINED_PAIRED_CASES / len(used) ** 3
    old_draws, new_draws = _draw_kappas(table, [(3, 1), (0, 2)], quadratic)
    return _middle_95(new_draws - old_draws, float(new_kappa - old_kappa))


def _levels_in_use(matrix: Matrix) -> NDArray[np.intp]:
    return np.flatnonzero(matrix.sum(axis=1) + matrix.sum(axis=0)[:-1])


def _draw_kappas(table: _Floats, axes: Sequence[tuple[int, int]], quadratic: bool) -> Iterator[_Floats]:
    """Kappa in every draw, for each pair of the table's axes: one of labels and one of verdicts."""
    weights = np.array(disagreement_weights(len(table), quadratic=quadratic))
    cells = np.nonzero(table)
    shares = np.random.default_rng(_SEED).dirichlet(table[cells], _DRAWS)
    for labels, verdicts in ((cells[first], cells[second]) for first, second in axes):
        chance_cost = shares @ weights[labels]
        yield 1 - shares @ weights[labels, verdicts] / (shares * chance_cost[:, verdicts]).sum(axis=1)


def _middle_95(draws: _Floats, measured: float) -> tuple[float, float]:
    low, high = np.quantile(draws, [0.025, 0.975])
    return min(float(low), measured), max(float(high), measured)
