"""The result of a comparison, as `compare --json` writes it."""

from typing import Literal

from pydantic import Field

from gate.calibration.metrics import Interval, ReportPart
from gate.calibration.report import Decision, JudgeReport, Notice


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
        """Whether one of its criteria is below the best one's lowest kappa by more than noise."""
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
