"""One thing that a judge decides: its scale, and where a reply holds its verdict."""

from collections.abc import Mapping
from dataclasses import dataclass

from gate.config.fields import Weighting
from gate.config.rubric import RubricCriterion
from gate.config.scale import Mark, Scale, normalise_level


@dataclass(frozen=True)
class Reading:
    """Where a reply holds its verdict: by at most one of `pattern`, `field`, `after` and `between`."""

    pattern: str | None
    field: str | None
    allowed: tuple[str, ...]
    values: Mapping[str, str]
    evidence: str | None
    note: str | None
    quote_from: tuple[str, ...]
    after: str | None = None
    between: tuple[str, str] | None = None

    @property
    def locates_verdict(self) -> bool:
        """Whether the config says where in a longer reply the verdict is."""
        return bool(self.pattern or self.field or self.after or self.between)


@dataclass(frozen=True)
class Criterion:
    """One thing that a judge decides.

    `adjust` sets `own_cut`, the range with the judge's threshold, or `counts_as`, the level that each verdict becomes.
    """

    name: str
    scale: Scale
    reading: Reading
    kappa: Weighting
    rubric: RubricCriterion | None = None
    own_cut: Scale | None = None
    counts_as: tuple[int, ...] = ()

    def mark(self, value: str) -> Mark | None:
        """Where a value that the judge gave falls on the scale. None if the judge may not give it."""
        values = self.reading.values
        mark = self.scale.mark(values.get(normalise_level(value), value) if values else value)
        if mark is None or self.scale.levels[mark.level] not in self.reading.allowed:
            return None
        if self.own_cut and mark.number is not None:
            return Mark(int(self.own_cut.passes(mark.number)), mark.number)
        return Mark(self.counts_as[mark.level]) if self.counts_as else mark

    def facts(self) -> list[object]:
        """This criterion's part of the judge's fingerprint."""
        scale, reading = self.scale, self.reading
        where = [reading.pattern, reading.field, reading.evidence, reading.note, reading.quote_from]
        facts: list[object] = [scale.levels, scale.range, scale.pass_at, reading.allowed, reading.values, where]
        # These join only when they are set, so that stored reports of other judges keep their fingerprints.
        optional = {
            "after": reading.after,
            "between": reading.between,
            "pass_below": scale.pass_below,
            "categorical": scale.categorical or None,
            "own_cut": self.own_cut and [self.own_cut.pass_at, self.own_cut.pass_below],
            "counts_as": self.counts_as or None,
        }
        return facts + [[name, value] for name, value in optional.items() if value is not None]
