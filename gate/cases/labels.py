"""From the votes on a case to its label: whose votes count, the majority, disputes and rulings."""

import statistics
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

from gate.cases.case import Case
from gate.cases.columns import NamedTable
from gate.cases.copies import CopyKeys, originals
from gate.cases.label_columns import Ballot, Ballots, allowed_labels, label_spellings
from gate.cases.samples import draw_weights
from gate.cases.votes import Kind, Vote, source_now
from gate.config.judge import Judge
from gate.config.project import Project
from gate.config.scale import Mark, Scale, normalise_level, other_slot
from gate.errors import InputError
from gate.text import quoted


class Tally(NamedTuple):
    """What the votes on a case come to. Cases with the same votes share one.

    `votes` has each vote that stands, with its annotator. For a pair they are in the case's order.
    `split` is empty unless the case is disputed: it then has the votes among which its weight is shared.
    `people` are those who voted, with an empty name for a label that names nobody.
    `in_files` has the votes that count from the team's own files. Unlike the others, nothing ties them to the text.
    """

    votes: tuple[tuple[str, Mark], ...] = ()
    split: tuple[Mark, ...] = ()
    ruled_by: str = ""
    people: frozenset[str] = frozenset()
    in_files: tuple[Mark, ...] = ()

    def with_ruling(self, label: Mark) -> list[tuple[str, Mark]]:
        """Returns the votes and, if a ruling gave the case this label, that too."""
        votes = list(self.votes)
        if self.ruled_by:
            votes.append((f"ruling by {self.ruled_by}", label))
        return votes


NO_VOTES = Tally()


@dataclass(frozen=True, slots=True)
class Labelled:
    """A case and its label. A disputed case has none, and `label` is then only the lowest of its votes.

    `repeats` are the later labelled rows that show the judge the same text, in the same order.
    """

    case: Case
    label: Mark
    tally: Tally = NO_VOTES
    weight: float = 1
    repeats: Sequence[Case] = ()

    @property
    def marks(self) -> tuple[Mark, ...]:
        """The label, or each vote on a disputed case."""
        return self.tally.split or (self.label,)

    @property
    def levels(self) -> list[int]:
        return [mark.level for mark in self.marks]


@dataclass(frozen=True)
class Labels:
    """One criterion's distinct labelled cases, and a count of the rows left out for each reason.

    `columns` are those of the `annotators` that are columns in the team's files, not people who signed a vote.
    """

    cases: Sequence[Labelled]
    annotators: tuple[str, ...]
    left_out: Mapping[str, int]
    columns: tuple[str, ...] = ()


class Pool(NamedTuple):
    """The rows that show the judge one text, and their label if anyone has voted.

    `cases` counts the ids among the rows with a vote, and `unlabelled` the others.
    """

    case: Case
    labelled: Labelled | None
    cases: int
    unlabelled: int


# The votes in the labels folder that count on one case: by annotator and kind, the oldest first.
Standing = dict[tuple[str, Kind], Mark]


def pool_votes(
    rows: Iterable[tuple[Case, Ballots]],
    votes: Mapping[str, Sequence[Vote]],
    read: Callable[[Vote], Mark | None],
    scale: Scale,
    copies: Mapping[str, CopyKeys],
) -> list[Pool]:
    """Pools the votes on exact copies. `votes` has those of the labels folder by case, and `read` gives their marks."""
    by_digest: dict[str, list[tuple[Case, Ballots]]] = {}
    for row in rows:
        by_digest.setdefault(copies[row[0].key].exact[0], []).append(row)
    tally = cache(lambda ballots, standing: _tally(ballots, dict(standing), scale))
    pools = []
    for own in by_digest.values():
        voted = [(case, ballots) for case, ballots in own if ballots or case.key in votes]
        first = (voted or own)[0][0]
        swapped = {case.key for case, _ in own if copies[case.key].exact[1] != copies[first.key].exact[1]}
        ballots = [_in_order(ballot, case.key in swapped) for case, each in voted for ballot in each]
        in_folder = [(vote, key in swapped) for key in {case.key for case, _ in own} for vote in votes.get(key, ())]
        found = tally(_latest(ballots), tuple(standing_votes(in_folder, read).items()))
        ids = {case.id for case, _ in own}
        if found is None:
            pools.append(Pool(first, None, 0, len(ids)))
            continue
        # A row of the cases file takes the place of its copy in a sample, whose recorded verdict may be older.
        repeats = [case for case, _ in voted[1:] if case.key not in swapped and not case.drawn]
        if drawn := next((case.drawn for case, _ in own if case.drawn), None):
            first = replace(first, drawn=drawn)
        cases = len({case.id for case, _ in voted})
        pools.append(Pool(first, Labelled(first, *found, repeats=repeats or ()), cases, len(ids) - cases))
    return pools


