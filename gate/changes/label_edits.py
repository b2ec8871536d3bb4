"""What a change did to the human labels. Relabelling is the easiest way to flatter a judge."""

from collections.abc import Iterator

from gate.cases.case import Case
from gate.cases.dataset import CalibrationSetup
from gate.changes.base import LabelEdit
from gate.changes.moves import likely_renames
from gate.config.scale import normalise_level


def label_edits(base: CalibrationSetup, head: CalibrationSetup) -> Iterator[LabelEdit]:
    """Yields each label of the base's checked cases that the head has changed or removed."""
    same_columns = set(base.judge.shown) == set(head.judge.shown)

    def identity(case: Case) -> str:
        return case.key if same_columns else case.id

    renamed = likely_renames(base.judge.criteria, head.judge.criteria)
    for name in base.judge.criteria:
        new_name = renamed.get(name, name)
        if new_name not in head.judge.criteria:
            continue
        old = list(map(normalise_level, base.judge.criteria[name].scale.levels))
        new = list(map(normalise_level, head.judge.criteria[new_name].scale.levels))
        # A case that leaves the holdout is removed from the checks. A first holdout has a notice of its own.
        kept = head.dataset.checked[new_name].cases if base.dataset.holdout else head.dataset.cases(new_name)
        now = {identity(each.case): new[each.label.level] for each in kept}
        for each in base.dataset.checked[name].cases:
            label = now.get(identity(each.case))
            if label != old[each.label.level]:
                yield LabelEdit(name, new_name, each.case, old[each.label.level], removed=label is None)
