"""What a change does to a judge's labels, and the base's cases on which a changed judge is compared all the same."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from dataclasses import replace

from gate.cases.case import Case
from gate.cases.copies import comparable_text
from gate.cases.dataset import CalibrationSetup
from gate.cases.labels import Labelled
from gate.changes.base import Base, BaseCase, LabelEdit
from gate.changes.moves import likely_renames
from gate.config.code_judge import dependencies_of
from gate.config.judge import Judge
from gate.config.scale import normalise_level

# Fewer new answers than this are taken for corrections of the text.
_MOST_REWRITTEN_SHARE = 0.2
_MOST_REWRITTEN = 4
# People who label new answers again change at least this share of the labels.
_FEWEST_RELABELLED_SHARE = 0.05


def label_edits(base: CalibrationSetup, head: CalibrationSetup) -> Iterator[LabelEdit]:
    """Yields each label of the base that the head has changed or removed."""
    identity = _identity(base.judge, head.judge)
    renamed = likely_renames(base.judge.criteria, head.judge.criteria)
    for name in base.judge.criteria:
        new_name = renamed.get(name, name)
        if new_name not in head.judge.criteria:
            continue
        now = {identity(each.case): each for each in head.dataset.cases(new_name)}
        checked = {each.case.id for each in base.dataset.checked[name].cases}
        for each in base.dataset.cases(name):
            found, is_checked = now.get(identity(each.case)), each.case.id in checked
            # A case that leaves the holdout is removed from the checks. A first holdout has a notice of its own.
            if found and base.dataset.holdout and is_checked and not found.case.held_out:
                found = None
            levels = _level_names(each, base.judge, name)
            if found is None or _level_names(found, head.judge, new_name) != levels:
                yield LabelEdit(name, new_name, each.case, levels, removed=found is None, is_checked=is_checked)


def answers_with_stale_labels(base: CalibrationSetup, head: CalibrationSetup) -> int:
    """Counts the cases that have a new answer under their old id and label, if there are too many for corrections."""
    shared = [column for column in head.judge.shown if column in base.judge.shown]
    answers = [column for column in shared if column in (*head.judge.judged_columns, *base.judge.judged_columns)]

    def texts(each: Labelled) -> list[str]:
        return sorted(comparable_text(each.case.row[column]) for column in answers)

    def name_of(case: Case) -> Hashable:
        # A row's number names no case, so there the rest of its text must be the same too.
        others = tuple(case.row[column] for column in shared if column not in answers)
        return case.row.get("id", "").strip() or (others and (case.id, others))

    most = 0
    for name in head.judge.criteria.keys() & base.judge.criteria.keys():
        before = base.dataset.cases(name)
        by_name = {name_of(each.case): each for each in before if name_of(each.case)}
        known = {each.case.key for each in before}
        rewritten = [
            (was, each)
            for each in head.dataset.cases(name)
            if each.case.key not in known and (was := by_name.get(name_of(each.case))) and texts(was) != texts(each)
        ]
        stale = [was.marks == each.marks for was, each in rewritten if not each.tally.is_on_this_text]
        is_relabelled = stale.count(False) >= max(_FEWEST_RELABELLED_SHARE * len(stale), 1)
        if not is_relabelled and len(stale) > max(_MOST_REWRITTEN, _MOST_REWRITTEN_SHARE * len(before)):
            most = max(most, len(stale))
    return most


def is_same_judge(base: Base, head: CalibrationSetup) -> bool:
    """Tells whether nothing that decides a verdict has changed. Recorded verdicts must be the same on kept cases."""
    assert base.setup, "only a base with labels is compared"
    old, new = base.setup.judge, head.judge
    if old.fingerprint != new.fingerprint or dependencies_of(old) != dependencies_of(new) or base.changed_around:
        return False
    pairs = (pair for name in new.criteria for pair in _counterparts(base.setup, head, name) if new.verdict_columns)
    return all(
        was.case.row.get(column) == now.case.row.get(column)
        for was, now in pairs
        for column in new.verdict_columns
        if now
    )


def only_adds_labels(base: Base, head: CalibrationSetup) -> bool:
    """Tells whether the change adds votes or cases, keeps every vote of the base, and leaves the judge as it is."""
    if not (base.setup and is_same_judge(base, head) and base.setup.dataset.generators <= head.dataset.generators):
        return False
    added = 0
    for name in head.judge.criteria:
        for was, now in _counterparts(base.setup, head, name):
            if now is None or not _votes(was) <= _votes(now):
                return False
        added += sum(_votes(each).total() for each in head.dataset.cases(name))
        added -= sum(_votes(each).total() for each in base.setup.dataset.cases(name))
    return added > 0


def base_cases(base: CalibrationSetup, head: CalibrationSetup) -> dict[str, list[BaseCase]]:
    """Returns the base's checked cases for each criterion on which those, or their labels, are not the head's."""
    identity = _identity(base.judge, head.judge)
    found = {}
    for name, labels in base.dataset.checked.items():
        if name not in head.judge.criteria:
            continue
        before, after = (
            {identity(each.case): _as_given(each) for each in setup.dataset.checked[name].cases}
            for setup in (base, head)
        )
        if before == after:
            continue
        now = {identity(each.case): each.case for each in head.dataset.cases(name)}
        found[name] = [_base_case(each, now.get(identity(each.case)), head.judge) for each in labels.cases]
    return found


def _base_case(labelled: Labelled, in_head: Case | None, head: Judge) -> BaseCase:
    # Verdicts are found by id, and the head may have given this one to another case.
    case = replace(labelled.case, id=f"{labelled.case.id} (as in the base)")
    row = in_head.row if in_head else None
    if row is None and not head.verdict_columns and all(column in case.row for column in head.shown):
        row = case.row
    return BaseCase(replace(labelled, case=case), None if row is None else replace(case, row=row))


def _identity(base: Judge, head: Judge) -> Callable[[Case], Hashable]:
    """Returns what tells that two cases are the same: their text, as far as both judges see it, and else their id."""
    if set(base.shown) == set(head.shown):
        return lambda case: case.key
    shared = [column for column in base.shown if column in head.shown]
    if not shared and len(base.shown) == len(head.shown):  # The columns may only have new names.
        return lambda case: frozenset(case.row[column] for column in (*base.shown, *head.shown) if column in case.row)
    if not shared:
        return lambda case: case.id
    return lambda case: (case.row.get("id", "").strip(), *(case.row[column] for column in shared))


def _counterparts(
    base: CalibrationSetup, head: CalibrationSetup, criterion: str
) -> Iterator[tuple[Labelled, Labelled | None]]:
    identity = _identity(base.judge, head.judge)
    now = {identity(each.case): each for each in head.dataset.cases(criterion)}
    return ((each, now.get(identity(each.case))) for each in base.dataset.cases(criterion))


def _level_names(labelled: Labelled, judge: Judge, criterion: str) -> frozenset[str]:
    levels = judge.criteria[criterion].scale.levels
    return frozenset(normalise_level(levels[level]) for level in labelled.levels)


def _as_given(labelled: Labelled) -> Hashable:
    """Returns a case's label and weight. A score stands for itself, since a new threshold edits no label."""
    return tuple(mark.level if mark.number is None else (mark.number,) for mark in labelled.marks), labelled.weight


def _votes(labelled: Labelled) -> Counter[Hashable]:
    ruling = [(None, labelled.label)] if labelled.tally.ruled_by else []
    return Counter([*labelled.tally.votes, *ruling])
