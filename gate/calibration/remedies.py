"""The likely causes of a failing criterion, and the lines of config that may fix it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import floor, log10, sqrt

import numpy as np

from gate.calibration.metrics import LevelCodes
from gate.calibration.report import Check, Metrics, Remedy, Suggestion
from gate.calibration.results import CaseResult
from gate.config.criterion import Criterion, adjust_lines
from gate.config.judge import Judge
from gate.stats.bootstrap import kappa_interval
from gate.stats.cut_points import Cuts, better_cuts
from gate.stats.kappa import Matrix, kappa


def suggestion_for(
    judge: Judge, criterion: Criterion, results: Sequence[CaseResult], *, quadratic: bool
) -> Suggestion | None:
    """`results` are of cases that may be learnt from."""
    if criterion.scale.range:
        found = _new_threshold(criterion, results)
    elif criterion.scale.ordered:
        found = _new_mapping(criterion, LevelCodes.of(results, criterion.scale), quadratic)
    else:
        return None
    if found is None:
        return None
    cuts, better = found
    return Suggestion(kappa=cuts.kappa, fitted_kappa=cuts.fitted_kappa, config=_lines(judge, better))


def reversing_lines(judge: Judge, criterion: Criterion) -> str:
    """The config that turns the judge's verdicts upside down. A pair has none."""
    if criterion.scale.pairwise:
        return ""
    if criterion.scale.range:
        cut = criterion.own_cut or criterion.scale
        return _lines(judge, replace(criterion, own_cut=replace(cut, pass_at=cut.pass_below, pass_below=cut.pass_at)))
    return _lines(judge, _mapped(criterion, range(len(criterion.scale.levels))[::-1]))


def _lines(judge: Judge, changed: Criterion) -> str:
    return adjust_lines(list({**judge.criteria, changed.name: changed}.values()))


def _mapped(criterion: Criterion, levels: Sequence[int]) -> Criterion:
    """The verdicts at hand have already been moved by the present mapping, so the two are joined."""
    return replace(criterion, counts_as=tuple(levels[each] for each in criterion.counts_as or range(len(levels))))


def _new_mapping(criterion: Criterion, codes: LevelCodes, quadratic: bool) -> tuple[Cuts, Criterion] | None:
    ranks = [level if level < codes.levels else -1 for level in codes.judge]
    now = list(range(codes.levels))
    cuts = better_cuts(list(codes.human), ranks, list(codes.judge), now, codes.levels, quadratic=quadratic)
    return (cuts, _mapped(criterion, cuts.levels)) if cuts else None


def _new_threshold(criterion: Criterion, results: Sequence[CaseResult]) -> tuple[Cuts, Criterion] | None:
    cut, marks = criterion.own_cut or criterion.scale, [result.verdict.mark for result in results]
    level_of = {mark.number: mark.level for mark in marks if mark and mark.number is not None}
    scores = sorted(level_of, reverse=cut.pass_below is not None)
    rank_of: dict[float | None, int] = {score: rank for rank, score in enumerate(scores)}
    cuts = better_cuts(
        [result.label.level for result in results],
        [rank_of.get(mark.number, -1) if mark else -1 for mark in marks],
        [mark.level if mark else len(cut.levels) for mark in marks],
        [level_of[score] for score in scores],
        len(cut.levels),
        quadratic=False,
    )
    if cuts is None or len(set(cuts.levels)) < 2:
        return None
    first_pass = cuts.levels.index(1)
    score = _round_number(*sorted(scores[first_pass - 1 : first_pass + 1]))
    moved = replace(cut, pass_at=score) if cut.pass_below is None else replace(cut, pass_below=score)
    return cuts, replace(criterion, own_cut=moved)


def _round_number(above: float, at_most: float) -> float:
    """A number with few digits between two neighbouring scores, near their middle."""
    coarsest = -floor(log10(at_most - above)) - 1
    candidates = (round((above + at_most) / 2, places) for places in range(coarsest, coarsest + 3))
    return next((each for each in candidates if above < each <= at_most), at_most)


_FEWEST_ERRORS = 6


_FEWEST_IN_SLICE = 10


# Up to 50 slices a column are searched, so the usual two standard errors would often find one by chance.
_SLICE_STANDARD_ERRORS = 3


