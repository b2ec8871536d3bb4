"""Human labels: read from their columns, and settled into one for each case and criterion."""

import statistics
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from gate.errors import InputError
from gate.spec.cases import Case, likeness
from gate.spec.judge import Criterion, Judge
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


def read_labels(
    table: Table,
    cases: Sequence[Case],
    judge: Judge,
    columns: Mapping[str, tuple[str, ...]],
    spellings: Mapping[str, str | None],
) -> dict[str, Labels]:
    """`columns` gives each criterion's label columns; `spellings` is the config's `label_values`."""
    respelled = {spelling(text): level for text, level in spellings.items()}
    likenesses = {case.key: likeness(case, judge) for case in cases}
    examples = _cases_in_prompts(cases, judge)
    labels = {}
    for name, criterion in judge.criteria.items():
        reader = _VoteReader(table, criterion, columns[name], respelled)
        votes = [reader.read(row) for row in table.rows]
        for row, row_votes in zip(table.rows, votes, strict=True):
            if any(row_votes) and not any(row.cells[column].strip() for column in judge.shown):
                raise InputError(f"{table.place(row)}: this row has a label and no case. Fill it in, or remove it.")
        labels[name] = _settle_all(cases, votes, criterion.scale, columns[name], likenesses, examples)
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
            level = self._respelled.get(spelling(text), text)
            mark = self._scale.mark(level) if level else None
            if mark is None and level and loose(level):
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
    likenesses: Mapping[str, tuple[str, bool]],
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
            copies.setdefault(case.key, (case, []))[1].append(case_votes)
    labelled, ballots, seen = [], [], set()
    for case, rounds in copies.values():
        left_out["repeated"] += len(rounds) - 1
        label = settle([vote for case_votes in rounds for vote in case_votes if vote], scale)
        alike, swapped = likenesses[case.key]
        # Near copies with different labels are different cases: the spacing may be what is judged.
        identity = (alike, label and (B - label.level if swapped else label.level))
        if identity in seen:
            left_out["repeated"] += 1
            continue
        seen.add(identity)
        ballots.append(rounds[0])
        if label is None:
            left_out["no_majority"] += 1
        else:
            labelled.append(Labelled(case, label))
    return Labels(labelled, annotators, ballots, dict(+left_out))


def settle(votes: Sequence[Mark], scale: Scale) -> Mark | None:
    """The majority, or the median on ordered levels. None where the votes give no single level."""
    if len(votes) == 1:
        return votes[0]
    levels = [vote.level for vote in votes]
    if scale.ordered:
        middle = statistics.median(levels)
        return Mark(int(middle)) if middle == int(middle) else None
    level, count = Counter(levels).most_common(1)[0]
    numbers = [vote.number for vote in votes if vote.number is not None]
    return Mark(level, statistics.median(numbers) if numbers else None) if 2 * count > len(votes) else None


def _cases_in_prompts(cases: Sequence[Case], judge: Judge) -> set[str]:
    """The keys of cases that the judge has been shown the answer to, as a rubric's or a prompt's example."""
    examples = [
        loose(anchor.example)
        for criterion in judge.criteria.values()
        if criterion.rubric
        for anchor in criterion.rubric.levels.values()
        if anchor.example
    ]
    templates = (part for question in judge.questions for part in (question.system, question.user) if part)
    prompts = loose(" ".join(text for template in templates for text in template.texts))
    found = set()
    for case in cases:
        answer = loose(case.row[judge.answer])
        if not answer or answer not in prompts:
            continue
        texts = [loose(case.row[column]) for column in judge.shown]
        whole = all(text in prompts for text in texts) and sum(map(len, texts)) >= 40
        if whole or any(
            answer in example and 2 * sum(len(text) for text in texts if text in example) >= len(example)
            for example in examples
        ):
            found.add(case.key)
    return found
