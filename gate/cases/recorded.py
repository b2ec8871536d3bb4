"""Refuses recorded verdicts that do not fit their scale, or that differ between rows of one case."""

from collections.abc import Iterator, Mapping

from gate.config.criterion import Criterion
from gate.config.judge import Judge
from gate.config.recorded_judge import RecordedMethod
from gate.errors import InputError
from gate.tables import Table
from gate.text import listed, normalise_text, quoted


def check_recorded_verdicts(table: Table, judge: Judge) -> None:
    for criterion, column in _verdict_columns(judge):
        _check_column(table, column, criterion)


def check_same_verdict(path: str, judge: Judge, name: str, rows: Mapping[str, Mapping[str, str]]) -> None:
    """`rows` are those of one case, by id. Were the first to count, the order of the rows would decide kappa."""
    for criterion, column in _verdict_columns(judge):
        marks = {id_: criterion.mark(row.get(column, "")) for id_, row in rows.items() if criterion.name == name}
        one_for_each_level = {mark and mark.level: id_ for id_, mark in marks.items()}
        if len(one_for_each_level) > 1:
            raise InputError(
                f"{path}: the cases {listed(one_for_each_level.values())} have the same text under `show`, so they "
                f"count as one case, yet their verdicts in {quoted(column)} differ. Add the column that tells them "
                "apart to `show`, keep only one of them, or remove `show` to count every row.",
                code="conflicting_verdicts",
            )


def _verdict_columns(judge: Judge) -> Iterator[tuple[Criterion, str]]:
    """A column of whole replies is not among them, since a reply may be unreadable."""
    for name, columns in judge.method.columns.items() if isinstance(judge.method, RecordedMethod) else ():
        if not judge.criteria[name].reading.locates_verdict:
            yield from ((judge.criteria[name], column) for column in columns)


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
