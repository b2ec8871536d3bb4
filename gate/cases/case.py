"""The cases in a table, before any label is read."""

import hashlib
import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass

from gate.cases.recorded import check_recorded_verdicts
from gate.config.judge import Judge
from gate.config.schema import Generator
from gate.errors import InputError
from gate.tables import Row, Table
from gate.text import normalise_column, normalise_text, quoted, shorten, whole_characters

# Control and format characters, variation selectors and fillers.
_INVISIBLE = re.compile(
    r"[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u202a-\u202e"
    r"\u2060-\u206f\u2800\u3164\ufe00-\ufe0f\uffa0\ufff9-\ufffb\U0001d173-\U0001d17a\U000e0000-\U000e0fff]"
)
_CLOSING_PUNCTUATION = " .,;:!?。、،؟।"


@dataclass(frozen=True, slots=True)
class Case:
    """One row of a cases file. `key` is a digest of what the judge sees, whatever its id or place."""

    id: str
    key: str
    row: Mapping[str, str]


def digest(texts: Collection[str]) -> str:
    # UTF-8 never holds the byte 0xFF, so a NUL inside a text cannot pass for the gap between two.
    joined = b"\0".join(text.encode().replace(b"\0", b"\xff") for text in texts)
    return hashlib.blake2b(joined, digest_size=12).hexdigest()


def shown_columns(judge: Judge) -> dict[str, str]:
    return dict.fromkeys(judge.shown, "which the judge is shown")


def judge_columns(judge: Judge) -> dict[str, str]:
    """The columns that a judge needs in order to give a verdict."""
    return shown_columns(judge) | dict.fromkeys(judge.verdict_columns, "which `verdicts` names")


def generator_columns(generator: Generator) -> dict[str, str]:
    return {normalise_column(generator.column): "which `generator` names"} if generator.column else {}


def generator_names(generator: Generator, cases: Collection[Case]) -> frozenset[str]:
    written = set(generator.names)
    if generator.column:
        column = normalise_column(generator.column)
        written |= {case.row.get(column, "") for case in cases}
    elif not written:
        written = {""}
    return frozenset(name for text in written for name in authors(text))


def authors(text: str) -> frozenset[str]:
    """The names in a cell, which for a pair may list two."""
    names = (name.strip(" \t[]\"'") for name in re.split(r"[,;|\n]| (?:vs\.?|and|&|\+) ", whole_characters(text)))
    return frozenset([shorten(name, 300) for name in names if name] or ["unknown"])


def read_cases(table: Table, judge: Judge) -> list[Case]:
    """A case for each row, in the table's order. Recorded verdicts must fit their scales."""
    cases = cases_showing(table, judge.shown)
    check_recorded_verdicts(table, judge)
    return cases


def cases_showing(table: Table, columns: Collection[str]) -> list[Case]:
    """A case for each row, keyed by its text in `columns`."""
    first_with_id: dict[str, Row] = {}
    cases, shown = [], sorted(columns)
    for row in table.rows:
        name = row.cells.get("id", "").strip() or f"{table.unit} {row.number}"
        if (first := first_with_id.setdefault(name, row)) is not row:
            raise InputError(
                f"{table.place(row)}: the id {quoted(name)} is already in {table.unit} {first.number}. "
                "Give each case its own id.",
                code="repeated_id",
            )
        if absent := next((column for column in columns if column not in row.cells), None):
            raise InputError(
                f"{table.place(row)}: there is no value for {quoted(absent)}. Add it, even if empty. "
                "If this is no case but a note or a code fence, remove it.",
                code="missing_value",
            )
        # Where the judge's input is not known, each row is a case of its own.
        cases.append(Case(name, digest([row.cells[column] for column in shown] or [name]), row.cells))
    return cases


def visible_text(text: str) -> str:
    """A form in which letter case, spacing and invisible characters make no difference."""
    plain = normalise_text(text)
    return plain if plain.isascii() and plain.isprintable() else normalise_text(_INVISIBLE.sub("", plain))


def comparable_text(text: str) -> str:
    """A form in which closing punctuation makes no difference either."""
    return visible_text(text).rstrip(_CLOSING_PUNCTUATION)


def likeness(case: Case, judge: Judge) -> tuple[str, bool]:
    """The `content_digest` that all copies of a case share, however loose."""
    return content_digest(case, judge, comparable_text)


def content_digest(case: Case, judge: Judge, form: Callable[[str], str]) -> tuple[str, bool]:
    """A digest of the shown text in this form, with a pair sorted, and whether sorting swapped the pair."""
    if not judge.shown:
        return case.key, False
    texts, swapped = {column: form(case.row[column]) for column in content_columns(judge)}, False
    if judge.compare:
        first, second = judge.compare
        swapped = texts[first] > texts[second]
        texts[first], texts[second] = sorted((texts[first], texts[second]))
    return digest(texts.values()), swapped


def content_columns(judge: Judge) -> tuple[str, ...]:
    """The shown columns but the id, which tells nothing of a case."""
    return tuple(column for column in judge.shown if column != "id" or column in (judge.compare or ())) or judge.shown
