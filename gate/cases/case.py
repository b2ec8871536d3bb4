"""The cases in a table before any label is read: the columns that they need, their ids, keys and authors."""

import hashlib
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from gate.config.judge import Judge
from gate.config.prompts import ONLY_TEXT_IS_SENT, holds_attachment
from gate.config.schema import Generator
from gate.errors import InputError
from gate.tables import Row, Table
from gate.text import normalise_column, quoted, shorten, whole_characters

_WHOLE_DATA_URI = re.compile(r'\s*data:|[\[{].*[^\\]"data:|\["data:', re.DOTALL)


@dataclass(frozen=True, slots=True)
class Case:
    """One row of a cases file. `key` is a digest of what the judge sees, whatever its id or place.

    Nothing of a case that is `held_out` may be shown, not even its id.
    """

    id: str
    key: str
    row: Mapping[str, str]
    held_out: bool = False


def cases_showing(table: Table, columns: Collection[str]) -> list[Case]:
    """Returns a case for each row, keyed by its text in `columns`."""
    first_with_id: dict[str, Row] = {}
    in_order = sorted(columns)
    cases = []
    for row in table.rows:
        name = row.cells.get("id", "").strip() or f"{table.unit} {row.number}"
        first = first_with_id.setdefault(name, row)
        if first is not row:
            raise InputError(
                f"{table.place(row)}: the id {quoted(name)} is already in {table.unit} {first.number}. "
                "Give each case its own id.",
                code="repeated_id",
            )
        for column in columns:
            if column not in row.cells:
                raise InputError(
                    f"{table.place(row)}: there is no value for {quoted(column)}. Add it, even if empty. "
                    "If this is no case but a note or a code fence, remove it.",
                    code="missing_value",
                )
        # Where the judge's input is not known, each row is a case of its own.
        texts = [row.cells[column] for column in in_order] or [name]
        cases.append(Case(name, digest(texts), row.cells))
    return cases


def refuse_attachments(table: Table, columns: Collection[str]) -> None:
    """Refuses a cell that is a data URI, or a chat that has one as a part. One inside other text is just text."""
    for row in table.rows:
        for column in columns:
            cell = row.cells[column]
            if holds_attachment(cell) and _WHOLE_DATA_URI.match(cell):
                raise InputError(
                    f"{table.place(row)}: {quoted(column)} holds a data URI. {ONLY_TEXT_IS_SENT}", code="attachment"
                )


def shown_columns(judge: Judge) -> dict[str, str]:
    """Returns the columns that a judge sees, each with its purpose, for the message if it is missing."""
    return dict.fromkeys(judge.shown, "which the judge is shown")


def content_columns(judge: Judge) -> tuple[str, ...]:
    """Returns the shown columns but the id, which tells nothing of a case unless it is compared or shown alone."""
    if "id" in (judge.compare or ()):
        return judge.shown
    return tuple(column for column in judge.shown if column != "id") or judge.shown


def judge_columns(judge: Judge) -> dict[str, str]:
    """Returns the columns that a judge needs in order to give a verdict, each with its purpose."""
    return shown_columns(judge) | dict.fromkeys(judge.verdict_columns, "which `verdicts` names")


def generator_columns(generator: Generator) -> dict[str, str]:
    """Returns the column that says who wrote each answer, if there is one, with its purpose."""
    return {normalise_column(generator.column): "which `generator` names"} if generator.column else {}


def generator_names(generator: Generator, cases: Collection[Case]) -> frozenset[str]:
    """Returns the names of all who wrote these cases' answers."""
    written = set(generator.names)
    if generator.column:
        column = normalise_column(generator.column)
        written |= {case.row.get(column, "") for case in cases}
    elif not written:
        written = {""}
    return frozenset(name for text in written for name in authors(text))


def authors(text: str) -> frozenset[str]:
    """Returns the names in a cell, which for a pair may list two. A blank cell gives `unknown`."""
    names = (name.strip(" \t[]\"'") for name in re.split(r"[,;|\n]| (?:vs\.?|and|&|\+) ", whole_characters(text)))
    return frozenset([shorten(name, 300) for name in names if name] or ["unknown"])


def digest(texts: Collection[str]) -> str:
    # UTF-8 never holds the byte 0xFF, so a NUL inside a text cannot pass for the gap between two.
    joined = b"\0".join([text.encode().replace(b"\0", b"\xff") for text in texts])
    return hashlib.blake2b(joined, digest_size=12).hexdigest()
