"""What a change does to a judge's labels, and the base's cases on which a changed judge is compared all the same."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Mapping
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
    for name, new_name in _criteria_kept(base.judge, head.judge).items():
        checked = {each.case.id for each in base.dataset.checked[name].cases}
        still_checked = {each.case.id for each in head.dataset.checked[new_name].cases}
        for each, counterpart in _counterparts(base, head, name, new_name):
            found, is_checked = counterpart, each.case.id in checked
            # A case that leaves the holdout is removed from the checks. A first holdout has a notice of its own.
            if found and base.dataset.holdout and is_checked and found.case.id not in still_checked:
                found = None
            levels = _level_names(each, base.judge, name)
            new_levels = _level_names(found, head.judge, new_name) if found else ()
            if set(map(normalise_level, levels)) != set(map(normalise_level, new_levels)):
                yield LabelEdit(name, new_name, each.case, levels, found.case if found else None, is_checked=is_checked)


def with_base_split(head: CalibrationSetup, base: CalibrationSetup) -> CalibrationSetup | None:
    """Moves each case back to the side of the holdout that it has in the base, where a new id or group has moved it.

    Returns None if no case has moved.
    """
    dataset, identity = head.dataset, _identity(base.judge, head.judge, by_id=False)
    was_held = {
        identity(each.case): each.case.held_out for name in base.judge.criteria for each in base.dataset.cases(name)
    }
    if not any(was_held.values()):
        return None
    checked, development = dict(dataset.checked), dict(dataset.development)
    for name in head.judge.criteria:
        cases = []
        for each in dataset.cases(name):
            is_held = was_held.get(identity(each.case), each.case.held_out)
            if not base.dataset.holdout:  # Only a judge's own holdout can make a case one to learn from again.
                is_held = is_held or each.case.held_out
            cases.append(replace(each, case=replace(each.case, held_out=is_held)))
        if cases != list(dataset.cases(name)):
            development[name] = replace(development[name], cases=[each for each in cases if not each.case.held_out])
            if not dataset.holdout:
                checked[name] = replace(checked[name], cases=cases)
            elif base.dataset.holdout:  # A first holdout does not gain what only other judges held out.
                checked[name] = replace(checked[name], cases=[each for each in cases if each.case.held_out])
    if development == dataset.development:
        return None
    return replace(head, dataset=replace(dataset, checked=checked, development=development))


def with_base_hidden(head: CalibrationSetup, base: CalibrationSetup) -> CalibrationSetup:
    """Keeps hidden the cases that only another judge holds out in the base, where a new id or group would show them."""
    dataset, identity = head.dataset, _identity(base.judge, head.judge, by_id=False)
    was_hidden = {identity(each.case) for cases in base.dataset.hidden.values() for each in cases}
    if not was_hidden:
        return head
    development, hidden = {}, {}
    for name, labels in dataset.development.items():
        shown, hidden[name] = [], list(dataset.hidden.get(name, ()))
        for each in labels.cases:
            if identity(each.case) in was_hidden:
                hidden[name].append(each)
            else:
                shown.append(each)
        development[name] = replace(labels, cases=shown)
    return replace(head, dataset=replace(dataset, development=development, hidden=hidden))


def answers_with_stale_labels(base: CalibrationSetup, head: CalibrationSetup) -> tuple[int, bool]:
    """Counts the cases with a new answer under their old id and label, and tells if they are too many for typos."""
    answers = {*base.judge.judged_columns, *head.judge.judged_columns}
    others = [column for column in head.judge.shown if column in base.judge.shown and column not in answers]

    def name_of(case: Case) -> Hashable:
        if name := case.row.get("id", "").strip():
            return name
        # A row's number names no case, so there the rest of its text must be the same too.
        return (case.id, *(case.row[column] for column in others)) if others else None

    def is_new(was: Case, now: Case) -> bool:
        # Both ways, since another column may come to be taken for the answer while the judge sees the same one.
        if _shows_the_answer(now, head.judge, was, base.judge):
            return False
        return not _shows_the_answer(was, base.judge, now, head.judge)

    few: list[int] = []
    too_many: list[int] = []
    for name, new_name in _criteria_kept(base.judge, head.judge).items():
        before = base.dataset.cases(name)
        by_name = {name_of(each.case): each for each in before if name_of(each.case)}
        known = {each.case.key for each in before}
        rewritten = [
            (was, each)
            for each in head.dataset.cases(new_name)
            if each.case.key not in known and (was := by_name.get(name_of(each.case))) and is_new(was.case, each.case)
        ]
        stale = [was.tally.in_files == each.tally.in_files for was, each in rewritten if each.tally.in_files]
        if stale.count(False) >= max(_FEWEST_RELABELLED_SHARE * len(stale), 1):
            continue
        if len(stale) > max(_MOST_REWRITTEN, _MOST_REWRITTEN_SHARE * len(before)):
            too_many.append(len(stale))
        else:
            few.append(len(stale))
    return max(too_many or few, default=0), bool(too_many)


def is_same_judge(base: Base, head: CalibrationSetup) -> bool:
    """Tells whether nothing that decides a verdict has changed. Recorded verdicts must be the same on kept cases."""
    assert base.setup, "only a base with labels is compared"
    old, new = base.setup.judge, head.judge
    if old.fingerprint != new.fingerprint or dependencies_of(old) != dependencies_of(new) or base.changed_around:
        return False
    if not new.verdict_columns:
        return True
    for name in new.criteria:
        for was, now in _counterparts(base.setup, head, name, name):
            if now and any(was.case.row.get(column) != now.case.row.get(column) for column in new.verdict_columns):
                return False
    return True


def only_adds_labels(base: Base, head: CalibrationSetup) -> bool:
    """Tells whether the change adds votes or cases, keeps every vote of the base, and leaves the judge as it is."""
    if not (base.setup and is_same_judge(base, head) and base.setup.dataset.generators <= head.dataset.generators):
        return False
    added = 0
    for name in head.judge.criteria:
        for was, now in _counterparts(base.setup, head, name, name):
            if now is None or not _votes(was) <= _votes(now):
                return False
        added += sum(_votes(each).total() for each in head.dataset.cases(name))
        added -= sum(_votes(each).total() for each in base.setup.dataset.cases(name))
    return added > 0


def base_cases(base: CalibrationSetup, head: CalibrationSetup, names: Mapping[str, str]) -> dict[str, list[BaseCase]]:
    """Returns the base's checked cases for each criterion that has other cases, labels or levels, or another name.

    `names` has the base's name for each criterion that still means what it did.
    """
    identity = _identity(base.judge, head.judge)
    found = {}
    for name, old_name in names.items():
        labels = base.dataset.checked[old_name]
        before = {identity(each.case): _as_given(each) for each in labels.cases}
        after = {identity(each.case): _as_given(each) for each in head.dataset.checked[name].cases}
        has_same_levels = base.judge.criteria[old_name].scale.levels == head.judge.criteria[name].scale.levels
        if name == old_name and has_same_levels and before == after:
            continue
        now = {identity(each.case): each.case for each in head.dataset.cases(name)}
        found[name] = [_base_case(old_name, each, now.get(identity(each.case)), head.judge) for each in labels.cases]
    return found


def _criteria_kept(base: Judge, head: Judge) -> dict[str, str]:
    """Returns the head's name for each of the base's criteria that it has, or seems to have renamed."""
    kept = {name: name for name in base.criteria if name in head.criteria}
    return kept | likely_renames(base.criteria, head.criteria)


def _shows_the_answer(case: Case, judge: Judge, other: Case, other_judge: Judge) -> bool:
    """Tells whether a judge sees, in any column of a case, the answer that another judges in its own."""
    seen = {comparable_text(case.row[column]) for column in judge.shown}
    return all(comparable_text(other.row[column]) in seen for column in other_judge.judged_columns)


def _base_case(criterion: str, labelled: Labelled, in_head: Case | None, head: Judge) -> BaseCase:
    # Verdicts are found by id, and the head may have given this one to another case.
    case = replace(labelled.case, id=f"{labelled.case.id} (as in the base)")
    row = in_head.row if in_head else None
    if row is None and not head.verdict_columns and all(column in case.row for column in head.shown):
        row = case.row
    return BaseCase(criterion, replace(labelled, case=case), None if row is None else replace(case, row=row))


def _identity(base: Judge, head: Judge, *, by_id: bool = True) -> Callable[[Case], Hashable]:
    """Returns what tells that two cases are the same: their text, as far as both judges see it, and else their id.

    Where the judges see different columns, cases with that text in common are told apart `by_id`.
    """
    if set(base.shown) == set(head.shown):
        return lambda case: case.key
    shared = [column for column in base.shown if column in head.shown]
    if not shared and len(base.shown) == len(head.shown):  # The columns may only have new names.
        return lambda case: frozenset(case.row[column] for column in (*base.shown, *head.shown) if column in case.row)
    if not shared:
        return lambda case: case.id
    return lambda case: (case.row.get("id", "").strip() if by_id else "", *(case.row[column] for column in shared))


def _counterparts(
    base: CalibrationSetup, head: CalibrationSetup, criterion: str, new_name: str
) -> Iterator[tuple[Labelled, Labelled | None]]:
    """Returns each of the base's cases with the same case in the head, if that still has it."""
    identity = _identity(base.judge, head.judge)
    labelled = [*head.dataset.cases(new_name), *head.dataset.hidden.get(new_name, ())]
    now = {identity(each.case): each for each in labelled}
    return ((each, now.get(identity(each.case))) for each in base.dataset.cases(criterion))


def _level_names(labelled: Labelled, judge: Judge, criterion: str) -> tuple[str, ...]:
    levels = judge.criteria[criterion].scale.levels
    return tuple(dict.fromkeys(levels[level] for level in labelled.levels))


def _as_given(labelled: Labelled) -> Hashable:
    """Returns a case's label and weight. A score stands for itself, since a new threshold edits no label."""
    return tuple(mark.level if mark.number is None else (mark.number,) for mark in labelled.marks), labelled.weight


def _votes(labelled: Labelled) -> Counter[Hashable]:
    ruling = [(None, labelled.label)] if labelled.tally.ruled_by else []
    return Counter([*labelled.tally.votes, *ruling])
