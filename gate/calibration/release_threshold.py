"""Whether a candidate meets a release threshold, once the judge's known errors are allowed for."""

from collections.abc import Collection, Sequence
from fractions import Fraction

from pydantic import JsonValue

from gate.calibration.metrics import Metrics
from gate.calibration.report import Decision, ThresholdResult
from gate.config.schema import ReleaseThreshold
from gate.judges.verdict import Verdict
from gate.stats.correction import CorrectedRate, corrected_pass_rate


def threshold_result(
    threshold: ReleaseThreshold, cases: int, result: Decision, code: str, **details: JsonValue
) -> ThresholdResult:
    return ThresholdResult(
        judge=threshold.judge,
        criterion=threshold.criterion,
        outputs=threshold.outputs,
        result=result,
        min_pass_rate=threshold.min_pass_rate,
        cases=cases,
        code=code,
        details=details,
    )


def decide_threshold(
    threshold: ReleaseThreshold, passing: Collection[int], metrics: Metrics, outputs: Sequence[Sequence[Verdict]]
) -> ThresholdResult:
    """`outputs` has the verdicts on each distinct output's copies.

    Copies add no evidence and cannot raise the rate, but a failure that is repeated lowers it.
    An unreadable verdict takes the side that lowers the rate: a fail here, and a pass in the calibration.
    """
    passes = [[each.mark is not None and each.mark.level in passing for each in copies] for copies in outputs]
    distinct, rows = len(outputs), sum(map(len, outputs))
    rate = min(Fraction(sum(map(all, passes)), distinct), Fraction(sum(map(sum, passes)), rows))
    let_through = [sum(row[level] for level in passing) + row[-1] for row in metrics.confusion]
    true_passes = sum(let_through[level] for level in passing)
    human_passes = sum(sum(metrics.confusion[level]) for level in passing)
    human_fails = metrics.cases - human_passes
    true_fails = human_fails - (sum(let_through) - true_passes)
    corrected = corrected_pass_rate(int(rate * distinct), distinct, true_passes, human_passes, true_fails, human_fails)
    code = _code(corrected, threshold.min_pass_rate)
    return threshold_result(threshold, distinct, "pass" if code == "ok" else "fail", code).model_copy(
        update={
            "copies": rows - distinct,
            "unreadable": sum(any(each.mark is None for each in copies) for copies in outputs),
            "raw_rate": float(rate),
            "corrected_rate": corrected and corrected.rate,
            "corrected_interval": corrected and (corrected.low, corrected.high),
            "sensitivity": true_passes / human_passes if human_passes else None,
            "specificity": true_fails / human_fails if human_fails else None,
            "kappa": metrics.gated_kappa,
        }
    )


def _code(corrected: CorrectedRate | None, limit: float) -> str:
    if corrected is None:
        return "judge_too_weak"
    if corrected.low >= limit:
        return "ok"
    return "too_low" if min(corrected.rate, corrected.high) < limit else "interval_too_low"
