"""Computes a criterion's metrics from its labels and verdicts."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import combinations
from math import hypot, sqrt
from statistics import NormalDist, correlation, fmean
from typing import Any, TypeVar

import numpy as np

from gate.calibration.numbers import as_float
from gate.calibration.report import (
    FEWEST_IN_SLICE,
    AnnotatorAgreement,
    Comparison,
    Development,
    LengthBias,
    Leniency,
    Metrics,
    Recall,
    Slice,
)
from gate.calibration.results import CaseResult, case_counts, verdict_code
from gate.cases.labels import Labelled, Labels
from gate.config.criterion import Criterion
from gate.config.judge import Judge
from gate.config.scale import TIE, A, B, Mark, Scale
from gate.config.yaml import Weighting
from gate.stats.bootstrap import UNWEIGHTED, Sampling, change_interval, group_effect, kappa_interval
from gate.stats.kappa import Matrix, agreement, confusion, kappa, labels_to_settle, majority_baseline
from gate.stats.length_bias import length_lean
from gate.stats.rates import Z_95, wilson_interval
from gate.text import normalise_text, shorten

MOST_SLICES = 50
_MOST_ANNOTATOR_PAIRS = 45
_FEWEST_FOR_LENGTH = 30
# On enough cases any bias is significant. These are the smallest that are worth a reader's time.
_SMALLEST_NET_SHARE = 0.05
_SMALLEST_CORRELATION = 0.1
UNNAMED_SLICE = "(held out)"
_SMALLEST_GAP = 0.1
_Case = TypeVar("_Case", CaseResult, Labelled)
_ONE_SIDED = NormalDist().inv_cdf(0.95) / Z_95


@dataclass(frozen=True)
class LevelCodes:
    """The weighted table behind every figure: a row for each case's label and verdict, as indexes of their levels.

    The index after the last level is `unreadable`. A disputed case has a row for each vote, and they share its weight.
    `before` holds the base judge's verdicts, and is None unless it gave one on every case.
    `human_before` holds the labels as the base reads them, and is None unless a new threshold moved some.
    """

    levels: int
    human: Sequence[int]
    judge: Sequence[int]
    before: Sequence[int] | None = None
    human_before: Sequence[int] | None = None
    sampling: Sampling = UNWEIGHTED

    @staticmethod
    def of(results: Sequence[CaseResult], scale: Scale) -> "LevelCodes":
        rows = rows_of(results)
        before = [verdict_code(result.before, scale) for result, _ in rows if result.before]
        human = [label.level for _, label in rows]
        human_before = [(result.label_before or label).level for result, label in rows] if before else human
        return LevelCodes(
            len(scale.levels),
            human,
            [verdict_code(result.verdict, scale) for result, _ in rows],
            before if before and len(before) == len(rows) else None,
            None if human_before == human else human_before,
            sampling_of(results),
        )

    @cached_property
    def matrix(self) -> Matrix:
        return confusion(self.human, self.judge, self.levels, self.sampling.weights)

    @cached_property
    def base_matrix(self) -> Matrix:
        return confusion(self.human_before or self.human, self.before or (), self.levels, self.sampling.weights)

    def interval(self, *, quadratic: bool = False) -> tuple[float, float] | None:
        return kappa_interval(self.human, self.judge, self.levels, quadratic=quadratic, sampling=self.sampling)

    def design_effect(self) -> float:
        """Returns how many of these cases tell as much about a recall as one that was drawn at random."""
        weights = self.sampling.weights
        if not weights:
            return 1
        # A mistake that the sample lacks would have the weight of an output picked at random, not of a labelled case.
        by_weights = max(sum(weight**2 for weight in weights) / sum(weights), 1)
        return by_weights * group_effect(self.human, self.judge, self.sampling)


def rows_of(results: Iterable[_Case]) -> list[tuple[_Case, Mark]]:
    """Returns each case with its label, and a disputed one once with each of its votes."""
    return [(result, label) for result in results for label in result.marks]


def sampling_of(results: Sequence[_Case], *, name_units: bool = False) -> Sampling:
    """Returns the weight and the unit of each of `rows_of(results)`. `name_units` does so even where all weigh 1."""
    groups = [result.case.group for result in results if result.case.group]
    are_groups = len(set(groups)) < len(groups)
    if not (name_units or are_groups or any(result.tally.split or result.weight != 1 for result in results)):
        return UNWEIGHTED
    rows = [result for result, _ in rows_of(results)]
    weights = [result.weight / len(result.marks) for result in rows]
    return Sampling(weights, [result.case.group or result.case.id for result in rows], are_groups)


def annotator_agreement(labels: Labels, scale: Scale, *, quadratic: bool) -> tuple[AnnotatorAgreement, ...]:
    """Returns each pair's kappa on the cases that both labelled, those with the most cases first."""
    if len(labels.annotators) < 2:
        return ()
    place = {name: index for index, name in enumerate(labels.annotators)}
    shared: defaultdict[tuple[int, int], list[tuple[int, int, float]]] = defaultdict(list)
    for each in labels.cases:
        first_votes = {place[name]: vote.level for name, vote in reversed(each.tally.votes)}
        for (first, first_level), (second, second_level) in combinations(sorted(first_votes.items()), 2):
            shared[first, second].append((first_level, second_level, each.weight))
    found = []
    for (first, second), rows in sorted(shared.items(), key=lambda item: (-len(item[1]), item[0]))[
        :_MOST_ANNOTATOR_PAIRS
    ]:
        one, other, weights = zip(*rows, strict=True)
        value = kappa(confusion(one, other, len(scale.levels), weights), quadratic=quadratic)
        names = (labels.annotators[first], labels.annotators[second])
        found.append(AnnotatorAgreement(annotators=names, cases=len(rows), kappa=as_float(value)))
    return tuple(found)