def read_vote(vote: Vote, project: Project, judge: Judge, criterion: str, named: NamedTable) -> Mark | None:
    """Returns a vote of the labels folder as a mark, for a pair in the order of `compare`. None takes a vote back."""
    mark = _vote_mark(vote.value, project, judge, criterion)
    if mark and vote.compare and judge.compare:
        is_reversed = source_now(vote.compare[0], named) == named.layout.source(judge.compare[1])
        return other_slot(mark) if is_reversed else mark
    return mark


def _vote_mark(value: str | None, project: Project, judge: Judge, criterion: str) -> Mark | None:
    scale = judge.criteria[criterion].scale
    if value is None:
        return None
    if mark := scale.mark(value):
        return mark
    # A vote is stored as its level, so `label_values` applies only to one that is no level any more.
    entry = project.entry(judge.name)
    level = label_spellings(judge.criteria[criterion], entry.label_values).get(normalise_level(value), value)
    if level is None:
        return None
    if mark := scale.mark(level):
        return mark
    raise InputError(
        f"{project.path(entry.cases.labels_folder)}: the vote {quoted(value)} on {quoted(criterion)} is not "
        f"{allowed_labels(scale)}. If that level was renamed, map it with `label_values`. If the criterion now means "
        "something else, give it a new name.",
        code="unknown_label",
    )


def standing_votes(votes: Iterable[tuple[Vote, bool]], read: Callable[[Vote], Mark | None]) -> Standing:
    """Returns each person's latest vote of each kind. With each vote comes whether its pair must be turned round."""
    standing: Standing = {}
    for vote, is_swapped in sorted(votes, key=lambda each: (each[0].time, each[0].annotator)):
        standing.pop((vote.annotator, vote.kind), None)
        if mark := read(vote):
            standing[vote.annotator, vote.kind] = other_slot(mark) if is_swapped else mark
    return standing


def count_cases(
    pools: Sequence[Pool], copies: Mapping[str, CopyKeys], examples: Collection[str], listed: Sequence[str]
) -> Labels:
    """Returns the cases that count, with their weights.

    `examples` holds the keys of those that are in the prompt, and `listed` the annotators that the config names.
    """
    left_out = Counter(unlabelled=sum(pool.unlabelled for pool in pools))
    left_out["in_prompt"] = sum(pool.cases for pool in pools if pool.case.key in examples)
    labelled = [pool.labelled for pool in pools if pool.labelled and pool.case.key not in examples]
    labels = [None if each.tally.split else each.label for each in labelled]
    distinct = [labelled[index] for index in originals([copies[each.case.key] for each in labelled], labels)]
    left_out["repeated"] = sum(pool.cases for pool in pools) - left_out["in_prompt"] - len(distinct)
    cases = []
    for each, weight in zip(distinct, draw_weights([each.case.drawn for each in distinct]), strict=True):
        if weight:
            cases.append(each if weight == 1 else replace(each, weight=weight))
        else:
            left_out["incomplete_draw"] += 1
    annotators = tuple(dict.fromkeys([*listed, *sorted({name for each in cases for name, _ in each.tally.votes})]))
    return Labels(cases, annotators, dict(+left_out), tuple(listed))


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


def _in_order(ballot: Ballot, is_swapped: bool) -> Ballot:
    return ballot._replace(mark=other_slot(ballot.mark)) if is_swapped else ballot


def _latest(ballots: Sequence[Ballot]) -> Ballots:
    """Keeps only the latest of each person's rows, where rows say who voted."""
    named = sorted((each for each in ballots if each.time is not None), key=lambda each: each.time or 0)
    latest = {each.person: each._replace(time=None) for each in named}
    return (*(each for each in ballots if each.time is None), *latest.values())


def _tally(in_columns: Ballots, standing: Standing, scale: Scale) -> tuple[Mark, Tally] | None:
    """Returns a case's label and its tally, or None if no vote stands."""
    ballots = list(in_columns)
    ruling = None
    for (name, kind), mark in standing.items():
        if kind == "ruling":
            ruling = Ballot(name, name, mark)
            continue
        own = [each for each in ballots if each.person == name]
        # A case's only label, if it names nobody, is the one that a review is a second look at.
        if kind == "review" and len(ballots) == 1 and not ballots[0].person:
            ballots = []
        ballots = [each for each in ballots if each not in own]
        ballots.append(Ballot(own[0].annotator if own else name, name, mark))
    if not ballots and not ruling:
        return None
    marks = [each.mark for each in ballots]
    label = ruling.mark if ruling else settle(marks, scale)
    split = () if label else tuple(sorted(marks, key=lambda mark: (mark.level, mark.number or 0)))
    people = frozenset(each.person for each in [*ballots, ruling] if each)
    # By identity, since a vote that replaces a label in a column may be equal to it.
    in_files = () if ruling else tuple(each.mark for each in ballots if any(each is one for one in in_columns))
    votes = tuple((each.annotator, each.mark) for each in ballots)
    return label or split[0], Tally(votes, split, ruling.person if ruling else "", people, in_files)
