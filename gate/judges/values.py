"""Reads the text where a verdict should be as a place on the scale, unless it may be an echo of the case.

A reply's last verdict that also occurs in the case counts only if it is a sentence of its own and no other
verdict in the reply differs from it. An earlier verdict is never taken in its place.
"""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from gate.cases.label_columns import respellings
from gate.config.criterion import Criterion
from gate.config.scale import Mark, as_number, normalise_level
from gate.judges.quotes import cell_texts
from gate.judges.verdict import Cause
from gate.text import normalise_text

# A place on the scale, or the reason that there is none. `no_verdict` means that the text is no value at all.
Value = Mark | Cause

# No level is longer than this, with its emphasis and denominator.
_LONGEST = 300
_MOST_CLAUSES = 6
_OPENING = " \t\r\n*_`#\"'“‘«「([{"
_CLOSING = " \t\r\n*_`\"'”’»」)]}.!。"
# Emoji, and LaTeX's box.
_DECORATION = re.compile(r"[\u2600-\u27bf\u2b50\ufe0f\U0001f300-\U0001faff]|\$*\\boxed(?=\{)|(?<=\})\$+")

_DIGITS = r"(?:\d+(?:[.,]\d+)*|(?<![\w.])\.\d+)(?:e[-+]?\d+)?"
_NUMBER = rf"(?:(?<![\w-])[-+−–])?{_DIGITS}"
_OUT_OF = rf"[*_` ]*(?:(?P<percent>%)|[,(]? ?(?:/|(?:points? |stars? )?out of|of)[*_` ]*(?P<top>{_DIGITS}))"
_UNIT = re.compile(r"[*_` ]+(?:points?|stars?)\Z")
_SPREAD = rf"(?:[-–]| (?:to|or) ){_DIGITS}"
_QUANTITY = re.compile(rf"(?P<number>{_NUMBER})(?:{_OUT_OF}|(?P<spread>{_SPREAD}))?", re.IGNORECASE)

_NEGATION = r"(?:\b(?:not|non|never|cannot|neither|nor)|n['’]t)[-*_`\"'“ ]+(?:(?:an?|be|quite|very|\w+ly)[*_ ]+){0,2}"
_NEGATION_FIRST = re.compile(_NEGATION)
_NEGATION_LAST = re.compile(rf"{_NEGATION}[*_`\"'“(\[]*\Z", re.IGNORECASE)

_NEVER_NEGATED = re.compile(r"yes|no|[a-z]|.*\d.*")
_BETWEEN_WORDS = r"""(?:[^\S\r\n]|[*_`"'“”„‘’‚«»‹›「」]|</?\w+>)"""  # noqa: RUF001
_GAP_BEFORE = re.compile(rf"-?(?:{_BETWEEN_WORDS}|[(\[])*\Z")
_GAP_AFTER = re.compile(rf"(?:e?s|ed)?+{_BETWEEN_WORDS}*", re.IGNORECASE)
_PLAINLY_STATED = re.compile(r"\b(?:is|are) [*_`\"'“(\[]*\Z", re.IGNORECASE)

_CLAUSE_END = re.compile(
    r"[.,;:!](?=[*_`\"'”’)\]]*(?:\s|\Z))|[。、！；：—|]|，(?!\d)|\s[-–]+\s|\s\(|<[/|]|\s(?:because|since)\s|\Z"  # noqa: RUF001
)
# Words that lead up to a second verdict.
_LEAD_IN = re.compile(
    r"\A\W*(?:or|maybe|perhaps|(?:\w+ )?(?:the|my) (?:final )?(?:answer|verdict|score|rating) (?:is|should be))\b",
    re.IGNORECASE,
)

# For telling a verdict from an echo.
_LOOK_BACK = 200
_LEAD_WORDS = 3
_CLOSING_MARKS = " \t\r\n*_`\"'”’»」)]}.,;:!?。"
_TOKEN = re.compile(r"[a-z0-9]+(?:[.,][0-9]+)*|[^\s*_`\"'“”‘’]")
_QUOTE_MARK = re.compile('["“”`]')
# A sentence may open with a one-word label, as `Rating: [[4]]` does.
_SENTENCE_START = re.compile(
    r"(?:\A|[.!?。]\s|[^:\s] *\r?\n)[\s*_#-]*(?:(?:final|revised|corrected|updated) )?(?:\w+[*_]*:[*_ ]*)?\Z",
    re.IGNORECASE,
)
_MID_CLAUSE = re.compile(r"[^\W_][ *_`\"'“(]*\Z")


