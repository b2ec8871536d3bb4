"""What a change did to the human labels. Relabelling is the easiest way to flatter a judge."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from gate.calibration.report import Notice
from gate.cases.case import Case
from gate.cases.dataset import CalibrationSetup
from gate.config.criterion import Criterion
from gate.config.judge import Judge
from gate.config.scale import Scale, normalise_level
from gate.judges.verdict import Verdict


@dataclass(frozen=True, slots=True)
class LabelEdit:
    """A label of the base that the change removes, or else alters.

    `level` is the old label. `criterion` is the base's name for its criterion, and `new_name` the head's.
    """

    criterion: str
    new_name: str
    case: Case
    level: str
    removed: bool

    def criterion_of(self, judge: Judge) -> Criterion:
        return judge.criteria.get(self.criterion) or judge.criteria[self.new_name]

    def was_missed(self, verdict: Verdict, scale: Scale) -> bool:
        return verdict.mark is None or normalise_level(scale.levels[verdict.mark.level]) != self.level


def label_edits(base: CalibrationSetup, head: CalibrationSetup) -> Iterator[LabelEdit]:
    same_columns = set(base.judge.shown) == set(head.judge.shown)

    def identity(case: Case) -> str:
        return case.key if same_columns else case.id

    # A criterion that is gone may only have been renamed.
    added = (name for name in head.dataset.checked if name not in base.dataset.checked)
    for name in base.dataset.checked:
        new_name = name if name in head.dataset.checked else next(added, None)
        if new_name is None:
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


def edits_notice(judge: str, edits: Sequence[LabelEdit], missed: int | None) -> Notice:
    """`missed` counts the old labels that the judge, before or after the change, disagrees with."""
    removed = sum(edit.removed for edit in edits)
    details = {"judge": judge, "changed": len(edits) - removed, "removed": removed, "missed": missed}
    return Notice.model_validate({"result": "warn", "code": "labels_edited", "details": details})
