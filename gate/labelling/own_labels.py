"""One annotator's labels as the files hold them at one moment, and the edits that change them."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

from gate.cases.case import Case, content_columns, read_cases, shown_columns
from gate.cases.columns import with_columns
from gate.cases.label_files import join_labels
from gate.cases.votes import read_label, respellings
from gate.config.scale import Mark, normalise_level
from gate.errors import InputError
from gate.labelling.assignment import Assignment
from gate.labelling.journal import Place
from gate.tables import Row, Table
from gate.tables.editing import Edit
from gate.text import quoted


def record_column(column: str) -> str:
    """The column that keeps each label as it was before a review."""
    return f"before_review_{column}"


class OwnLabels:
    """`cases` has each distinct case by its key, in the order of labelling."""

    def __init__(self, assignment: Assignment, cases_table: Table, labels_table: Table) -> None:
        self.cases_table, self.labels_table = cases_table, labels_table
        self.cases: dict[str, Case] = {}
        self._assignment, judge = assignment, assignment.judge
        self._spellings = assignment.project.entry(judge.name).label_values
        self._rows: dict[str, list[Row]] = {}
        in_cases = (each.column for group in assignment.configured.values() for each in group if not each.path)
        named = with_columns(cases_table, (*assignment.case_columns, *in_cases), assignment.layout)
        named.require(shown_columns(judge))
        assignment.project.refuse_exposed_labels(judge, assignment.configured, named.overlap)
        self._named_cases = named.table
        by_id = {_cell(row, assignment.id_column): row for row in labels_table.rows}
        # The order of digests is random, yet the same for every annotator, so that their cases overlap.
        pairs = zip(read_cases(named.table, judge), cases_table.rows, strict=True)
        for case, row in sorted(pairs, key=lambda pair: pair[0].key):
            if not any(case.row[column].strip() for column in content_columns(judge)):
                continue
            if assignment.has_own_file and not case.row.get("id", "").strip():
                raise InputError(
                    f"{cases_table.place(row)}: this case has no id, by which {labels_table.path} could name it. "
                    "Give every case an `id`, or pick a column with `columns: {id: NAME}`.",
                    code="case_without_id",
                )
            self.cases.setdefault(case.key, case)
            label_row = by_id.get(case.id) if assignment.has_own_file else row
            self._rows.setdefault(case.key, []).extend(filter(None, [label_row]))

    def text(self, key: str, column: str) -> str:
        """What the case has in the column, in any of its copies."""
        return next(filter(None, (_cell(row, column) for row in self._rows.get(key, ()))), "")

    def edit(self, changes: Mapping[Place, str]) -> Edit:
        labels: dict[int, dict[str, str]] = {}
        added: dict[str, dict[str, str]] = {}
        for (key, column), text in changes.items():
            rows = self._rows[key]
            for row in [row for row in rows if _cell(row, column)] or rows[:1]:
                labels.setdefault(row.number, {})[column] = text
            if not rows:
                added.setdefault(key, {self._assignment.id_column: self.cases[key].id})[column] = text
        columns = dict.fromkeys([*self._assignment.required_columns, *(column for _, column in changes)])
        return Edit(tuple(columns), labels, list(added.values()))

    def read(self, text: str, criterion: str) -> Mark | None:
        """The label that `check` takes the text for, if any."""
        criteria = self._assignment.judge.criteria
        scale, scales = criteria[criterion].scale, [each.scale for each in criteria.values()]
        return read_label(text, scale, respellings(self._spellings, scale), scales) if text else None

    def spell(self, mark: Mark, criterion: str) -> str:
        """The column's usual way to write the label, or else the first that `check` reads as it."""
        plain = self.plain_text(mark, criterion)
        used = Counter(_cell(row, self._assignment.own_columns[criterion]) for row in self.labels_table.rows)
        for text in (*(text for text, _ in used.most_common()), plain, *self._spellings):
            if self.read(text, criterion) == mark:
                return text
        raise InputError(f"`label_values` leaves no way to write {quoted(plain)}. Add one, and start again.")

    def plain_text(self, mark: Mark, criterion: str) -> str:
        levels = self._assignment.judge.criteria[criterion].scale.levels
        return levels[mark.level] if mark.number is None else repr(mark.number).removesuffix(".0")

    def check_columns(self) -> None:
        """Refuses a column that the page could not write, and a column or file that holds anything but labels."""
        table, source = self.labels_table, next(iter(self._assignment.own.values()))
        if self._assignment.has_own_file:
            # Only the ids are checked here, since the first save adds the label column.
            join_labels(self._named_cases, table, replace(source, column=source.id))
        no_label = {"", *(normalise_level(text) for text, level in self._spellings.items() if level is None)}
        for criterion, column in self._assignment.own_columns.items():
            if column not in table.columns and any(column.startswith(f"{other}.") for other in table.columns):
                raise InputError(
                    f"{table.path}: the labels are at {quoted(column)}, inside another value, where the page cannot "
                    "write. Add --annotator NAME, to label into a column of your own.",
                    code="nested_label_column",
                )
            for text, row in {_cell(row, column): row for row in reversed(table.rows)}.items():
                if normalise_level(text) not in no_label and not self.read(text, criterion):
                    raise InputError(
                        f"{table.place(row)}: {quoted(text)} in column {quoted(column)} is not a label. "
                        "Correct it, or map it with `label_values`.",
                        code="unknown_label",
                    )


def _cell(row: Row, column: str) -> str:
    return row.cells.get(column, "").strip()
