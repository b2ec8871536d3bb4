"""Human labels: read from their columns, and settled into one for each case and criterion."""

import statistics
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from gate.errors import InputError
from gate.spec.cases import Case, content_columns, likeness, sameness
from gate.spec.judge import Criterion, Judge
from gate.spec.prompt_examples import cases_in_prompts
from gate.spec.scale import B, Mark, Scale, spelling
from gate.spec.tables import Row, Table
from gate.spec.text import listed, loose, quoted

Votes = tuple[Mark | None, ...]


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
    respelled = {spelling(text): level for text, level in spellings.items()}
    twins = {case.key: _Twins(*sameness(case, judge), *likeness(case, judge)) for case in cases}
    examples, content = cases_in_prompts(cases, judge), content_columns(judge)
    labels = {}
    for name, criterion in judge.criteria.items():
        reader = _VoteReader(table, criterion, columns[name], respelled)
        votes = [reader.read(row) for row in table.rows]
        for row, row_votes in zip(table.rows, votes, strict=True):
            if any(row_votes) and not any(row.cells[column].strip() for column in content):
                raise InputError(f"{table.place(row)}: this row has a label and no case. Fill it in, or remove it.")
        labels[name] = _settle_all(cases, votes, criterion.scale, columns[name], twins, examples)
    return labels


class _VoteReader:
    def __init__(
        self,
        table: Table,
        criterion: Criterion,
        columns: tuple[str, ...],
        respelled: Mapping[str, str | None],
    ) -> None:
        self._table, self._scale, self._columns, self._respelled = table, criterion.scale, columns, respelled
        self._seen: dict[str, Mark | None] = {}

    def read(self, row: Row) -> Votes:
        return tuple(self._vote(row, column) for column in self._columns)

    def _vote(self, row: Row, column: str) -> Mark | None:
        text = row.cells.get(column, "")
        if text not in self._seen:
            level = self._respelled.get(spelling(text), text) if loose(text) else None
            # `label_values` serves all criteria, so a spelling may stand for a level that this one lacks.
            mark = (self._scale.mark(level) or self._scale.mark(text)) if level else None
            if mark is None and level:
                raise InputError(
                    f"{self._table.place(row)}: {quoted(text)} in column {quoted(column)} is not a label. "
                    f"Use {self._allowed()}, leave it blank, or map it under `label_values`."
                )
            self._seen[text] = mark
        return self._seen[text]

    def _allowed(self) -> str:
        if self._scale.range:
            return "a number from {:g} to {:g}, `pass` or `fail`".format(*self._scale.range)
        return f"one of {listed(self._scale.levels)}"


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
