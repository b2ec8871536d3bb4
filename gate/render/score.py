"""A score as users get it, with kappa or the reason that it is unmeasured beside it."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from gate.calibration.metrics import Metrics
from gate.judges.verdict import Evidence
from gate.render.numbers import format_number
from gate.runs.stored_report import Unmeasured

if TYPE_CHECKING:
    from gate.runs.score import ScoredCase

_REASONS = {
    "no_report": "there is no calibration report",
    "judge_not_in_report": "the report has no calibration of this judge",
    "model_changed": "the model changed after calibration",
    "judge_changed": "the judge changed after calibration",
    "calibration_error": "its calibration did not finish",
    "own_answers": "it was calibrated on its own answers",
    "looser_limits": "it was calibrated under looser limits than the config now has",
    "another_model": "the endpoint answered as {}, not as the model that was calibrated",
}


@dataclass(frozen=True, slots=True, kw_only=True)
class Score:
    """A judge's verdict on one case and criterion, and how far it can be trusted.

    `level` is the level's name. `score` is the same, except on a range, where it is the number. Both are None
    when the reply is unreadable. Unless `measured`, `kappa` and `cases` are None and `reason` says why,
    as `reason_code` does for a program.
    """

    id: str
    criterion: str
    score: str | float | None
    level: str | None
    measured: bool
    kappa: float | None
    weighting: str
    cases: int | None
    reason: str | None
    flipped: bool
    evidence: tuple[Evidence, ...]
    reasoning: str
    note: str
    reason_code: str | None = None

    def __str__(self) -> str:
        score = (
            "unreadable" if self.score is None else f"{self.score:g}" if isinstance(self.score, float) else self.score
        )
        if not self.measured:
            return f"{score} (unmeasured: {self.reason})"
        name = "quadratic κ" if self.weighting == "quadratic" else "κ"
        return f"{score} ({name} {format_number(self.kappa, places=2)}, n={self.cases})"


def worded_score(scored: "ScoredCase") -> Score:
    verdict, mark, criterion = scored.verdict, scored.verdict.mark, scored.criterion
    level = criterion.scale.levels[mark.level] if mark else None
    metrics = scored.calibration if isinstance(scored.calibration, Metrics) else None
    unmeasured = scored.calibration if isinstance(scored.calibration, Unmeasured) else None
    return Score(
        id=scored.id,
        criterion=criterion.name,
        score=mark.number if mark and mark.number is not None else level,
        level=level,
        measured=metrics is not None,
        kappa=metrics.gated_kappa if metrics else None,
        weighting=criterion.kappa,
        cases=metrics.cases if metrics else None,
        reason=unmeasured_reason(unmeasured) if unmeasured else None,
        reason_code=unmeasured.code if unmeasured else None,
        flipped=verdict.flipped,
        evidence=verdict.evidence,
        reasoning=verdict.replies[0].reasoning,
        note=" ".join(dict.fromkeys(reply.note for reply in verdict.replies if reply.note)),
    )


def unmeasured_reason(why: Unmeasured) -> str:
    names = ", ".join(why.names)
    if why.code == "calibration_failed":
        return "its calibration failed" + (f" on {names}" if names else "")
    if why.code == "unreadable":
        return f"the reply is unreadable, {names.replace('_', ' ')}"
    return _REASONS[why.code].format(names)
