"""Whether a candidate meets a release bar, once the judge's known errors are allowed for."""

from collections.abc import Collection, Sequence
from fractions import Fraction

from gate.calibration.numbers import share
from gate.calibration.report import Decision, Metrics, ThresholdResult
from gate.config.schema import ReleaseThreshold
from gate.judges.verdict import Verdict
from gate.stats.correction import corrected_pass_rate
from gate.text import quoted


def undecided(bar: ReleaseThreshold, cases: int, result: Decision, reason: str) -> ThresholdResult:
    return ThresholdResult(
        judge=bar.judge,
        criterion=bar.criterion,
        outputs=bar.outputs,
        result=result,
        message=f"{quoted(bar.judge)}, {quoted(bar.criterion)}: {reason}",
        min_pass_rate=bar.min_pass_rate,
        cases=cases,
    )


def decide_threshold(
    bar: ReleaseThreshold, passing: Collection[int], figures: Metrics, outputs: Sequence[Sequence[Verdict]]
) -> ThresholdResult:
    """`outputs` has the verdicts on each distinct output's copies.

    Copies add no evidence and cannot raise the rate, but a failure that is repeated lowers it.
    An unreadable verdict takes the side that lowers the rate: a fail here, and a pass in the calibration.
    """
    passes = [[each.mark is not None and each.mark.level in passing for each in copies] for copies in outputs]
    distinct, rows = len(outputs), sum(map(len, outputs))
    rate = min(Fraction(sum(map(all, passes)), distinct), Fraction(sum(map(sum, passes)), rows))
    let_through = [sum(row[level] for level in passing) + row[-1] for row in figures.confusion]
    true_passes = sum(let_through[level] for level in passing)
    human_passes = sum(sum(figures.confusion[level]) for level in passing)
    human_fails = figures.cases - human_passes
    true_fails = human_fails - (sum(let_through) - true_passes)
    corrected = corrected_pass_rate(int(rate * distinct), distinct, true_passes, human_passes, true_fails, human_fails)
    result: Decision = "fail"
    if corrected is None:
        reason = "the judge is too weak at these levels to correct for. Label more cases on both sides, or fix it."
    else:
        result = "pass" if corrected.low >= bar.min_pass_rate else "fail"
        reason = _reason(corrected.rate, corrected.low, corrected.high, bar.min_pass_rate)
    if rows > distinct:
        reason += f" {distinct:,} of the {rows:,} outputs are distinct."
    return undecided(bar, distinct, result, reason).model_copy(
        update={
            "copies": rows - distinct,
            "unreadable": sum(any(each.mark is None for each in copies) for copies in outputs),
            "raw_rate": float(rate),
            "corrected_rate": corrected and corrected.rate,
            "corrected_interval": corrected and (corrected.low, corrected.high),
            "sensitivity": true_passes / human_passes if human_passes else None,
            "specificity": true_fails / human_fails if human_fails else None,
            "kappa": figures.gated_kappa,
        }
    )


def _reason(rate: float, low: float, high: float, limit: float) -> str:
    opening, bar = f"the corrected pass rate is {share(rate, limit)}", share(limit, limit)
    if low >= limit:
        return f"{opening}, and at least {share(low, limit)}, against a bar of {bar}."
    if high < limit or rate < limit:
        return f"{opening}, below the bar of {bar}. Improve the outputs."
    return f"{opening}, but may be as low as {share(low, limit)}, below the bar of {bar}. Score or label more cases."
