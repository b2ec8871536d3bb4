"""Seeded resampling: intervals for kappa and for its change, and what to expect of the best of several judges.

The intervals use the Bayesian bootstrap: each draw gives every unit, a case or a group of cases, a random weight.
Units that are alike share one weight, so neither the number of cases nor their order affects the work done.

Resampling alone cannot produce a mistake that the sample lacks, so it calls six agreements out of six
certain and is too narrow when one label is rare. A few imagined cases, spread over the table, fix that
and fade as the real ones grow.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gate.stats.kappa import Matrix, confusion, disagreement_weights, kappa

_Floats = NDArray[np.float64]
# A label's code, followed by those of the verdicts on it.
_Cell = tuple[int, ...]
# The weight that one case, or one group of cases, has in each cell.
_Unit = tuple[tuple[_Cell, float], ...]

_SEED = 0
_DRAWS = 4000
_BATCH = 100
# Half a case for each cell of a two-level table, as in Jeffreys' prior.
_IMAGINED_CASES = 2.0
_IMAGINED_PAIRED_CASES = 4.0
# The mean's noise depends on draws times cases, so more cases need fewer draws. This keeps it near 0.003.
_CASES_IN_ALL_DRAWS = 200_000
_FEWEST_DRAWS = 20
# Each end of an interval is then good to about 1.5% of its width.
_DRAWS_FOR_MANY_JUDGES = 2000


class Sampling(NamedTuple):
    """Each row's weight, and the unit that it is resampled with. Without them, each row is a case of weight 1.

    A disputed case has a row for each vote, and is one unit. With `are_groups`, a unit is a group of cases.
    """

    weights: Sequence[float] = ()
    units: Sequence[Hashable] = ()
    are_groups: bool = False


UNWEIGHTED = Sampling()


@dataclass(frozen=True)
class Ratings:
    """One criterion's labels, and each judge's verdicts on them, coded as in `kappa.py`."""

    levels: int
    human: Sequence[int]
    judges: Sequence[Sequence[int]]
    quadratic: bool = False
    sampling: Sampling = UNWEIGHTED


def kappa_interval(
    human: Sequence[int], judge: Sequence[int], levels: int, *, quadratic: bool = False, sampling: Sampling = UNWEIGHTED
) -> tuple[float, float] | None:
    """Returns the 95% interval of kappa, which always holds the measured value. None when kappa is undefined."""
    matrix = confusion(human, judge, levels, sampling.weights)
    measured = kappa(matrix, quadratic=quadratic)
    if measured is None:
        return None
    real = _count_units([human, judge], sampling)

    def interval(spread: Mapping[_Cell, float]) -> tuple[float, float]:
        units = real + _imagined(spread, _IMAGINED_CASES, real)
        (draws,) = _draw_kappas(sorted(units.items()), [(0, 1)], levels, quadratic)
        return _middle_95(draws, float(measured))

    cells = list(product(_levels_in_use(matrix), repeat=2))
    low, high = interval(dict.fromkeys(cells, 1))
    if quadratic:
        # Imagined wide misses keep the lower end safe, but drag the upper end below a judge that only misses narrowly.
        _, high = interval({(label, verdict): 1 / max((label - verdict) ** 2, 1) for label, verdict in cells})
    return low, high


def change_interval(
    human: Sequence[int],
    before: Sequence[int],
    after: Sequence[int],
    levels: int,
    *,
    quadratic: bool = False,
    human_before: Sequence[int] | None = None,
    sampling: Sampling = UNWEIGHTED,
) -> tuple[float, float] | None:
    """Returns the interval of kappa(after) - kappa(before), with both judges weighted alike in each draw.

    None when either kappa is undefined. It has some width even when no verdict changed, since
    the two judges may still differ on cases that the sample lacks.
    `human_before` holds the labels that `before` is measured against, where they are not the same.
    """
    old = confusion(human_before or human, before, levels, sampling.weights)
    new = confusion(human, after, levels, sampling.weights)
    old_kappa = kappa(old, quadratic=quadratic)
    new_kappa = kappa(new, quadratic=quadratic)
    if old_kappa is None or new_kappa is None:
        return None
    units = _count_units([human, before, after, human_before or human], sampling)
    cells = [(label, was, now, label) for label, was, now in product(_levels_in_use(old + new), repeat=3)]
    units += _imagined(dict.fromkeys(cells, 1), _IMAGINED_PAIRED_CASES, units)
    old_draws, new_draws = _draw_kappas(sorted(units.items()), [(3, 1), (0, 2)], levels, quadratic)
    return _middle_95(new_draws - old_draws, float(new_kappa - old_kappa))


def differences_from_first(ratings: Ratings) -> list[tuple[float, float]]:
    """Returns, for each later judge, the 95% interval of its kappa minus the first one's.

    The method is that of `change_interval`, but one set of draws serves all the judges.
    """
    columns = [ratings.human, *ratings.judges]
    real = _count_units(columns, ratings.sampling)
    used = sorted({code for column in columns for code in column if code < ratings.levels})
    cells = [(label, first, *[later] * (len(columns) - 2)) for first, label, later in product(used, repeat=3)]
    imagined = _imagined(dict.fromkeys(cells, 1), _IMAGINED_PAIRED_CASES, real)
    axes = [(0, judge) for judge in range(1, len(columns))]
    units = [*sorted(real.items()), *imagined.items()]
    kappas = _draw_kappas(units, axes, ratings.levels, ratings.quadratic, _DRAWS_FOR_MANY_JUDGES)
    return [(low, high) for low, high in np.nanquantile(kappas[1:] - kappas[0], [0.025, 0.975], axis=1).T.tolist()]


def expected_kappa(criteria: Sequence[Ratings]) -> float:
    """Returns the kappa to expect, on new cases, of the judge that does best on these.

    Each bootstrap draw picks its own winner, and measures it on the cases that the draw left out.
    The winner is the judge whose lowest kappa is highest. The result is never above that kappa.
    Each criterion's labels must use two levels or more. A unit that several criteria have is drawn for them all.
    """
    by_criterion = [_units([*reversed(each.judges), each.human], each.sampling) for each in reversed(criteria)]
    names = dict.fromkeys(name for units in by_criterion for name in units)
    # Sorted, so that the order of the cases makes no difference.
    order = sorted(names, key=lambda name: [units.get(name, ()) for units in by_criterion])
    size = len(order)
    draws = max(_CASES_IN_ALL_DRAWS // size, _FEWEST_DRAWS)
    picks = np.random.default_rng(_SEED).integers(size, size=(draws, size))
    drawn = np.bincount((picks + size * np.arange(draws)[:, None]).ravel(), minlength=picks.size).reshape(picks.shape)
    weights = np.vstack([np.ones(size), drawn, drawn == 0])
    kappas = []
    for each, units in zip(reversed(criteria), by_criterion, strict=True):
        axes = [(-1, judge) for judge in reversed(range(len(each.judges)))]
        sums = _unit_sums([units.get(name, ()) for name in order], axes, each.levels, each.quadratic)
        kappas.append(_kappas(sums, weights, each.quadratic, fewest_levels=2))
    measured, in_bag, out_of_bag = np.split(np.array(kappas), [1, 1 + draws], axis=2)
    winners = np.nan_to_num(in_bag, nan=-np.inf).min(axis=0).argmax(axis=0)
    left_out = out_of_bag[:, winners, np.arange(draws)]
    if np.isnan(left_out).all(axis=1).any():
        return 0.0  # With so few groups, no draw leaves out enough to measure anything on.
    # The mean comes before the lowest criterion, or noise in the few cases left out would pull the result down.
    return float(min(np.nanmean(left_out, axis=1).min(), measured.min(axis=0).max()))


def group_effect(human: Sequence[int], judge: Sequence[int], sampling: Sampling) -> float:
    """Returns how many times the groups raise the variance of a level's recall, for the level where that is most."""
    if not sampling.are_groups:
        return 1.0
    labels = np.array(human)
    is_right = labels == np.array(judge)
    weights = np.array(sampling.weights)
    numbers = {name: number for number, name in enumerate(dict.fromkeys(sampling.units))}
    groups = np.array([numbers[name] for name in sampling.units])
    effect = 1.0
    for level in set(human):
        own = labels == level
        residuals = weights[own] * (is_right[own] - np.average(is_right[own], weights=weights[own]))
        count = len(set(groups[own]))
        if count == 1:
            effect = max(effect, float(own.sum()))
        elif residuals.any():
            by_group = (np.bincount(groups[own], residuals) ** 2).sum() * count / (count - 1)
            effect = max(effect, float(by_group / (residuals**2).sum()))
    return effect


