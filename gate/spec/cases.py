"""The cases in a table, before any label is read."""

import hashlib
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from gate.errors import InputError
from gate.spec.config import Generator
from gate.spec.judge import Judge
from gate.spec.tables import Row, Table
from gate.spec.text import loose, quoted, shorten, suggest


@dataclass(frozen=True, slots=True)
class Case:
    """`key` is a digest of what the judge sees, so it follows a case whose id or place changes."""

    id: str
    key: str
    row: Mapping[str, str]


def digest(texts: Collection[str]) -> str:
    return hashlib.blake2b("\0".join(texts).encode(), digest_size=12).hexdigest()


def require_columns(table: Table, columns: Mapping[str, str]) -> None:
    """`columns` maps each needed column to what it is needed for."""
    for column, purpose in columns.items():
        if column not in table.columns and table.columns:
            raise InputError(
                f"{table.path}: there is no column {quoted(column)}, {purpose}. {suggest(column, table.columns)}"
            )


def shown_columns(judge: Judge) -> dict[str, str]:
    return dict.fromkeys(judge.shown, "which the judge is shown")


def generator_columns(generator: Generator) -> dict[str, str]:
    return {loose(generator.column): "which `generator` names"} if generator.column else {}


def generator_names(generator: Generator, cases: Collection[Case]) -> frozenset[str]:
    if not generator.column:
        return frozenset(generator.names or ["unknown"])
    column = loose(generator.column)
    return frozenset(case.row.get(column, "").strip() or "unknown" for case in cases) | set(generator.names)


def read_cases(table: Table, judge: Judge) -> list[Case]:
    """A case for each row, in the table's order."""
    first_with_id: dict[str, Row] = {}
    cases = []
    for row in table.rows:
        name = row.cells.get("id", "").strip() or f"{table.unit} {row.number}"
        if (first := first_with_id.setdefault(name, row)) is not row:
            raise InputError(
                f"{table.place(row)}: the id {quoted(name)} is already in {table.unit} {first.number}. "
                "Give each case its own id."
            )
        if absent := next((column for column in judge.shown if column not in row.cells), None):
            raise InputError(f"{table.place(row)}: there is no value for {quoted(absent)}. Add it, even if empty.")
        cases.append(Case(shorten(name, 200), digest([row.cells[column] for column in sorted(judge.shown)]), row.cells))
    return cases


def likeness(case: Case, judge: Judge) -> tuple[str, bool]:
    """A digest shared by copies that differ in letter case, spacing or the order of a pair.

    The flag says whether the pair had to be swapped to reach it.
    """
    texts = {column: loose(case.row[column]) for column in judge.shown}
    swapped = False
    if judge.compare:
        first, second = judge.compare
        swapped = texts[first] > texts[second]
        texts[first], texts[second] = sorted((texts[first], texts[second]))
    return digest(texts.values()), swapped
