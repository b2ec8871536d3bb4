"""The judges, models or prompts to compare, the cases that rank them, and the reasons to refuse before any call."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from pathlib import Path
from typing import NoReturn

from gate.calibration.checks import require_enough, too_few_for_holdout
from gate.cases.dataset import CalibrationSetup
from gate.cases.labels import Labelled, Labels
from gate.cases.loading import load_setup, load_setups
from gate.config.chat_judge import ChatMethod
from gate.config.project import Project, chosen_judges
from gate.config.prompts import split_reference
from gate.config.schema import Prices
from gate.errors import InputError
from gate.text import listed, quoted, suggest


@dataclass(frozen=True)
class CandidateJudge:
    """One judge to rank. `settings` holds the config keys in which it differs from its entry in the config file."""

    name: str
    project: Project
    setup: CalibrationSetup
    settings: Mapping[str, str] = field(default_factory=dict)


def load_candidates(
    project: Project, judges: Sequence[str], models: Sequence[str], prompts: Sequence[str], prices: Mapping[str, Prices]
) -> list[CandidateJudge]:
    """Loads the judges to rank. `prompts` are paths from the working folder. `prices` replace the config's."""
    names = chosen_judges(project, judges)
    if models or prompts:
        candidates = _variants(project, names, models, prompts)
    else:
        candidates = [CandidateJudge(setup.judge.name, project, setup) for setup in load_setups(project, names)]
    if len(candidates) < 2:
        raise InputError(
            f"{quoted(candidates[0].name)} is the only candidate. Name two or more with --judge, --model or --prompt. "
            "A judge's own model or prompt is a candidate only if you name it too.",
            code="one_candidate",
        )
    return _with_prices(candidates, prices)


def _variants(
    project: Project, names: Sequence[str], models: Sequence[str], prompts: Sequence[str]
) -> list[CandidateJudge]:
    if len(names) > 1:
        raise InputError(f"--model and --prompt vary one judge. Name it with --judge: {listed(names)}.")
    name, entry = names[0], project.entry(names[0])
    key = next((key for key in ("prompt", "rubric", "messages") if getattr(entry, key)), None)
    if key is None:
        raise InputError(
            f"Kappa Gate does not send the requests of {quoted(name)}, so --model and --prompt would have no effect. "
            "Add a judge to the config for each candidate.",
            code="cannot_vary",
        )
    if not all(value.strip() for value in (*models, *prompts)):
        raise InputError("--model or --prompt is empty. Give it a value.")
    by_model = {model: {"model": model} for model in models} or {"": {}}
    by_prompt = {prompt: {key: _from_config(project, prompt)} for prompt in prompts} or {"": {}}
    return [
        _variant(project, name, " + ".join(filter(None, (model, prompt))), by_model[model] | by_prompt[prompt])
        for model, prompt in product(by_model, by_prompt)
    ]


def _from_config(project: Project, prompt: str) -> str:
    """Returns the prompt as the config file would name it."""
    path = split_reference(prompt)[0]
    if not Path(path).is_file():
        raise InputError(f"--prompt {quoted(prompt)}: there is no such file. Give its path from the working folder.")
    return Path(os.path.relpath(path, Path(project.source.path).parent)).as_posix() + prompt.removeprefix(path)


def _variant(project: Project, judge: str, name: str, settings: Mapping[str, str]) -> CandidateJudge:
    entry = project.entry(judge)
    changed = {key: value for key, value in settings.items() if getattr(entry, key) not in (value, (value,))}
    # The config's prices are those of its own model.
    model = {"model": (changed["model"],), "prices": None} if "model" in changed else {}
    judges = {judge: entry.model_copy(update={**changed, **model})}
    varied = replace(project, config=project.config.model_copy(update={"judges": judges}))
    return CandidateJudge(name, varied, load_setup(varied, judge), changed)


def _with_prices(candidates: Sequence[CandidateJudge], prices: Mapping[str, Prices]) -> list[CandidateJudge]:
    called = {
        each.name: each.setup.judge.model for each in candidates if isinstance(each.setup.judge.method, ChatMethod)
    }
    for model in prices:
        if model not in called.values():
            advice = suggest(model, dict.fromkeys(called.values())) if called else "Remove it."
            raise InputError(f"--price: no candidate sends a prompt or rubric to {quoted(model)}. {advice}")
    return [
        replace(each, setup=replace(each.setup, prices=prices.get(called.get(each.name, ""), each.setup.prices)))
        for each in candidates
    ]


