"""One person's labelling: which case comes next, what of it they may see, and saving what they decide."""

import threading
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from gate.cases.case import Case, content_columns, digest, read_cases, require_columns, shown_columns
from gate.cases.labels import read_label, read_labels, respellings
from gate.config.scale import Mark, Scale
from gate.errors import InputError
from gate.labelling.assignment import Assignment
from gate.tables import Row, Table
from gate.tables.editing import Edit
from gate.text import quoted

_OTHER_SIDE = {"a": "b", "b": "a"}


class OutdatedError(InputError):
    """The file no longer holds what the page was showing."""


@dataclass(frozen=True)
class Shown:
    """All that the browser learns of a case. An id, a row number or the name of a side could each hint at a label."""

    key: str
    fields: Sequence[tuple[str, str]]
    pair: tuple[str, ...]
    open: Sequence[str]


@dataclass(frozen=True)
class Progress:
    """`counted` is the distinct labelled cases, as `check` counts them."""

    counted: int
    balance: Sequence[tuple[str, int]]


@dataclass(frozen=True)
class View:
    """`lost` counts labels that were saved here and have since gone from the file."""

    case: Shown | None
    progress: Mapping[str, Progress]
    left: int
    skipped: int
    lost: int


@dataclass(frozen=True)
class _State:
    """`copies` holds the rows of each distinct case, in the order of labelling."""

    table: Table
    copies: Mapping[str, Sequence[Row]]
    progress: Mapping[str, Progress]


