"""The checks on a criterion's verdicts. Comparisons are exact, so a limit met exactly passes."""

from collections.abc import Sequence
from fractions import Fraction
from functools import partial

from gate.calibration.case_result import CaseResult
from gate.calibration.coding import Coded
from gate.calibration.numbers import exact, figure, interval, kappa_limit, percent
from gate.calibration.report import Check, Metrics
from gate.calibration.setup_checks import one_class_check
from gate.config.criterion import Criterion
from gate.config.fields import Weighting
from gate.config.policy import Policy
from gate.render.unreadable_causes import CAUSES
from gate.stats.kappa import kappa
from gate.text import counted


def kappa_check(
    criterion: Criterion, coded: Coded, figures: Metrics, policy: Policy, weighting: Weighting = "unweighted"
) -> Check:
    quadratic, limit = weighting == "quadratic", policy.min_kappa
    value = kappa(coded.matrix(), quadratic=quadratic)
    ends = figures.kappa_quadratic_interval if quadratic else figures.kappa_interval
    lower = policy.kappa_bound == "lower"
    check = partial(
        Check, name="kappa", criterion=criterion.name, limit=f"≥ {kappa_limit(limit)}" + (" (low end)" if lower else "")
    )
    if unmeasurable := one_class_check(criterion, coded.human):
        return check(result="fail", value="undefined", message=unmeasurable.message, advice=unmeasurable.advice)
    if value is None or ends is None:
        return check(result="fail", value="undefined", message="Kappa cannot be measured with no labelled case.")
    name = "quadratic κ" if quadratic else "κ"
    shown = f"{figure(value, limit)} ({interval(ends, limit)})"
    measured, bar = f"{name} {figure(value, limit)}", kappa_limit(limit)
    if value < exact(limit):
        message = f"The judge agrees too little with the human labels ({measured}, needs {bar})."
        advice = (
            "Read the cases where judge and label disagree, and fix the prompt or rubric, or a label that is wrong."
        )
        return check(result="fail", value=shown, message=message, advice=advice)
    if lower and ends[0] < limit:
        message = f"The judge may agree too little: {measured}, but its interval starts at {figure(ends[0], limit)}."
        advice = f"Label more cases, or improve the judge, until the whole interval is above {bar}."
        return check(result="fail", value=shown, message=message, advice=advice)
    return check(result="pass", value=shown, message=f"The judge agrees with the human labels: {measured}.")


def order_bias_check(criterion: Criterion, figures: Metrics, policy: Policy) -> Check:
    check = partial(Check, name="order_bias", criterion=criterion.name)
    if figures.flips is None:
        return check(result="skip", message="The judge does not compare answers.")
    limit, pairs = policy.max_order_bias, figures.cases - figures.unreadable
    check = partial(check, limit=f"≤ {limit:g}%")
    if not pairs:
        return check(result="fail", value="undefined", message="No pair has a readable verdict in both orders.")
    value = Fraction(100 * figures.flips, pairs)
    message = f"The verdict changed with the order in {figures.flips:,} of {counted(pairs, 'pair')}"
    message += f" ({percent(value, limit)})"
    message += f", mostly for the {figures.favoured_slot} answer shown." if figures.favoured_slot else "."
    if value <= exact(limit):
        return check(result="pass", value=percent(value, limit), message=message)
    advice = "Have the judge assess each answer before it chooses, or use a stronger model."
    return check(result="fail", value=percent(value, limit), message=message, advice=advice)


def quotes_check(criterion: Criterion, outcomes: Sequence[CaseResult], figures: Metrics, policy: Policy) -> Check:
    check = partial(Check, name="quotes", criterion=criterion.name)
    unchecked = "The judge quotes nothing, so its verdicts cannot be checked against the cases."
    if not criterion.reading.evidence:
        return check(result="warn", value="none asked", message=unchecked)
    limit, verdicts = policy.min_quotes_found, figures.cases - figures.unreadable
    check = partial(check, limit=f"≥ {limit:g}%")
    if figures.evidenced is None:
        return check(result="skip", message="There is no readable verdict, so there are no quotes to check.")
    value = Fraction(100 * figures.evidenced, verdicts)
    message = f"{figures.evidenced:,} of {counted(verdicts, 'verdict')} rest on quotes that are really in the case."
    if value < exact(limit):
        advice = "Tell the judge to copy quotes exactly, and check that `quote_from` names every column it quotes."
        return check(result="fail", value=percent(value, limit), message="Only " + message, advice=advice)
    if not any(point.found for outcome in outcomes for point in outcome.verdict.evidence):
        return check(result="warn", value="none given", message=unchecked, advice="Ask it to quote what it relies on.")
    return check(result="pass", value=percent(value, limit), message=message)


def unreadable_check(criterion: Criterion, figures: Metrics, policy: Policy) -> Check:
    limit = policy.max_unreadable
    check = partial(Check, name="unreadable", criterion=criterion.name, limit=f"≤ {limit:g}%")
    if not figures.cases:
        return check(result="skip", message="There is no labelled case to ask about.")
    value = Fraction(100 * figures.unreadable, figures.cases)
    check = partial(check, value=percent(value, limit))
    if not figures.unreadable:
        return check(result="pass", message="Every case has a readable verdict.")
    causes = ", ".join(f"{count:,} {CAUSES[cause][0]}" for cause, count in figures.unreadable_causes.items())
    return check(
        result="pass" if value <= exact(limit) else "fail",
        message=f"No readable verdict in {figures.unreadable:,} of {counted(figures.cases, 'case')}: {causes}.",
        advice=" ".join(CAUSES[cause][1] for cause in list(figures.unreadable_causes)[:2]),
    )
