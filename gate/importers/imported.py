"""What an import yields, and what it tells the user: what came in, what did not, and what to put in the config."""

import os
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, JsonValue

from gate.config.judge import Judge
from gate.config.yaml import as_yaml, labels_lines, under_judge
from gate.errors import InputError
from gate.tables import record_cells
from gate.text import counted, listed, normalise_column, quoted, shorten

_PLACES_SHOWN = 3
_VALUES_SHOWN = 12

_T = TypeVar("_T")
# Both tools may write `null` for an empty list.
Items = Annotated[list[_T], BeforeValidator(lambda value: [] if value is None else value)]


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
        columns = ["id", *self.texts]
        if self.generator:
            columns.append(self.generator)
        for group in self.labels.values():
            columns += group
        return columns

    def keeping(self, names: Sequence[str]) -> "Imported":
        """Returns the cases with only these of their texts, and a note that names the others."""
        texts = list(dict.fromkeys(map(normalise_column, names)))
        if not texts or not set(texts) <= set(self.texts):
            raise InputError(f"Name the columns to copy with --keep, from {listed(self.texts)}.")
        left_out = [column for column in self.texts if column not in texts]
        if not left_out:
            return self
        rows = [{column: cell for column, cell in row.items() if column not in left_out} for row in self.rows]
        note = f"Did not copy {listed(left_out)}. To choose the columns, delete the file and import again with --keep."
        return replace(self, rows=rows, texts=texts, notes=[*self.notes, note])

    def values(self, question: str) -> Counter[str]:
        return Counter(row[column] for row in self.rows for column in self.labels[question] if row.get(column))


def text_cells(values: Mapping[str, JsonValue], taken: Collection[str], prefix: str, place: str) -> dict[str, str]:
    """Returns the values as `check` reads them. A taken name gets the prefix, so no data passes for a label."""
    cells = record_cells(dict(values), place)
    renamed = {}
    for column, text in cells.items():
        name = column
        while not name or name in taken or (name != column and name in cells):
            name = prefix + name
        renamed[name] = text
    return renamed


def describe_import(imported: Imported, output: Path) -> Iterator[str]:
    """Says what was written, how each question was answered, and what was skipped."""
    yield f"Wrote {counted(len(imported.rows), 'case')} from {imported.tool} to {output}."
    for question, columns in imported.labels.items():
        values = imported.values(question).most_common()
        counts = ", ".join(f"{quoted(value)} {count:,}" for value, count in values[:_VALUES_SHOWN])
        people = f", from {len(columns)} people" if len(columns) > 1 else ""
        more = ", …" if len(values) > _VALUES_SHOWN else ""
        yield f"  {question}{people}: {counts}{more}"
    yield from describe_skips(imported)
    for note in imported.notes:
        yield f"Note: {note}"


def describe_skips(imported: Imported) -> Iterator[str]:
    yield "Skipped:" if imported.skips.places else "Nothing was skipped."
    for reason, places in imported.skips.places.items():
        distinct = [shorten(place, 40) for place in dict.fromkeys(places)]
        more = ", …" if len(distinct) > _PLACES_SHOWN else ""
        yield f"  {reason}: {len(places):,} ({', '.join(distinct[:_PLACES_SHOWN])}{more})"


def config_advice(imported: Imported, output: Path, config: Path, judge: Judge | None) -> Iterator[str]:
    """Says which lines to put in the config.

    With a judge, the lines name its criteria. Without, each question is taken for a criterion of that name.
    """
    questions = _questions(imported, judge) if judge else {question: question for question in imported.labels}
    lines = [f"cases: {as_yaml(Path(os.path.relpath(output, config.parent)).as_posix())}"]
    if judge is None:
        lines.append(f"show: {as_yaml([*imported.texts])}  # Keep only what the judge should see.")
    if imported.generator:
        lines.append(f"generator: {{column: {imported.generator}}}")
    lines += labels_lines({criterion: imported.labels[question] for criterion, question in questions.items()})
    if judge is None:
        yield f"Put these lines under your judge in {config}. Under `labels`, the names on the left are its criteria."
        yield f"\n{under_judge(lines)}"
        return
    unknown = dict.fromkeys(
        value
        for criterion, question in questions.items()
        for value in imported.values(question)
        if criterion in judge.criteria and judge.criteria[criterion].scale.mark(value) is None
    )
    if unknown:
        levels = dict.fromkeys(level for criterion in judge.criteria.values() for level in criterion.scale.levels)
        lines.append(f"label_values:  # Replace each LEVEL with one of {as_yaml([*levels])}, or null for no label.")
        lines += (f"  {as_yaml(value)}: LEVEL" for value in unknown)
    yield f"Put these lines under judge {quoted(judge.name)} in {config}, in place of any with the same keys."
    yield f"\n{under_judge(lines)}"
    if unmatched := [criterion for criterion in judge.criteria if criterion not in questions]:
        yield (
            f"\nNo question is named like the criterion {listed(unmatched)}. Under `labels`, put the criterion's "
            "name on the left of its columns, or label it with `kappa-gate label`."
        )
    if absent := [column for column in judge.shown if column not in imported.columns]:
        yield (
            f"\nThe judge is shown {listed(absent)}, which the import lacks. "
            f"Change `show` or the prompt to use {listed(imported.texts)}, or rename those columns."
        )


def _questions(imported: Imported, judge: Judge) -> Mapping[str, str]:
    """Returns the question that each criterion's labels come from."""
    if len(judge.criteria) == len(imported.labels) == 1:
        return dict(zip(judge.criteria, imported.labels, strict=True))
    named = {
        criterion: normalise_column(criterion)
        for criterion in judge.criteria
        if normalise_column(criterion) in imported.labels
    }
    if len(named) == len(judge.criteria):
        return named
    return named | {question: question for question in imported.labels if question not in named.values()}
