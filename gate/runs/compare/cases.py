"""The cases on which candidates are ranked, and the reasons to refuse a comparison before any call."""

from collections.abc import Mapping, Sequence
from typing import NoReturn

from gate.calibration.checks import too_few_for_holdout
from gate.cases.labels import Labels
from gate.errors import InputError
from gate.runs.compare.candidates import Candidate
from gate.runs.enough_cases import require_enough
from gate.text import listed, quoted

# For each criterion, the level of each case's label, by the case's id.
SharedLabels = Mapping[str, Mapping[str, int]]


def shared_labels(candidates: Sequence[Candidate]) -> SharedLabels:
    """The cases that count for every candidate. One that is an example in any prompt counts for none."""
    first, *others = candidates
    for other in others:
        _require_same_task(first, other)
    _require_same_holdout(candidates)
    shared = {name: _levels(labels) for name, labels in first.ranking_setup.labels.items()}
    for other in others:
        for name, labels in other.ranking_setup.labels.items():
            own = _levels(labels)
            shared[name] = {case: level for case, level in shared[name].items() if case in own}
            if case := next((case for case, level in shared[name].items() if own[case] != level), None):
                why = f"they have different labels for {quoted(name)}, as on the case {quoted(case)}"
                _refuse(first, other, why, "`labels`", "different_labels")
    for name, levels in shared.items():
        require_enough(name, levels.values(), "shared development" if first.setup.holdout else "shared labelled")
        for candidate in candidates if first.setup.holdout else ():
            require_enough(name, _levels(candidate.setup.labels[name]).values(), "held-out")
    for candidate in candidates:
        _require_min_cases(candidate)
    return shared


def _levels(labels: Labels) -> dict[str, int]:
    return {each.case.id: each.label.level for each in labels.cases}


def _ids(labels: Mapping[str, Labels]) -> set[str]:
    return {each.case.id for of_criterion in labels.values() for each in of_criterion.cases}


def _cases_source(candidate: Candidate) -> tuple[str, str | None, str]:
    project, name = candidate.project, candidate.setup.judge.name
    layout = project.layout(name)
    return project.data_files(name)[0], layout.rows, layout.source("id")


def _require_same_task(first: Candidate, other: Candidate) -> None:
    if _cases_source(first) != _cases_source(other):
        _refuse(first, other, "they do not read the same cases", "`cases` and id column", "different_cases")
    ours, theirs = first.setup.judge.criteria, other.setup.judge.criteria
    if lone := sorted(ours.keys() ^ theirs.keys()):
        _refuse(first, other, f"only one of them judges {listed(lone)}", "criteria", "different_criteria")
    for name, criterion in ours.items():
        if (criterion.scale.levels, criterion.kappa) != (theirs[name].scale.levels, theirs[name].kappa):
            why = f"they measure {quoted(name)} differently"
            _refuse(first, other, why, "levels and `kappa`", "different_criteria")


def _require_same_holdout(candidates: Sequence[Candidate]) -> None:
    ranked_by = {case: each for each in candidates for case in _ids(each.ranking_setup.labels)}
    for each in candidates:
        if each.setup.holdout and (seen := _ids(each.setup.labels) & ranked_by.keys()):
            other = ranked_by[min(seen)]
        elif bool(each.setup.holdout) != bool(candidates[0].setup.holdout):
            other = candidates[0]
        else:
            continue
        same = "`holdout`, and the same `group` if they see different columns"
        _refuse(each, other, "they do not hold out the same cases", same, "different_holdout")


def _require_min_cases(candidate: Candidate) -> None:
    """Otherwise the ranking would be paid for, and the winner could only fail `check`."""
    if check := too_few_for_holdout(candidate.setup):
        side = "held-out" if check.name == "cases" else "development"
        raise InputError(
            f"{quoted(candidate.name)} has too few {side} cases for {quoted(check.criterion)} to pass with a "
            f"`min_cases` of {candidate.setup.requirements.policy.min_cases:,}, so no call was made. "
            "Add labels with `kappa-gate label`.",
            code="too_few_cases",
        )


def _refuse(first: Candidate, other: Candidate, why: str, setting: str, code: str) -> NoReturn:
    raise InputError(
        f"{quoted(first.name)} and {quoted(other.name)} cannot be compared: {why}. "
        f"Give them the same {setting}, or leave one out.",
        code=code,
    )
