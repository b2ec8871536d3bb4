"""Saves one annotator's labels, and notices and restores those that the file has lost since."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from gate.cases.case import digest
from gate.labelling.assignment import Assignment
from gate.labelling.journal import Journal, Place
from gate.labelling.own_labels import OwnLabels, record_column
from gate.tables import Table
from gate.tables.editing import Edit
from gate.text import counted


@dataclass(frozen=True)
class Lost:
    """Labels saved on this machine that are not in the file now.

    Those that are `restorable` are blank again or have an earlier value. The others have lost their case.
    """

    restorable: int
    without_case: int
    message: str


class LabelStore:
    def __init__(self, assignment: Assignment) -> None:
        self._assignment, self._file = assignment, assignment.labels_file
        self._columns = set(assignment.own_columns.values())
        self._last: OwnLabels | None = None
        # A case's key depends on the columns that are shown.
        self.journal = Journal(self._file.scratch_file(f"{digest(sorted(assignment.judge.shown))[:8]}.journal"))

    def read(self) -> OwnLabels:
        return self._labels_in(self._file.table())

    def save(self, plan: Callable[[OwnLabels], Mapping[Place, str]]) -> None:
        """Saves the texts that `plan` chooses, given the files as they are now."""
        saved: dict[Place, tuple[str, str]] = {}

        def edit(table: Table) -> Edit | None:
            labels = self._labels_in(table)
            changes = plan(labels)
            saved.clear()
            saved.update({place: (labels.text(*place), text) for place, text in changes.items()})
            return labels.edit(changes) if changes else None

        self._file.update(edit)
        self.journal.record(saved)

    def lost(self) -> Lost:
        labels = self.read()
        keys = [key for key, column in self._lost_texts(labels) if column in self._columns]
        restorable = sum(key in labels.cases for key in keys)
        without_case, sentences = len(keys) - restorable, []
        if restorable:
            sentences.append(
                f"{self._file.path} has lost {counted(restorable, 'label')} saved here, or has an earlier value again."
            )
        if without_case:
            sentences.append(
                f"{self._assignment.cases_file.path} no longer has the case for {counted(without_case, 'label')}."
            )
        cause = ["An editor may have saved an older copy, or git may be on another branch."] if keys else []
        return Lost(restorable, without_case, " ".join([*sentences, *cause]))

    def restore(self) -> None:
        self.save(lambda labels: {at: text for at, text in self._lost_texts(labels).items() if at[0] in labels.cases})

    def dismiss_lost(self) -> None:
        """Takes the file as it is now to be right."""
        labels = self.read()
        self.journal.record({place: ("", labels.text(*place)) for place in self._lost_texts(labels)})

    def _lost_texts(self, labels: OwnLabels) -> dict[Place, str]:
        """A value that the cell never had before is someone's edit, and no loss."""
        columns = {*self._columns, *map(record_column, self._columns)}
        return {
            place: history.latest
            for place, history in self.journal.read().items()
            if place[1] in columns and labels.text(*place) in {"", *history.earlier} - {history.latest}
        }

    def _labels_in(self, table: Table) -> OwnLabels:
        cases = self._assignment.cases_file.table() if self._assignment.has_own_file else table
        if not self._last or self._last.labels_table is not table or self._last.cases_table is not cases:
            self._last = OwnLabels(self._assignment, cases, table)
        return self._last
