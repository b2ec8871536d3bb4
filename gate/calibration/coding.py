"""Outcomes as the integer codes that the statistics take."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

from gate.calibration.case_result import CaseResult
from gate.config.scale import Scale
from gate.judges.verdict import Verdict
from gate.stats.confusion import Matrix, confusion


@dataclass(frozen=True)
class Coded:
    """`before` is None unless the base judge gave a verdict on every case."""

    levels: int
    human: Sequence[int]
    judge: Sequence[int]
    before: Sequence[int] | None

    @staticmethod
    def of(outcomes: Sequence[CaseResult], scale: Scale) -> "Coded":
        before = [code(outcome.before, scale) for outcome in outcomes if outcome.before]
        return Coded(
            len(scale.levels),
            [outcome.label.level for outcome in outcomes],
            [code(outcome.verdict, scale) for outcome in outcomes],
            before if before and len(before) == len(outcomes) else None,
        )

    def matrix(self) -> Matrix:
        return confusion(self.human, self.judge, self.levels)

    def base_matrix(self) -> Matrix:
        return confusion(self.human, self.before or (), self.levels)

    def broken(self) -> int:
        return sum(
            old == label != new for label, old, new in zip(self.human, self.before or (), self.judge, strict=True)
        )

    def fixed(self) -> int:
        return sum(
            old != label == new for label, old, new in zip(self.human, self.before or (), self.judge, strict=True)
        )


def code(verdict: Verdict, scale: Scale) -> int:
    mark = verdict.mark
    return len(scale.levels) if mark is None else mark.level


def as_float(value: Fraction | None) -> float | None:
    return None if value is None else float(value)
