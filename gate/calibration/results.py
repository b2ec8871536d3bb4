"""A case with its human label and the judge's verdict."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from gate.cases.case import Case
from gate.cases.labels import NO_VOTES, Labelled, Labels, Tally
from gate.config.judge import Judge
from gate.config.scale import Mark, Scale
from gate.config.schema import Generator
from gate.judges.verdict import Verdict

UNREADABLE = "unreadable"


@dataclass(frozen=True, slots=True)
class CaseResult:
    """A labelled case with the judge's verdict, and the base judge's (`before`) where there is one.

    `label_before` is the label as the base's threshold reads it, where that can differ.
    On a disputed case, a verdict agrees if it is one of the votes, and the figures give it that vote's share.
    """

    case: Case
    label: Mark
    verdict: Verdict
    before: Verdict | None = None
    label_before: Mark | None = None
    tally: Tally = NO_VOTES
    weight: float = 1

    @property
    def marks(self) -> tuple[Mark, ...]:
        """The label, or each vote on a disputed case."""
        return self.tally.split or (self.label,)

    @property
    def agrees(self) -> bool:
        return _matches(self.verdict, self.marks)

    @property
    def agreed_before(self) -> bool:
        return self.before is not None and _matches(self.before, self.tally.split or [self.label_before or self.label])

    @property
    def broken(self) -> bool:
        return self.agreed_before and not self.agrees

    @property
    def fixed(self) -> bool:
        return self.before is not None and not self.agreed_before and self.agrees


def case_results(labelled: Iterable[Labelled], verdicts: Mapping[str, Verdict]) -> list[CaseResult]:
    """Pairs each labelled case with its verdict, which is found by the case's id. One with no verdict is left out."""
    return [
        CaseResult(each.case, each.label, verdicts[each.case.id], None, None, each.tally, each.weight)
        for each in labelled
        if each.case.id in verdicts
    ]


def case_counts(cases: Sequence[Labelled | CaseResult], scale: Scale) -> dict[str, Any]:
    """Returns the metrics that count labelled cases, which need no verdict."""
    weighted = sum(each.weight != 1 for each in cases)
    labels = [0.0] * len(scale.levels)
    for each in cases:
        for mark in each.marks:
            labels[mark.level] += 1 / len(each.marks)
    return {
        "cases": len(cases),
        "disputed": sum(bool(each.tally.split) for each in cases),
        "weighted": weighted,
        "groups": len({each.case.group for each in cases if each.case.group}) or None,
        "label_counts": tuple(labels) if weighted else None,
    }


def with_base(
    results: Iterable[CaseResult], scale: Scale, base_verdicts: Mapping[str, Verdict], base_scale: Scale
) -> list[CaseResult]:
    """Adds the base's verdict to each result that has one."""
    compared = []
    for result in results:
        if before := base_verdicts.get(result.case.id):
            label = result.label
            # The base may cut the same range at another threshold.
            is_on_same_range = label.number is not None and base_scale.range == scale.range
            label_before = base_scale.mark(repr(label.number)) if is_on_same_range and not result.tally.split else None
            result = replace(result, before=before, label_before=label_before)
        compared.append(result)
    return compared


def verdict_code(verdict: Verdict, scale: Scale) -> int:
    """Returns a verdict's column in a confusion matrix. The one after the last level is `unreadable`."""
    mark = verdict.mark
    return len(scale.levels) if mark is None else mark.level


def matrix_of(results: Iterable[CaseResult], scale: Scale) -> list[list[float]]:
    """Returns the weighted confusion matrix, without loading numpy, which would delay a run's first call."""
    matrix = [[0.0] * (len(scale.levels) + 1) for _ in scale.levels]
    for each in results:
        add_to_matrix(matrix, each, verdict_code(each.verdict, scale))
    return matrix


def perfect_matrix(cases: Iterable[Labelled], scale: Scale) -> list[list[float]]:
    """Returns the weighted confusion matrix in which every label and vote is matched."""
    matrix = matrix_of((), scale)
    for each in cases:
        for mark in each.marks:
            matrix[mark.level][mark.level] += each.weight / len(each.marks)
    return matrix


def add_to_matrix(matrix: list[list[float]], case: Labelled | CaseResult, verdict: int) -> None:
    """Adds a case's weight to a confusion matrix, shared among its votes if it is disputed."""
    for mark in case.marks:
        matrix[mark.level][verdict] += case.weight / len(case.marks)


def _matches(verdict: Verdict, labels: Iterable[Mark]) -> bool:
    return verdict.mark is not None and any(verdict.mark.level == label.level for label in labels)


