"""What a run of `improve` found: numbers and codes, and the diff."""

from typing import Literal

from gate.calibration.metrics import Interval, ReportPart
from gate.calibration.report import Calls

DropReason = Literal["no_rewrite", "repeated", "placeholders", "reply_form", "copies_case", "invalid"]
Outcome = Literal["best", "not_better"] | DropReason
Stop = Literal["max_calls", "max_rounds", "no_mistakes"]


class Round(ReportPart):
    """One request to the writer. `kappa` is on the development cases, if the rewrite got as far as all of them."""

    number: int
    outcome: Outcome
    kappa: float | None = None
    calls: int


class KappaChange(ReportPart):
    """Kappa on the same cases, before and after the rewrite."""

    cases: int
    before: float | None
    after: float | None
    change: float | None = None
    change_interval: Interval | None = None


class BrokenCheck(ReportPart):
    """A check that the rewrite fails on the held-out cases, and the present text does not."""

    name: str
    criterion: str


class Improvement(ReportPart):
    """The result of a run. Without a rewrite that won on the development cases, it has no `holdout` or `diff`."""

    verdict: Literal["gain", "no_proven_gain"]
    judge: str
    criterion: str
    file: str
    writer: str
    min_kappa: float
    development: KappaChange
    holdout: KappaChange | None = None
    broken_checks: tuple[BrokenCheck, ...] = ()
    other_judges: tuple[str, ...] = ()
    diff: str | None = None
    applied: bool = False
    rounds: tuple[Round, ...]
    stopped_by: Stop
    calls: Calls
