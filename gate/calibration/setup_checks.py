"""The checks of how a judge is set up. They have no limit and need no call."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from functools import partial
from typing import Any

from gate.calibration.report import Check, Result
from gate.calibration.unreadable import CAUSES
from gate.cases.case import Case
from gate.cases.dataset import CalibrationSetup
from gate.cases.labels import Labelled
from gate.config.criterion import Criterion
from gate.config.judge import NOT_MODELS, Judge, RecordedMethod, canonical, family, own_answers
from gate.config.rubric import is_blended, joins_two_things, levels_without_example
from gate.errors import InputError
from gate.judges.reading import parse_cell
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
    advice = "Record them again whenever the judge changes. For drawn cases, give `label --sample` the new outputs."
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
    # Another judge's holdout must not fail this one.
    cases = len(setup.dataset.development[criterion].cases) + len(setup.dataset.hidden.get(criterion, ()))
    fewest = setup.requirements.policy.min_cases // _HELD_OUT_PER_DEVELOPMENT_CASE
    if cases >= fewest:
        return None
    value = f"only {counted(cases, 'development case')}"
    message = f"Too few development cases are left to learn from: {cases:,} of {fewest:,}."
    advice = "Label more cases, or lower `holdout` in a change of its own."
    return failed("too_few_development", value, message, advice, cases=cases, fewest=fewest)


def _self_judging(criterion: str, models: Collection[str], generators: Collection[str]) -> Check:
    check = partial(_check, "self_judging", criterion)
    if not models and set(map(canonical, generators)) != {"human"}:
        message = "It is not known which model the judge uses, so it may be judging its own answers."
        advice = "Name that model under `model`, or write `model: none` if it calls none."
        return check("warn", "unknown_judge", "unknown", message, advice)
    if same := list(own_answers(models, generators)):
        message = (
            f"The judge's own model wrote answers that it judges ({listed(same, 3)}), and models favour their own."
        )
        advice = "Judge with a different model from the one that wrote the answers."
        return check("fail", "same_model", "same model", message, advice, generators=same)
    families = set(map(family, models)) - NOT_MODELS
    if related := sorted(name for name in generators if family(name) in families):
        message = f"The judge is of the same family as {listed(related, 3)}, which wrote answers."
        advice = "Prefer a judge from another model family."
        return check("warn", "same_family", "same family", message, advice, generators=related)
    if set(map(canonical, models)) != {"none"} and any(canonical(name) == "unknown" for name in generators):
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


def refuse_unusable_verdicts(setup: CalibrationSetup) -> None:
    """Refuses a column of recorded verdicts that cannot be measured as the config describes it."""
    judge = setup.judge
    if not isinstance(judge.method, RecordedMethod):
        return
    for name, columns in judge.method.columns.items():
        for column in columns:
            _refuse_mostly_unreadable(setup.dataset.cases(name), column, judge, judge.criteria[name])
            _refuse_differing_copies(setup.dataset.cases(name), column, judge, judge.criteria[name])


def _refuse_mostly_unreadable(labelled: Sequence[Labelled], column: str, judge: Judge, criterion: Criterion) -> None:
    """Refuses a column in which most verdicts are unreadable, since the column or the scale is then the wrong one."""
    by_text = defaultdict(list)
    for each in labelled:
        by_text[each.case.row.get(column, "")].append(each.case)
    filled = 0
    unreadable: defaultdict[str, list[Case]] = defaultdict(list)
    for cases in by_text.values():
        cause = parse_cell(cases[0].row, column, judge, criterion).cause
        if cause != "blank":
            filled += len(cases)
        if cause and cause not in ("blank", "not_applicable"):
            unreadable[cause] += cases
    count = sum(map(len, unreadable.values()))
    if 2 * count <= filled:
        return
    commonest = max(unreadable, key=lambda cause: len(unreadable[cause]))
    example = next((f", as in case {quoted(case.id)}" for case in unreadable[commonest] if not case.held_out), "")
    raise InputError(
        f"The judge {quoted(judge.name)} has {counted(filled, 'verdict')} in column {quoted(column)}, and {count:,} "
        f"cannot be read. The commonest are replies {CAUSES[commonest][0]}{example}. Name the right column under "
        f"`verdicts`, or correct {quoted(criterion.name)} under `reply`, where `values` maps other spellings.",
        code="unreadable_verdicts",
    )


def _refuse_differing_copies(labelled: Sequence[Labelled], column: str, judge: Judge, criterion: Criterion) -> None:
    """Refuses copies of one case whose verdicts differ, since the order of the rows would decide kappa."""
    for each in labelled:
        if not each.repeats:
            continue
        copies = [each.case, *each.repeats]
        marks = [parse_cell(case.row, column, judge, criterion).mark for case in copies]
        id_by_level = {mark.level if mark else None: case.id for mark, case in zip(marks, copies, strict=True)}
        if len(id_by_level) > 1:
            which = "Some held-out cases" if each.case.held_out else f"The cases {listed(id_by_level.values())}"
            raise InputError(
                f"{which} of the judge {quoted(judge.name)} have the same text under `show`, so they count as one "
                f"case, yet their verdicts in {quoted(column)} differ. Add the column that tells them apart to "
                "`show`, keep only one of them, or remove `show` to count every row.",
                code="conflicting_verdicts",
            )
