"""A criterion's checks: the rules applied to its metrics, and the checks of the judge's set-up."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from gate.calibration.limit_checks import (
    BY_CHECK,
    Context,
    Details,
    Wording,
    change_wording,
    diagnose,
    mean_wording,
    probe_wording,
)
from gate.calibration.numbers import as_float, format_kappa_limit, format_number, format_percent
from gate.calibration.report import Check, Metrics
from gate.calibration.results import NoBase
from gate.calibration.rules import RuleResult, apply_rules
from gate.calibration.setup_checks import (
    RECORDED_WORDING,
    SETUP_CHECKS,
    holdout_wording,
    rubric_wording,
    self_judging_wording,
    setup_checks,
)
from gate.cases.dataset import CalibrationSetup
from gate.config.criterion import Criterion
from gate.errors import InputError
from gate.text import counted, quoted

_FEWEST_OF_OTHER_LEVELS = 5
_SEVERITY = ("skip", "pass", "warn", "fail")


def criterion_checks(
    setup: CalibrationSetup,
    criterion: Criterion,
    by_weighting: Sequence[Metrics],
    reported_models: Iterable[str] = (),
    no_base: NoBase | None = None,
) -> list[Check]:
    """`by_weighting` has the metrics under each kind of kappa that must pass. The worst result of each check counts."""
    checks: dict[str, Check] = {}
    for metrics in by_weighting:
        for check in _rule_checks(setup, criterion, metrics):
            checks[check.name] = max(checks.get(check.name, check), check, key=lambda c: _SEVERITY.index(c.result))
    if no_base and "kappa_drop" not in checks:
        checks["kappa_drop"] = _not_compared(criterion.name, no_base, setup.requirements.policy.max_kappa_drop)
    if checks["kappa"].result == "fail" and (cause := _cause_of_low_kappa(by_weighting[0], checks["unreadable"])):
        checks["kappa"] = checks["kappa"].model_copy(update={"details": checks["kappa"].details | {"cause": cause}})
    ordered, place = list(checks.values()), list(checks).index("quotes")
    return [*ordered[:place], *setup_checks(setup, criterion, reported_models), *ordered[place:]]


def checks_before_any_call(setup: CalibrationSetup, criterion: Criterion) -> list[Check]:
    """The checks whose result no verdict can change: those of the set-up, and those of the labels."""
    labels, levels = setup.dataset.checked[criterion.name], criterion.scale.levels
    perfect = [[0] * (len(levels) + 1) for _ in levels]
    for each in labels.cases:
        perfect[each.label.level][each.label.level] += 1
    metrics = Metrics.from_counts(levels, perfect, kappa=1, kappa_interval=(1, 1), left_out=dict(labels.left_out))
    of_labels = [
        check
        for check in _rule_checks(setup, criterion, metrics)
        if check.name == "cases" or check.code in ("one_class", "rare_level")
    ]
    return [*of_labels, *setup_checks(setup, criterion)]


def too_few_for_holdout(setup: CalibrationSetup) -> Check | None:
    """The check that fails because one side of the holdout has too few cases."""
    criteria = setup.judge.criteria.values() if setup.dataset.holdout else ()
    checks = (check for criterion in criteria for check in checks_before_any_call(setup, criterion))
    return next((c for c in checks if c.code == "too_few_development" or (c.name, c.result) == ("cases", "fail")), None)


def checks_after_early_stop(checks: Sequence[Check], failure: Check, before_any_call: Sequence[Check]) -> list[Check]:
    """One criterion's checks, with every check that the missing replies could still change skipped."""
    certain = {check.name: check for check in before_any_call if check.name == "cases"}
    certain |= {check.name: check for check in checks if check.name in SETUP_CHECKS or check.code == "not_applicable"}
    if failure.criterion == checks[0].criterion:
        certain[failure.name] = failure

    def skipped(check: Check) -> Check:
        details = {key: value for key, value in check.details.items() if key in ("limit", "direction", "bound")}
        return check.model_copy(update={"result": "skip", "code": "stopped_early", "details": details})

    return [certain.get(check.name) or skipped(check) for check in checks]


def as_check(found: RuleResult, criterion: str, code: str, details: Mapping[str, Any], *, warns: bool = False) -> Check:
    return Check(
        name=found.rule.check,
        criterion=criterion,
        result="warn" if warns and found.result != "fail" else found.result,
        code=code,
        details={"value": as_float(found.value), "limit": found.limit, "direction": found.rule.direction, **details},
    )


def _rule_checks(setup: CalibrationSetup, criterion: Criterion, metrics: Metrics) -> Iterator[Check]:
    name = criterion.name
    context = Context(
        metrics, setup.requirements, criterion, setup.dataset.holdout.share if setup.dataset.holdout else None
    )
    for found in apply_rules(context.metrics, context.requirements, name):
        if diagnosis := diagnose(found, context):
            yield as_check(found, name, diagnosis.code, diagnosis.details, warns=diagnosis.warns)


def _not_compared(criterion: str, why: NoBase, limit: float | None) -> Check:
    """A change must not escape `max_kappa_drop` by making the base incomparable."""
    return Check(
        name="kappa_drop",
        criterion=criterion,
        result="fail" if why.by_change and limit is not None else "warn",
        code="not_compared",
        details={"limit": limit, "reason": why.reason, "names": list(why.names), "error": why.error},
    )


def _cause_of_low_kappa(metrics: Metrics, unreadable: Check) -> str | None:
    if unreadable.result == "fail":
        return "unreadable"
    if metrics.base and metrics.base.is_clearly_worse:
        return "change"
    return "annotators" if metrics.annotators_disagree else None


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


def require_enough(criterion: str, levels: Iterable[int], kind: str, fewest: int = 30) -> None:
    """Refuses to choose between judges on so few cases that the choice would be chance.

    `levels` has each case's label. `kind` says which cases they are, such as `held-out`.
    """
    counts = Counter(levels)
    if counts.total() < fewest:
        raise InputError(
            f"{quoted(criterion)} has {counted(counts.total(), f'{kind} case')}, and on fewer than {fewest} a "
            "difference in kappa is mostly chance, so no call was made. Add labels with `kappa-gate label`.",
            code="too_few_cases",
        )
    if counts.total() - (commonest := max(counts.values())) < _FEWEST_OF_OTHER_LEVELS:
        raise InputError(
            f"{commonest:,} of the {counts.total():,} {kind} cases have the same label for {quoted(criterion)}, "
            f"so no call was made. Add cases until at least {_FEWEST_OF_OTHER_LEVELS} have another label.",
            code="too_few_cases",
        )
