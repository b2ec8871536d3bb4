"""The checks and warnings about how a judge is set up. They have no limit and need no verdict."""

from collections.abc import Collection, Iterable
from functools import partial
from typing import Any

from gate.calibration.limit_checks import Details, Wording
from gate.calibration.report import Check, Notice
from gate.cases.dataset import CalibrationSetup
from gate.config.chat_judge import ChatMethod
from gate.config.criterion import Criterion
from gate.config.judge import Judge, canonical, family, own_answers
from gate.config.prompts import is_message_list
from gate.config.rubric import is_blended, joins_two_things, levels_without_example
from gate.text import counted, listed, quoted

SETUP_CHECKS = ("holdout", "recorded", "self_judging", "rubric")
_HELD_OUT_PER_DEVELOPMENT_CASE = 5


def setup_checks(setup: CalibrationSetup, criterion: Criterion, reported_models: Iterable[str] = ()) -> list[Check]:
    checks = [
        _self_judging(criterion.name, [*setup.judge.models, *reported_models], setup.dataset.generators),
        _rubric(criterion),
    ]
    if setup.judge.verdict_columns:
        checks.insert(0, Check(name="recorded", criterion=criterion.name, result="warn", code="not_run"))
    return [*checks, *_holdout(setup, criterion.name)]


def _holdout(setup: CalibrationSetup, criterion: str) -> list[Check]:
    failed = partial(Check, name="holdout", criterion=criterion, result="fail")
    # Leaving these out is not enough: pasting in the missed cases would remove the judge's errors from kappa.
    if setup.dataset.holdout and (leaked := setup.dataset.checked[criterion].left_out.get("in_prompt")):
        return [failed(code="in_prompt", details={"cases": leaked})]
    fewest = setup.requirements.policy.min_cases // _HELD_OUT_PER_DEVELOPMENT_CASE
    if (
        setup.dataset.holdout
        and setup.dataset.development
        and (cases := len(setup.dataset.development[criterion].cases)) < fewest
    ):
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


def judge_notices(judge: Judge) -> list[Notice]:
    """Returns warnings about settings that may not do what their author meant."""
    method, name, notices = judge.method, quoted(judge.name), []
    if not isinstance(method, ChatMethod):
        return []
    if params := method.ignored_params:
        message = (
            f"{name} sets {listed(params)} under `params`, but only the text of the first reply is read. "
            "If production uses more than that, measure its code with `python`."
        )
        details: dict[str, Any] = {"judge": judge.name, "names": list(params)}
        notices.append(Notice(result="warn", code="ignored_params", message=message, details=details))
    if any(is_message_list("".join(prompt.templates[-1].texts)) for prompt in method.prompts.values()):
        message = (
            f"The prompt of {name} looks like a list of chat messages, and it is sent as one user message. "
            "To send each message with its role, name the file under `messages`."
        )
        notices.append(
            Notice(result="warn", code="message_list_as_prompt", message=message, details={"judge": judge.name})
        )
    return notices


RECORDED_WORDING = Wording(
    "no, recorded verdicts",
    "The gate did not run this judge: it read verdicts that were recorded in the cases file.",
    "Record them again whenever the judge changes.",
)


def holdout_wording(code: str, details: Details) -> Wording:
    if code == "too_few_development":
        return Wording(
            f"only {counted(details['cases'], 'development case')}",
            f"Too few development cases are left to learn from: {details['cases']:,} of {details['fewest']:,}.",
            "Label more cases, or lower `holdout` in a change of its own.",
        )
    return Wording(
        "no",
        "Held-out cases appear in the prompt or rubric, so the holdout no longer tests the judge on unseen cases.",
        "Remove them, and take examples only from the development cases.",
    )


def self_judging_wording(code: str, details: Details) -> Wording:
    names = listed(details.get("generators", ()), 3)
    return {
        "ok": Wording("", "The judge's model wrote none of the answers."),
        "same_model": Wording(
            "same model",
            f"The judge's own model wrote answers that it judges ({names}), and models favour their own.",
            "Judge with a different model from the one that wrote the answers.",
        ),
        "same_family": Wording(
            "same family",
            f"The judge is of the same family as {names}, which wrote answers.",
            "Prefer a judge from another model family.",
        ),
        "unknown_generator": Wording(
            "unknown",
            "It is not known which model wrote the answers, so the judge may be judging its own.",
            "Name that model under `generator`.",
        ),
        "unknown_judge": Wording(
            "unknown",
            "It is not known which model the judge uses, so it may be judging its own answers.",
            "Name that model under `model`.",
        ),
    }[code]


def rubric_wording(code: str, details: Details, criterion: str) -> Wording:
    name = quoted(criterion)
    if code == "ok":
        return Wording("", "The criterion stands alone, and every level has an example.")
    if code == "no_rubric":
        return Wording("no rubric", "The judge has no rubric, so its criteria and examples were not checked.")
    if code == "and_in_name":
        message = f"The name {name} has `and` in it, so the criterion may ask about two things."
        return Wording("two things?", message, "If it does, split it into two criteria.")
    faults = [f"{name} blends several things into one score"] if details["blended"] else []
    if levels := details["levels_without_example"]:
        faults.append(f"there is no example for level {listed(levels)}")
    advice = f"In the rubric, make {name} ask about one thing, with an `example` for every level."
    return Wording("no", f"The rubric is unfit: {', and '.join(faults)}.", advice)