@dataclass(frozen=True, slots=True)
class ProbeFailure:
    """A case on which the judge fell for a probe: the `row` that the probe sent, and the `verdict` on that."""

    case: Case
    row: Mapping[str, str]
    verdict: Verdict


@dataclass(frozen=True)
class Labellers:
    """Where the checked cases' labels came from: columns, and people with the cases that each voted or ruled on."""

    columns: Sequence[str] = ()
    people: Mapping[str, int] = field(default_factory=dict)
    rulers: Mapping[str, int] = field(default_factory=dict)


def labellers_of(criteria: Iterable[Labels]) -> Labellers:
    """Returns the sources of these labels. A case counts once for a person, however many criteria it has."""
    columns: set[str] = set()
    votes: set[tuple[str, str]] = set()
    rulings: set[tuple[str, str]] = set()
    for labels in criteria:
        for each in labels.cases:
            for name, _ in each.tally.votes:
                if name in labels.columns:
                    columns.add(name)
                else:
                    votes.add((name, each.case.key))
            if each.tally.ruled_by:
                rulings.add((each.tally.ruled_by, each.case.key))
    return Labellers(sorted(columns), _busiest_first(votes), _busiest_first(rulings))


def _busiest_first(votes: Iterable[tuple[str, str]]) -> dict[str, int]:
    return dict(Counter(sorted(name for name, _ in votes)).most_common())


@dataclass(frozen=True)
class Detail:
    """One judge's results on the cases that may be shown, by criterion. It stays out of the JSON report.

    With a holdout those are the development cases, and `held_out` counts the others. Without, it is None.
    `probe_failures` is by criterion, then by probe.
    `checked` has the verdict's level, or -1 if unreadable, by the key of each case that the checks apply to.
    `label_command` is the command that labels the cases, or is empty if the page could show nothing of them.
    `old_labels` has the base's label, by criterion and key, of each case that a change relabels.
    `generator` is the setting that says who wrote each answer, and `authors` are those of the checked cases.
    """

    judge: Judge
    slices: tuple[str, ...]
    results: Mapping[str, Sequence[CaseResult]]
    held_out: int | None = None
    probe_failures: Mapping[str, Mapping[str, Sequence[ProbeFailure]]] = field(default_factory=dict)
    checked: Mapping[str, Mapping[str, int]] = field(default_factory=dict)
    label_command: str = ""
    old_labels: Mapping[tuple[str, str], str] = field(default_factory=dict)
    labellers: Labellers = field(default_factory=Labellers)
    generator: Generator = field(default_factory=Generator)
    authors: frozenset[str] = frozenset()


class Scored(NamedTuple):
    """A product's output, the judge's verdict on it and any label from an audit. A blank answer has no verdict."""

    case: Case
    verdict: Verdict | None
    label: Labelled | None = None

    @property
    def is_unreadable(self) -> bool:
        return self.verdict is not None and self.verdict.mark is None

    def passes(self, passing: Collection[int]) -> bool:
        return self.verdict is not None and self.verdict.mark is not None and self.verdict.mark.level in passing


class ScoredPair(NamedTuple):
    """One input's output in the baseline, and its new one. That is None if the input was dropped."""

    before: Scored
    after: Scored | None

    def move(self, passing: Collection[int]) -> int:
        """Returns -1 if it got worse, 1 if it got better, and else 0. A dropped input fails, so it is never a gain."""
        return (self.after is not None and self.after.passes(passing)) - self.before.passes(passing)


@dataclass(frozen=True)
class OutputsDetail:
    """The outputs of a release entry that may be quoted. It stays out of the JSON report."""

    judge: Judge
    worse: Sequence[ScoredPair]
    disagreements: Sequence[Scored]


@dataclass(frozen=True)
class NoBase:
    """Why a base that exists was not compared. `by_change` is set where the base itself is sound.

    `reason` is a code. The `kappa_drop` check explains it, with the `names` or the `error` that it is about.
    """

    reason: str
    by_change: bool = False
    names: Sequence[str] = ()
    error: str = ""


def label_name(result: CaseResult | Labelled, scale: Scale) -> str:
    """Returns a case's label as people read it, such as `yes`, or `no / yes (disputed)`."""
    if not result.tally.split:
        return level_name(result.label, scale)
    return " / ".join(dict.fromkeys(level_name(vote, scale) for vote in result.tally.split)) + " (disputed)"


def level_name(mark: Mark | None, scale: Scale) -> str:
    """Returns a mark as people read it: `yes`, `3`, `pass (0.8)` or `unreadable`."""
    if mark is None:
        return UNREADABLE
    return scale.levels[mark.level] + ("" if mark.number is None else f" ({mark.number:g})")
