"""Human labels: read as votes from their columns or files, and settled into one for each case and criterion."""

import json
import statistics
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

from gate.cases.case import Case, content_columns
from gate.cases.columns import with_columns
from gate.cases.copies import CopyKeys, originals
from gate.config.criterion import Criterion
from gate.config.judge import Judge
from gate.config.project import AS_STORED, LabelSource
from gate.config.scale import Mark, Scale, as_number, normalise_level, other_slot
from gate.errors import InputError
from gate.files import limits
from gate.tables import Row, Table
from gate.text import listed, normalise_text, quoted, shorten

Votes = tuple[Mark | None, ...]

_LETTERS = {"y": "yes", "n": "no"}
_DIGITS = {normalise_level("1"): "yes", normalise_level("0"): "no"}
_MOST_UNKNOWN = 20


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


@dataclass(frozen=True)
class LabelColumn:
    """One annotator's column of labels, in the cases file or in a file of its own.

    `rows` has, for each case in order, the row of `table` whose `column` holds its label, if there is one.
    """

    annotator: str
    column: str
    table: Table
    rows: Sequence[Row | None]

    def texts(self) -> list[str]:
        return [row.cells.get(self.column, "") if row else "" for row in self.rows]


class _Cell(NamedTuple):
    """The first cell that holds some text. `case` is its index in the column."""

    text: str
    column: LabelColumn
    case: int

    def place(self, known_file: str = "") -> str:
        """Returns the cell's row, with its file unless that is `known_file`."""
        table = self.column.table
        row = self.column.rows[self.case]
        assert row, "a cell with text is in a row"
        return f"{table.unit} {row.number}" if table.path == known_file else table.place(row)


@dataclass(slots=True)
class _Pool:
    """A case, and the votes on each row that is an exact copy of it. For a pair, all are in this case's order."""

    case: Case
    swapped: bool
    rows: list[Votes]
    repeats: list[Case] = field(default_factory=list)

    def add(self, copy: Case, votes: Votes, swapped: bool) -> None:
        if swapped == self.swapped:
            self.repeats.append(copy)
            self.rows.append(votes)
        else:
            self.rows.append(tuple(other_slot(vote) if vote else None for vote in votes))

    def label(self, scale: Scale) -> Mark | None:
        return settle([vote for votes in self.rows for vote in votes if vote], scale)

    def first_votes(self) -> Votes:
        """Returns each annotator's first vote."""
        if len(self.rows) == 1:
            return self.rows[0]
        return tuple(next(filter(None, own), None) for own in zip(*self.rows, strict=True))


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
            continue
        if name not in known:
            raise InputError(
                f"{labels.place(row)}: no case in {cases.path} has the id {quoted(name)}. "
                f"Its ids look like {quoted(next(filter(None, ids), ''))}. Correct the id, or remove this row.",
                code="unknown_id",
            )
        first = by_id.setdefault(name, row)
        if first is not row:
            raise InputError(
                f"{labels.place(row)}: the id {quoted(name)} is already in {labels.unit} {first.number}. "
                "Keep one row for each case, and give each annotator a column or a file.",
                code="repeated_id",
            )
    return LabelColumn(source.annotator, source.column, named.table, [by_id.get(name) for name in ids])


def read_votes(
    table: Table, judge: Judge, columns: Mapping[str, Sequence[LabelColumn]], spellings: Mapping[str, str | None]
) -> dict[str, list[Votes]]:
    """Returns, for each criterion and row of the cases, a vote from each column. One error lists all unknown labels."""
    scales = {name: criterion.scale for name, criterion in judge.criteria.items()}
    votes, unknown = {}, {}
    for name, criterion in judge.criteria.items():
        own = label_spellings(criterion, spellings)
        votes[name], unknown[name] = _read_columns(columns[name], criterion.scale, own, scales.values())
    if any(unknown.values()):
        raise _unknown_labels(unknown, scales)
    if content := content_columns(judge):
        _refuse_labels_without_case(table, content, votes)
    return votes


def label_spellings(criterion: Criterion, label_values: Mapping[str, str | None]) -> dict[str, str | None]:
    """Returns `label_values` by normalised text, over the criterion's own spellings of "does not apply"."""
    own = {normalise_level(text): level for text, level in label_values.items()}
    return dict.fromkeys(criterion.reading.no_level) | own


def respellings(spellings: Mapping[str, str | None], scale: Scale, texts: Iterable[str] = ()) -> dict[str, str | None]:
    """Returns `label_values` by normalised text.

    It adds Y/N and 1/0 for yes and no, where nothing in it or in `texts` hints at another meaning.
    """
    respelled = {normalise_level(text): level for text, level in spellings.items()}
    if set(map(normalise_level, scale.levels)) not in ({"no", "yes"}, {"false", "true"}):
        return respelled
    if respelled.keys() & {*_LETTERS, "yes", "no", "true", "false"}:
        return respelled
    others = set(map(normalise_level, texts)) - _DIGITS.keys()
    if any(as_number(text) is not None for text in (*respelled, *others)):
        return {**respelled, **_LETTERS}  # Beside a 2, a 1 may be the lowest score.
    return {**respelled, **_LETTERS, **_DIGITS}


