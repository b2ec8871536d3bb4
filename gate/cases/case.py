"""The cases in a table before any label is read: the columns that they need, their ids, keys and authors."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

from gate.config.judge import Judge
from gate.config.prompts import ONLY_TEXT_IS_SENT, holds_attachment
from gate.config.schema import Generator
from gate.errors import InputError
from gate.tables import Row, Table
from gate.text import normalise_column, quoted, shorten, whole_characters

_FEWEST_REPEATED_VALUES = 10
_SCORE_NAME = re.compile("score|rating|grade|confidence|prob|reason|explanation")
_WHOLE_DATA_URI = re.compile(r'\s*data:|[\[{].*[^\\]"data:|\["data:', re.DOTALL)


class Drawn(NamedTuple):
    """How a case was drawn from outputs. In a draw by verdict, `share` of those had its `verdict`."""

    draw: str
    verdict: str | None = None
    share: float = 1


@dataclass(frozen=True, slots=True)
class Case:
    """One row of a cases file. `key` is a digest of what the judge sees, whatever its id or place.

    Nothing of a case that is `held_out` may be shown, not even its id.
    """

    id: str
    key: str
    row: Mapping[str, str]
    held_out: bool = False
    group: str = ""
    drawn: Drawn | None = None


def cases_showing(table: Table, columns: Collection[str], *, rows_are_votes: bool = False) -> list[Case]:
    """Returns a case for each row, keyed by its text in `columns`.

    With `rows_are_votes`, rows may repeat an id if they have the same text.
    """
    first_with_id: dict[str, tuple[Row, str]] = {}
    in_order = sorted(columns)
    shared_ids = set()
    cases = []
    for row in table.rows:
        for column in columns:
            if column not in row.cells:
                raise InputError(
                    f"{table.place(row)}: there is no value for {quoted(column)}. Add it, even if empty. "
                    "If this is no case but a note or a code fence, remove it.",
                    code="missing_value",
                )
        name = row.cells.get("id", "").strip() or f"{table.unit} {row.number}"
        # Where the judge's input is not known, each id is a case of its own.
        key = digest([row.cells[column] for column in in_order] or [name])
        first, first_key = first_with_id.setdefault(name, (row, key))
        if row.file and first_key != key:
            shared_ids.add(name)
        elif first is not row and not (rows_are_votes and first_key == key):
            other_text = ", with other text" if rows_are_votes else ""
            raise InputError(
                f"{table.place(row)}: the id {quoted(name)} is already in {table.unit} {first.number}{other_text}. "
                "Give each case its own id.",
                code="repeated_id",
            )
        cases.append(Case(name, key, row.cells))
    # Outputs from different days may well use one id. No sampled case keeps it, so it can name no wrong one.
    for index, (case, row) in enumerate(zip(cases, table.rows, strict=True)):
        if row.file and case.id in shared_ids:
            cases[index] = replace(case, id=f"{case.id}-{case.key[:6]}")
    return cases


def key_of(row: Mapping[str, str], judge: Judge) -> str:
    """Returns the key that an output would have as a case."""
    return digest([row[column] for column in sorted(judge.shown)])


def refuse_unnamed_repeats(table: Table, judge: Judge, used: Collection[str], *, has_votes: bool) -> None:
    """Refuses recorded verdicts with no id and no `show`, if their rows seem to be several votes on each case."""
    if judge.shown or "id" in table.columns:
        return
    suspect = next(
        (column for column in table.columns if column not in used and _names_cases(table, column, judge)), ""
    )
    if suspect or has_votes:
        raise InputError(
            f"{table.path}: several rows may be votes on one case, which would then count several times. Say which "
            f"column names a case, as in `columns: {{id: {suspect or 'COLUMN'}}}`. If each row is a case of its own, "
            "add an `id` column, or list its text under `show`.",
            code="missing_id",
        )


def _names_cases(table: Table, column: str, judge: Judge) -> bool:
    """Tells whether a column has many values that repeat, and each always comes with the same verdicts."""
    if _SCORE_NAME.search(column):  # A score comes with the same verdict too.
        return False
    verdicts = defaultdict(list)
    for row in table.rows:
        value = row.cells.get(column, "").strip()
        if value and not re.fullmatch(r"-?[0-9]*\.[0-9]+", value):
            verdicts[value].append(tuple(map(row.cells.get, judge.verdict_columns)))
    repeated = [own for own in verdicts.values() if len(own) > 1]
    return len(repeated) >= _FEWEST_REPEATED_VALUES and all(len(set(own)) == 1 for own in repeated)


def refuse_attachments(table: Table, columns: Collection[str]) -> None:
    """Refuses a cell that is a data URI, or a chat that has one as a part. One inside other text is just text."""
    for row in table.rows:
        for column in columns:
            cell = row.cells[column]
            if holds_attachment(cell) and _WHOLE_DATA_URI.match(cell):
                raise InputError(
                    f"{table.place(row)}: {quoted(column)} holds a data URI. {ONLY_TEXT_IS_SENT}", code="attachment"
                )


def content_columns(judge: Judge) -> tuple[str, ...]:
    """Returns the shown columns but the id, which tells nothing of a case unless it is compared or shown alone."""
    if "id" in (judge.compare or ()):
        return judge.shown
    return tuple(column for column in judge.shown if column != "id") or judge.shown


def judge_columns(judge: Judge) -> dict[str, str]:
    """Returns the columns that a judge needs in order to give a verdict, each with its purpose."""
    shown = dict.fromkeys(judge.shown, "which the judge is shown")
    return shown | dict.fromkeys(judge.verdict_columns, "which `verdicts` names")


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


def authors_of(cases: Iterable[Case], generator: Generator) -> list[frozenset[str]]:
    """Returns who wrote each case's answer. Where the config lists several generators, each of them may have."""
    if not generator.column:
        names = generator_names(generator, ())
        return [names for _ in cases]
    column, in_cell = normalise_column(generator.column), cache(authors)
    return [in_cell(case.row.get(column, "")) for case in cases]


def authors(text: str) -> frozenset[str]:
    """Returns the names in a cell, which for a pair may list two. A blank cell gives `unknown`."""
    names = (name.strip(" \t[]\"'") for name in re.split(r"[,;|\n]| (?:vs\.?|and|&|\+) ", whole_characters(text)))
    return frozenset([shorten(name, 300) for name in names if name] or ["unknown"])


def digest(texts: Collection[str]) -> str:
    # UTF-8 never holds the byte 0xFF, so a NUL inside a text cannot pass for the gap between two.
    joined = b"\0".join([text.encode().replace(b"\0", b"\xff") for text in texts])
    return hashlib.blake2b(joined, digest_size=12).hexdigest()
