"""The wording of the checks of how a judge is set up."""

from gate.render.checks.limits import Details, Wording
from gate.text import counted, listed, quoted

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
