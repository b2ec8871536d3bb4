"""Where a judge errs, in which direction, and how well people do at the same job."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from itertools import combinations
from math import sqrt
from statistics import correlation

import numpy as np

from gate.calibration.case_result import CaseResult
from gate.calibration.level_codes import LevelCodes, verdict_code
from gate.calibration.metrics import FEWEST_IN_SLICE, AnnotatorAgreement, LengthBias, Leniency, Slice
from gate.calibration.numbers import as_float
from gate.cases.labels import Labels
from gate.config.judge import Judge
from gate.config.scale import Scale
from gate.stats.confusion import Matrix, agreement, confusion
from gate.stats.kappa import kappa
from gate.stats.length_bias import length_lean
from gate.stats.proportion import Z_95
from gate.text import normalise_text, shorten

MOST_SLICES = 50
_MOST_ANNOTATOR_PAIRS = 45
_FEWEST_FOR_LENGTH = 30
# On enough cases any bias is significant. These are the smallest that are worth a reader's time.
_SMALLEST_NET_SHARE = 0.05
_SMALLEST_CORRELATION = 0.1


def annotator_agreement(labels: Labels, scale: Scale, *, quadratic: bool) -> tuple[AnnotatorAgreement, ...]:
    """Each pair's kappa on the cases that both labelled, those with the most cases first."""
    shared: defaultdict[tuple[int, int], list[tuple[int, int]]] = defaultdict(list)
    for votes in labels.votes if len(labels.annotators) > 1 else ():
        cast = [(annotator, vote.level) for annotator, vote in enumerate(votes) if vote]
        for (first, first_level), (second, second_level) in combinations(cast, 2):
            shared[first, second].append((first_level, second_level))
    pairs = sorted(shared.items(), key=lambda item: (-len(item[1]), item[0]))[:_MOST_ANNOTATOR_PAIRS]
    return tuple(
        AnnotatorAgreement(
            annotators=(labels.annotators[first], labels.annotators[second]),
            cases=len(levels),
            kappa=as_float(kappa(confusion(*_unzip(levels), len(scale.levels)), quadratic=quadratic)),
        )
        for (first, second), levels in pairs
    )


def _unzip(pairs: Sequence[tuple[int, int]]) -> tuple[list[int], list[int]]:
    return [first for first, _ in pairs], [second for _, second in pairs]


def slices(
    results: Sequence[CaseResult], codes: LevelCodes, column: str, *, quadratic: bool
) -> tuple[list[Slice], Slice | None]:
    """A column's commonest slices, in the order of the file, and the weakest of all that are large enough to check."""
    groups: defaultdict[str, list[int]] = defaultdict(list)
    normalised = cache(normalise_text)
    for index, result in enumerate(results):
        groups[normalised(result.case.row.get(column, ""))].append(index)
    commonest = set(sorted(groups, key=lambda value: -len(groups[value]))[:MOST_SLICES])
    measured = {
        value: _slice(column, results[group[0]].case.row.get(column, ""), codes.subset(group), quadratic)
        for value, group in groups.items()
        if value in commonest or len(group) >= FEWEST_IN_SLICE
    }
    # A slice's kappa is undefined only where the judge agrees on every case.
    large = [each for each in measured.values() if each.cases >= FEWEST_IN_SLICE and each.kappa is not None]
    weakest = min(large, key=lambda each: each.kappa or 0, default=None)
    return [each for value, each in measured.items() if value in commonest], weakest


def _slice(column: str, value: str, codes: LevelCodes, quadratic: bool) -> Slice:
    compared = codes.before is not None
    return Slice(
        column=column,
        value=shorten(value.strip(), 200),
        cases=len(codes.human),
        kappa=as_float(kappa(codes.matrix, quadratic=quadratic)),
        agreement=float(agreement(codes.matrix)),
        base_kappa=as_float(kappa(codes.base_matrix, quadratic=quadratic)) if compared else None,
        broken=codes.broken() if compared else None,
        fixed=codes.fixed() if compared else None,
        confusion=codes.matrix.tolist(),
    )


def leniency(matrix: Matrix) -> Leniency:
    """A sign test, with continuity correction, on the direction of the disagreements."""
    higher, lower = int(np.triu(matrix[:, :-1], 1).sum()), int(np.tril(matrix[:, :-1], -1).sum())
    net = abs(higher - lower)
    if net - 1 <= Z_95 * sqrt(higher + lower) or net < _SMALLEST_NET_SHARE * matrix.sum():
        return Leniency(higher=higher, lower=lower, lean=None)
    return Leniency(higher=higher, lower=lower, lean="lenient" if higher > lower else "strict")


def length_bias(readable: Sequence[CaseResult], judge: Judge, scale: Scale) -> LengthBias | None:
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
