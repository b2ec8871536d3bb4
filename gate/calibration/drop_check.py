"""Whether a change made the judge worse than its base."""

from functools import partial

from gate.calibration.case_result import NoBase
from gate.calibration.coding import Coded
from gate.calibration.metrics import compare
from gate.calibration.numbers import exact, figure, interval, kappa_limit
from gate.calibration.report import Check
from gate.config.fields import Weighting
from gate.config.policy import Policy
from gate.stats.kappa import kappa
from gate.text import counted

UNDO = "Compare the broken cases, before and after, and undo the part of the change that broke them."


def drop_check(criterion: str, coded: Coded, policy: Policy, weighting: Weighting) -> Check:
    most, quadratic = policy.max_kappa_drop, weighting == "quadratic"
    check = partial(Check, name="kappa_drop", criterion=criterion, limit=_limit(policy))
    before, after = kappa(coded.base_matrix(), quadratic=quadratic), kappa(coded.matrix(), quadratic=quadratic)
    comparison = compare(coded, quadratic=quadratic)
    if before is None or after is None or comparison is None or comparison.change_interval is None:
        return check(result="skip", message="Kappa is undefined before or after the change.")
    low, high = ends = comparison.change_interval
    change = ("+" if after > before else "") + figure(after - before, 0 if most is None else -most)
    story = (
        f"κ went from {figure(before)} to {figure(after, policy.min_kappa)} ({change}, 95% interval "
        f"{interval(ends, 0)}), with {counted(comparison.broken, 'case')} broken and {comparison.fixed:,} fixed."
    )
    check = partial(check, value=f"{figure(before)} → {figure(after, policy.min_kappa)}")
    advice = UNDO
    if most is not None and before - after > exact(most):
        return check(result="fail", message=f"This change costs more kappa than is allowed: {story}", advice=advice)
    if high < 0:
        advice += " To block such changes, set `policy.max_kappa_drop`." if most is None else ""
        return check(result="warn", message=f"This change made the judge worse: {story}", advice=advice)
    if low > 0:
        return check(result="pass", message=f"This change made the judge better: {story}")
    return check(result="pass", message=f"This change made no clear difference: {story}")


def not_compared(criterion: str, why: NoBase, policy: Policy) -> Check:
    check = partial(Check, name="kappa_drop", criterion=criterion, value="not compared", limit=_limit(policy))
    if why.by_change and policy.max_kappa_drop is not None:
        message = f"`max_kappa_drop` cannot be checked, because the base is not comparable. {why.reason}"
        return check(result="fail", message=message, advice="First lift that limit, in a change of its own.")
    return check(result="warn", message=f"There is no comparison with the base. {why.reason}")


def _limit(policy: Policy) -> str:
    return "" if policy.max_kappa_drop is None else f"fall ≤ {kappa_limit(policy.max_kappa_drop)}"