def slices_of(
    results: Sequence[CaseResult], scale: Scale, column: str, *, quadratic: bool
) -> tuple[list[Slice], Slice | None]:
    """Returns a column's commonest slices, in the file's order, and the weakest of all that are large enough."""
    groups: defaultdict[str, list[CaseResult]] = defaultdict(list)
    normalised = cache(normalise_text)
    for result in results:
        groups[normalised(result.case.row.get(column, ""))].append(result)
    commonest = set(sorted(groups, key=lambda value: -len(groups[value]))[:MOST_SLICES])
    measured = {
        value: _slice(column, group, scale, quadratic)
        for value, group in groups.items()
        if value in commonest or len(group) >= FEWEST_IN_SLICE
    }
    # A slice's kappa is undefined only where the judge agrees on every case.
    large = [each for each in measured.values() if each.cases >= FEWEST_IN_SLICE and each.kappa is not None]
    weakest = min(large, key=lambda each: each.kappa or 0, default=None)
    return [each for value, each in measured.items() if value in commonest], weakest


def _slice(column: str, results: Sequence[CaseResult], scale: Scale, quadratic: bool) -> Slice:
    codes = LevelCodes.of(results, scale)
    compared = codes.before is not None
    return Slice(
        column=column,
        value=shorten(results[0].case.row.get(column, "").strip(), 200),
        cases=len(results),
        kappa=as_float(kappa(codes.matrix, quadratic=quadratic)),
        agreement=float(agreement(codes.matrix)),
        base_kappa=as_float(kappa(codes.base_matrix, quadratic=quadratic)) if compared else None,
        broken=sum(result.broken for result in results) if compared else None,
        fixed=sum(result.fixed for result in results) if compared else None,
        confusion=codes.matrix.tolist(),
    )


def leniency(matrix: Matrix, design_effect: float = 1) -> Leniency:
    """Runs a sign test, with continuity correction, on the direction of the disagreements."""
    higher, lower = round(np.triu(matrix[:, :-1], 1).sum()), round(np.tril(matrix[:, :-1], -1).sum())
    net = abs(higher - lower)
    if net - 1 <= Z_95 * sqrt(design_effect * (higher + lower)) or net < _SMALLEST_NET_SHARE * matrix.sum():
        return Leniency(higher=higher, lower=lower, lean=None)
    return Leniency(higher=higher, lower=lower, lean="lenient" if higher > lower else "strict")


