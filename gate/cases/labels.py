"""Human labels: read as votes from their columns or files, and settled into one for each case and criterion."""

import json
import statistics
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from gate.cases.case import Case, CopyKeys, content_columns, originals
from gate.cases.columns import with_columns
from gate.config.judge import Judge
from gate.config.project import AS_STORED, LabelSource
from gate.config.scale import Mark, Scale, as_number, normalise_level, other_slot
from gate.errors import InputError
from gate.files import limits
from gate.tables import Row, Table
from gate.text import listed, normalise_text, quoted, shorten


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


@dataclass(frozen=True, slots=True)
class Labelled:
    """A case and its label. `votes` has the vote of each annotator who gave one, for a pair in this case's order.

    `repeats` are the later labelled rows that show the judge the same text, in the same order.
    """

    case: Case
    label: Mark
    votes: Mapping[str, Mark] = field(default_factory=dict)
    repeats: Sequence[Case] = ()


@dataclass(frozen=True)
class Labels:
    """One criterion's distinct labelled cases, and a count of the rows left out for each reason.

    `votes` has each distinct case's votes in the order of `annotators`, also where they settle on no label.
    """

    cases: Sequence[Labelled]
    annotators: tuple[str, ...]
    votes: Sequence[Votes]
    left_out: Mapping[str, int]


def case_votes(
    table: Table, judge: Judge, columns: Mapping[str, Sequence[LabelColumn]], spellings: Mapping[str, str | None]
) -> dict[str, list[Votes]]:
    """For each criterion, the votes on each row of the cases. A row with a vote must hold a case."""
    votes = read_votes(columns, {name: criterion.scale for name, criterion in judge.criteria.items()}, spellings)
    content = content_columns(judge)
    for index, row in enumerate(table.rows if content else ()):
        if not any(row.cells[column].strip() for column in content) and any(any(v[index]) for v in votes.values()):
            raise InputError(
                f"{table.place(row)}: this row has a label and no case. Fill it in, or remove it.",
                code="label_without_case",
            )
    return votes


def settle_cases(
    rows: Iterable[tuple[Case, Votes]],
    scale: Scale,
    annotators: tuple[str, ...],
    copies: Mapping[str, CopyKeys],
    examples: Collection[str],
) -> Labels:
    """Pools the votes on copies, and gives each distinct case its label. `examples` holds keys to leave out."""
    left_out: Counter[str] = Counter()
    pooled: dict[str, tuple[Case, list[Votes]]] = {}
    repeats: dict[str, list[Case]] = {}
    for case, votes in rows:
        if not any(votes):
            left_out["unlabelled"] += 1
        elif case.key in examples:
            left_out["in_prompt"] += 1
        else:
            exact, swapped = copies[case.key].exact
            first, rounds = pooled.setdefault(exact, (case, []))
            if swapped != copies[first.key].exact[1]:
                votes = tuple(vote and other_slot(vote) for vote in votes)
            elif rounds:
                repeats.setdefault(first.id, []).append(case)
            rounds.append(votes)
    groups = list(pooled.values())
    labels = [settle([vote for votes in rounds for vote in votes if vote], scale) for _, rounds in groups]
    kept = originals([copies[case.key] for case, _ in groups], labels)
    left_out["repeated"] = sum(len(rounds) for _, rounds in groups) - len(kept)
    labelled, all_votes = [], []
    for index in kept:
        (case, rounds), label = groups[index], labels[index]
        votes = rounds[0] if len(rounds) == 1 else _first_votes(rounds)
        all_votes.append(votes)
        if label is None:
            left_out["no_majority"] += 1
        else:
            by_annotator = {name: vote for name, vote in zip(annotators, votes, strict=True) if vote}
            labelled.append(Labelled(case, label, by_annotator, repeats.get(case.id, ())))
    return Labels(labelled, annotators, all_votes, dict(+left_out))


def _first_votes(rounds: Sequence[Votes]) -> Votes:
    return tuple(next(filter(None, own), None) for own in zip(*rounds, strict=True))


def settle(votes: Sequence[Mark], scale: Scale) -> Mark | None:
    """The majority, or the median on ordered levels. None where the votes give no single level."""
    if len(votes) == 1:
        return votes[0]
    levels = [vote.level for vote in votes]
    if scale.ordered:
        middle = statistics.median(levels)
        return Mark(int(middle)) if middle == int(middle) else None
    level, count = Counter(levels).most_common(1)[0]
    if 2 * count <= len(votes):
        return None
    numbers = [vote.number for vote in votes if vote.number is not None]
    # With `pass` or `fail` among the votes, the numbers alone could contradict the majority.
    return Mark(level, statistics.median(numbers) if len(numbers) == len(votes) else None)