def _levels_in_use(matrix: Matrix) -> list[int]:
    return [int(level) for level in np.flatnonzero(matrix.sum(axis=1) + matrix.sum(axis=0)[:-1])]


def _units(columns: Sequence[Sequence[int]], sampling: Sampling) -> dict[Hashable, _Unit]:
    """Returns each unit by its name. `columns` has a sequence of codes for each place in a cell."""
    cells = list(zip(*columns, strict=True))
    rows: defaultdict[Hashable, list[tuple[_Cell, float]]] = defaultdict(list)
    names, weights = sampling.units or range(len(cells)), sampling.weights or [1] * len(cells)
    for name, cell, weight in zip(names, cells, weights, strict=True):
        rows[name].append((cell, weight))
    return {name: tuple(sorted(own)) for name, own in rows.items()}


def _count_units(columns: Sequence[Sequence[int]], sampling: Sampling) -> Counter[_Unit]:
    """Returns how often each distinct unit occurs."""
    if not sampling.weights:
        return Counter({((cell, 1),): count for cell, count in Counter(zip(*columns, strict=True)).items()})
    units = Counter(_units(columns, sampling).values())
    if not sampling.are_groups:
        return units
    # The Bayesian bootstrap is too sure of a few groups. This gives it the variance of drawing them with replacement.
    scale = 1 - 1 / units.total()
    return Counter({unit: count * scale for unit, count in units.items()})