def read_label(text: str, scale: Scale, respelled: Mapping[str, str | None], scales: Iterable[Scale]) -> Mark | None:
    """Returns the vote that a text is, or None for no label, an unknown one, or one with two readings.

    `respelled` serves all of the judge's `scales`.
    """
    level = respelled.get(normalise_level(text), text)
    if not level:
        return None
    own = scale.mark(text)
    mapped = scale.mark(level)
    if not own or not mapped or as_number(level) is not None:
        return mapped or own
    if own.level == mapped.level:
        return own
    meant_here = normalise_level(level) in map(normalise_level, scale.levels)  # A synonym does not show that.
    meant_elsewhere = any(other.mark(level) and not other.mark(text) for other in scales)
    if meant_here == meant_elsewhere:
        return None
    return mapped if meant_here else own


def settle_cases(
    rows: Iterable[tuple[Case, Votes]],
    scale: Scale,
    annotators: tuple[str, ...],
    copies: Mapping[str, CopyKeys],
    examples: Collection[str],
) -> Labels:
    """Pools the votes on copies, and gives each distinct case its label. `examples` holds keys to leave out."""
    left_out: Counter[str] = Counter()
    by_digest: dict[str, _Pool] = {}
    for case, votes in rows:
        if not any(votes):
            left_out["unlabelled"] += 1
        elif case.key in examples:
            left_out["in_prompt"] += 1
        else:
            digest, swapped = copies[case.key].exact
            if digest in by_digest:
                by_digest[digest].add(case, votes, swapped)
            else:
                by_digest[digest] = _Pool(case, swapped, [votes])
    pools = list(by_digest.values())
    labels = [pool.label(scale) for pool in pools]
    kept = originals([copies[pool.case.key] for pool in pools], labels)
    left_out["repeated"] = sum(len(pool.rows) for pool in pools) - len(kept)

    @cache  # Cases with the same votes share one mapping, to save memory.
    def by_annotator(votes: Votes) -> dict[str, Mark]:
        return {name: vote for name, vote in zip(annotators, votes, strict=True) if vote}

    labelled, all_votes = [], []
    for index in kept:
        pool = pools[index]
        votes = pool.first_votes()
        all_votes.append(votes)
        if label := labels[index]:
            labelled.append(Labelled(pool.case, label, by_annotator(votes), pool.repeats or ()))
        else:
            left_out["no_majority"] += 1
    return Labels(labelled, annotators, all_votes, {reason: count for reason, count in left_out.items() if count})


def settle(votes: Sequence[Mark], scale: Scale) -> Mark | None:
    """Returns the majority's vote, or the median on ordered levels. None where the votes give no single level."""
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


def _read_columns(
    columns: Sequence[LabelColumn], scale: Scale, spellings: Mapping[str, str | None], scales: Collection[Scale]
) -> tuple[list[Votes], list[_Cell]]:
    """Returns one criterion's votes on each row, and the first cell of each text that is no label."""
    rows = list(zip(*(column.texts() for column in columns), strict=True))
    # Few rows differ, so each distinct one is read once, and its votes are shared.
    first_rows: dict[tuple[str, ...], int] = {}
    for index, texts in enumerate(rows):
        first_rows.setdefault(texts, index)
    first_cells: dict[str, _Cell] = {}
    for texts, index in first_rows.items():
        for text, column in zip(texts, columns, strict=True):
            first_cells.setdefault(text, _Cell(text, column, index))
    marks, unknown = _read_cells(first_cells, scale, spellings, scales)
    votes = {texts: tuple(map(marks.get, texts)) for texts in first_rows}
    return [votes[texts] for texts in rows], unknown


def _read_cells(
    cells: Mapping[str, _Cell], scale: Scale, spellings: Mapping[str, str | None], scales: Collection[Scale]
) -> tuple[dict[str, Mark], list[_Cell]]:
    """Returns the vote of each text that is a label, and the cells that are neither a label nor blank."""
    respelled = respellings(spellings, scale, cells)
    marks = {}
    unknown: dict[str, _Cell] = {}
    for text, cell in cells.items():
        level = respelled.get(normalise_level(text), text)
        if not level or not normalise_text(text):
            continue
        if mark := read_label(text, scale, respelled, scales):
            marks[text] = mark
        elif scale.mark(text):
            raise InputError(
                f"{cell.place()}: {quoted(text)} in column {quoted(cell.column.column)} is already a label, yet "
                f"`label_values`, which serves every criterion, makes it {quoted(level)}. Remove that entry, "
                "and write the level that is meant in the cases.",
                code="ambiguous_label",
            )
        else:
            unknown.setdefault(normalise_level(text), cell)
    return marks, list(unknown.values())


def _refuse_labels_without_case(table: Table, content: Sequence[str], votes: Mapping[str, Sequence[Votes]]) -> None:
    for index, row in enumerate(table.rows):
        has_case = any(row.cells[column].strip() for column in content)
        if not has_case and any(any(by_row[index]) for by_row in votes.values()):
            raise InputError(
                f"{table.place(row)}: this row has a label and no case. Fill it in, or remove it.",
                code="label_without_case",
            )


def _unknown_labels(unknown: Mapping[str, Sequence[_Cell]], scales: Mapping[str, Scale]) -> InputError:
    sentences = " ".join(_describe_unknown(cells, scales[name]) for name, cells in unknown.items() if cells)
    texts = {normalise_level(cell.text): cell.text for cells in unknown.values() for cell in cells[:_MOST_UNKNOWN]}
    keys = (json.dumps(shorten(text.strip(), limits.NAME_CHARACTERS), ensure_ascii=False) for text in texts.values())
    entries = ", ".join(f"{key}: LEVEL" for key in keys)
    return InputError(
        f"{sentences} Or add this to the judge, with a level or null for each LEVEL: `label_values: {{{entries}}}`",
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
