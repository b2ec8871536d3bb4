"""The checks that need no verdict: cases, self-judging and rubric."""

from collections.abc import Collection, Iterable

from gate.calibration.report import Check, Result
from gate.cases.setup import CalibrationSetup
from gate.config.criterion import Criterion
from gate.config.model_names import canonical, family, own_answers
from gate.config.rubric import rubric_faults
from gate.text import counted, listed, quoted

_LEFT_OUT = {
    "unlabelled": "with no label",
    "repeated": "repeated",
    "no_majority": "with no majority label",
    "in_prompt": "used as an example in the prompt or rubric",
}


def setup_checks(setup: CalibrationSetup, criterion: Criterion, reported_models: Iterable[str] = ()) -> list[Check]:
    return [
        cases_check(setup, criterion),
        self_judging_check(criterion.name, [*setup.judge.models, *reported_models], setup.generators),
        rubric_check(criterion),
    ]


def cases_check(setup: CalibrationSetup, criterion: Criterion) -> Check:
    labels, fewest = setup.labels[criterion.name], setup.requirements.policy.min_cases
    cases = len(labels.cases)
    message, advice = counted(cases, "distinct labelled case"), ""
    result: Result = "pass"
    if cases < fewest:
        missing = fewest - cases
        result = "fail"
        message = f"Too few cases to trust: {cases:,} of {fewest:,}, so {counted(missing, 'more label')} needed"
        advice = f"Label {counted(missing, 'more case')}; `kappa-gate label` opens a page for it."
    elif "in_prompt" in labels.left_out:
        result, advice = "warn", "Write examples that are not calibration cases: the judge has been told their answers."
    if labels.left_out:
        reasons = ", ".join(f"{count:,} {_LEFT_OUT.get(reason, reason)}" for reason, count in labels.left_out.items())
        message += f" (left out: {reasons})"
    return Check(
        name="cases",
        criterion=criterion.name,
        result=result,
        message=message + ".",
        value=f"{cases:,}",
        limit=f"≥ {fewest:,}",
        advice=advice,
    )


def one_class_check(criterion: Criterion, levels: Iterable[int]) -> Check | None:
    """The failed `kappa` check of labels that are all the same."""
    used = set(levels)
    if len(used) != 1:
        return None
    only = quoted(criterion.scale.levels[used.pop()])
    message = f"Kappa cannot be measured: every label is {only}, so agreeing with them proves nothing."
    advice = "Add cases of the other class."
    return Check(name="kappa", criterion=criterion.name, result="fail", message=message, advice=advice)


def self_judging_check(criterion: str, judge_names: Collection[str], generators: Collection[str]) -> Check:
    def check(result: Result, value: str, message: str, advice: str = "") -> Check:
        return Check(
            name="self_judging", criterion=criterion, result=result, message=message, value=value, advice=advice
        )

    if same := own_answers(judge_names, generators):
        message = (
            f"The judge's own model wrote answers that it judges ({listed(same, 3)}), and models favour their own."
        )
        return check("fail", "same model", message, "Judge with a different model from the one that wrote the answers.")
    families = set(map(family, judge_names)) - {"human", "unknown"}
    if related := sorted(name for name in generators if family(name) in families):
        message = f"The judge is of the same family as {listed(related, 3)}, which wrote answers."
        return check("warn", "same family", message, "Prefer a judge from another model family.")
    if any(canonical(name) == "unknown" for name in generators):
        message = "It is not known which model wrote the answers, so the judge may be judging its own."
        return check("warn", "unknown", message, "Name that model under `generator`.")
    return check("pass", "", "The judge's model wrote none of the answers.")


def rubric_check(criterion: Criterion) -> Check:
    def check(result: Result, value: str, message: str, advice: str = "") -> Check:
        return Check(
            name="rubric", criterion=criterion.name, result=result, message=message, value=value, advice=advice
        )

    if criterion.rubric is None:
        message = "The judge has its own prompt and no rubric, so its criteria and examples were not checked."
        return check("warn", "no rubric", message)
    if faults := rubric_faults(criterion.name, criterion.rubric):
        advice = f"In the rubric, make {quoted(criterion.name)} ask about one thing, with an `example` for every level."
        return check("fail", "no", f"The rubric is unfit: {', and '.join(faults)}.", advice)
    return check("pass", "", "The criterion stands alone, and every level has an example.")
