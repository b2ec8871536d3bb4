"""Which cases are copies of one another, so that each counts once."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from gate.cases.case import Case, content_columns, digest
from gate.config.judge import Judge
from gate.config.scale import Mark, other_slot
from gate.text import normalise_text

# Control and format characters, variation selectors and fillers.
_INVISIBLE = re.compile(
    r"[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u202a-\u202e"
    r"\u2060-\u206f\u2800\u3164\ufe00-\ufe0f\uffa0\ufff9-\ufffb\U0001d173-\U0001d17a\U000e0000-\U000e0fff]"
)
_CLOSING_PUNCTUATION = " .,;:!?。、،؟।"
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
            exact = _content_digest(case, judge, str)
            keys[case.key] = CopyKeys(exact, _content_digest(case, judge, _visible_text), likeness(case, judge))
        else:
            own = (case.key, False)
            keys[case.key] = CopyKeys(own, own, own)
    return keys


def originals(keys: Sequence[CopyKeys], labels: Sequence[Mark | None]) -> list[int]:
    """Returns the indexes of the cases that repeat no earlier one."""
    near = _firsts([each.near for each in keys], labels)
    loose = _firsts([each.loose for each in keys], labels)
    return loose if len(near) - len(loose) > _MOST_PUNCTUATION_COPIES * len(near) else near


def likeness(case: Case, judge: Judge) -> tuple[str, bool]:
    """Returns the digest that all copies of a case share, however loose, and whether its pair was swapped."""
    return _content_digest(case, judge, comparable_text)


def comparable_text(text: str) -> str:
    """Returns `_visible_text` without its closing punctuation."""
    return _visible_text(text).rstrip(_CLOSING_PUNCTUATION)


def _visible_text(text: str) -> str:
    """Returns a form in which letter case, spacing and invisible characters make no difference."""
    plain = normalise_text(text)
    if plain.isascii() and plain.isprintable():
        return plain
    return normalise_text(_INVISIBLE.sub("", plain))


def _content_digest(case: Case, judge: Judge, form: Callable[[str], str]) -> tuple[str, bool]:
    """Returns a digest of the shown text in this form, with a pair sorted, and whether that swapped the pair."""
    if not judge.shown:
        return case.key, False
    texts = {column: form(case.row[column]) for column in content_columns(judge)}
    swapped = False
    if judge.compare:
        first, second = judge.compare
        swapped = texts[first] > texts[second]
        texts[first], texts[second] = sorted((texts[first], texts[second]))
    return digest(texts.values()), swapped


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
    for index, ((key, swapped), label) in enumerate(zip(keys, labels, strict=True)):
        if label and swapped:
            label = other_slot(label)
        # Copies with different labels are different cases: the spacing may be what is judged.
        first.setdefault((key, label.level if label else None), index)
    return list(first.values())
