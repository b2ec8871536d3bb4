"""A criterion's checks: the rules applied to its metrics, and the checks of the judge's set-up."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence

from gate.calibration.limit_checks import Measured, limit_check, limit_in_words, not_compared_check
from gate.calibration.report import Check, Metrics
from gate.calibration.results import NoBase, case_counts, perfect_matrix
from gate.calibration.rules import apply_rules
from gate.calibration.setup_checks import SETUP_CHECKS, setup_checks
from gate.cases.dataset import CalibrationSetup
from gate.config.criterion import Criterion
from gate.errors import InputError
from gate.text import counted, quoted

_FEWEST_OF_OTHER_LEVELS = 5


def criterion_checks(
    setup: CalibrationSetup,
    criterion: Criterion,
    by_weighting: Sequence[Metrics],
    reported_models: Iterable[str] = (),
    no_base: NoBase | None = None,
) -> list[Check]:
    """Returns a criterion's checks. `by_weighting` has its metrics under each kind of kappa that must pass."""
    results = [
        (each, found) for each in by_weighting for found in apply_rules(each, setup.requirements, criterion.name)
    ]
    failed = {found.rule.check for _, found in results if found.result == "fail"}
    cause = _cause_of_low_kappa(by_weighting[0], failed)
    checks: dict[str, Check] = {}
    for metrics, found in results:
        if check := limit_check(found, Measured(setup, criterion, metrics, cause)):
            checks[check.name] = max(checks.get(check.name, check), check, key=_severity)
    if no_base and "kappa_drop" not in checks:
        checks["kappa_drop"] = not_compared_check(criterion.name, no_base, setup.requirements.policy.max_kappa_drop)
    ordered, place = list(checks.values()), list(checks).index("quotes")
    return [*ordered[:place], *setup_checks(setup, criterion, reported_models), *ordered[place:]]


def checks_before_any_call(setup: CalibrationSetup) -> list[Check]:
    """Returns the checks whose result no verdict can change: those of the labels, and those of the set-up."""
    certain = []
    for name, criterion in setup.judge.criteria.items():
        labels, levels = setup.dataset.checked[name], criterion.scale.levels
        perfect = perfect_matrix(labels.cases, criterion.scale)
        known = case_counts(labels.cases, criterion.scale) | {"left_out": dict(labels.left_out)}
        metrics = Metrics.from_counts(levels, perfect, kappa=1, kappa_interval=(1, 1), **known)
        for check in criterion_checks(setup, criterion, [metrics]):
            if check.name in ("cases", *SETUP_CHECKS) or check.code in ("one_class", "rare_level"):
                certain.append(check)
    return certain


def too_few_for_holdout(setup: CalibrationSetup) -> Check | None:
    """Returns the check that fails because one side of the holdout has too few cases, if there is one."""
    if not setup.dataset.holdout:
        return None
    for check in checks_before_any_call(setup):
        if check.code == "too_few_development" or (check.name == "cases" and check.code == "too_low"):
            return check
    return None


def checks_after_early_stop(setup: CalibrationSetup, checks: Sequence[Check], failure: Check) -> list[Check]:
    """Returns a judge's checks, with every check that the missing replies could still change skipped."""
    certain = [check for check in checks_before_any_call(setup) if check.name == "cases"]
    certain += [check for check in checks if check.name in SETUP_CHECKS or check.code == "not_applicable"]
    by_name = {(check.name, check.criterion): check for check in [*certain, failure]}
    return [by_name.get((check.name, check.criterion)) or _skipped(check) for check in checks]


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


def _severity(check: Check) -> int:
    return ("skip", "pass", "warn", "fail").index(check.result)


def _cause_of_low_kappa(metrics: Metrics, failed: Collection[str]) -> str | None:
    if "kappa" not in failed:
        return None
    if "unreadable" in failed:
        return "unreadable"
    if metrics.got_worse:
        return "change"
    return "annotators" if metrics.annotators_disagree else None


def _skipped(check: Check) -> Check:
    details = {key: value for key, value in check.details.items() if key in ("limit", "direction", "bound")}
    return Check(
        name=check.name,
        criterion=check.criterion,
        result="skip",
        message="Not measured: the run stopped once the judge had to fail.",
        limit=limit_in_words(check.name, details),
        code="stopped_early",
        details=details,
    )
