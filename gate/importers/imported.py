"""What every importer yields."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from pydantic import BaseModel, ConfigDict, JsonValue

from gate.tables import record_cells


class Foreign(BaseModel):
    """A part of another tool's file. Only what is used is declared, and the rest is ignored."""

    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True)


@dataclass
class Skips:
    """The places that were passed over, by what was passed over and why, and the label types that cannot be read."""

    places: dict[str, list[str]] = field(default_factory=dict)
    unsupported_types: set[str] = field(default_factory=set)

    def add(self, reason: str, place: str) -> None:
        self.places.setdefault(reason, []).append(place)


@dataclass(frozen=True)
class Imported:
    """The cases read from an export.

    `labels` maps each question that people answered to its columns. `texts` are the columns a judge could see.
    """

    tool: str
    rows: Sequence[Mapping[str, str]]
    texts: Sequence[str]
    labels: Mapping[str, Sequence[str]]
    generator: str | None
    skips: Skips
    notes: Sequence[str]

    @property
    def columns(self) -> list[str]:
        labels = (column for group in self.labels.values() for column in group)
        return ["id", *self.texts, *filter(None, [self.generator]), *labels]

    def values(self, question: str) -> Counter[str]:
        return Counter(row[column] for row in self.rows for column in self.labels[question] if row.get(column))


def text_cells(values: Mapping[str, JsonValue], taken: Collection[str], prefix: str, place: str) -> dict[str, str]:
    """The values as `check` would read them. A name that is taken gets the prefix, so no data passes for a label."""
    cells = record_cells(dict(values), place)
    renamed = {}
    for column, text in cells.items():
        name = column
        while not name or name in taken or (name != column and name in cells):
            name = prefix + name
        renamed[name] = text
    return renamed
