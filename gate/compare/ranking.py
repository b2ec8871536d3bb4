"""Ranks measured candidates by their lowest kappa, as `compare --json` writes it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from pydantic import Field

from gate.calibration.metrics import LevelCodes, rows_of, sampling_of
from gate.calibration.report import Decision, Interval, JudgeReport, Notice, ReportPart
from gate.cases.labels import Labelled
from gate.compare.candidates import CandidateJudge, SharedLabels
from gate.stats.bootstrap import Ratings, differences_from_first, expected_kappa
from gate.stats.kappa import kappa


class RankedKappa(ReportPart):
    """A candidate's kappa on one criterion's shared cases. `difference` is that minus the best candidate's."""

    cases: int
    kappa: float
    interval: Interval
    difference: float | None = None
    difference_interval: Interval | None = None


class Rank(ReportPart):
    """One candidate's place. `kappa` is the lowest of its `criteria`.

    It is the config's `judge` with `settings` in place of that judge's own.
    """

    name: str
    judge: str
    settings: dict[str, str]
    kappa: float
    criteria: dict[str, RankedKappa]
    cost_per_1000: float | None

    @property
    def weakest(self) -> RankedKappa:
        return min(self.criteria.values(), key=lambda each: each.kappa)

    def is_clearly_behind(self, best: "Rank") -> bool:
        """Tells whether one of its criteria is below the best one's lowest kappa by more than noise."""
        return any(
            each.difference_interval and best.criteria[name].kappa + each.difference_interval[1] < best.kappa
            for name, each in self.criteria.items()
        )


class ComparisonReport(ReportPart):
    """Candidates ranked on the same cases, best first. One that could not be measured has no rank.

    With a holdout, `candidates` and `ranking` are of the development cases, and `held_out` is the best one's test.
    `config` is the config file's path, for the command to run next. It stays out of the JSON.
    """

    format: Literal[1] = 1
    verdict: Decision
    best: str | None
    cheapest_passing: str | None
    expected_kappa: float | None
    ranked_on: Literal["all", "development"]
    ranking: tuple[Rank, ...]
    candidates: dict[str, JudgeReport]
    held_out: JudgeReport | None
    notices: tuple[Notice, ...]
    config: str = Field(exclude=True)
    created: str | None
    version: str | None

    def to_json(self) -> str:
        return self.model_dump_json(indent=2) + "\n"


@dataclass(frozen=True)
class MeasuredCandidate:
    """A candidate with its calibration on the cases that rank it, and its cost for 1,000 cases."""

    candidate: CandidateJudge
    report: JudgeReport
    cost: float | None


def rank(measured: Sequence[MeasuredCandidate], shared: SharedLabels) -> tuple[list[Rank], float]:
    """Returns the ranking and the winner's expected kappa. Ties go to one that passes, then to the cheaper."""
    criteria = measured[0].candidate.setup.judge.criteria
    ratings = _ratings(measured, shared)
    kappas = {
        each.candidate.name: {name: _kappa(ratings[name], place, len(shared[name])) for name in criteria}
        for place, each in enumerate(measured)
    }
    lowest = {name: min(each.kappa for each in own.values()) for name, own in kappas.items()}
    ordered = sorted(
        measured,
        key=lambda each: (-lowest[each.candidate.name], each.report.verdict != "pass", each.cost is None, each.cost),
    )
    names = [each.candidate.name for each in ordered]
    ratings = _ratings(ordered, shared)
    if len(names) > 1:
        for name in criteria:
            for other, ends in zip(names[1:], differences_from_first(ratings[name]), strict=True):
                kappas[other][name] = _behind(kappas[other][name], kappas[names[0]][name], ends)
    ranking = [
        Rank(
            name=name,
            judge=each.candidate.setup.judge.name,
            settings=dict(each.candidate.settings),
            kappa=lowest[name],
            criteria=kappas[name],
            cost_per_1000=each.cost,
        )
        for name, each in zip(names, ordered, strict=True)
    ]
    return ranking, expected_kappa(list(ratings.values()))


def expected_among(rivals: Sequence[MeasuredCandidate], shared: SharedLabels) -> float:
    """Returns the kappa to expect, on new cases, of the one of these that does best."""
    return expected_kappa(list(_ratings(rivals, shared).values()))


def _behind(own: RankedKappa, best: RankedKappa, ends: Interval) -> RankedKappa:
    difference = own.kappa - best.kappa
    interval = (min(ends[0], difference), max(ends[1], difference))
    return own.model_copy(update={"difference": difference, "difference_interval": interval})


def _kappa(ratings: Ratings, place: int, cases: int) -> RankedKappa:
    codes = LevelCodes(ratings.levels, ratings.human, ratings.judges[place], sampling=ratings.sampling)
    value, ends = kappa(codes.matrix, quadratic=ratings.quadratic), codes.interval(quadratic=ratings.quadratic)
    assert value is not None and ends, "the shared labels use two levels or more"
    return RankedKappa(cases=cases, kappa=float(value), interval=ends)


def _ratings(measured: Sequence[MeasuredCandidate], shared: SharedLabels) -> dict[str, Ratings]:
    """Returns, by criterion, the weighted table of the shared labels and each candidate's verdicts."""
    ratings = {}
    for name, criterion in measured[0].candidate.setup.judge.criteria.items():
        levels, rows = len(criterion.scale.levels), rows_of(shared[name].values())
        judges = []
        for each in measured:
            by_id = _verdicts(each, name, shared[name])
            # An unreadable verdict is -1 there.
            judges.append([by_id[labelled.case.id] % (levels + 1) for labelled, _ in rows])
        sampling = sampling_of(list(shared[name].values()), name_units=True)
        human = [label.level for _, label in rows]
        ratings[name] = Ratings(levels, human, judges, criterion.kappa == "quadratic", sampling)
    return ratings


def _verdicts(measured: MeasuredCandidate, criterion: str, shared: Mapping[str, Labelled]) -> dict[str, int]:
    """Returns a candidate's verdict on each shared case, on the levels of the shared labels."""
    assert measured.report.detail, "a measured candidate has a result for each case"
    by_key = measured.report.detail.checked[criterion]
    labels = measured.candidate.setup.dataset.only_development().checked[criterion]
    own = [each for each in labels.cases if each.case.id in shared]
    # `shared_labels` lets labels differ only where two levels are the same two in reverse.
    is_reversed = any(each.levels != shared[each.case.id].levels for each in own)
    moves = {0: 1, 1: 0} if is_reversed else {}
    return {each.case.id: moves.get(by_key[each.case.key], by_key[each.case.key]) for each in own}
