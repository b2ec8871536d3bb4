"""Puts a check's code and numbers into words."""

from gate.calibration.report import Check
from gate.render.checks.change import change_wording
from gate.render.checks.limits import BY_CHECK, Details, Wording
from gate.render.checks.probes import probe_wording
from gate.render.checks.setup import RECORDED_WORDING, holdout_wording, rubric_wording, self_judging_wording
from gate.render.measurements import mean_wording
from gate.render.numbers import format_kappa_limit, format_number, format_percent

_SIGNS = {"at_least": "≥", "at_most": "≤"}
_METRIC_NAMES = {"kappa": "κ", "unreadable": "unreadable verdicts", "quotes": "quotes found"}


def worded_check(check: Check, *, recorded: bool = False) -> Check:
    """A check of an older report has no code, and keeps its own words."""
    if not check.code:
        return check
    wording = _wording(check, check.details)
    if recorded and check.name == "unreadable" and wording.advice:
        wording = wording._replace(advice="Record a verdict for those cases, in the form that `reply` reads.")
    return check.model_copy(update={**wording._asdict(), "limit": _limit(check, check.details)})


def _wording(check: Check, details: Details) -> Wording:
    name, code = check.name, check.code
    if code == "stopped_early":
        return Wording("", "Not measured: the run stopped once the judge had to fail.")
    if code == "cannot_pass":
        return _cannot_pass(check, details)
    if code == "mean_of_runs":
        return Wording(*mean_wording(name, details))
    if name in BY_CHECK:
        return BY_CHECK[name](code, details)
    if name.startswith("probe_"):
        return probe_wording(code, details)
    match name:
        case "recorded":
            return RECORDED_WORDING
        case "holdout":
            return holdout_wording(code, details)
        case "kappa_drop":
            return change_wording(code, details, fails=check.result == "fail")
        case "self_judging":
            return self_judging_wording(code, details)
        case "rubric":
            return rubric_wording(code, details, check.criterion)
    # A new rule can be read before it has words of its own.
    value = format_number(details["value"], details["limit"])
    return Wording(value, f"The `{name}` check measured {value}.")


def _cannot_pass(check: Check, details: Details) -> Wording:
    best = (format_number if "kappa" in check.name else format_percent)(details["value"], details["limit"])
    value = f"{'≤' if details['direction'] == 'at_least' else '≥'} {best}"
    metric = _METRIC_NAMES.get(check.name, check.name.replace("_", " "))
    return Wording(
        value,
        f"No remaining reply could make it pass: {metric} {value}, and the limit is {_limit(check, details)}.",
        "Fix the judge from the cases so far, or run without `--fail-fast` for the full results.",
    )


def _limit(check: Check, details: Details) -> str:
    limit = details.get("limit")
    if limit is None or (check.name, check.code) in (("order_bias", "not_applicable"), ("quotes", "none_asked")):
        return ""
    if check.name == "kappa_drop":
        return f"fall ≤ {format_kappa_limit(limit)}"
    sign = _SIGNS[details["direction"]]
    if "kappa" in check.name:
        return f"{sign} {format_kappa_limit(limit)}" + (" (low end)" if details.get("bound") == "lower" else "")
    return f"{sign} {limit:,}" if check.name == "cases" else f"{sign} {limit:g}%"
