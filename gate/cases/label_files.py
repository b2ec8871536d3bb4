"""One annotator's labels for each case, from the cases file or from a file of their own."""

from collections.abc import Sequence
from dataclasses import dataclass

from gate.cases.columns import with_columns
from gate.config.layout import AS_STORED, LabelSource
from gate.errors import InputError
from gate.tables import Row, Table
from gate.text import quoted


@dataclass(frozen=True)
class LabelColumn:
    """`rows` has, for each case in order, the row of `table` whose `column` holds its label, if there is one."""

    annotator: str
    column: str
    table: Table
    rows: Sequence[Row | None]

    @staticmethod
    def of_cases(cases: Table, column: str) -> "LabelColumn":
        return LabelColumn(column, column, cases, cases.rows)

    def texts(self) -> list[str]:
        return [row.cells.get(self.column, "") if row else "" for row in self.rows]


def join_labels(cases: Table, labels: Table, source: LabelSource) -> LabelColumn:
    """Joins a file of labels to the cases by id. A case that it does not name is unlabelled."""
    named = with_columns(labels, (source.id, source.column), AS_STORED)
    named.require({source.id: "which should hold each case's id", source.column: "which `labels` names"})
    ids = [row.cells.get("id", "").strip() for row in cases.rows]
    if cases.rows and not any(ids):
        raise InputError(
            f"{cases.path}: the cases have no ids, so the labels in {labels.path} cannot be joined to them. "
            "Add an `id` column, or pick one with `columns: {id: NAME}`.",
            code="missing_id",
        )
    known = set(ids)
    by_id: dict[str, Row] = {}
    for row in named.table.rows:
        name = row.cells.get(source.id, "").strip()
        if not name:
            if row.cells.get(source.column, "").strip():
                raise InputError(
                    f"{labels.place(row)}: this label has no {quoted(source.id)}. Add its case's id.", code="missing_id"
                )
        elif name not in known:
            raise InputError(
                f"{labels.place(row)}: no case in {cases.path} has the id {quoted(name)}. "
                f"Its ids look like {quoted(next(filter(None, ids), ''))}. Correct the id, or remove this row.",
                code="unknown_id",
            )
        elif (first := by_id.setdefault(name, row)) is not row:
            raise InputError(
                f"{labels.place(row)}: the id {quoted(name)} is already in {labels.unit} {first.number}. "
                "Keep one row for each case, and give each annotator a column or a file.",
                code="repeated_id",
            )
    return LabelColumn(source.annotator, source.column, named.table, [by_id.get(name) for name in ids])
