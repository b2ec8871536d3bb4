"""Gives a table the columns that a config names: renamed ones, and dotted paths such as `messages.-1.content`."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, NamedTuple

from gate.config.project import AS_STORED, Layout
from gate.errors import InputError
from gate.tables import Row, Table, record_cells
from gate.tables.table import cell_value
from gate.text import normalise_column, quoted, suggest

Location = tuple[str | int, ...]

_INDEX = re.compile(r"-?[0-9]{1,9}")
_JSON_START = re.compile(r"\s*[\[{]")

# Every row has the same few keys.
_normalised = lru_cache(4096)(normalise_column)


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
        """Refuses a table that lacks one of the names. `needed` maps each to what it is needed for."""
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


def with_columns(stored: Table, names: Iterable[str], layout: Layout) -> NamedTable:
    """Adds `names`, and all that `layout` renames. Rows keep their order and numbers."""
    sources = {name: layout.source(name) for name in (*names, *dict(layout.renames))}
    starts = {name: [column for column in prefixes(path) if column in stored.columns] for name, path in sources.items()}
    sources = {name: path for name, path in sources.items() if path != name or starts[name] not in ([], [name])}
    if not sources:
        return NamedTable(stored, stored, layout, [{}])
    entered = {column for name, path in sources.items() for column in starts[name] if column != path}
    rows, distinct = [], set()
    for row in stored.rows:
        parsed = {column: _parsed(row.cells[column]) for column in entered if column in row.cells}
        cells = dict(row.cells)
        locations = []
        for name, path in sources.items():
            cells.pop(name, None)
            if match := _find(stored, row, path, starts[name], parsed):
                cells[name] = match.value
                locations.append((name, match.location))
        rows.append(Row(row.number, cells, row.file))
        distinct.add(tuple(locations))
    found = {name for locations in distinct for name, _ in locations}
    columns = (*(name for name in stored.columns if name not in sources), *(name for name in sources if name in found))
    if not rows:
        columns += tuple(name for name in sources if starts[name])
    nowhere: dict[str, Location] = dict.fromkeys(sources, ())
    table = replace(stored, columns=columns, rows=rows)
    return NamedTable(table, stored, layout, [nowhere | dict(locations) for locations in distinct])


def require_columns(table: Table, columns: Mapping[str, str]) -> None:
    """Refuses a table that lacks one of the columns. `columns` maps each to what it is needed for."""
    NamedTable(table, table, AS_STORED, ()).require(columns)


def stored_columns(names: Iterable[str], layout: Layout) -> set[str]:
    """Returns the columns of a file in which these names could be: what `read_table` should look for."""
    return {column for name in names for column in prefixes(layout.source(name))}


def prefixes(path: str) -> list[str]:
    """Returns the columns in which a path could start, itself included, since a column's name may hold a dot."""
    steps = path.split(".")
    return [".".join(steps[:count]) for count in range(1, len(steps) + 1)]


class _Match(NamedTuple):
    """A value that a path leads to. `location` is its column, then each key and index on the way."""

    location: Location
    value: Any


def _find(stored: Table, row: Row, path: str, columns: Sequence[str], parsed: Mapping[str, Any]) -> _Match | None:
    """Returns the one cell that a path leads to in a row, if any. `parsed` has the JSON of the cells that it enters."""
    matches = []
    for column in columns:
        if column == path and column in row.cells:
            matches.append(_Match((column,), cell_value(row.cells[column])))
        elif column in parsed:
            matches += _follow(parsed[column], path[len(column) + 1 :], (column,))
    if len(matches) > 1:
        first, second = (quoted(" > ".join(map(str, match.location))) for match in matches[:2])
        raise InputError(
            f"{stored.place(row)}: the path {quoted(path)} leads to more than one value: {first} and {second}. "
            "Rename one of them or, in a list, add an index or a `key=value` step that picks one, or `*` for all.",
            code="ambiguous_path",
        )
    if matches:
        return _Match(matches[0].location, record_cells({"value": matches[0].value}, stored.place(row))["value"])
    for column in columns:
        if path not in columns and _is_json_text(parsed.get(column)):
            raise InputError(
                f"{stored.place(row)}: {quoted(column)} is not valid JSON, so {quoted(path)} cannot be read from "
                "it. It may be cut short, or in Python's spelling. Export it again, as JSON Lines if you can.",
                code="invalid_json",
            )
    return None


