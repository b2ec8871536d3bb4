"""Gives a table the columns that a config names: renamed ones, and dotted paths."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from gate.cases.paths import Location, Match, RowPaths, paths_in, prefixes
from gate.config.layout import AS_STORED, Layout
from gate.errors import InputError
from gate.files import limits
from gate.files.tree import Tree, require
from gate.tables import Row, Table, read_table, record_cells
from gate.text import quoted, suggest


@dataclass(frozen=True)
class NamedTable:
    """`table` is the file as it is `stored`, with a column for each name that some row has a value for.

    `locations` holds each distinct way in which a row's names were found.
    """

    table: Table
    stored: Table
    layout: Layout
    locations: Sequence[Mapping[str, Location]]

    def require(self, needed: Mapping[str, str]) -> None:
        """`needed` maps each name to what it is needed for."""
        for name, purpose in needed.items():
            if name not in self.table.columns and self.stored.columns:
                source = self.layout.source(name)
                why = purpose if source == name else f"from which `columns` takes {quoted(name)}, {purpose}"
                raise _no_column(self.stored, source, why)

    def overlap(self, first: str, second: str) -> bool:
        """Whether in any row two names lead to one value, or one to a part of the other."""
        pairs = (
            (found.get(first, (first,)), found.get(second, (second,)))  # A name that is absent is a plain column.
            for found in self.locations
        )
        return any(one and other and one[: len(other)] == other[: len(one)] for one, other in pairs)


def require_columns(table: Table, columns: Mapping[str, str]) -> None:
    """`columns` maps each needed column to what it is needed for."""
    NamedTable(table, table, AS_STORED, ()).require(columns)


def stored_columns(names: Iterable[str], layout: Layout) -> set[str]:
    """The columns of a file in which these names could be: what `read_table` should look for."""
    return {column for name in names for column in prefixes(layout.source(name))}


def load_table(tree: Tree, path: str, wanted: Collection[str], rows: str | None, named_at: str) -> Table:
    return read_table(require(tree, path, limits.DATA_FILE_BYTES, named_at), path, wanted, rows=rows)


def with_columns(stored: Table, names: Iterable[str], layout: Layout) -> NamedTable:
    """Adds `names`, and all that `layout` renames. Rows keep their order and numbers."""
    sources = {name: layout.source(name) for name in (*names, *dict(layout.renames))}
    starts = {name: [column for column in prefixes(path) if column in stored.columns] for name, path in sources.items()}
    sources = {name: path for name, path in sources.items() if path != name or starts[name] not in ([], [name])}
    if not sources:
        return NamedTable(stored, stored, layout, [{}])
    rows, distinct = [], set()
    for row in stored.rows:
        cells, paths, locations = dict(row.cells), RowPaths(row.cells), []
        for name, path in sources.items():
            cells.pop(name, None)
            matches = paths.matches(path, starts[name])
            if matches:
                cells[name] = _only_value(matches, path, stored.place(row))
                locations.append((name, matches[0].location))
            elif path not in starts[name] and (broken := next(filter(paths.is_broken, starts[name]), None)):
                raise InputError(
                    f"{stored.place(row)}: {quoted(broken)} is not valid JSON, so {quoted(path)} cannot be read from "
                    "it. It may be cut short, or in Python's spelling. Export it again, as JSON Lines if you can.",
                    code="invalid_json",
                )
        rows.append(Row(row.number, cells))
        distinct.add(tuple(locations))
    found = {name for locations in distinct for name, _ in locations}
    columns = (*(name for name in stored.columns if name not in sources), *(name for name in sources if name in found))
    nowhere: dict[str, Location] = dict.fromkeys(sources, ())
    table = replace(stored, columns=columns if rows else (*columns, *filter(starts.get, sources)), rows=rows)
    return NamedTable(table, stored, layout, [nowhere | dict(locations) for locations in distinct])


def _only_value(matches: Sequence[Match], path: str, place: str) -> str:
    if len(matches) > 1:
        first, second = (quoted(" > ".join(map(str, match.location))) for match in matches[:2])
        raise InputError(
            f"{place}: the path {quoted(path)} leads to more than one value: {first} and {second}. "
            "Rename one of them or, in a list, add an index or a `key=value` step that picks one.",
            code="ambiguous_path",
        )
    return record_cells({"value": matches[0].value}, place)["value"]


def _no_column(table: Table, path: str, purpose: str) -> InputError:
    choices = dict.fromkeys(table.columns)
    if "." in path:
        cells = ((column, cell) for row in table.rows[:5] for column, cell in row.cells.items())
        choices |= dict.fromkeys(each for column, cell in cells for each in paths_in(column, cell))
    return InputError(
        f"{table.path}, {table.unit} {table.header_number}: there is no column {quoted(path)}, {purpose}. "
        f"{suggest(path, choices)}",
        code="missing_column",
    )