class PossibleVerdict(NamedTuple):
    """A stretch of a reply that has the form of a verdict. It is `bare` if it is the value with no marker."""

    start: int
    end: int
    value: Value
    bare: bool = False


def read_value(text: str, criterion: Criterion) -> Value:
    """Returns the value that the whole text spells."""
    text = text.strip()
    if len(text) > _LONGEST:
        return "no_verdict"
    if mark := criterion.mark(text):
        return mark
    plain = normalise_text(text).lstrip(_OPENING).rstrip(_CLOSING)
    if mark := criterion.mark(plain):
        return mark
    if criterion.reading.values and normalise_level(plain) in criterion.reading.no_level:
        return "not_applicable"
    if (undecorated := _DECORATION.sub("", plain)) != plain:
        return read_value(undecorated, criterion)
    if quantity := _QUANTITY.fullmatch(_UNIT.sub("", plain)):
        return _read_quantity(quantity, criterion)
    if (negation := _NEGATION_FIRST.match(plain)) and criterion.mark(plain[negation.end() :]):
        return "negated"
    return "no_verdict"


def read_whole_value(text: str, criterion: Criterion) -> Value:
    """Returns the value of a whole reply or field. There `1`, `0`, `Y` and `N` are read as they are in labels."""
    value = read_value(text, criterion)
    if value not in ("no_verdict", "off_scale") or len(text) > _LONGEST:
        return value
    level = respellings(criterion.reading.values, criterion.scale).get(normalise_level(text))
    return (criterion.mark(level) if level else None) or value


def read_leading_value(text: str, criterion: Criterion) -> tuple[Value, int]:
    """Returns the value that opens the text, set off by punctuation or a line break, and where it ends."""
    start = len(text) - len(text.lstrip(" \t\r\n*_"))
    line = text[start : start + _LONGEST].partition("\n")[0]
    ends = list(islice(_CLAUSE_END.finditer(line), _MOST_CLAUSES))
    # The longest comes first, since a level can hold punctuation, and `1 (out of 5)` is one value.
    for index, end in reversed(list(enumerate(ends))):
        value = read_value(line[: end.start()], criterion)
        if value == "no_verdict":
            continue
        following = line[end.end() : ends[index + 1].start()] if index + 1 < len(ends) else ""
        if isinstance(value, Mark) and conflicts(value, read_value(_LEAD_IN.sub("", following), criterion)):
            value = "ambiguous"  # `3, maybe 4`
        elif end[0] == ":" and normalise_level(following) in ("no", "false") and value != criterion.mark("no"):
            value = "negated"  # `Correct: no`
        return value, start + end.start()
    return "no_verdict", start + len(line)


def read_matched_value(text: str, start: int, end: int, criterion: Criterion) -> Value:
    """Returns the value that a pattern caught in the text, unless what is beside it makes it another."""
    caught = text[start:end]
    value = read_value(caught, criterion)
    if not isinstance(value, Mark):
        return value
    if is_negated(text, start):
        return "negated"
    for quantity in _QUANTITY.finditer(text, max(start - 40, 0), end + 40):
        if quantity.start() < start < quantity.end() or quantity.start() < end < quantity.end():
            is_whole = quantity.start() >= start and as_number(caught) == as_number(quantity["number"])
            return _read_quantity(quantity, criterion) if is_whole else "partial_match"
    before = re.split("[^A-Za-z]", text[max(start - 40, 0) : start])[-1]
    after = re.split("[^A-Za-z]", text[end : end + 40])[0]
    # The `B` of `Both` is no verdict, but the `pass` of `passed` is.
    if caught.isascii() and caught.isalpha() and (before or after.lower() not in ("", "s", "es", "ed")):
        return value if criterion.mark(before + caught + after) == value else "partial_match"
    return value


