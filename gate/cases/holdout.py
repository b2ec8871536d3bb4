"""Which cases are held out: decided by a hash, so that it depends on no label and on no order of rows."""

from collections.abc import Sequence
from dataclasses import dataclass

from gate.cases.case import comparable_text, content_columns, digest
from gate.cases.columns import with_columns
from gate.config.judge import Judge
from gate.config.project import AS_STORED, Layout
from gate.errors import InputError
from gate.tables import Table
from gate.text import quoted


@dataclass(frozen=True)
class Holdout:
    """`hashed` holds the columns or paths, as the file names them, whose text decides a case's side.

    Two holdouts with the same `hashed` are the same draw: the larger share holds all the cases of the smaller.
    `shows_text` is false where those are a group or an id, which no case may leave blank.
    """

    share: float
    group: str | None
    hashed: tuple[str, ...]
    shows_text: bool

    @staticmethod
    def of(share: float, group: str | None, judge: Judge, layout: Layout) -> "Holdout":
        names = (group,) if group else content_columns(judge) or ("id",)
        return Holdout(share, group, tuple(sorted(map(layout.source, names))), not group and bool(judge.shown))

    def holds(self, texts: Sequence[str]) -> bool:
        """Whether the case with these texts in `hashed` is held out. Their order makes no difference."""
        # Changing this hash would redraw every user's holdout.
        drawn = digest(["holdout", *sorted(map(comparable_text, texts))])
        return int(drawn[:8], 16) < self.share * 2**32


def held_out(holdout: Holdout, stored: Table, likenesses: Sequence[str]) -> list[bool]:
    """Whether each row is held out. `likenesses` has a digest for each row, which its near copies share."""
    named = with_columns(stored, holdout.hashed, AS_STORED)
    named.require(dict.fromkeys(holdout.hashed, "by which `holdout` divides the cases (see `group`)"))
    held = []
    for row in named.table.rows:
        texts = [row.cells.get(column, "") for column in holdout.hashed]
        if not holdout.shows_text and not texts[0].strip():
            raise InputError(
                f"{stored.place(row)}: {quoted(holdout.hashed[0])} is blank, and `holdout` divides the cases by it. "
                "Fill it in.",
                code="missing_value",
            )
        held.append(holdout.holds(texts))
    # Copies may be in different groups. Once one of them can be learnt from, none is unseen.
    seen = {likeness for likeness, is_held in zip(likenesses, held, strict=True) if not is_held}
    return [likeness not in seen for likeness in likenesses]
