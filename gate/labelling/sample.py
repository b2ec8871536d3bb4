"""A seeded random sample of production outputs, added to the cases file."""

import heapq
import itertools
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from gate.cases.case import Case, digest, likeness, read_cases, require_columns, shown_columns
from gate.config.judge import Judge
from gate.errors import InputError
from gate.labelling.assignment import Assignment
from gate.tables import Row, Table, read_table
from gate.tables.delimited import find_layout, read_grid
from gate.tables.editing import Edit, UnfitTextError, new_file, write_new
from gate.tables.records import is_array, line_rows
from gate.tables.table import table_from_grid
from gate.text import counted, listed

Cells = Mapping[str, str]

_ROWS_AT_ONCE = 5_000


@dataclass(frozen=True)
class Drawn:
    """`incomplete` outputs lack something that the judge is shown. `size` were drawn, of which `added` were new."""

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
            text += f" Passed over {counted(self.incomplete, 'output')} lacking text that the judge is shown."
        if self.added and self.uncopied:
            text += (
                f" Did not copy {listed(self.uncopied)}. To use one under `slices` or `generator`, "
                "name it there before you label, and draw again into a new cases file."
            )
        return text


def add_sample(assignment: Assignment, source: Path, size: int, seed: int) -> Drawn:
    """Drawing again adds nothing, and a larger size only adds to a smaller one's cases."""
    judge, file = assignment.judge, assignment.file
    draw = _Draw(judge, size, seed)
    for cells in _outputs(source, assignment.kept):
        draw.offer(cells)
    if not (drawn := draw.result()):
        raise InputError(
            f"{source}: no output here has all of {listed(judge.shown)}, which the judge is shown. "
            f"Its columns are {listed(draw.columns) or 'none'}."
        )
    added = 0

    def plan(table: Table) -> Edit | None:
        nonlocal added
        edit = _addition(assignment, table, drawn)
        added = len(edit.rows)
        return edit if added else None

    try:
        if file.exists():
            file.update(plan)
        else:
            file.create(new_file(file.path, plan(Table(file.path, "row", ("id",), [])) or Edit()))
    except UnfitTextError as error:
        raise InputError(f"{error} Nothing was added. {_way_out(assignment)}") from None
    copied = {"id", *assignment.kept, *assignment.label_columns}
    uncopied = dict.fromkeys(column for cells in drawn for column in cells if column not in copied)
    return Drawn(draw.outputs, draw.incomplete, len(drawn), added, tuple(uncopied))


class _Draw:
    """Keeps the distinct outputs with the lowest seeded digests, so the file's order makes no difference."""

    def __init__(self, judge: Judge, size: int, seed: int) -> None:
        self.outputs = self.incomplete = 0
        self.columns: dict[str, str] = {}
        self._judge, self._size, self._seed = judge, size, str(seed)
        self._ranks: list[int] = []
        self._kept: dict[int, Cells] = {}

    def offer(self, cells: Cells) -> None:
        self.outputs += 1
        if not self._kept:
            self.columns |= cells
        shown = [cells.get(column) for column in self._judge.shown]
        if None in shown or not any(text and text.strip() for text in shown):
            self.incomplete += 1
            return
        rank = int(digest([self._seed, _likeness(cells, self._judge)]), 16)
        if rank not in self._kept:
            self._kept[rank] = cells
            heapq.heappush(self._ranks, rank)
            if len(self._ranks) > self._size:
                del self._kept[heapq.heappop(self._ranks)]

    def result(self) -> list[Cells]:
        return [self._kept[rank] for rank in sorted(self._kept, reverse=True)]


def _likeness(cells: Cells, judge: Judge) -> str:
    return likeness(Case("", "", cells), judge)[0]


def _addition(assignment: Assignment, table: Table, drawn: Sequence[Cells]) -> Edit:
    judge = assignment.judge
    if table.rows:
        require_columns(table, shown_columns(judge))
    present = {_likeness(case.row, judge) for case in read_cases(table, judge)}
    ids = {row.cells.get("id", "").strip() for row in table.rows}
    has_ids = "id" in table.columns or not table.columns
    rows = []
    for cells in drawn:
        if (alike := _likeness(cells, judge)) in present:
            continue
        # No other column is copied: one of them may hold a model's verdict under a label column's name.
        row = {column: cells.get(column, "") for column in assignment.kept}
        if has_ids and "id" not in row:
            given = cells.get("id", "").strip()
            row["id"] = given if given and given not in ids else f"sample-{alike[:12]}"
            ids.add(row["id"])
        rows.append(row)
    columns = [*(["id"] if has_ids else []), *assignment.kept, *assignment.label_columns]
    return Edit(tuple(dict.fromkeys(columns)), rows=rows)


def _way_out(assignment: Assignment) -> str:
    """Copies the cases so far to JSON Lines, which holds any text, and says how to go on."""
    advice = f"Name a .jsonl file under `cases` in {assignment.config_path}, and run this again."
    if not assignment.file.exists() or not (table := assignment.file.table()).rows:
        return advice
    copy = Path(table.path).with_suffix(".jsonl")
    content = new_file(copy.as_posix(), Edit(table.columns, rows=[row.cells for row in table.rows]))
    try:
        write_new(copy, content)
    except OSError:
        return advice
    return f"{advice} Your cases so far have been copied to {copy} for that."


def _outputs(source: Path, wanted: Collection[str]) -> Iterator[Cells]:
    """Files with a line for each output are read a part at a time, so the limits on a cases file do not apply."""
    path, suffix = source.as_posix(), source.suffix.lower()
    try:
        data = source.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: this file cannot be read ({error.strerror}). Check --sample.") from None
    if suffix in (".csv", ".tsv") and data.strip():
        rows = _grid_rows(data, path, wanted)
    elif suffix in (".jsonl", ".json") and not is_array(data):
        rows = line_rows(data, path)
    else:
        rows = iter(read_table(data, path, wanted).rows)
    return (row.cells for row in rows)


def _grid_rows(data: bytes, path: str, wanted: Collection[str]) -> Iterator[Row]:
    layout = find_layout(data, path, wanted)
    grid = itertools.islice(read_grid(data, path, layout), layout.header_index, None)
    header, first = next(grid), layout.header_index + 2
    while part := list(itertools.islice(grid, _ROWS_AT_ONCE)):
        for number, cells in enumerate(part, first):
            if any(cell.strip() for cell in cells[len(header) :]):
                raise InputError(
                    f"{path}, row {number}: this row has more cells than the header. "
                    "Put quotes around a cell that holds the separator."
                )
        yield from table_from_grid(path, [header, *part], 0).rows
        first += len(part)