def _imagined(spread: Mapping[_Cell, float], cases: float, real: Iterable[_Unit]) -> Counter[_Unit]:
    """Spreads so many cases over the cells. Each weighs as much as the heaviest real case with its first verdict."""
    heaviest: dict[int, float] = {}
    for unit in real:
        for cell, weight in unit:
            heaviest[cell[1]] = max(weight, heaviest.get(cell[1], 0))
    total = sum(spread.values())
    return Counter({((cell, heaviest.get(cell[1], 1)),): cases * share / total for cell, share in spread.items()})


def _draw_kappas(
    units: Sequence[tuple[_Unit, float]],
    axes: Sequence[tuple[int, int]],
    levels: int,
    quadratic: bool,
    draws: int = _DRAWS,
) -> _Floats:
    """Returns kappa in every draw, for each of the `axes`: the places in a cell of a label and of its verdict."""
    sums = _unit_sums([unit for unit, _ in units], axes, levels, quadratic)
    counts = [count for _, count in units]
    random = np.random.default_rng(_SEED)
    batches = (random.standard_gamma(counts, (_BATCH, len(counts))) for _ in range(draws // _BATCH))
    return np.hstack([_kappas(sums, weights, quadratic) for weights in batches])


def _unit_sums(units: Sequence[_Unit], axes: Sequence[tuple[int, int]], levels: int, quadratic: bool) -> _Floats:
    """Returns all that kappa needs of each unit, for each of the axes.

    That is its weight on each label, its weight on each verdict, and last the cost of its disagreements.
    """
    costs = np.array(disagreement_weights(levels, quadratic=quadratic))
    owners = np.repeat(np.arange(len(units)), list(map(len, units)))
    cells = np.array([cell for unit in units for cell, _ in unit])
    weights = np.array([weight for unit in units for _, weight in unit], dtype=np.float64)
    sums = np.zeros((len(axes), 2 * levels + 2, len(units)))
    for own, (label_axis, verdict_axis) in zip(sums, axes, strict=True):
        labels, verdicts = cells[:, label_axis], cells[:, verdict_axis]
        np.add.at(own, (labels, owners), weights)
        np.add.at(own, (levels + verdicts, owners), weights)
        np.add.at(own[-1], owners, weights * costs[labels, verdicts])
    return sums


def _kappas(sums: _Floats, weights: _Floats, quadratic: bool, fewest_levels: int = 1) -> _Floats:
    """Returns kappa under each row of the units' weights: NaN where it is undefined, or too few levels are labels."""
    levels = sums.shape[1] // 2 - 1
    costs = np.array(disagreement_weights(levels, quadratic=quadratic))
    totals = np.einsum("aku,du->adk", sums, weights)  # `@` would start threads that cost more than this.
    labels, verdicts, observed = totals[..., :levels], totals[..., levels:-1], totals[..., -1]
    by_chance = (np.einsum("adl,lv->adv", labels, costs) * verdicts).sum(axis=-1)
    by_chance[(by_chance == 0) | (np.count_nonzero(labels, axis=-1) < fewest_levels)] = np.nan
    kappas: _Floats = 1 - observed * labels.sum(axis=-1) / by_chance
    return kappas


def _middle_95(draws: _Floats, measured: float) -> tuple[float, float]:
    if np.isnan(draws).all():
        return measured, measured
    low, high = np.nanquantile(draws, [0.025, 0.975])
    return min(float(low), measured), max(float(high), measured)
