"""The cases in a table before any label is read, and which of them are copies of one another."""

import hashlib
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from gate.config.criterion import Criterion
from gate.config.judge import Judge, RecordedMethod
from gate.config.scale import Mark, other_slot
from gate.config.schema import Generator
from gate.errors import InputError
from gate.tables import Row, Table
from gate.text import listed, normalise_column, normalise_text, quoted, shorten, whole_characters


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


# Control and format characters, variation selectors and fillers.
_INVISIBLE = re.compile(
    r"[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u202a-\u202e"
    r"\u2060-\u206f\u2800\u3164\ufe00-\ufe0f\uffa0\ufff9-\ufffb\U0001d173-\U0001d17a\U000e0000-\U000e0fff]"
)
_CLOSING_PUNCTUATION = " .,;:!?。、،؟।"


@dataclass(frozen=True, slots=True)
class Case:
    """One row of a cases file. `key` is a digest of what the judge sees, whatever its id or place.

    Nothing of a case that is `held_out` may be shown, not even its id.
    """

    id: str
    key: str
    row: Mapping[str, str]
    held_out: bool = False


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


# Two models often give one short answer with and without a full stop. More such copies than this are padding.
_MOST_PUNCTUATION_COPIES = 0.05


class CopyKeys(NamedTuple):
    """The digests that a case shares with its copies, each with whether its pair was swapped to reach it.

    `exact` copies differ only in id and the order of a pair, `near` ones also in letter case, spacing and invisible
    characters, and `loose` ones also in closing punctuation.
    """

    exact: tuple[str, bool]
    near: tuple[str, bool]
    loose: tuple[str, bool]


def copy_keys(cases: Collection[Case], judge: Judge) -> dict[str, CopyKeys]:
    """By each case's key."""
    distinct = {case.key: case for case in cases}
    loose = {key: likeness(case, judge) for key, case in distinct.items()}
    sharing = Counter(digest for digest, _ in loose.values())
    return {
        key: CopyKeys(loose[key], loose[key], loose[key])
        if sharing[loose[key][0]] == 1
        else CopyKeys(content_digest(case, judge, str), content_digest(case, judge, visible_text), loose[key])
        for key, case in distinct.items()
    }


def originals(keys: Sequence[CopyKeys], labels: Sequence[Mark | None]) -> list[int]:
    """The indexes of the cases that repeat no earlier one."""
    near, loose = _firsts([each.near for each in keys], labels), _firsts([each.loose for each in keys], labels)
    return loose if len(near) - len(loose) > _MOST_PUNCTUATION_COPIES * len(near) else near


def _firsts(keys: Sequence[tuple[str, bool]], labels: Sequence[Mark | None]) -> list[int]:
    first: dict[object, int] = {}
    for index, ((digest, swapped), label) in enumerate(zip(keys, labels, strict=True)):
        # Copies with different labels are different cases: the spacing may be what is judged.
        first.setdefault((digest, label and (other_slot(label) if swapped else label).level), index)
    return list(first.values())
