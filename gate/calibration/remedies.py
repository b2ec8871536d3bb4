"""The likely causes of a failing criterion, worked out from its metrics: the free and surest remedies first."""

from collections.abc import Iterator, Sequence
from math import sqrt

import numpy as np

from gate.calibration.metrics import Metrics, Remedy
from gate.calibration.report import Check
from gate.calibration.suggestion import reversing_lines
from gate.config.criterion import Criterion
from gate.config.judge import Judge
from gate.stats.bootstrap import kappa_interval
from gate.stats.confusion import Matrix
from gate.stats.kappa import kappa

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
