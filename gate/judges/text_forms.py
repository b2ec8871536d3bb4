"""Finds the verdict in a reply that is text: on its own, after a marker, between two, or by a pattern."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import filterfalse
from typing import TYPE_CHECKING

from gate.config.criterion import Criterion
from gate.config.scale import Mark
from gate.judges.json_form import is_json_structure
from gate.judges.values import (
    PossibleVerdict,
    Value,
    clauses,
    conflicts,
    is_negated,
    last_verdict,
    letters_beside,
    read_leading_value,
    read_matched_value,
    read_value,
    read_whole_value,
)

if TYPE_CHECKING:
    import regex

_PATTERN_SECONDS = 1
_MOST_MATCHES = 200
_LOOK_AHEAD = 400
_GAP = r"[*_ \t]{0,8}?"
_LIST_ITEM = re.compile(r"[\s*_#]*(\d+)[*_]*[.)][*_]* +\S")


def read_text(text: str, criterion: Criterion, case: Sequence[str]) -> Value:
    """Returns the verdict in the text, or the reason that it has none. `case` holds the cells that were shown."""
    if not criterion.reading.locates_verdict:
        return _unmarked(text, criterion, case)
    try:
        return _marked(text, criterion, case)
    except TimeoutError:
        return "slow_pattern"


def is_only_a_verdict(text: str, criterion: Criterion) -> bool:
    """Whether the text is one verdict, with its marker if it has one, and nothing else."""
    if not criterion.reading.locates_verdict:
        return isinstance(read_value(text, criterion), Mark)
    if criterion.reading.after and isinstance(read_value(text, criterion), Mark):
        return True
    try:
        return [(each.start, each.end) for each in _candidates(text, criterion)] == [(0, len(text.rstrip(".")))]
    except TimeoutError:
        return False


def _marked(text: str, criterion: Criterion, case: Sequence[str]) -> Value:
    found = _candidates(text, criterion)
    if not found:
        # A prompt that ends with the marker is often answered with the verdict alone.
        alone = read_value(text, criterion) if criterion.reading.after else None
        return alone if isinstance(alone, Mark) else "no_verdict"
    value = last_verdict(text, found, case)
    if not isinstance(value, Mark):
        return value
    if is_negated(text, found[-1].start):
        return "negated"
    return "ambiguous" if conflicts(value, _other_reading(text, found, criterion)) else value


def _unmarked(text: str, criterion: Criterion, case: Sequence[str]) -> Value:
    """Reads the whole reply, its first word or its last line. If the last two are both verdicts, they must agree."""
    if (whole := read_whole_value(text, criterion)) != "no_verdict":
        return whole
    if is_json_structure(text):
        return "needs_field"
    lines = text.split("\n")
    first = _opening(text, criterion)
    last = read_value(lines[-1], criterion)
    if last != "no_verdict":
        if isinstance(last, Mark) and conflicts(last, first):
            return "ambiguous"
        return last_verdict(text, [PossibleVerdict(len(text) - len(lines[-1]), len(text), last, bare=True)], case)
    if not isinstance(first, Mark):
        return "off_scale" if first == "no_verdict" and text.isalpha() else first
    # `A: ...` is no verdict when `B: ...` follows, and nor is `No, ...` before `Actually, yes.`
    rest = [lines[0][read_leading_value(text, criterion)[1] :], *filterfalse(_LIST_ITEM.match, lines[1:])]
    others = (read_value(clause, criterion) for line in rest for clause in clauses(line))
    return "ambiguous" if any(isinstance(each, Mark) and conflicts(first, each) for each in others) else first


def _opening(text: str, criterion: Criterion) -> Value:
    """Returns the verdict that the text opens with. The `1.` of a numbered list is none."""
    value, _ = read_leading_value(text, criterion)
    item = _LIST_ITEM.match(text)
    if value == "no_verdict" or not item or item[1] != "1":
        return value
    is_list = any(item and item[1] == "2" for item in map(_LIST_ITEM.match, text.split("\n")))
    return "no_verdict" if is_list else "ambiguous"


def _other_reading(text: str, found: Sequence[PossibleVerdict], criterion: Criterion) -> Value:
    """Returns what a person could take for the verdict in place of the last candidate."""
    if found[-1].bare:
        # `Yes, it has no errors.`
        opening = _opening(text, criterion)
        return opening if isinstance(opening, Mark) or opening == "negated" else "no_verdict"
    if criterion.reading.pattern and "*" in text:
        # The pattern matches a draft's `Score: 2`, and misses the final `Score: **4**`.
        plain = _candidates(text.replace("*", ""), criterion)
        return plain[-1].value if plain else "no_verdict"
    return "no_verdict"


def _candidates(text: str, criterion: Criterion) -> list[PossibleVerdict]:
    reading = criterion.reading
    if reading.after:
        return [_after(text, each, criterion) for each in list(_marker(reading.after).finditer(text))[-_MOST_MATCHES:]]
    if reading.between:
        return [_between(each, criterion) for each in list(_pair(*reading.between).finditer(text))[-_MOST_MATCHES:]]
    return _by_pattern(text, reading.pattern or "", criterion)


def _after(text: str, marker: re.Match[str], criterion: Criterion) -> PossibleVerdict:
    rest = text[marker.end() : marker.end() + _LOOK_AHEAD]
    rest = re.sub(r"\A[*_ ]*:", lambda colon: " " * len(colon[0]), rest)  # `[RESULT]: 4`
    value, length = read_leading_value(rest, criterion)
    if "\n" in rest[:length]:
        value = _opening(rest, criterion)
    return PossibleVerdict(marker.start(), marker.end() + length, _expected(value, rest))


def _between(pair: re.Match[str], criterion: Criterion) -> PossibleVerdict:
    inside = pair["inside"] if pair["closing"] else ""
    value = _unmarked(inside.strip(), criterion, ())
    if value == "needs_field":
        value = "no_verdict"
    return PossibleVerdict(pair.start(), pair.end(), _expected(value, inside))


def _by_pattern(text: str, pattern: str, criterion: Criterion) -> list[PossibleVerdict]:
    found = []
    matches = _matches(pattern, text)
    for match in matches:
        caught = match[1] or ""
        value = read_matched_value(text, *match.span(1), criterion) if caught else "no_verdict"
        if match is matches[-1] and isinstance(value, Mark) and _may_be_negated(text, match.span(1), pattern):
            value = "negated"
        bare = not match[0].replace(caught, "", 1).strip(" \t\r\n*_`\"'.,:;!)]}")
        found.append(PossibleVerdict(match.start(), match.end(), _expected(value, caught), bare))
    return found


def _matches(pattern: str, text: str) -> list["regex.Match[str]"]:
    import regex  # Slow to import, and most judges have no pattern.

    return list(regex.finditer(pattern, text, timeout=_PATTERN_SECONDS))[-_MOST_MATCHES:]


def _may_be_negated(text: str, span: tuple[int, int], pattern: str) -> bool:
    """Whether the verdict has a word beside it that the pattern does not ask for. That may be any language's `not`."""
    for position in letters_beside(text, *span):
        # The pattern asks for the word only if it stops matching once the word is misspelled.
        wrong = "q" if text[position] in "xX" else "x"
        altered = text[:position] + wrong + text[position + 1 :]
        if any(match.span(1) == span for match in _matches(pattern, altered)):
            return True
    return False


