"""Dotted paths into a row: `outputs.answer`, `messages.-1.content`, `scores.name=correct.value`."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from gate.tables.cells import cell_value
from gate.text import normalise_column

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
