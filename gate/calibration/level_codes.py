"""Labels and verdicts as the integers that the statistics take."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from gate.calibration.case_result import CaseResult
from gate.config.scale import Scale
from gate.judges.verdict import Verdict
from gate.stats.confusion import Matrix, confusion


@dataclass(frozen=True)
class LevelCodes:
    """Each case's label and verdict, as the index of its level. The index after the last level is `unreadable`.

    `before` holds the base judge's verdicts, and is None unless it gave one on every case.
    """

    levels: int
    human: Sequence[int]
    judge: Sequence[int]
    before: Sequence[int] | None = None

    @staticmethod
    def of(results: Sequence[CaseResult], scale: Scale) -> "LevelCodes":
        before = [verdict_code(result.before, scale) for result in results if result.before]
        return LevelCodes(
            len(scale.levels),
            [result.label.level for result in results],
            [verdict_code(result.verdict, scale) for result in results],
            before if before and len(before) == len(results) else None,
        )

    def subset(self, indexes: Sequence[int]) -> "LevelCodes":
        def chosen(codes: Sequence[int]) -> list[int]:
            return [codes[index] for index in indexes]

        return LevelCodes(self.levels, chosen(self.human), chosen(self.judge), self.before and chosen(self.before))

    @cached_property
    def matrix(self) -> Matrix:
        return confusion(self.human, self.judge, self.levels)

    @cached_property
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


def verdict_code(verdict: Verdict, scale: Scale) -> int:
    mark = verdict.mark
    return len(scale.levels) if mark is None else mark.level
