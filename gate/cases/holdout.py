"""Which cases are held out: decided by a hash, so that it depends on no label and on no order of rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from gate.cases.case import Case, content_columns, digest
from gate.cases.columns import with_columns
from gate.cases.copies import CopyKeys, comparable_text
from gate.config.judge import Judge
from gate.config.project import AS_STORED, Layout
from gate.errors import InputError
from gate.tables import Table
from gate.text import quoted


@dataclass(frozen=True)
class Holdout:
    """The share of cases that is set aside, and how they are drawn.

    `hashed` holds the columns or paths, as the file names them, whose text decides a case's side.
    Two holdouts with the same `hashed` are the same draw: the larger share holds all the cases of the smaller.
    `shows_text` is false where those are a group or an id, which no case may leave blank.
    """

    share: float
    group: str | None
    hashed: tuple[str, ...]
    shows_text: bool

    @staticmethod
    def of(share: float, group: str | None, judge: Judge, layout: Layout) -> "Holdout":
        """Returns the holdout that is drawn by the group, or else by the shown text, or else by the id."""
        if judge.shown and not group:
            return Holdout(share, group, tuple(sorted(map(layout.source, content_columns(judge)))), shows_text=True)
        return Holdout(share, group, (layout.source(group or "id"),), shows_text=False)

    def holds(self, texts: Sequence[str]) -> bool:
        """Whether the case with these texts in `hashed` is held out. Their order makes no difference."""
        # Changing this hash would redraw every user's holdout.
        drawn = digest(["holdout", *sorted(map(comparable_text, texts))])
        return int(drawn[:8], 16) < self.share * 2**32


def with_sides(holdout: Holdout, stored: Table, cases: Sequence[Case], copies: Mapping[str, CopyKeys]) -> list[Case]:
    """Returns the cases, one for each row of `stored`, with `held_out` set on those that are."""
    named = with_columns(stored, holdout.hashed, AS_STORED)
    named.require(dict.fromkeys(holdout.hashed, "by which `holdout` divides the cases (see `group`)"))
    # Copies may be in different groups. Once one of them can be learnt from, none is unseen.
    seen = set()
    for row, case in zip(named.table.rows, cases, strict=True):
        texts = [row.cells.get(column, "") for column in holdout.hashed]
        if not holdout.shows_text and not texts[0].strip():
            raise InputError(
                f"{stored.place(row)}: {quoted(holdout.hashed[0])} is blank, and `holdout` divides the cases by it. "
                "Fill it in.",
                code="missing_value",
            )
        if not holdout.holds(texts):
            seen.add(copies[case.key].loose[0])
    return [case if copies[case.key].loose[0] in seen else replace(case, held_out=True) for case in cases]
