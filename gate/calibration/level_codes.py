"""Labels and verdicts as the integers that the statistics take."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from operator import eq

from gate.calibration.case_result import CaseResult
from gate.config.scale import Scale
from gate.judges.verdict import Verdict
from gate.stats.confusion import Matrix, confusion


@dataclass(frozen=True)
class LevelCodes:
    """Each case's label and verdict, as the index of its level. The index after the last level is `unreadable`.

    `before` holds the base judge's verdicts, and is None unless it gave one on every case.
    `human_before` holds the labels as the base reads them, and is None unless a new threshold moved some.
    """

    levels: int
    human: Sequence[int]
    judge: Sequence[int]
    before: Sequence[int] | None = None
    human_before: Sequence[int] | None = None

    @staticmethod
    def of(results: Sequence[CaseResult], scale: Scale) -> "LevelCodes":
        before = [verdict_code(result.before, scale) for result in results if result.before]
        human = [result.label.level for result in results]
        human_before = [(result.label_before or result.label).level for result in results] if before else human
        return LevelCodes(
            len(scale.levels),
            human,
            [verdict_code(result.verdict, scale) for result in results],
            before if before and len(before) == len(results) else None,
            None if human_before == human else human_before,
        )

    def subset(self, indexes: Sequence[int]) -> "LevelCodes":
        def chosen(codes: Sequence[int]) -> list[int]:
            return [codes[index] for index in indexes]

        before = (codes and chosen(codes) for codes in (self.before, self.human_before))
        return LevelCodes(self.levels, chosen(self.human), chosen(self.judge), *before)

    @cached_property
    def matrix(self) -> Matrix:
        return confusion(self.human, self.judge, self.levels)

    @cached_property
    def base_matrix(self) -> Matrix:
        return confusion(self.human_before or self.human, self.before or (), self.levels)

    def broken(self) -> int:
        return sum(was_right and not is_right for was_right, is_right in self._right_before_and_after())

    def fixed(self) -> int:
        return sum(is_right and not was_right for was_right, is_right in self._right_before_and_after())

    def _right_before_and_after(self) -> Iterator[tuple[bool, bool]]:
        before = map(eq, self.human_before or self.human, self.before or ())
        return zip(before, map(eq, self.human, self.judge), strict=True)


def verdict_code(verdict: Verdict, scale: Scale) -> int:
    mark = verdict.mark
    return len(scale.levels) if mark is None else mark.level