def _expected(value: Value, text: str) -> Value:
    """Returns `off_scale` for words that are no value, since they stand where a verdict is expected."""
    return "off_scale" if value == "no_verdict" and any(map(str.isalnum, text)) else value


@lru_cache(256)
def _marker(marker: str) -> re.Pattern[str]:
    """Matches the marker in any letter case, with emphasis or spaces between its parts, or as a heading."""
    parts = re.findall(r"\w+|\S", marker)
    *name, last = ("[:\uff1a]" if part == ":" else re.escape(part) for part in parts)
    start = "(?<![a-z0-9])" if parts[0].isascii() and parts[0].isalnum() else ""
    end = "(?![a-z])" if parts[-1].isascii() and parts[-1].isalpha() else ""
    forms = [start + _GAP.join([*name, last]) + end]
    if name and parts[-1] == ":":
        forms.append(rf"^[#*][#* ]{{1,8}}(?:final )?{_GAP.join(name)}[* \r]*$")
    return re.compile("|".join(forms), re.IGNORECASE | re.MULTILINE)


@lru_cache(256)
def _pair(opening: str, closing: str) -> re.Pattern[str]:
    """Matches a pair of markers, or one that is never closed, so that an earlier pair is not taken for the last."""
    opening, closing = re.escape(opening.strip()), re.escape(closing.strip())
    return re.compile(
        rf"{opening}(?P<inside>.*?)(?:(?P<closing>{closing})|(?={opening})|\Z)", re.IGNORECASE | re.DOTALL
    )
