"""Finds the verdict, and what goes with it, in a reply that holds JSON."""

import json
import re
from collections.abc import Sequence
from typing import Any

from gate.config.criterion import Criterion
from gate.judges.echo import Candidate, last_verdict
from gate.judges.json_values import REPEATED, JsonValue, json_values
from gate.judges.values import Value, read_value
from gate.text import shorten, whole_characters

_MOST_TEXT = 20_000
_MISSING = object()


def read_json(text: str, criterion: Criterion, case: Sequence[str]) -> tuple[Value, Any]:
    """The value at `field` in the reply's last JSON object or list, and that object or list."""
    path, found = criterion.reading.field or "", json_values(text)
    if not found:
        return "no_verdict", None
    if _is_part_of_malformed_json(text, found, path):
        return "bad_json", None
    if at_path((kept := _without_remarks(text, found, path))[-1].data, path) is not None:
        found = kept
    values = [_read_field(each.data, path, criterion) for each in found]
    # Earlier JSON without the field is no verdict, so it does not dispute the last.
    candidates = [
        Candidate(each.start, each.end, value)
        for each, (value, _) in zip(found, values, strict=True)
        if each is found[-1] or value != "missing_field"
    ]
    value = last_verdict(text, candidates, case)
    return value, None if value == "echo" else values[-1][1]


def at_path(data: Any, path: str | None, missing: Any = None) -> Any:
    """What is at a dotted path, in which a number is a place in a list, and `*` is every place."""
    if path is None:
        return missing
    if isinstance(data, dict) and path in data:
        return data[path]
    keys = path.split(".")
    for number, key in enumerate(keys, 1):
        if isinstance(data, list) and key == "*":
            return [at_path(item, ".".join(keys[number:])) for item in data] if keys[number:] else data
        if isinstance(data, list) and key.isdecimal() and int(key) < len(data):
            data = data[int(key)]
        elif isinstance(data, dict) and key in data:
            data = data[key]
        elif data is not REPEATED:
            return missing
    return data


def as_text(value: Any) -> str:
    """A JSON value as text that is safe to print, and not too long to show."""
    try:
        text = "" if value is None else value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    except RecursionError:
        return ""
    return shorten(whole_characters(text), _MOST_TEXT)


def _is_part_of_malformed_json(text: str, found: Sequence[JsonValue], path: str) -> bool:
    rest = text[found[-1].end :]
    if "}" in rest and any(each.data is None for each in found):
        return True
    return bool(re.search(rf"""["']{_key(path)}["']\s*:""", rest, re.IGNORECASE))


def _without_remarks(text: str, found: list[JsonValue], path: str) -> list[JsonValue]:
    """A verdict that starts a line may be followed by prose that quotes JSON, if that does not name the field."""
    for index, each in reversed(list(enumerate(found))):
        if each.start == 0 or text[each.start - 1] == "\n":
            return found[: index + 1]
        if re.search(_key(path), text[each.start : each.end], re.IGNORECASE):
            break
    return found


def _key(path: str) -> str:
    return re.escape(path.rpartition(".")[2])


def _read_field(data: Any, path: str, criterion: Criterion) -> tuple[Value, Any]:
    if data is None:
        return "bad_json", None
    if isinstance(data, list) and at_path(data, path, _MISSING) is _MISSING:
        holders = [item for item in data if isinstance(item, dict) and at_path(item, path, _MISSING) is not _MISSING]
        if len(holders) != 1:
            return "ambiguous" if holders else "missing_field", None
        data = holders[0]
    given = at_path(data, path, _MISSING)
    if given is _MISSING:
        return "missing_field", None
    if given is None or given is REPEATED:
        return "no_verdict" if given is None else "ambiguous", None
    value = "off_scale" if isinstance(given, list | dict) else read_value(as_text(given), criterion)
    return "off_scale" if value == "no_verdict" else value, data
