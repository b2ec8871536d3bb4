"""Refuses a column of recorded verdicts that does not fit its scale."""

from gate.config.criterion import Criterion
from gate.config.judge import Judge
from gate.config.recorded_judge import RecordedMethod
from gate.errors import InputError
from gate.tables import Table
from gate.text import listed, normalise_text, quoted


def check_recorded_verdicts(table: Table, judge: Judge, method: RecordedMethod) -> None:
    """A column of whole replies is not checked, since a reply may be unreadable."""
    for name, columns in method.columns.items():
        criterion = judge.criteria[name]
        for column in () if criterion.reading.locates_verdict else columns:
            _check_column(table, column, criterion)


def _check_column(table: Table, column: str, criterion: Criterion) -> None:
    cells = [row.cells.get(column, "") for row in table.rows]
    for cell in dict.fromkeys(cells):
        if normalise_text(cell) and criterion.mark(cell) is None:
            ends = criterion.scale.range
            allowed = (
                "a number from {:g} to {:g}".format(*ends) if ends else f"one of {listed(criterion.reading.allowed)}"
            )
            raise InputError(
                f"{table.place(table.rows[cells.index(cell)])}: {quoted(cell)} in column {quoted(column)} is not on "
                f"the scale of {quoted(criterion.name)}. Use {allowed}, or leave it blank. If the scale is wrong, "
                "change it under `reply`, where `values` maps other spellings."
            )
