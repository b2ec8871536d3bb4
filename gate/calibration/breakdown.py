"""Where a judge errs, in which direction, and how well people do at the same job."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import combinations
from math import sqrt
from statistics import correlation

from gate.calibration.case_result import CaseResult
from gate.calibration.coding import Coded, as_float, code
from gate.calibration.report import AnnotatorAgreement, LengthBias, Leniency, Slice
from gate.cases.labels import Labels
from gate.config.judge import Judge
from gate.config.scale import Scale
from gate.stats.confusion import agreement, confusion
from gate.stats.kappa import kappa
from gate.stats.length_bias import length_lean
from gate.stats.proportion import Z_95
from gate.text import normalise_text, shorten

MOST_SLICES = 50
_MOST_ANNOTATOR_PAIRS = 45
_FEWEST_FOR_LENGTH = 30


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
    outcomes: Sequence[CaseResult], columns: Sequence[str], scale: Scale, *, quadratic: bool
) -> tuple[Slice, ...]:
    """For each column, its commonest values, in the order that the file first has them."""
    found = []
    for column in columns:
        groups: defaultdict[str, list[CaseResult]] = defaultdict(list)
        for outcome in outcomes:
            groups[normalise_text(outcome.case.row.get(column, ""))].append(outcome)
        commonest = set(sorted(groups, key=lambda value: -len(groups[value]))[:MOST_SLICES])
        found += [_slice(column, group, scale, quadratic) for value, group in groups.items() if value in commonest]
    return tuple(found)


def _slice(column: str, outcomes: Sequence[CaseResult], scale: Scale, quadratic: bool) -> Slice:
    coded = Coded.of(outcomes, scale)
    matrix, compared = coded.matrix(), coded.before is not None
    return Slice(
        column=column,
        value=shorten(outcomes[0].case.row.get(column, "").strip(), 200),
        cases=len(outcomes),
        kappa=as_float(kappa(matrix, quadratic=quadratic)),
        agreement=float(agreement(matrix)),
        base_kappa=as_float(kappa(coded.base_matrix(), quadratic=quadratic)) if compared else None,
        broken=coded.broken() if compared else None,
        fixed=coded.fixed() if compared else None,
    )


def leniency(coded: Coded) -> Leniency:
    """A sign test, with continuity correction, on the direction of the disagreements."""
    steps = [verdict - label for label, verdict in zip(coded.human, coded.judge, strict=True) if verdict < coded.levels]
    higher, lower = sum(step > 0 for step in steps), sum(step < 0 for step in steps)
    if abs(higher - lower) - 1 <= Z_95 * sqrt(higher + lower):
        return Leniency(higher=higher, lower=lower, lean=None)
    return Leniency(higher=higher, lower=lower, lean="lenient" if higher > lower else "strict")


def length_bias(readable: Sequence[CaseResult], judge: Judge, scale: Scale) -> LengthBias | None:
    if len(readable) < _FEWEST_FOR_LENGTH or (scale.pairwise and not judge.compare) or not judge.answer:
        return None
    rows = [outcome.case.row for outcome in readable]
    if judge.compare:
        lengths = [len(row[judge.compare[1]]) - len(row[judge.compare[0]]) for row in rows]
    else:
        lengths = [len(row[judge.answer]) for row in rows]
    human = [outcome.label.level for outcome in readable]
    verdicts = [code(outcome.verdict, scale) for outcome in readable]
    lean = length_lean(lengths, human, verdicts)
    if lean is None:
        return None
    # Mistakes that ignore length still shrink the judge's correlation toward zero, by about this much.
    by_noise = lean.human * (correlation(human, verdicts) - 1)
    favours = "longer" if lean.low > max(by_noise, 0) else "shorter" if lean.high < min(by_noise, 0) else None
    return LengthBias.model_validate({"human": lean.human, "judge": lean.judge, "favours": favours})
