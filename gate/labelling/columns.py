"""What a config uses of a case. Nothing else is copied into a cases file, since it may be personal data."""

import json
import re
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from typing import Any

from gate.cases.case import generator_columns
from gate.cases.columns import Location, with_columns
from gate.config.judge import Judge
from gate.config.project import Layout, Project
from gate.tables import Row, Table
from gate.text import normalise_column


def case_columns(project: Project, judge: Judge) -> tuple[str, ...]:
    """Returns all that `check` reads of a case, but its id and labels."""
    entry = project.entry(judge.name)
    extra = map(normalise_column, filter(None, [*(entry.slices or ()), entry.group]))
    return tuple(dict.fromkeys([*judge.shown, *generator_columns(entry.generator), *extra, *judge.verdict_columns]))


def without_unused_parts(cells: Mapping[str, str], names: Sequence[str], layout: Layout) -> dict[str, str]:
    """Returns the cells that the names lead to. A nested one keeps only their values, and what `key=value` reads."""
    (found,) = with_columns(Table("", "row", tuple(cells), [Row(1, cells)]), names, layout).locations
    used = {found.get(name, (name,)) for name in names}
    keys = [key for name in names for key in re.findall(r"([^.=]+)=", layout.source(name))]
    picking = {part for key in keys for part in (key.replace("/", "."), key.partition("/")[0])}
    entered = {location[0] for location in used if location}
    return {column: _pruned(cell, (column,), used, picking) for column, cell in cells.items() if column in entered}


def _pruned(value: Any, at: Location, used: Collection[Location], picking: Collection[str]) -> Any:
    """Returns what is used of the value at this place, or None. A list keeps its length, and so its indexes."""
    if at in used:
        return value
    if isinstance(value, str):
        with suppress(ValueError):
            return type(value)(json.dumps(_pruned(json.loads(value), at, used, picking), ensure_ascii=False))
    if isinstance(value, list):
        return [_pruned(item, (*at, index), used, picking) for index, item in enumerate(value)]
    if not isinstance(value, dict):
        return None
    kept = {}
    for key, item in value.items():
        if normalise_column(key) in picking:
            kept[key] = item
        elif any(location[: len(at) + 1] == (*at, key) for location in used):
            kept[key] = _pruned(item, (*at, key), used, picking)
    return kept