def length_bias(readable: Sequence[CaseResult], judge: Judge, scale: Scale) -> LengthBias | None:
    readable = [result for result in readable if result.weight == 1 and not result.tally.split]  # Ranks take no weight.
    if len(readable) < _FEWEST_FOR_LENGTH or not (scale.ranked or judge.compare) or not judge.answer:
        return None
    rows = [result.case.row for result in readable]
    if judge.compare:
        lengths = [len(row[judge.compare[1]]) - len(row[judge.compare[0]]) for row in rows]
    else:
        lengths = [len(row[judge.answer]) for row in rows]
    human = [result.label.level for result in readable]
    verdicts = [verdict_code(result.verdict, scale) for result in readable]
    lean = length_lean(lengths, human, verdicts)
    if lean is None:
        return None
    # Mistakes that ignore length still shrink the judge's correlation toward zero, by about this much.
    by_noise = lean.human * (correlation(human, verdicts) - 1)
    leads = (lean.judge, lean.judge - lean.human)
    favours = None
    if lean.low > max(by_noise, 0) and min(leads) >= _SMALLEST_CORRELATION:
        favours = "longer"
    elif lean.high < min(by_noise, 0) and max(leads) <= -_SMALLEST_CORRELATION:
        favours = "shorter"
    return LengthBias.model_validate({"human": lean.human, "judge": lean.judge, "favours": favours})


def agreement_metrics(codes: LevelCodes, scale: Scale, weighting: Weighting = "unweighted") -> Metrics:
    """Returns the metrics that need only each case's label and verdict."""
    matrix, counts, cases = codes.matrix, codes.matrix.tolist(), len(codes.human)
    effect = codes.design_effect()
    recall = {
        name: _recall(counts[level][level], sum(counts[level]), effect) for level, name in enumerate(scale.levels)
    }
    return Metrics.from_counts(
        scale.levels,
        counts,
        gated_on=weighting,
        kappa=as_float(kappa(matrix)),
        kappa_interval=codes.interval(),
        kappa_quadratic=as_float(kappa(matrix, quadratic=True)) if scale.ordered else None,
        kappa_quadratic_interval=codes.interval(quadratic=True) if scale.ordered else None,
        agreement=float(agreement(matrix)) if cases else None,
        baseline_agreement=float(majority_baseline(matrix)) if cases else None,
        recall=recall,
        mae=_mean_level_error(counts, scale) if scale.ordered else None,
        leniency=leniency(matrix, effect) if scale.ranked else None,
        design_effect=effect,
    )


def measure_criterion(
    judge: Judge,
    criterion: Criterion,
    results: Sequence[CaseResult],
    labels: Labels,
    *,
    weighting: Weighting,
    slices: Sequence[str],
    min_kappa: float,
) -> Metrics:
    """Returns one criterion's metrics. `labels` has the annotators and what was left out."""
    scale = criterion.scale
    codes, quadratic = LevelCodes.of(results, scale), weighting == "quadratic"
    metrics = agreement_metrics(codes, scale, weighting)
    readable = [result for result in results if result.verdict.mark]
    causes = Counter(result.verdict.cause for result in results if result.verdict.cause)
    sliced = {column: slices_of(results, scale, column, quadratic=quadratic) for column in slices}
    more: dict[str, Any] = {
        **case_counts(results, scale),
        "unreadable": len(results) - len(readable),
        "base": compare_with_base(results, codes, quadratic=quadratic),
        "min_kappa": min_kappa,
        "unreadable_causes": dict(causes.most_common()),
        "left_out": dict(labels.left_out),
        "annotators": annotator_agreement(labels, scale, quadratic=quadratic),
        "slices": tuple(each for listed, _ in sliced.values() for each in listed),
        "weakest_slices": {column: weakest for column, (_, weakest) in sliced.items()},
        "length_bias": length_bias(readable, judge, scale),
    }
    if scale.range:
        more["mae"] = _mean_number_error(readable)
    if scale.pairwise:
        more |= _order_metrics(readable)
        more["kappa_without_flips"] = _kappa_without_flips(readable, codes, scale)
    if criterion.reading.evidence and readable:
        more |= _quote_metrics(readable)
    if metrics.gated_kappa is not None and metrics.gated_interval:
        more["labels_to_settle"] = labels_to_settle(
            metrics.gated_kappa, metrics.gated_interval, min_kappa, len(results)
        )
    return metrics.model_copy(update=more)


def _weight(results: Iterable[CaseResult]) -> float:
    return sum(result.weight for result in results)


def gated_kappa(results: Sequence[CaseResult], criterion: Criterion) -> float | None:
    """Returns the kind of kappa that the criterion gates on, and nothing else."""
    return as_float(kappa(LevelCodes.of(results, criterion.scale).matrix, quadratic=criterion.kappa == "quadratic"))


def _recall(right: float, labels: float, design_effect: float) -> Recall:
    if not labels:
        return Recall()
    return Recall(value=right / labels, interval=wilson_interval(right / design_effect, labels / design_effect))


