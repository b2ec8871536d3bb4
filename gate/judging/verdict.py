"""A judge's decision on one case and criterion."""

from dataclasses import dataclass
from typing import Literal

from gate.spec.scale import TIE, B, Mark

Cause = Literal["cut_off", "empty", "refusal", "content_filter", "context_length", "no_verdict", "off_scale", "echo"]


@dataclass(frozen=True, slots=True)
class Evidence:
    """One point behind a score. `found` says whether its quote is in the case; None if it needs no quote."""

    claim: str
    quote: str
    stance: str
    found: bool | None


@dataclass(frozen=True, slots=True)
class Opinion:
    """What one reply says. Without a `mark` it is unreadable, for the reason in `cause`.

    `reasoning` is the reply's own text where the reply has no such field.
    """

    mark: Mark | None
    cause: Cause | None = None
    reasoning: str = ""
    note: str = ""
    evidence: tuple[Evidence, ...] = ()


@dataclass(frozen=True, slots=True)
class Verdict:
    """One opinion, or a pair's two: as given, then swapped. Each names the slot that its own reply chose."""

    opinions: tuple[Opinion, ...]

    @property
    def mark(self) -> Mark | None:
        if self.cause:
            return None
        return Mark(TIE) if self.flipped else self.opinions[0].mark

    @property
    def cause(self) -> Cause | None:
        return self.opinions[0].cause or self.opinions[-1].cause

    @property
    def flipped(self) -> bool:
        if len(self.opinions) == 1:
            return False
        given, swapped = self.opinions[0].mark, self.opinions[1].mark
        return given is not None and swapped is not None and given.level != B - swapped.level

    @property
    def evidence(self) -> tuple[Evidence, ...]:
        return tuple(point for opinion in self.opinions for point in opinion.evidence)

    @property
    def evidenced(self) -> bool:
        """Whether every opinion gives evidence, and none of its quotes is missing from the case."""
        return all(
            opinion.evidence and all(point.found is not False for point in opinion.evidence)
            for opinion in self.opinions
        )
