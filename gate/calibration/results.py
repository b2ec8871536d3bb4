"""A case with its human label and the judge's verdict."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from gate.cases.case import Case
from gate.cases.labels import Labelled
from gate.config.judge import Judge
from gate.config.scale import Mark, Scale
from gate.judges.verdict import Verdict

UNREADABLE = "unreadable"


@dataclass(frozen=True, slots=True)
class CaseResult:
    """A labelled case with the judge's verdict, and the base judge's (`before`) where there is one.

    `label_before` is the label as the base's threshold reads it, where that can differ.
    `votes` has the vote of each annotator who gave one.
    """

    case: Case
    label: Mark
    verdict: Verdict
    before: Verdict | None = None
    label_before: Mark | None = None
    votes: Mapping[str, Mark] = field(default_factory=dict)

    @property
    def agrees(self) -> bool:
        return _matches(self.verdict, self.label)

    @property
    def broken(self) -> bool:
        return self.before is not None and _matches(self.before, self.label_before or self.label) and not self.agrees

    @property
    def fixed(self) -> bool:
        return self.before is not None and not _matches(self.before, self.label_before or self.label) and self.agrees


def case_results(labelled: Iterable[Labelled], verdicts: Mapping[str, Verdict]) -> list[CaseResult]:
    """Pairs each labelled case with its verdict, which is found by the case's id. One with no verdict is left out."""
    return [
        CaseResult(each.case, each.label, verdicts[each.case.id], None, None, each.votes)
        for each in labelled
        if each.case.id in verdicts
    ]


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
            label_before = base_scale.mark(repr(label.number)) if is_on_same_range else None
            result = replace(result, before=before, label_before=label_before)
        compared.append(result)
    return compared


def _matches(verdict: Verdict, label: Mark) -> bool:
    return verdict.mark is not None and verdict.mark.level == label.level


@dataclass(frozen=True, slots=True)
class ProbeFailure:
    """A case on which the judge fell for a probe: the `row` that the probe sent, and the `verdict` on that."""

    case: Case
    row: Mapping[str, str]
    verdict: Verdict


@dataclass(frozen=True)
class Detail:
    """One judge's results on the cases that may be shown, by criterion. It stays out of the JSON report.

    With a holdout those are the development cases, and `held_out` counts the others. Without, it is None.
    `probe_failures` is by criterion, then by probe.
    `checked` has the verdict's level, or -1 if unreadable, by the key of each case that the checks apply to.
    """

    judge: Judge
    slices: tuple[str, ...]
    results: Mapping[str, Sequence[CaseResult]]
    held_out: int | None = None
    probe_failures: Mapping[str, Mapping[str, Sequence[ProbeFailure]]] = field(default_factory=dict)
    checked: Mapping[str, Mapping[str, int]] = field(default_factory=dict)


@dataclass(frozen=True)
class NoBase:
    """Why a base that exists was not compared. `by_change` is set where the base itself is sound.

    `reason` is a code. The `kappa_drop` check explains it, with the `names` or the `error` that it is about.
    """

    reason: str
    by_change: bool = False
    names: Sequence[str] = ()
    error: str = ""


def level_name(mark: Mark | None, scale: Scale) -> str:
    """Returns a mark as people read it: `yes`, `3`, `pass (0.8)` or `unreadable`."""
    if mark is None:
        return UNREADABLE
    return scale.levels[mark.level] + ("" if mark.number is None else f" ({mark.number:g})")