def compare_with_base(results: Sequence[CaseResult], codes: LevelCodes, *, quadratic: bool) -> Comparison | None:
    """Returns the change from the base, if it gave a verdict on every case. `codes` are those of the results."""
    if codes.before is None:
        return None
    before, after = kappa(codes.base_matrix, quadratic=quadratic), kappa(codes.matrix, quadratic=quadratic)
    return Comparison(
        kappa=as_float(before),
        broken=sum(result.broken for result in results),
        fixed=sum(result.fixed for result in results),
        change=None if before is None or after is None else float(after - before),
        change_interval=change_interval(
            codes.human,
            codes.before,
            codes.judge,
            codes.levels,
            quadratic=quadratic,
            human_before=codes.human_before,
            sampling=codes.sampling,
        ),
        confusion=codes.base_matrix.tolist(),
    )


def _mean_level_error(counts: Sequence[Sequence[float]], scale: Scale) -> float | None:
    errors = [abs(label - verdict) for label in scale.positions for verdict in scale.positions]
    readable = [count for row in counts for count in row[:-1]]
    return fmean(errors, readable) if any(readable) else None


def _mean_number_error(readable: Sequence[CaseResult]) -> float | None:
    errors, weights = [], []
    for result, label in rows_of(readable):
        mark = result.verdict.mark
        if mark and mark.number is not None and label.number is not None:
            errors.append(abs(label.number - mark.number))
            weights.append(result.weight / len(result.marks))
    return fmean(errors, weights) if errors else None


def _order_metrics(readable: Sequence[CaseResult]) -> dict[str, Any]:
    flipped = [result for result in readable if result.verdict.flipped]
    slots = Counter(reply.mark.level for result in flipped for reply in result.verdict.replies if reply.mark)
    favoured = None
    if slots[A] != slots[B]:
        favoured = "first" if slots[A] > slots[B] else "second"
    return {
        "order_bias": 100 * _weight(flipped) / _weight(readable) if readable else None,
        "flips": len(flipped),
        "favoured_slot": favoured,
    }


def _kappa_without_flips(readable: Sequence[CaseResult], codes: LevelCodes, scale: Scale) -> float | None:
    """Returns kappa with every flip counted as a miss, or None if no flip was counted as right."""
    # A flip counts as a tie, so on a label of tie the judge is right by contradicting itself.
    flipped = LevelCodes.of([result for result in readable if result.verdict.flipped], scale)
    credited = flipped.matrix[TIE, TIE]
    matrix = codes.matrix.copy()
    matrix[TIE, TIE] -= credited
    matrix[TIE, -1] += credited
    return as_float(kappa(matrix)) if credited else None


def _quote_metrics(readable: Sequence[CaseResult]) -> dict[str, Any]:
    evidenced = [result for result in readable if result.verdict.evidenced]
    return {
        "evidenced": len(evidenced),
        "quoted": sum(any(point.found for point in result.verdict.evidence) for result in evidenced),
        "quotes_found": 100 * _weight(evidenced) / _weight(readable),
    }


def development_metrics(development: Metrics, held_out: Metrics) -> Development:
    value, ends = development.gated_kappa, development.gated_interval
    unseen, unseen_ends = held_out.gated_kappa, held_out.gated_interval
    overfitted = False
    if value is not None and ends and unseen is not None and unseen_ends:
        # The two samples are independent, so the margins that face each other add in squares.
        by_chance = _ONE_SIDED * hypot(value - ends[0], unseen_ends[1] - unseen)
        overfitted = value - unseen > max(by_chance, _SMALLEST_GAP)
    return Development(cases=development.cases, kappa=value, kappa_interval=ends, overfitted=overfitted)


def without_held_out_names(held_out: Metrics, development: Sequence[Labelled]) -> Metrics:
    """Hides each slice's name that no development case has, since the name is a cell of held-out cases."""

    @cache
    def names_in(column: str) -> set[str]:
        cells = {shorten(each.case.row.get(column, "").strip(), 200) for each in development}
        return set(map(normalise_text, cells))

    def is_known(each: Slice) -> bool:
        return normalise_text(each.value) in names_in(each.column)

    weakest = {
        column: each.model_copy(update={"value": UNNAMED_SLICE}) if each and not is_known(each) else each
        for column, each in held_out.weakest_slices.items()
    }
    return held_out.model_copy(update={"slices": tuple(filter(is_known, held_out.slices)), "weakest_slices": weakest})