def remedies_for(
    judge: Judge, criterion: Criterion, checks: Sequence[Check], checked: Metrics, shown: Metrics
) -> tuple[Remedy, ...]:
    """`checked` is what the checks apply to. Causes are sought in `shown`: with a holdout, the development cases."""
    failed = {check.name: check.code for check in checks if check.result == "fail"}
    # One class or unreadable replies explain a low kappa already, and their checks say what to do.
    if not failed.keys() & {"kappa", "recall", "slice_kappa"} or "unreadable" in failed:
        return ()
    if failed.get("kappa") in ("one_class", "no_cases"):
        return ()
    if (reversed_kappa := _kappa_if_reversed(criterion, shown)) is not None:
        details = {"kappa": reversed_kappa, "config": reversing_lines(judge, criterion)}
        return (Remedy.model_validate({"code": "reversed", "details": details}),)
    found = [Remedy(code="annotators")] if shown.annotators_disagree else []
    # A misplaced threshold shows as one confusion, so that would be the same cause again.
    found += [Remedy(code="suggestion")] if checked.suggestion else _main_confusion(criterion, shown)
    found += _main_slice(shown)
    if failed.get("kappa") == "interval_too_low" and "cases" not in failed and (more := checked.labels_worth_adding):
        found.append(Remedy(code="more_labels", details={"labels": more}))
    has_text = bool(judge.compare if criterion.scale.pairwise else judge.shown)
    return (*found, Remedy(code="search", details={"can_review": has_text}))


def _kappa(matrix: Matrix, metrics: Metrics) -> float:
    return float(kappa(matrix, quadratic=metrics.quadratic) or 0)


def _kappa_if_reversed(criterion: Criterion, metrics: Metrics) -> float | None:
    """None unless the verdicts run against the labels, and reversing them clearly beats both chance and the present."""
    if criterion.scale.categorical and len(metrics.levels) > 2:
        return None
    matrix = np.array(metrics.confusion)
    matrix = np.hstack([matrix[:, -2::-1], matrix[:, -1:]])
    if (kappa(metrics.confusion, quadratic=True) or 0) >= 0:
        return None
    ends = kappa_interval(matrix, quadratic=metrics.quadratic)
    return _kappa(matrix, metrics) if ends and ends[0] > max(metrics.gated_kappa or 0, 0) else None


def _errors(confusion: Sequence[Sequence[int]]) -> int:
    return sum(sum(row) - row[level] for level, row in enumerate(confusion))


def _main_confusion(criterion: Criterion, metrics: Metrics) -> Iterator[Remedy]:
    """On two levels one of the two confusions always holds half of the errors, so there it takes two thirds."""
    matrix, errors = np.array(metrics.confusion), _errors(metrics.confusion)
    wrong = matrix[:, :-1] * (1 - np.eye(len(matrix), dtype=int))
    label, verdict = divmod(int(wrong.argmax()), len(matrix))
    cases = int(wrong[label, verdict])
    if cases >= _FEWEST_ERRORS and cases > errors * (2 / 3 if len(matrix) == 2 else 1 / 2):
        matrix[label, label] += cases
        matrix[label, verdict] = 0
        names = {"label": metrics.levels[label], "verdict": metrics.levels[verdict]}
        counts = {"cases": cases, "errors": errors, "kappa": _kappa(matrix, metrics)}
        yield Remedy(code="confusion", details={**names, **counts, "has_threshold": bool(criterion.scale.range)})


def _main_slice(metrics: Metrics) -> Iterator[Remedy]:
    """The slice whose share of errors stands out most, where that is beyond chance."""
    errors, total = _errors(metrics.confusion), metrics.cases
    found = []
    for each in (each for each in metrics.slices if _FEWEST_IN_SLICE <= each.cases < total and 0 < errors < total):
        own, rate = _errors(each.confusion), errors / total
        excess = (own - rate * each.cases) / sqrt(rate * (1 - rate) * each.cases * (1 - each.cases / total))
        if excess > _SLICE_STANDARD_ERRORS:
            found.append((excess, own, each))
    if found:
        _, own, worst = max(found, key=lambda item: item[0])
        rest = kappa(np.array(metrics.confusion) - np.array(worst.confusion), quadratic=metrics.quadratic)
        place = {"column": worst.column, "slice": worst.value, "cases": worst.cases, "own_errors": own}
        yield Remedy(code="slice", details={**place, "errors": errors, "kappa": None if rest is None else float(rest)})
