"""What a change did to the human labels. Relabelling is the easiest way to flatter a judge."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from gate.calibration.report import Notice
from gate.cases.case import Case
from gate.cases.setup import CalibrationSetup
from gate.config.scale import Scale, normalise_level
from gate.judges.verdict import Verdict
from gate.text import counted, quoted


@dataclass(frozen=True, slots=True)
class LabelEdit:
    """A label of the base that the change removes, or else alters. `level` is the old label's spelling."""

    criterion: str
    case: Case
    level: str
    removed: bool

    def was_missed(self, verdict: Verdict, scale: Scale) -> bool:
        return verdict.mark is None or normalise_level(scale.levels[verdict.mark.level]) != self.level


def label_edits(base: CalibrationSetup, head: CalibrationSetup) -> Iterator[LabelEdit]:
    same_columns = set(base.judge.shown) == set(head.judge.shown)

    def identity(case: Case) -> str:
        return case.key if same_columns else case.id

    for name in (name for name in base.labels if name in head.labels):
        old, new = (list(map(normalise_level, setup.judge.criteria[name].scale.levels)) for setup in (base, head))
        now = {identity(each.case): new[each.label.level] for each in head.labels[name].cases}
        for each in base.labels[name].cases:
            label = now.get(identity(each.case))
            if label != old[each.label.level]:
                yield LabelEdit(name, each.case, old[each.label.level], removed=label is None)


def edits_notice(judge: str, edits: Sequence[LabelEdit], missed: int | None) -> Notice:
    """`missed` counts the old labels that the judge, before or after the change, disagrees with."""
    removed = sum(edit.removed for edit in edits)
    message = f"Labels of {quoted(judge)}: {counted(len(edits) - removed, 'label')} changed and {removed:,} removed. "
    if missed is None:
        message += "It is not known how many of those the judge had wrong."
    else:
        message += f"The judge had {missed:,} of those {len(edits):,} wrong."
    return Notice(result="warn", message=message + " Check that the edits are right, and not just kind to the judge.")
