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
    """One thing that a judge decides."""

    name: str
    scale: Scale
    reading: Reading
    kappa: Weighting
    rubric: RubricCriterion | None = None

    def mark(self, value: str) -> Mark | None:
        """Where a value that the judge gave falls on the scale. None if the judge may not give it."""
        values = self.reading.values
        mark = self.scale.mark(values.get(normalise_level(value), value) if values else value)
        return mark if mark and self.scale.levels[mark.level] in self.reading.allowed else None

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
        }
        return facts + [[name, value] for name, value in optional.items() if value is not None]