def _follow(value: Any, path: str, location: Location) -> Iterator[_Match]:
    """Yields every value that the path could mean. Keys are matched as column names are, and may hold dots."""
    value = _parsed(value)
    if isinstance(value, _Object):
        for key, item in value.pairs:
            name = _normalised(key)
            if path == name:
                yield _Match((*location, key), item)
            elif path.startswith(f"{name}."):
                yield from _follow(item, path[len(name) + 1 :], (*location, key))
    elif isinstance(value, list):
        indexes, rest = _select(value, path)
        if rest.partition(".")[0] == "*":
            yield _Match(location, [_in_item(value[index], rest[2:]) for index in indexes])
            return
        for index in indexes:
            if rest:
                yield from _follow(value[index], rest, (*location, index))
            else:
                yield _Match((*location, index), value[index])


def _in_item(item: Any, path: str) -> Any:
    """Returns what a path after `*` leads to in one item: None for no value, and a list for several."""
    values = [match.value for match in _follow(item, path, ())] if path else [item]
    if len(values) == 1:
        return values[0]
    return values or None


def _select(items: list[Any], path: str) -> tuple[list[int], str]:
    """Returns the items that the path's leading `key=value` steps and index pick, and the rest of the path."""
    indexes, rest = [index for index, item in enumerate(items) if not _is_overridden(item)], path
    while "=" in (step := rest.partition(".")[0]):
        key, _, wanted = step.partition("=")
        indexes = [index for index in indexes if _has(items[index], key.replace("/", "."), wanted)]
        rest = rest.partition(".")[2]
    if _INDEX.fullmatch(step) and -len(indexes) <= int(step) < len(indexes):
        return [indexes[int(step)]], rest.partition(".")[2]
    if step != "*" and (_INDEX.fullmatch(step) or rest == path):
        return [], rest
    return indexes, rest


def _is_overridden(item: Any) -> bool:
    """Tells whether this is an assessment that MLflow keeps only as a record, since a person has corrected it."""
    return isinstance(item, dict) and "assessment_name" in item and item.get("valid") is False


def _has(item: Any, path: str, wanted: str) -> bool:
    return any(normalise_column(str(match.value)) == wanted for match in _follow(item, path, ()))


class _Object(dict[str, Any]):
    """A JSON object. `pairs` keeps both values of a key that it has twice, so that neither is picked."""

    def __init__(self, pairs: list[tuple[str, Any]]) -> None:
        super().__init__(pairs)
        self.pairs = pairs


def _parsed(value: Any) -> Any:
    """Returns the object or list that a text spells, as CSV cells and many exports do, or else the value itself."""
    if _is_json_text(value):
        with suppress(ValueError, RecursionError):
            return json.loads(value, object_pairs_hook=_Object)
    return value


def _is_json_text(value: Any) -> bool:
    return isinstance(value, str) and bool(_JSON_START.match(value))


def _no_column(table: Table, path: str, purpose: str) -> InputError:
    choices = dict.fromkeys(table.columns)
    if "." in path:
        cells = ((column, cell) for row in table.rows[:5] for column, cell in row.cells.items())
        choices |= dict.fromkeys(each for column, cell in cells for each in _paths_in(column, cell))
    return InputError(
        f"{table.path}, {table.unit} {table.header_number}: there is no column {quoted(path)}, {purpose}. "
        f"{suggest(path, choices)}",
        code="missing_column",
    )


def _paths_in(name: str, value: Any, depth: int = 4) -> Iterator[str]:
    """Yields a name and the paths below it, to suggest in a message. A list is represented by its first item."""
    yield name
    value = _parsed(value)
    if isinstance(value, list):
        value = dict(enumerate(value[:1]))
    if depth and isinstance(value, dict):
        for key, item in list(value.items())[:50]:
            yield from _paths_in(f"{name}.{_normalised(str(key))}", item, depth - 1)
