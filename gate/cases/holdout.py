"""Which cases are held out. A hash of a case's id or group decides, so no prompt, label or order of rows does."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from gate.cases.case import Case, content_columns, digest
from gate.cases.columns import NamedTable, with_columns
from gate.cases.copies import CopyKeys, comparable_text
from gate.config.judge import Judge
from gate.config.project import AS_STORED, Project
from gate.config.yaml import as_yaml
from gate.errors import InputError
from gate.tables import Table
from gate.text import listed


@dataclass(frozen=True)
class Holdout:
    """The share of cases that is set aside, and the columns or paths, as the file names them, that decide their side.

    Two holdouts with the same `hashed` are the same draw: the larger share holds all the cases of the smaller.
    """

    share: float
    hashed: tuple[str, ...]
    has_group: bool = field(default=True, compare=False)

    def holds(self, row: Mapping[str, str]) -> bool:
        # Changing this hash would redraw every user's holdout.
        drawn = digest(["holdout", *sorted(comparable_text(row.get(column, "")) for column in self.hashed)])
        return int(drawn[:8], 16) < self.share * 2**32


def holdout_of(project: Project, name: str) -> Holdout | None:
    """Returns a judge's own holdout, without loading the judge or its cases."""
    share = project.entry(name).holdout
    hashed = map(project.layout(name).source, project.group(name) or ["id"])
    return Holdout(share, tuple(sorted(hashed)), bool(project.group(name))) if share else None


def holdouts_on(project: Project, cases_file: str) -> set[Holdout]:
    """Returns the holdouts of all the judges that read a cases file, in this config and in its `others`."""
    found = {holdout_of(project, name) for name in project.judges_reading(cases_file)}
    for other in project.others:
        for name, entry in other.config.judges.items():
            with suppress(InputError):  # A broken judge must not block another config.
                if entry.holdout and _is_same_file(project, cases_file, other, other.path(entry.cases)):
                    found.add(holdout_of(other, name))
    return set(filter(None, found))


def _is_same_file(project: Project, path: str, other: Project, other_path: str) -> bool:
    """Tells whether two configs name one file: by its path, through a symlink, or after a move or a copy."""
    if path == other_path:
        return True
    version = project.tree.version(path)
    return version is not None and version in (project.tree.version(other_path), other.tree.version(other_path))


def held_out_keys(
    holdout: Holdout, named: NamedTable, cases: Sequence[Case], copies: Mapping[str, CopyKeys], judge: Judge
) -> set[str]:
    """Returns the keys of the cases that the judge's own holdout sets aside. Copies are all on one side."""
    hashed = with_columns(named.stored, holdout.hashed, AS_STORED)
    if not holdout.has_group and named.stored.rows and holdout.hashed[0] not in hashed.table.columns:
        shown = list(content_columns(judge)) or "COLUMN"
        raise InputError(
            f"{named.stored.path}: the cases have no ids, by which `holdout` divides them. Add an `id` column, or "
            f"divide them by their text: add `group: {as_yaml(shown)}` to the judge, and do not change it later.",
            code="missing_id",
        )
    hashed.require(dict.fromkeys(holdout.hashed, "by which `holdout` divides the cases (see `group`)"))
    rows = hashed.table.rows
    for row in rows:
        if not any(row.cells.get(column, "").strip() for column in holdout.hashed):
            raise InputError(
                f"{named.stored.place(row)}: {listed(holdout.hashed)} is blank, and `holdout` divides the cases by it. "
                "Fill it in.",
                code="missing_value",
            )
    # Once one copy of a case can be learnt from, none is unseen.
    seen = {copies[case.key].loose[0] for case, row in zip(cases, rows, strict=True) if not holdout.holds(row.cells)}
    return {case.key for case in cases if copies[case.key].loose[0] not in seen}


def keys_held_by_others(
    holdouts: Collection[Holdout], named: NamedTable, cases: Sequence[Case], copies: Mapping[str, CopyKeys]
) -> set[str]:
    """Returns the keys of the cases that one of these holdouts sets aside, and of their copies."""
    held = set()
    for holdout in holdouts:
        for case, is_held in zip(cases, _may_hold(holdout, named.stored), strict=True):
            if is_held:
                held.add(copies[case.key].loose[0])
    return {case.key for case in cases if copies[case.key].loose[0] in held} if held else set()


def _may_hold(holdout: Holdout, stored: Table) -> list[bool]:
    """Tells for each row whether the holdout sets it aside, or cannot read it."""
    try:
        rows = with_columns(stored, holdout.hashed, AS_STORED).table.rows
    except InputError:  # The holdout's own judge reports it. It must not block another.
        if len(stored.rows) == 1:
            return [True]
        return [_may_hold(holdout, replace(stored, rows=[row]))[0] for row in stored.rows]
    return [holdout.holds(row.cells) for row in rows]
