"""What a change did to the human labels. Relabelling is the easiest way to flatter a judge."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from gate.calibration.report import Notice
from gate.judging.verdict import Verdict
from gate.spec.cases import Case
from gate.spec.labels import Labelled
from gate.spec.project import Exam
from gate.spec.scale import spelling
from gate.spec.text import counted, quoted


@dataclass(frozen=True, slots=True)
class LabelEdit:
    """A label of the base that the change removes, or else alters."""

    criterion: str
    was: Labelled
    removed: bool


def label_edits(base: Exam, head: Exam) -> Iterator[LabelEdit]:
    same_columns = set(base.judge.shown) == set(head.judge.shown)

    def identity(case: Case) -> str:
        return case.key if same_columns else case.id

    for name in (name for name in base.labels if name in head.labels):
        old, new = (list(map(spelling, exam.judge.criteria[name].scale.levels)) for exam in (base, head))
        now = {identity(each.case): new[each.label.level] for each in head.labels[name].cases}
        for each in base.labels[name].cases:
            label = now.get(identity(each.case))
            if label != old[each.label.level]:
                yield LabelEdit(name, each, removed=label is None)


def edits_notice(judge: str, edits: Sequence[LabelEdit], verdicts: Sequence[Verdict] | None) -> Notice:
    """`verdicts` are the base judge's, one for each edit, or None where it could not be asked."""
    removed = sum(edit.removed for edit in edits)
    message = f"Labels of {quoted(judge)}: {counted(len(edits) - removed, 'label')} changed and {removed:,} removed. "
    if verdicts is None:
        message += "It is not known how many of those the judge had wrong."
    else:
        marks = [(edit.was.label, verdict.mark) for edit, verdict in zip(edits, verdicts, strict=True)]
        wrong = sum(mark is None or mark.level != label.level for label, mark in marks)
        message += f"The judge had {wrong:,} of those {len(edits):,} wrong."
    return Notice(result="warn", message=message + " Check that the edits are right, and not just kind to the judge.")
