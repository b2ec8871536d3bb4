"""A seeded random sample of production outputs, added to the cases file."""

import heapq
import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from gate.cases.case import Case, cases_showing, digest, shown_columns
from gate.cases.columns import stored_columns, with_columns
from gate.cases.copies import likeness
from gate.config.judge import Judge
from gate.errors import InputError
from gate.files.writing import write_whole
from gate.labelling.assignment import Assignment, label_columns_in_cases
from gate.labelling.columns import without_unused_parts
from gate.tables import Table, iter_rows, new_file
from gate.tables.table import Edit, UnfitTextError
from gate.text import counted, listed

Cells = Mapping[str, str]

_ROWS_AT_ONCE = 5_000


class _Output(NamedTuple):
    """One output's cells as its file has them, and under the names that the config gives them."""

    stored: Cells
    named: Cells


@dataclass(frozen=True)
class SampleResult:
    """What a sample did: of `outputs`, `size` were drawn and `added` were new. `incomplete` ones could not be drawn."""

    outputs: int
    incomplete: int
    size: int
    added: int
    uncopied: tuple[str, ...]

    def summary(self, path: str) -> str:
        text = f"Drew {self.size:,} of {counted(self.outputs, 'output')} and added {self.added:,} to {path}."
        if self.added < self.size:
            text += f" It already had {self.size - self.added:,} of them."
        if self.incomplete:
            text += f" Skipped {counted(self.incomplete, 'output')} lacking text that the judge is shown."
        if self.added and self.uncopied:
            text += (
                f" Did not copy {listed(self.uncopied)}. To use one under `slices` or `generator`, "
                "name it there before you label, and draw again into a new cases file."
            )
        return text


def usual_size(assignment: Assignment) -> int:
    """Returns a size that gives `min_cases`, among the held-out cases if there are any, and a fifth more for skips."""
    project = assignment.project
    name = assignment.judge.name
    return int(project.policy(name).min_cases * 6 / 5 / (project.entry(name).holdout or 1))


def add_sample(assignment: Assignment, source: Path, size: int, seed: int) -> SampleResult:
    """Adds a sample to the cases. Drawing again adds nothing, and a larger size only adds to a smaller one."""
    judge = assignment.judge
    draw = _Draw(judge, size, seed)
    for output in _outputs(source, assignment):
        draw.offer(output)
    drawn = draw.result()
    if not drawn:
        raise InputError(
            f"{source}: no output here has all of {listed(judge.shown)}, which the judge is shown. "
            f"Its columns are {listed(draw.columns) or 'none'}.",
            code="no_outputs",
        )
    added = 0

    def plan(table: Table) -> Edit | None:
        nonlocal added
        edit = _addition(assignment, table, drawn)
        added = len(edit.rows)
        return edit if added else None

    try:
        assignment.cases_file.update(plan)
    except UnfitTextError as error:
        raise InputError(f"{error} Nothing was added. {_copy_to_json_lines(assignment)}", code="unfit_text") from None
    copied = {"id", *stored_columns(["id", *assignment.case_columns], assignment.layout), *assignment.required_columns}
    uncopied = dict.fromkeys(column for output in drawn for column in output.stored if column not in copied)
    return SampleResult(draw.outputs, draw.incomplete, len(drawn), added, tuple(uncopied))


def _outputs(source: Path, assignment: Assignment) -> Iterator[_Output]:
    """Reads the outputs a part at a time, so that the limits on a cases file do not apply."""
    path = source.as_posix()
    names = assignment.case_columns
    layout = assignment.layout
    try:
        data = source.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: this file cannot be read ({error.strerror}). Check --sample.") from None
    rows = iter_rows(data, path, stored_columns(names, layout))
    while part := list(itertools.islice(rows, _ROWS_AT_ONCE)):
        columns = tuple(dict.fromkeys(column for row in part for column in row.cells))
        named = with_columns(Table(path, "row", columns, part), names, layout).table
        yield from (_Output(stored.cells, row.cells) for stored, row in zip(part, named.rows, strict=True))


