"""Which column holds each person's labels."""

import re
from collections.abc import Mapping

from gate.errors import InputError
from gate.tables import Table
from gate.text import listed, normalise_column, quoted

Columns = Mapping[str, tuple[str, ...]]

_NAME = re.compile(r"\w[\w .@-]{0,39}")


def annotator_column(criterion: str, annotator: str) -> str:
    return normalise_column(f"{criterion}_by_{annotator}")


def own_columns(configured: Columns, annotator: str | None) -> dict[str, str]:
    """Each criterion's column for this annotator. `configured` is what `check` reads."""
    if annotator is not None and not _NAME.fullmatch(annotator.strip()):
        raise InputError(f"--annotator {quoted(annotator)}: use up to 40 letters, digits, spaces, `.`, `-` or `_`.")
    own = {criterion: _own_column(criterion, group, annotator) for criterion, group in configured.items()}
    if len(set(own.values())) < len(own):
        raise InputError("Two criteria share a label column, so one label would replace the other. Change `labels`.")
    return own


def _own_column(criterion: str, group: tuple[str, ...], annotator: str | None) -> str:
    if annotator is None:
        if len(group) > 1:
            raise InputError(
                f"Several people label {quoted(criterion)}, in {listed(group)}. Say who you are with --annotator NAME."
            )
        if person := _person(criterion, group[0]):
            raise InputError(
                f"The labels for {quoted(criterion)} are those of {quoted(person)}. "
                "Say who you are with --annotator NAME."
            )
        return group[0]
    name, stem = normalise_column(annotator), normalise_column(criterion)
    forms = {name, *(form for gap in "_-. " for form in (stem + gap + name, name + gap + stem))}
    return next((column for column in group if column in forms), annotator_column(criterion, name))


def _person(criterion: str, column: str) -> str | None:
    prefix = annotator_column(criterion, "")
    return column.removeprefix(prefix) if column.startswith(prefix) else None


def columns_to_count(configured: Columns, own: Mapping[str, str], table: Table) -> Columns | None:
    """What `labels` must say for `check` to count every annotator, or None if it counts this one already."""
    if all(own[criterion] in group for criterion, group in configured.items()):
        return None
    needed = {}
    for criterion, group in configured.items():
        others = (column for column in table.columns if _person(criterion, column))
        used = (column for column in (*group, *others) if any(row.cells.get(column, "").strip() for row in table.rows))
        needed[criterion] = tuple(dict.fromkeys([*used, own[criterion]]))
    return needed
