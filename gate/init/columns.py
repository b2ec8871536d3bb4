"""First guesses at what each column of a user's file is for."""

import re
from collections.abc import Iterable, Sequence

from gate.config.scale import PAIR_LEVELS, as_number, normalise_level
from gate.files import limits
from gate.init.levels import OPPOSITES
from gate.tables import Table

_SOURCE = {"source", "sources", "context", "contexts", "knowledge", "passage", "documents", "document"}
_SOURCE |= {"reference", "gold"}
_ANSWER = {"answer", "response", "output", "completion", "reply", "summary", "prediction", "predicted", "generation"}
_QUESTION = {"question", "query", "input", "prompt", "message", "instruction", "request", "ticket", "text"}
_GENERATOR = ("generator", "model", "model_name", "model name", "model_id")
_VERDICT = re.compile(r"label|rating|score|verdict|grade|judge|annotat|(?<![a-z])(pass|passed|correct)$")
_REMARK = re.compile(r"reason|rationale|explanation|comment|feedback|critique|(?<![a-z])notes?(?![a-z])")
_BOOKKEEPING = {"id", "uuid", "url", "date", "time", "timestamp", "at"}
_LEVEL_WORDS = {"y", "n", *PAIR_LEVELS, *(word for pair in OPPOSITES for word in pair)}
PREFERENCE = ("chosen", "rejected")
_SECOND_OF = {"1": "2", "a": "b"}


def _words(column: str) -> set[str]:
    return set(re.findall("[a-z]+", column))


def source_column(columns: Iterable[str]) -> str | None:
    return next((column for column in columns if _words(column) & _SOURCE), None)


def is_answer(column: str) -> bool:
    return bool(_words(column) & _ANSWER) and not _words(column) & {"reference", "expected", "gold"}


def is_verdict(column: str) -> bool:
    return bool(_VERDICT.search(column))


def is_remark(column: str) -> bool:
    return bool(_REMARK.search(column))


def generator_column(table: Table) -> str | None:
    return next((column for column in _GENERATOR if column in table.columns), None)


def could_hold_verdicts(table: Table, column: str, criterion: str) -> bool:
    """The values count too: a criterion may later be given this column's name, and so take it for its labels."""
    values = values_in(table, column)
    if not values or column in _GENERATOR:
        return False
    levels = sum(as_number(value) is not None or normalise_level(value) in _LEVEL_WORDS for value in values)
    return is_verdict(column) or column.startswith(criterion) or 2 * levels >= len(values)


def compared_columns(columns: Sequence[str]) -> tuple[str, str] | None:
    """Two answers named alike, such as `output_1` and `output_2`."""
    for column in filter(is_answer, columns):
        match = re.fullmatch(r"(.+)(1|(?<=[ _-])a)", column)
        if match and (second := match[1] + _SECOND_OF[match[2]]) in columns:
            return column, second
    return None


def values_in(table: Table, column: str) -> list[str]:
    """The distinct values that are not blank, in order of appearance."""
    return list(dict.fromkeys(filter(None, (row.cells.get(column, "").strip() for row in table.rows))))


def text_columns(table: Table) -> list[str]:
    """What a judge may see. A label or a remark on one would tell it the answer, so those are left out."""
    return [
        column
        for column in table.columns
        if not (is_verdict(column) or is_remark(column) or _words(column) & _BOOKKEEPING)
        and column not in _GENERATOR
        and _holds_text(column, values_in(table, column))
    ]


def _holds_text(column: str, values: Sequence[str]) -> bool:
    if values and column in _SOURCE | _ANSWER | _QUESTION | {*PREFERENCE, "answer_a", "answer_b"}:
        return True
    is_category = len(values) <= limits.LEVELS and all(len(value) < 30 for value in values)
    return not is_category and any(" " in value or not value.isascii() for value in values)
