"""The wording of a release threshold's result."""

from gate.calibration.report import ThresholdResult
from gate.render.numbers import format_share
from gate.render.score import unmeasured_reason
from gate.runs.stored_report import Unmeasured
from gate.text import counted, quoted


def worded_threshold(result: ThresholdResult) -> ThresholdResult:
    """A result of an older report has no code, and keeps its own words."""
    if not result.code:
        return result
    message = f"{quoted(result.judge)}, {quoted(result.criterion)}: {_reason(result)}"
    if result.unreadable and result.result == "fail":
        message += f" No readable verdict on {counted(result.unreadable, 'output')}, and each counts as failing."
    if result.copies:
        message += f" {result.cases:,} of the {result.cases + result.copies:,} outputs are distinct."
    return result.model_copy(update={"message": message})


def _reason(result: ThresholdResult) -> str:
    if result.corrected_rate is not None and result.corrected_interval:
        limit = result.min_pass_rate
        rate, low, needed = (
            format_share(each, limit) for each in (result.corrected_rate, result.corrected_interval[0], limit)
        )
        endings = {
            "ok": f"and at least {low}, against a threshold of {needed}.",
            "too_low": f"below the threshold of {needed}. Improve the outputs.",
            "interval_too_low": f"but may be as low as {low}, below the threshold of {needed}. "
            "Score or label more cases.",
        }
        return f"the corrected pass rate is {rate}, {endings[result.code]}"
    match result.code:
        case "judge_too_weak":
            return "the judge is too weak at these levels to correct for. Label more cases on both sides, or fix it."
        case "judge_unmeasured":
            return "the judge is unmeasured, so it scored nothing. Make its calibration pass."
        case "another_model":
            reason = unmeasured_reason(Unmeasured("another_model", (str(result.details["model"]),)))
            return f"the judge is unmeasured: {reason}. Run again with `fresh`."
    return str(result.details["error"])
