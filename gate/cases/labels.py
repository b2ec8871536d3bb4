"""Human labels: read from their columns, and settled into one for each case and criterion."""

import json
import statistics
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from gate.cases.case import Case, content_columns, likeness, sameness
from gate.cases.prompt_examples import cases_in_prompts
from gate.config.judge import Judge
from gate.config.scale import B, Mark, Scale, as_number, normalise_level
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
    case: Case
    label: Mark


@dataclass(frozen=True)
class Labels:
    """One criterion's distinct labelled cases, and a count of the rows left out for each reason."""

    cases: Sequence[Labelled]
    annotators: tuple[str, ...]
    votes: Sequence[Votes]
    left_out: Mapping[str, int]


class _Twins(NamedTuple):
    """The digests that a case shares with its exact and its near copies, and whether its pair is swapped in each."""

    same: str
    same_swapped: bool
    alike: str
    alike_swapped: bool


def read_labels(
    table: Table,
    cases: Sequence[Case],
    judge: Judge,
    columns: Mapping[str, tuple[str, ...]],
    spellings: Mapping[str, str | None],
) -> dict[str, Labels]:
    """`columns` gives each criterion's label columns; `spellings` is the config's `label_values`."""
    scales = {name: criterion.scale for name, criterion in judge.criteria.items()}
    readers = {name: _VoteReader(table, scales[name], columns[name], spellings, scales.values()) for name in scales}
    _refuse_unknown(table, [reader for reader in readers.values() if reader.unknown])
    twins = {case.key: _Twins(*sameness(case, judge), *likeness(case, judge)) for case in cases}
    examples, content = cases_in_prompts(cases, judge), content_columns(judge)
    labels = {}
    for name, criterion in judge.criteria.items():
        votes = [readers[name].read(row) for row in table.rows]
        for row, row_votes in zip(table.rows, votes, strict=True):
            if content and any(row_votes) and not any(row.cells[column].strip() for column in content):
                raise InputError(f"{table.place(row)}: this row has a label and no case. Fill it in, or remove it.")
        labels[name] = _settle_all(cases, votes, criterion.scale, columns[name], twins, examples)
    return labels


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


class _VoteReader:
    """`unknown` holds the first row, column and text of each value that is no label."""

    def __init__(
        self,
        table: Table,
        scale: Scale,
        columns: tuple[str, ...],
        spellings: Mapping[str, str | None],
        scales: Collection[Scale],
    ) -> None:
        self._scale, self._columns = scale, columns
        first: dict[str, tuple[Row, str]] = {}
        for row in table.rows:
            for column in columns:
                first.setdefault(row.cells.get(column, ""), (row, column))
        respelled = respellings(spellings, scale, first)
        self._marks: dict[str, Mark | None] = {}
        self.unknown: dict[str, tuple[Row, str, str]] = {}
        for text, (row, column) in first.items():
            level = respelled.get(normalise_level(text), text) if normalise_text(text) else None
            self._marks[text] = read_label(text, scale, respelled, scales) if level else None
            if not level or self._marks[text]:
                continue
            if scale.mark(text):
                raise InputError(
                    f"{table.place(row)}: {quoted(text)} in column {quoted(column)} is a label as it stands, yet "
                    f"`label_values`, which serves every criterion, makes it {quoted(level)}. Remove that entry, "
                    "and write the level that is meant in the cases."
                )
            self.unknown.setdefault(normalise_level(text), (row, column, text))

    def read(self, row: Row) -> Votes:
        return tuple(self._marks[row.cells.get(column, "")] for column in self._columns)

    def complaint(self, table: Table) -> str:
        (row, column, text), *rest = self.unknown.values()
        others = [f"{quoted(other)} ({table.unit} {at.number})" for at, _, other in rest[: _MOST_UNKNOWN - 1]]
        if len(rest) > len(others):
            others.append(f"any of {len(rest) - len(others):,} more")
        nor = f", nor is {' or '.join(others)}" if others else ""
        allowed = f"one of {listed(self._scale.levels)}"
        if self._scale.range:
            allowed = "a number from {:g} to {:g}, `pass` or `fail`".format(*self._scale.range)
        return f"{table.place(row)}: {quoted(text)} in column {quoted(column)} is not a label{nor}. Use {allowed}."


def _refuse_unknown(table: Table, readers: Sequence[_VoteReader]) -> None:
    if not readers:
        return
    texts = {key: text for reader in readers for key, (_, _, text) in list(reader.unknown.items())[:_MOST_UNKNOWN]}
    keys = (json.dumps(shorten(text.strip(), limits.NAME_CHARACTERS), ensure_ascii=False) for text in texts.values())
    raise InputError(
        f"{' '.join(reader.complaint(table) for reader in readers)} Or add this to the judge, with a level or null "
        f"for each LEVEL: `label_values: {{{', '.join(f'{key}: LEVEL' for key in keys)}}}`"
    )


def _settle_all(
    cases: Sequence[Case],
    votes: Sequence[Votes],
    scale: Scale,
    annotators: tuple[str, ...],
    twins: Mapping[str, _Twins],
    examples: set[str],
) -> Labels:
    left_out: Counter[str] = Counter()
    copies: dict[str, tuple[Case, list[Votes]]] = {}
    for case, case_votes in zip(cases, votes, strict=True):
        if not any(case_votes):
            left_out["unlabelled"] += 1
        elif case.key in examples:
            left_out["in_prompt"] += 1
        else:
            first, rounds = copies.setdefault(twins[case.key].same, (case, []))
            swapped = twins[case.key].same_swapped != twins[first.key].same_swapped
            rounds.append(tuple(vote and Mark(B - vote.level) for vote in case_votes) if swapped else case_votes)
    labelled, ballots, seen = [], [], set()
    for case, rounds in copies.values():
        left_out["repeated"] += len(rounds) - 1
        label = settle([vote for case_votes in rounds for vote in case_votes if vote], scale)
        _, _, alike, swapped = twins[case.key]
        # Near copies with different labels are different cases: the spacing may be what is judged.
        identity = (alike, label and (B - label.level if swapped else label.level))
        if identity in seen:
            left_out["repeated"] += 1
            continue
        seen.add(identity)
        ballots.append(rounds[0] if len(rounds) == 1 else _first_votes(rounds))
        if label is None:
            left_out["no_majority"] += 1
        else:
            labelled.append(Labelled(case, label))
    return Labels(labelled, annotators, ballots, dict(+left_out))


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
