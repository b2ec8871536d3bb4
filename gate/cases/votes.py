"""Reads the cells of label columns as votes on a scale."""

import json
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from gate.cases.label_files import LabelColumn
from gate.config.scale import Mark, Scale, as_number, normalise_level
from gate.errors import InputError
from gate.files import limits
from gate.text import listed, normalise_text, quoted, shorten

Votes = tuple[Mark | None, ...]

_LETTERS = {"y": "yes", "n": "no"}
_DIGITS = {normalise_level("1"): "yes", normalise_level("0"): "no"}
_MOST_UNKNOWN = 20


class _Cell(NamedTuple):
    """The first cell that holds some text. `case` is its index in the column."""

    text: str
    column: LabelColumn
    case: int

    def place(self, known_file: str = "") -> str:
        table, row = self.column.table, self.column.rows[self.case]
        assert row, "a cell with text is in a row"
        return f"{table.unit} {row.number}" if table.path == known_file else table.place(row)


def read_votes(
    columns: Mapping[str, Sequence[LabelColumn]], scales: Mapping[str, Scale], spellings: Mapping[str, str | None]
) -> dict[str, list[Votes]]:
    """For each criterion and case, a vote from each column. One error lists every unknown label."""
    marks, unknown = {}, {}
    for name, scale in scales.items():
        marks[name], unknown[name] = _read_texts(columns[name], scale, spellings, scales.values())
    if any(unknown.values()):
        raise _unknown_labels(unknown, scales)
    return {
        name: list(zip(*(map(marks[name].get, column.texts()) for column in columns[name]), strict=True))
        for name in scales
    }


def respellings(spellings: Mapping[str, str | None], scale: Scale, texts: Iterable[str] = ()) -> dict[str, str | None]:
    """`label_values`, with Y/N and 1/0 for yes and no where nothing in it or in `texts` hints at another meaning."""
    respelled = {normalise_level(text): level for text, level in spellings.items()}
    if set(map(normalise_level, scale.levels)) not in ({"no", "yes"}, {"false", "true"}):
        return respelled
    if respelled.keys() & {*_LETTERS, "yes", "no", "true", "false"}:
        return respelled
    # Beside a 2, a 1 may be the lowest score.
    numbered = any(
        as_number(text) is not None for text in {*respelled, *(set(map(normalise_level, texts)) - _DIGITS.keys())}
    )
    return {**respelled, **_LETTERS, **({} if numbered else _DIGITS)}


def read_label(text: str, scale: Scale, respelled: Mapping[str, str | None], scales: Iterable[Scale]) -> Mark | None:
    """None for no label, an unknown one, or one with two readings. `respelled` serves all of the judge's `scales`."""
    level = respelled.get(normalise_level(text), text)
    if not level:
        return None
    own, mapped = scale.mark(text), scale.mark(level)
    if not own or not mapped or as_number(level) is not None:
        return mapped or own
    if own.level == mapped.level:
        return own
    meant_here = normalise_level(level) in map(normalise_level, scale.levels)  # A synonym does not show that.
    meant_elsewhere = any(other.mark(level) and not other.mark(text) for other in scales)
    if meant_here == meant_elsewhere:
        return None
    return mapped if meant_here else own


def _read_texts(
    columns: Sequence[LabelColumn], scale: Scale, spellings: Mapping[str, str | None], scales: Collection[Scale]
) -> tuple[dict[str, Mark | None], list[_Cell]]:
    """The vote that each distinct text is, and the first cell of each text that is no label."""
    first: dict[str, _Cell] = {}
    for case, texts in enumerate(zip(*(column.texts() for column in columns), strict=True)):
        for text, column in zip(texts, columns, strict=True):
            if text not in first:
                first[text] = _Cell(text, column, case)
    respelled = respellings(spellings, scale, first)
    marks: dict[str, Mark | None] = {}
    unknown: dict[str, _Cell] = {}
    for text, cell in first.items():
        level = respelled.get(normalise_level(text), text) if normalise_text(text) else None
        marks[text] = read_label(text, scale, respelled, scales) if level else None
        if not level or marks[text]:
            continue
        if scale.mark(text):
            raise InputError(
                f"{cell.place()}: {quoted(text)} in column {quoted(cell.column.column)} is already a label, yet "
                f"`label_values`, which serves every criterion, makes it {quoted(level)}. Remove that entry, "
                "and write the level that is meant in the cases.",
                code="ambiguous_label",
            )
        unknown.setdefault(normalise_level(text), cell)
    return marks, list(unknown.values())


def _unknown_labels(unknown: Mapping[str, Sequence[_Cell]], scales: Mapping[str, Scale]) -> InputError:
    sentences = " ".join(_describe_unknown(cells, scales[name]) for name, cells in unknown.items() if cells)
    texts = {normalise_level(cell.text): cell.text for cells in unknown.values() for cell in cells[:_MOST_UNKNOWN]}
    keys = (json.dumps(shorten(text.strip(), limits.NAME_CHARACTERS), ensure_ascii=False) for text in texts.values())
    return InputError(
        f"{sentences} Or add this to the judge, with a level or null "
        f"for each LEVEL: `label_values: {{{', '.join(f'{key}: LEVEL' for key in keys)}}}`",
        code="unknown_label",
    )


def _describe_unknown(cells: Sequence[_Cell], scale: Scale) -> str:
    first, *rest = cells
    others = [f"{quoted(cell.text)} ({cell.place(first.column.table.path)})" for cell in rest[: _MOST_UNKNOWN - 1]]
    if len(rest) > len(others):
        others.append(f"any of {len(rest) - len(others):,} more")
    nor = f", nor is {' or '.join(others)}" if others else ""
    allowed = f"one of {listed(scale.levels)}"
    if scale.range:
        allowed = "a number from {:g} to {:g}, `pass` or `fail`".format(*scale.range)
    column = quoted(first.column.column)
    return f"{first.place()}: {quoted(first.text)} in column {column} is not a label{nor}. Use {allowed}."
