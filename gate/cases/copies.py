"""Tells which cases are copies of one another."""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

from gate.cases.case import Case, content_digest, likeness, visible_text
from gate.config.judge import Judge
from gate.config.scale import Mark, other_slot

# Two models often give one short answer with and without a full stop. More such copies than this are padding.
_MOST_PUNCTUATION_COPIES = 0.05


class CopyKeys(NamedTuple):
    """The digests that a case shares with its copies, each with whether its pair was swapped to reach it.

    `exact` copies differ only in id and the order of a pair, `near` ones also in letter case, spacing and invisible
    characters, and `loose` ones also in closing punctuation.
    """

    exact: tuple[str, bool]
    near: tuple[str, bool]
    loose: tuple[str, bool]


def copy_keys(cases: Collection[Case], judge: Judge) -> dict[str, CopyKeys]:
    """By each case's key."""
    distinct = {case.key: case for case in cases}
    loose = {key: likeness(case, judge) for key, case in distinct.items()}
    sharing = Counter(digest for digest, _ in loose.values())
    return {
        key: CopyKeys(loose[key], loose[key], loose[key])
        if sharing[loose[key][0]] == 1
        else CopyKeys(content_digest(case, judge, str), content_digest(case, judge, visible_text), loose[key])
        for key, case in distinct.items()
    }


def originals(keys: Sequence[CopyKeys], labels: Sequence[Mark | None]) -> list[int]:
    """The indexes of the cases that repeat no earlier one."""
    near, loose = _firsts([each.near for each in keys], labels), _firsts([each.loose for each in keys], labels)
    return loose if len(near) - len(loose) > _MOST_PUNCTUATION_COPIES * len(near) else near


def _firsts(keys: Sequence[tuple[str, bool]], labels: Sequence[Mark | None]) -> list[int]:
    first: dict[object, int] = {}
    for index, ((digest, swapped), label) in enumerate(zip(keys, labels, strict=True)):
        # Copies with different labels are different cases: the spacing may be what is judged.
        first.setdefault((digest, label and (other_slot(label) if swapped else label).level), index)
    return list(first.values())
