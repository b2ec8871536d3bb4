"""Human labels: read from their columns, and settled into one for each case and criterion."""

import statistics
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from gate.cases.case import Case, content_columns
from gate.cases.copies import CopyKeys, originals
from gate.cases.label_files import LabelColumn
from gate.cases.votes import Votes, read_votes
from gate.config.judge import Judge
from gate.config.scale import Mark, Scale, other_slot
from gate.errors import InputError
from gate.tables import Table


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
