"""Which cases are copies of one another, so that each counts once."""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

from gate.cases.case import (
    Case,
    bare_verdict_columns,
    comparable_text,
    content_columns,
    content_digest,
    likeness,
    visible_text,
)
from gate.config.judge import Judge
from gate.config.scale import Mark, other_slot
from gate.errors import InputError
from gate.text import listed, quoted

# Two models often give one short answer with and without a full stop. More such copies than this are padding.
_MOST_PUNCTUATION_COPIES = 0.05
_ASCII_NOT_ALPHANUMERIC = bytes(code for code in range(128) if not chr(code).isalnum())


class CopyKeys(NamedTuple):
    """The digests that a case shares with its copies, each with whether its pair was swapped to reach it.

    `exact` copies differ only in id and the order of a pair, `near` ones also in letter case, spacing and invisible
    characters, and `loose` ones also in closing punctuation.
    """

    exact: tuple[str, bool]
    near: tuple[str, bool]
    loose: tuple[str, bool]


def copy_keys(cases: Collection[Case], judge: Judge) -> dict[str, CopyKeys]:
    """Returns the digests by which each case's copies are found, by the case's key."""
    distinct = {case.key: case for case in cases}
    columns = content_columns(judge)
    # Digests of normalised text are slow, and most cases need none: the rough hash shows that they have no copy.
    hashes = [_rough_hash(case, columns) for case in distinct.values()]
    sharing = Counter(hashes)
    keys = {}
    for case, rough in zip(distinct.values(), hashes, strict=True):
        if columns and sharing[rough] > 1:
            exact = content_digest(case, judge, str)
            keys[case.key] = CopyKeys(exact, content_digest(case, judge, visible_text), likeness(case, judge))
        else:
            own = (case.key, False)
            keys[case.key] = CopyKeys(own, own, own)
    return keys


def originals(keys: Sequence[CopyKeys], labels: Sequence[Mark | None]) -> list[int]:
    """Returns the indexes of the cases that repeat no earlier one."""
    near = _firsts([each.near for each in keys], labels)
    loose = _firsts([each.loose for each in keys], labels)
    return loose if len(near) - len(loose) > _MOST_PUNCTUATION_COPIES * len(near) else near


def check_same_verdict(path: str, judge: Judge, criterion: str, copies: Sequence[Case]) -> None:
    """Refuses copies of one case whose recorded verdicts differ, since the order of the rows would decide kappa."""
    for column in bare_verdict_columns(judge, criterion):
        id_by_level = {}
        for case in copies:
            mark = judge.criteria[criterion].mark(case.row.get(column, ""))
            id_by_level[mark.level if mark else None] = case.id
        if len(id_by_level) > 1:
            raise InputError(
                f"{path}: the cases {listed(id_by_level.values())} have the same text under `show`, so they "
                f"count as one case, yet their verdicts in {quoted(column)} differ. Add the column that tells them "
                "apart to `show`, keep only one of them, or remove `show` to count every row.",
                code="conflicting_verdicts",
            )


def _rough_hash(case: Case, columns: Sequence[str]) -> int:
    """Returns a number that all copies of a case share, and few other cases do. It holds only in this process."""
    total = 0
    for column in columns:
        text = case.row[column]
        # In ASCII, `comparable_text` changes only letter case and characters that are dropped here anyway.
        if not text.isascii():
            text = comparable_text(text)
        total += hash(text.encode().translate(None, _ASCII_NOT_ALPHANUMERIC).lower())
    return total


def _firsts(keys: Sequence[tuple[str, bool]], labels: Sequence[Mark | None]) -> list[int]:
    """Returns the index of the first case with each digest and label."""
    first: dict[tuple[str, int | None], int] = {}
    for index, ((digest, swapped), label) in enumerate(zip(keys, labels, strict=True)):
        if label and swapped:
            label = other_slot(label)
        # Copies with different labels are different cases: the spacing may be what is judged.
        first.setdefault((digest, label.level if label else None), index)
    return list(first.values())
