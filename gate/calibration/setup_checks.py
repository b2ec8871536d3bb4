"""The checks of how a judge is set up. They have no limit and need no verdict."""

from collections.abc import Collection, Iterable
from functools import partial

from gate.calibration.report import Check
from gate.cases.setup import CalibrationSetup
from gate.config.criterion import Criterion
from gate.config.model_names import canonical, family, own_answers
from gate.config.rubric import is_blended, joins_two_things, levels_without_example

SETUP_CHECKS = ("holdout", "recorded", "self_judging", "rubric")
_HELD_OUT_PER_DEVELOPMENT_CASE = 5


def setup_checks(setup: CalibrationSetup, criterion: Criterion, reported_models: Iterable[str] = ()) -> list[Check]:
    checks = [
        _self_judging(criterion.name, [*setup.judge.models, *reported_models], setup.generators),
        _rubric(criterion),
    ]
    if setup.judge.verdict_columns:
        checks.insert(0, Check(name="recorded", criterion=criterion.name, result="warn", code="not_run"))
    return [*checks, *_holdout(setup, criterion.name)]


def _holdout(setup: CalibrationSetup, criterion: str) -> list[Check]:
    failed = partial(Check, name="holdout", criterion=criterion, result="fail")
    # Leaving these out is not enough: pasting in the missed cases would remove the judge's errors from kappa.
    if setup.holdout and (leaked := setup.labels[criterion].left_out.get("in_prompt")):
        return [failed(code="in_prompt", details={"cases": leaked})]
    fewest = setup.requirements.policy.min_cases // _HELD_OUT_PER_DEVELOPMENT_CASE
    if setup.development and (cases := len(setup.development[criterion].cases)) < fewest:
        return [failed(code="too_few_development", details={"cases": cases, "fewest": fewest})]
    return []


def _self_judging(criterion: str, models: Collection[str], generators: Collection[str]) -> Check:
    check = partial(Check, name="self_judging", criterion=criterion)
    if not models:
        return check(result="warn", code="unknown_judge")
    if same := own_answers(models, generators):
        return check(result="fail", code="same_model", details={"generators": [*same]})
    families = set(map(family, models)) - {"human", "unknown"}
    if related := sorted(name for name in generators if family(name) in families):
        return check(result="warn", code="same_family", details={"generators": [*related]})
    if any(canonical(name) == "unknown" for name in generators):
        return check(result="warn", code="unknown_generator")
    return check(result="pass", code="ok")


def _rubric(criterion: Criterion) -> Check:
    check = partial(Check, name="rubric", criterion=criterion.name)
    if criterion.rubric is None:
        return check(result="warn", code="no_rubric")
    blended, levels = is_blended(criterion.name), levels_without_example(criterion.rubric)
    if blended or levels:
        return check(result="fail", code="unfit", details={"blended": blended, "levels_without_example": [*levels]})
    if joins_two_things(criterion.name):
        return check(result="warn", code="and_in_name")
    return check(result="pass", code="ok")