class _Draw:
    """Keeps the distinct outputs with the lowest seeded digests, so the file's order makes no difference."""

    def __init__(self, judge: Judge, size: int, seed: int) -> None:
        self.outputs = self.incomplete = 0
        self.columns: dict[str, str] = {}
        self._judge = judge
        self._size = size
        self._seed = str(seed)
        self._ranks: list[int] = []
        self._kept: dict[int, _Output] = {}

    def offer(self, output: _Output) -> None:
        cells = output.named
        self.outputs += 1
        if not self._kept:
            self.columns |= output.stored
        shown = [cells.get(column) for column in self._judge.shown]
        if None in shown or not any(text and text.strip() for text in shown):
            self.incomplete += 1
            return
        rank = int(digest([self._seed, _likeness(cells, self._judge)]), 16)
        if rank not in self._kept:
            self._kept[rank] = output
            heapq.heappush(self._ranks, rank)
            if len(self._ranks) > self._size:
                del self._kept[heapq.heappop(self._ranks)]

    def result(self) -> list[_Output]:
        return [self._kept[rank] for rank in sorted(self._kept, reverse=True)]


def _likeness(cells: Cells, judge: Judge) -> str:
    return likeness(Case("", "", cells), judge)[0]


def _addition(assignment: Assignment, table: Table, drawn: Sequence[_Output]) -> Edit:
    """Returns the edit that adds the drawn outputs which the cases lack."""
    judge = assignment.judge
    layout = assignment.layout
    named = with_columns(table, assignment.case_columns, layout)
    if table.rows:
        named.require(shown_columns(judge))
    present = {_likeness(case.row, judge) for case in cases_showing(named.table, judge.shown)}
    ids = {row.cells.get("id", "").strip() for row in named.table.rows}
    copied = _copied_columns(assignment, drawn)
    adds_id = ("id" in table.columns or not table.columns) and layout.source("id") == "id" and "id" not in copied
    rows = []
    for output in drawn:
        alike = _likeness(output.named, judge)
        if alike in present:
            continue
        used = without_unused_parts(output.stored, ["id", *assignment.case_columns], layout)
        row = {column: used.get(column, "") for column in copied}
        if adds_id:
            given = output.stored.get("id", "").strip()
            row["id"] = given if given and given not in ids else f"sample-{alike[:12]}"
            ids.add(row["id"])
        rows.append(row)
    columns = ["id", *copied] if adds_id else list(copied)
    if not assignment.has_own_file:
        columns += assignment.required_columns
    return Edit(tuple(dict.fromkeys(columns)), rows=rows)


def _copied_columns(assignment: Assignment, drawn: Sequence[_Output]) -> list[str]:
    """Returns only the columns that `check` reads: another may hold a model's verdict under a label column's name."""
    layout = assignment.layout
    available = {column for output in drawn for column in output.stored}
    names = list(assignment.case_columns)
    if layout.source("id") != "id":
        names.insert(0, "id")
    copied = []
    for name in names:
        copied += sorted(stored_columns([name], layout) & available) or [layout.source(name)]
    labels = label_columns_in_cases(assignment.configured)
    if shared := stored_columns(labels, layout).intersection(copied):
        raise InputError(
            f"{listed(sorted(shared))} holds both a part of each case and its label, so a sample could bring in a "
            "model's verdict as a label. Keep the labels in a column or a file of their own.",
            code="nested_label_column",
        )
    return list(dict.fromkeys(copied))


def _copy_to_json_lines(assignment: Assignment) -> str:
    """Copies the cases so far to JSON Lines, which holds any text, and says how to go on."""
    advice = f"Name a .jsonl file under `cases` in {assignment.project.source.path}, and run this again."
    table = assignment.cases_file.table()
    if not table.rows:
        return advice
    copy = Path(table.path).with_suffix(".jsonl")
    content = new_file(copy.as_posix(), Edit(table.columns, rows=[row.cells for row in table.rows]))
    try:
        write_whole(copy, content, overwrite=False)
    except OSError:
        return advice
    return f"{advice} Your cases so far have been copied to {copy} for that."