# For each criterion, the labelled cases by their id, on the first candidate's levels.
SharedLabels = Mapping[str, Mapping[str, Labelled]]


def shared_labels(candidates: Sequence[CandidateJudge]) -> SharedLabels:
    """Returns the cases that count for every candidate. One that is an example in any prompt counts for none."""
    first, *others = candidates
    for other in others:
        _require_same_task(first, other)
    shared = {name: _by_id(labels) for name, labels in first.setup.dataset.only_development().checked.items()}
    for other in others:
        for name, labels in other.setup.dataset.only_development().checked.items():
            own = _by_id(labels)
            shared[name] = {case: each for case, each in shared[name].items() if case in own}
            _require_same_labels(first, other, name, shared[name], own)
    for name, cases in shared.items():
        levels = [each.label.level for each in cases.values()]
        if not first.setup.dataset.holdout:
            require_enough(name, levels, "shared labelled")
            continue
        require_enough(name, levels, "shared development")
        for candidate in candidates:
            require_enough(name, (each.label.level for each in candidate.setup.dataset.checked[name].cases), "held-out")
    for candidate in candidates:
        _require_min_cases(candidate)
    return shared


def _by_id(labels: Labels) -> dict[str, Labelled]:
    return {each.case.id: each for each in labels.cases}


def _cases_source(candidate: CandidateJudge) -> tuple[str, str | None, str]:
    project, name = candidate.project, candidate.setup.judge.name
    layout = project.layout(name)
    return project.data_files(name)[0], layout.rows, layout.source("id")


def _require_same_task(first: CandidateJudge, other: CandidateJudge) -> None:
    if _cases_source(first) != _cases_source(other):
        _refuse(first, other, "they do not read the same cases", "`cases` and id column", "different_cases")
    if first.setup.dataset.holdout != other.setup.dataset.holdout:
        _refuse(first, other, "they do not hold out the same cases", "`holdout` and `group`", "different_holdout")
    ours, theirs = first.setup.judge.criteria, other.setup.judge.criteria
    if lone := sorted(ours.keys() ^ theirs.keys()):
        _refuse(first, other, f"only one of them judges {listed(lone)}", "criteria", "different_criteria")
    for name, criterion in ours.items():
        levels, other_levels = criterion.scale.levels, theirs[name].scale.levels
        levels_fit = levels == other_levels or len(levels) == len(other_levels) == 2
        if not levels_fit or criterion.kappa != theirs[name].kappa:
            why = f"they measure {quoted(name)} differently"
            _refuse(first, other, why, "levels and `kappa`", "different_criteria")


def _require_same_labels(
    first: CandidateJudge,
    other: CandidateJudge,
    name: str,
    ours: Mapping[str, Labelled],
    theirs: Mapping[str, Labelled],
) -> None:
    """Refuses labels that differ. Two levels with other names may be in reverse, which changes no kappa."""
    differing = [case for case, each in ours.items() if each.levels != theirs[case].levels]
    if not differing:
        return
    has_other_names = first.setup.judge.criteria[name].scale.levels != other.setup.judge.criteria[name].scale.levels
    is_reversed = all(sorted(1 - level for level in each.levels) == theirs[case].levels for case, each in ours.items())
    if has_other_names and is_reversed:
        return
    why = f"they have different labels for {quoted(name)}, as on the case {quoted(differing[0])}"
    _refuse(first, other, why, "`labels`", "different_labels")


def _require_min_cases(candidate: CandidateJudge) -> None:
    """Refuses a candidate with too few cases to pass `check`, before the ranking is paid for."""
    if check := too_few_for_holdout(candidate.setup):
        side = "held-out" if check.name == "cases" else "development"
        raise InputError(
            f"{quoted(candidate.name)} has too few {side} cases for {quoted(check.criterion)} to pass with a "
            f"`min_cases` of {candidate.setup.requirements.policy.min_cases:,}, so no call was made. "
            "Add labels with `kappa-gate label`.",
            code="too_few_cases",
        )


def _refuse(first: CandidateJudge, other: CandidateJudge, why: str, setting: str, code: str) -> NoReturn:
    raise InputError(
        f"{quoted(first.name)} and {quoted(other.name)} cannot be compared: {why}. "
        f"Give them the same {setting}, or leave one out.",
        code=code,
    )
