"""One thing that a judge decides: its scale, and where a reply holds its verdict."""

from collections.abc import Mapping
from dataclasses import dataclass

from gate.config.fields import Weighting
from gate.config.rubric import RubricCriterion
from gate.config.scale import Mark, Scale, normalise_level


@dataclass(frozen=True)
class Reading:
    """Where a reply holds its verdict: by `pattern`, or at the dotted path `field` of its JSON."""

    pattern: str | None
    field: str | None
    allowed: tuple[str, ...]
    values: Mapping[str, str]
    evidence: str | None
    note: str | None
    quote_from: tuple[str, ...]

    @property
    def locates_verdict(self) -> bool:
        """Whether the config says where in a longer reply the verdict is."""
        return bool(self.pattern or self.field)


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
        return [scale.levels, scale.range, scale.pass_at, reading.allowed, reading.values, where]
