"""The checks and warnings about how a judge is set up. They have no limit and need no verdict."""

from collections.abc import Collection, Iterable
from functools import partial
from typing import Any

from gate.calibration.report import Check, Notice, Result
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
    """Returns one criterion's checks of the set-up. `reported_models` are the names that the endpoint answered as."""
    checks = []
    if setup.judge.verdict_columns:
        checks.append(_recorded(criterion.name))
    checks.append(_self_judging(criterion.name, [*setup.judge.models, *reported_models], setup.dataset.generators))
    checks.append(_rubric(criterion))
    if setup.dataset.holdout and (fault := _holdout(setup, criterion.name)):
        checks.append(fault)
    return checks


def _check(
    name: str, criterion: str, result: Result, code: str, value: str, message: str, advice: str = "", **details: Any
) -> Check:
    return Check(
        name=name,
        criterion=criterion,
        result=result,
        code=code,
        value=value,
        message=message,
        advice=advice,
        details=details,
    )


def _recorded(criterion: str) -> Check:
    message = "The gate did not run this judge: it read verdicts that were recorded in the cases file."
    advice = "Record them again whenever the judge changes."
    return _check("recorded", criterion, "warn", "not_run", "no, recorded verdicts", message, advice)


def _holdout(setup: CalibrationSetup, criterion: str) -> Check | None:
    failed = partial(_check, "holdout", criterion, "fail")
    # Leaving these out is not enough: pasting in the missed cases would remove the judge's errors from kappa.
    if leaked := setup.dataset.checked[criterion].left_out.get("in_prompt"):
        message = (
            "Held-out cases appear in the prompt or rubric, so the holdout no longer tests the judge on unseen cases."
        )
        advice = "Remove them, and take examples only from the development cases."
        return failed("in_prompt", "no", message, advice, cases=leaked)
    if not setup.dataset.development:
        return None
    cases = len(setup.dataset.development[criterion].cases)
    fewest = setup.requirements.policy.min_cases // _HELD_OUT_PER_DEVELOPMENT_CASE
    if cases >= fewest:
        return None
    value = f"only {counted(cases, 'development case')}"
    message = f"Too few development cases are left to learn from: {cases:,} of {fewest:,}."
    advice = "Label more cases, or lower `holdout` in a change of its own."
    return failed("too_few_development", value, message, advice, cases=cases, fewest=fewest)


def _self_judging(criterion: str, models: Collection[str], generators: Collection[str]) -> Check:
    check = partial(_check, "self_judging", criterion)
    if not models:
        message = "It is not known which model the judge uses, so it may be judging its own answers."
        return check("warn", "unknown_judge", "unknown", message, "Name that model under `model`.")
    if same := list(own_answers(models, generators)):
        message = (
            f"The judge's own model wrote answers that it judges ({listed(same, 3)}), and models favour their own."
        )
        advice = "Judge with a different model from the one that wrote the answers."
        return check("fail", "same_model", "same model", message, advice, generators=same)
    families = set(map(family, models)) - {"human", "unknown"}
    if related := sorted(name for name in generators if family(name) in families):
        message = f"The judge is of the same family as {listed(related, 3)}, which wrote answers."
        advice = "Prefer a judge from another model family."
        return check("warn", "same_family", "same family", message, advice, generators=related)
    if any(canonical(name) == "unknown" for name in generators):
        message = "It is not known which model wrote the answers, so the judge may be judging its own."
        return check("warn", "unknown_generator", "unknown", message, "Name that model under `generator`.")
    return check("pass", "ok", "", "The judge's model wrote none of the answers.")


def _rubric(criterion: Criterion) -> Check:
    check, name = partial(_check, "rubric", criterion.name), quoted(criterion.name)
    if criterion.rubric is None:
        message = "The judge has no rubric, so its criteria and examples were not checked."
        return check("warn", "no_rubric", "no rubric", message)
    blended, levels = is_blended(criterion.name), list(levels_without_example(criterion.rubric))
    faults = []
    if blended:
        faults.append(f"{name} blends several things into one score")
    if levels:
        faults.append(f"there is no example for level {listed(levels)}")
    if faults:
        message = f"The rubric is unfit: {', and '.join(faults)}."
        advice = f"In the rubric, make {name} ask about one thing, with an `example` for every level."
        return check("fail", "unfit", "no", message, advice, blended=blended, levels_without_example=levels)
    if joins_two_things(criterion.name):
        message = f"The name {name} has `and` in it, so the criterion may ask about two things."
        return check("warn", "and_in_name", "two things?", message, "If it does, split it into two criteria.")
    return check("pass", "ok", "", "The criterion stands alone, and every level has an example.")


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