class LabellingSession:
    def __init__(self, assignment: Assignment) -> None:
        self.assignment = assignment
        self._judge, self._file, self._own = assignment.judge, assignment.file, assignment.own
        self._given: dict[tuple[str, str], str] = {}
        self._last: _State | None = None
        self._lock = threading.Lock()

    def rehearse(self) -> None:
        """Raises now whatever would keep a label from being saved later."""
        if not self._file.exists() or not (state := self._state(self._file.table())).copies:
            raise InputError(
                f"{self._file.path}: there are no cases to label. Add some, or draw them with --sample FILE."
            )
        labels: dict[int, dict[str, str]] = {}
        for rows in state.copies.values():
            for criterion in self._open(rows):
                labels.setdefault(rows[0].number, {})[self._own[criterion]] = "x"
        if self._file.path.lower().endswith((".json", ".jsonl")):
            labels = dict(list(labels.items())[:1])  # No record can refuse a label that another takes.
        self._file.rehearse(Edit(self.assignment.label_columns, labels))

    def view(self, stay: str | None = None, skipped: Collection[str] = ()) -> View:
        """Shows the case `stay`, or else the next that lacks a label."""
        with self._lock:
            state = self._state(self._file.table())
            waiting = [key for key, rows in state.copies.items() if self._open(rows)]
            left = [key for key in waiting if key not in skipped]
            key = stay if stay in state.copies else next(iter(left), None)
            case = self._shown(key, state) if key else None
            return View(case, state.progress, len(left), len(waiting) - len(left), len(self._lost(state)))

    def label(self, key: str, criterion: str, value: str, was: str) -> None:
        """Replaces `was` with `value`. Both are as the page shows them, and blank means no label."""
        if criterion not in self._own:
            raise InputError(f"There is no criterion {quoted(criterion)}. Reload the page.")
        scale, column = self._judge.criteria[criterion].scale, self._own[criterion]
        new, old = self._mark(key, scale, value), self._mark(key, scale, was)
        written = ""

        def plan(table: Table) -> Edit | None:
            nonlocal written
            rows = self._state(table).copies.get(key)
            if not rows:
                raise OutdatedError("That case has been edited or removed in the file, so its label was not saved.")
            row = next((row for row in rows if _cell(row, column)), rows[0])
            written = _cell(row, column)
            if written and self._read(written, scale) == new:
                return None
            if written and (old is None or self._read(written, scale) != old):
                raise OutdatedError("That case has been labelled elsewhere meanwhile. The label in the file stands.")
            written = self._spell(new, scale, [_cell(row, column) for row in table.rows]) if new else ""
            return Edit(self.assignment.label_columns, {row.number: {column: written}})

        with self._lock:
            self._file.update(plan)
            self._given[key, criterion] = written

    def restore(self) -> None:
        """Puts back the labels that went missing, as when an editor saved an older copy over the file."""

        def plan(table: Table) -> Edit:
            state = self._state(table)
            labels: dict[int, dict[str, str]] = {}
            for key, criterion in self._lost(state):
                labels.setdefault(state.copies[key][0].number, {})[self._own[criterion]] = self._given[key, criterion]
            return Edit(self.assignment.label_columns, labels)

        with self._lock:
            self._file.update(plan)

    def _state(self, table: Table) -> _State:
        if not self._last or self._last.table is not table:
            require_columns(table, shown_columns(self._judge))
            cases = read_cases(table, self._judge)
            copies: dict[str, list[Row]] = {}
            # The order of digests is random, yet the same for every annotator, so that their cases overlap.
            for case, row in sorted(zip(cases, table.rows, strict=True), key=lambda pair: pair[0].key):
                if any(row.cells[column].strip() for column in content_columns(self._judge)):
                    copies.setdefault(case.key, []).append(row)
            self._last = _State(table, copies, self._progress(table, cases))
        return self._last

    def _progress(self, table: Table, cases: Sequence[Case]) -> dict[str, Progress]:
        columns = {criterion: (column,) for criterion, column in self._own.items()}
        progress = {}
        for name, labels in read_labels(table, cases, self._judge, columns, self.assignment.label_values).items():
            scale = self._judge.criteria[name].scale
            counts = Counter(scale.levels[labelled.label.level] for labelled in labels.cases)
            balance = [(level, counts[level]) for level in scale.levels]
            if scale.pairwise:
                # Named counts would give away, with each label, which column had been shown as A.
                fewer, more = sorted((counts["a"], counts["b"]))
                balance = [("one column", more), ("the other", fewer), ("neither", counts["tie"])]
            progress[name] = Progress(len(labels.cases), balance)
        return progress

    def _open(self, rows: Sequence[Row]) -> list[str]:
        return [name for name, column in self._own.items() if not any(_cell(row, column) for row in rows)]

    def _lost(self, state: _State) -> list[tuple[str, str]]:
        return [
            (key, criterion)
            for (key, criterion), text in self._given.items()
            if text and key in state.copies and criterion in self._open(state.copies[key])
        ]

    def _shown(self, key: str, state: _State) -> Shown:
        rows, compare = state.copies[key], self._judge.compare or ()
        cells = rows[0].cells
        fields = [(column, cells[column]) for column in self._judge.shown if column not in compare]
        pair = tuple(cells[column] for column in compare)[:: -1 if self._swapped(key) else 1]
        return Shown(key, fields, pair, self._open(rows))

    def _swapped(self, key: str) -> bool:
        """Fixed for a person and a case, so that a reload, a restart or an undo shows the same order."""
        return int(digest(["order", key, *self._own.values()]), 16) % 2 == 1

    def _mark(self, key: str, scale: Scale, value: str) -> Mark | None:
        if not value:
            return None
        mark = scale.mark(_OTHER_SIDE.get(value, value) if scale.pairwise and self._swapped(key) else value)
        if mark is None:
            raise InputError(f"{quoted(value)} is not on this criterion's scale.")
        return mark

    def _read(self, text: str, scale: Scale) -> Mark | None:
        scales = (criterion.scale for criterion in self._judge.criteria.values())
        return read_label(text, scale, respellings(self.assignment.label_values, scale), scales)

    def _spell(self, mark: Mark, scale: Scale, column: Sequence[str]) -> str:
        """The column's usual way to write the mark, or else the first that `check` reads as it."""
        plain = scale.levels[mark.level] if mark.number is None else repr(mark.number).removesuffix(".0")
        for text in (*(text for text, _ in Counter(column).most_common()), plain, *self.assignment.label_values):
            if text and self._read(text, scale) == mark:
                return text
        raise InputError(f"`label_values` leaves no way to write {quoted(plain)}. Add one, and start again.")


def _cell(row: Row, column: str) -> str:
    return row.cells.get(column, "").strip()
