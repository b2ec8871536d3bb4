"""Gives a table the columns that a config names: renamed ones, and dotted paths such as `messages.-1.content`."""

import json
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, NamedTuple

from gate.config.project import AS_STORED, Layout
from gate.errors import InputError
from gate.files import limits
from gate.files.tree import Tree, require
from gate.tables import Row, Table, read_table, record_cells
from gate.tables.table import cell_value
from gate.text import normalise_column, quoted, suggest

Location = tuple[str | int, ...]

_INDEX = re.compile(r"-?[0-9]{1,9}")
_JSON_START = re.compile(r"\s*[\[{]")

# Every row has the same few keys.
_normalised = lru_cache(4096)(normalise_column)


class Match(NamedTuple):
    """A value that a path leads to. `location` is its column, then each key and index on the way."""

    location: Location
    value: Any


def prefixes(path: str) -> list[str]:
    """The columns in which a path could start, itself included, since a column's name may hold a dot."""
    steps = path.split(".")
    return [".".join(steps[:count]) for count in range(1, len(steps) + 1)]


class RowPaths:
    """Follows paths in one row, and parses the JSON of each cell only once."""

    def __init__(self, cells: Mapping[str, str]) -> None:
        self._cells = cells
        self._parsed: dict[str, Any] = {}

    def matches(self, path: str, columns: Sequence[str]) -> list[Match]:
        """Every reading of a path that starts in one of `columns`."""
        found = []
        for column in columns:
            if column not in self._cells:
                continue
            if column == path:
                found.append(Match((column,), cell_value(self._cells[column])))
                continue
            if column not in self._parsed:
                self._parsed[column] = _parsed(self._cells[column])
            found += _follow(self._parsed[column], path[len(column) + 1 :], (column,))
        return found

    def is_broken(self, column: str) -> bool:
        """Whether a cell that a path has tried to enter starts like JSON, and is not."""
        value = self._parsed.get(column)
        return isinstance(value, str) and bool(_JSON_START.match(value))


def paths_in(name: str, value: Any, depth: int = 4) -> Iterator[str]:
    """A name and the paths below it, to suggest in a message. A list is represented by its first item."""
    yield name
    value = _parsed(value) if depth else None
    if isinstance(value, list):
        value = dict(enumerate(value[:1]))
    for key, item in list(value.items())[:50] if isinstance(value, dict) else ():
        yield from paths_in(f"{name}.{_normalised(str(key))}", item, depth - 1)


def _parsed(value: Any) -> Any:
    """CSV cells, and many exports, hold an object or a list as JSON text."""
    if not isinstance(value, str) or not _JSON_START.match(value):
        return value
    try:
        return json.loads(value, object_pairs_hook=_object)
    except (ValueError, RecursionError):
        return value


class _RepeatingObject(dict[str, Any]):
    """An object that has some key twice. `pairs` keeps both values, so that neither is picked."""

    pairs: list[tuple[str, Any]]


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    plain = dict(pairs)
    if len(plain) == len(pairs):
        return plain
    repeating = _RepeatingObject(plain)
    repeating.pairs = pairs
    return repeating


def _follow(value: Any, path: str, location: Location) -> Iterator[Match]:
    value = _parsed(value)
    if isinstance(value, dict):
        for key, item in value.pairs if isinstance(value, _RepeatingObject) else value.items():
            name = _normalised(key)
            if path == name:
                yield Match((*location, key), item)
            elif path.startswith(f"{name}."):
                yield from _follow(item, path[len(name) + 1 :], (*location, key))
    elif isinstance(value, list):
        indexes, rest = _select(value, path)
        for index in indexes:
            at = (*location, index)
            yield from _follow(value[index], rest, at) if rest else [Match(at, value[index])]


def _select(items: list[Any], path: str) -> tuple[list[int], str]:
    """The items that the path's leading `key=value` steps and index pick, and the rest of the path."""
    indexes, rest = list(range(len(items))), path
    while "=" in (step := rest.partition(".")[0]):
        key, _, wanted = step.partition("=")
        indexes = [index for index in indexes if _has(items[index], key.replace("/", "."), wanted)]
        rest = rest.partition(".")[2]
    if _INDEX.fullmatch(step):
        return [indexes[int(step)]] if -len(indexes) <= int(step) < len(indexes) else [], rest.partition(".")[2]
    return indexes if rest != path else [], rest


def _has(item: Any, path: str, wanted: str) -> bool:
    return any(normalise_column(str(match.value)) == wanted for match in _follow(item, path, ()))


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