def last_verdict(reply: str, candidates: Sequence[PossibleVerdict], case: Sequence[str]) -> Value:
    """Returns the last candidate's value; or `echo` if it may be a copy, or `ambiguous` if it may be a mention."""
    last = candidates[-1]
    if not isinstance(last.value, Mark):
        return last.value
    before = _before(reply, last)
    disputed = any(each.value not in (last.value, "no_verdict") for each in candidates)
    if not before.strip() and not disputed:
        return last.value
    verdict = reply[last.start : last.end].rstrip(_CLOSING_MARKS)  # The judge may add these to a copy.
    *outside, quotation = _QUOTE_MARK.split(before.rpartition("\n")[2])
    is_quoted = len(outside) % 2 == 1
    words = before.split()[-_LEAD_WORDS:]
    if len(words) == _LEAD_WORDS and occurs_in(" ".join([*words, verdict]), case):
        return "echo"  # The words that lead up to it are the case's too.
    if last.bare:
        # Almost any case holds a `no` or a `4`, so a bare one is in doubt only inside quotation marks.
        suspect = is_quoted and (disputed or bool(quotation.strip())) and occurs_in(quotation + verdict, case)
    else:
        suspect = (disputed or is_quoted or not _SENTENCE_START.search(before)) and occurs_in(verdict, case)
    if suspect:
        return "echo"
    # `Score: 2. A full answer would earn Score: 5.`
    rivals = (each for each in candidates if isinstance(each.value, Mark) and conflicts(last.value, each.value))
    is_mention = not last.bare and _MID_CLAUSE.search(before) and not _SENTENCE_START.search(before)
    is_overruled = is_mention and any(_SENTENCE_START.search(_before(reply, each)) for each in rivals)
    return "ambiguous" if is_overruled else last.value


def clauses(line: str) -> list[str]:
    """Splits a line at its punctuation, and drops each leading `or`, `maybe` or `the answer is`."""
    return [_LEAD_IN.sub("", clause) for clause in _CLAUSE_END.split(line)]


def is_negated(text: str, position: int) -> bool:
    """Whether a negation comes just before this position."""
    return bool(_NEGATION_LAST.search(text, max(position - 60, 0), position))


def letters_beside(text: str, start: int, end: int) -> list[int]:
    """Returns the position of the nearest letter on each side of a verdict, unless punctuation comes first.

    It returns none where no word could change the verdict: for a number, a letter, yes or no, and straight after `is`.
    """
    reach = max(start - 40, 0)
    if _NEVER_NEGATED.fullmatch(normalise_level(text[start:end])) or _PLAINLY_STATED.search(text, reach, start):
        return []
    before, after = _GAP_BEFORE.search(text, reach, start), _GAP_AFTER.match(text, end)
    assert before and after, "a gap may be empty"
    nearest = [before.start() - 1] if _CLAUSE_END.match(text, end) else [before.start() - 1, after.end()]
    # In Thai and Hindi, many words end in a combining mark.
    return [at for at in nearest if 0 <= at < len(text) and unicodedata.category(text[at])[0] in "LM"]


def conflicts(mark: Mark, other: Value) -> bool:
    """Whether `other` is a value too, and another one. `0.9` and `pass` do not conflict."""
    if not isinstance(other, Mark):
        return other != "no_verdict"
    return other.level != mark.level or len({mark.number, other.number} - {None}) > 1


def occurs_in(text: str, case: Sequence[str]) -> bool:
    """Whether the text is in the case as whole words, whatever its spacing, emphasis and letter case."""
    wanted = _tokens(text)
    return any(wanted in _cell_tokens(cell) for cell in case)


def _read_quantity(quantity: re.Match[str], criterion: Criterion) -> Value:
    if quantity["spread"]:
        return "ambiguous"
    denominator = "100" if quantity["percent"] else quantity["top"]
    if denominator and as_number(denominator) != _top(criterion):
        return "wrong_denominator"
    return criterion.mark(quantity["number"]) or "off_scale"


def _top(criterion: Criterion) -> float | None:
    if criterion.scale.range:
        return criterion.scale.range[1]
    numbers = map(as_number, (*criterion.scale.levels, *criterion.reading.values))
    return max((number for number in numbers if number is not None), default=None)


def _before(reply: str, candidate: PossibleVerdict) -> str:
    return reply[max(candidate.start - _LOOK_BACK, 0) : candidate.start]


def _tokens(text: str) -> str:
    return f" {' '.join(_TOKEN.findall(normalise_text(text)))} "


@lru_cache(64, typed=True)
def _cell_tokens(cell: str) -> str:
    return "".join(map(_tokens, dict.fromkeys([cell, *cell_texts(cell)])))
