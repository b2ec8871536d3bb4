"""From a reply's text to an opinion. A reply that gives no valid level is never turned into a score."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any

import regex

from gate.config.criterion import Criterion
from gate.config.judge import Judge
from gate.judges.echo import Candidate, is_planted, own_verdict
from gate.judges.quotes import is_found
from gate.judges.verdict import Cause, Evidence, ParsedReply
from gate.llm.reply import Reply
from gate.text import shorten, visible

_DECODER = json.JSONDecoder(strict=False)
_FENCED = re.compile(r"```\w*\s(.*)```", re.DOTALL)
_OBJECT_START = re.compile(r'\{\s*"')
_INSIDE_JSON = re.compile(r'("\s*:|\[|[}"]\s*,)\s*\Z')
_THINKING = re.compile(r"<(think|thinking)>", re.IGNORECASE)
_END_OF_THINKING = re.compile(r"</(?:think|thinking)>", re.IGNORECASE)
_MOST_OBJECTS = 200
_MOST_EVIDENCE = 200
_MOST_TEXT = 20_000
_PATTERN_SECONDS = 1

_compiled = lru_cache(256)(regex.compile)


def parse_reply(
    reply: Reply, judge: Judge, criterion: Criterion, row: Mapping[str, str], *, one_word: bool = False
) -> ParsedReply:
    """`row` is the case as the request showed it. With `one_word`, the token limit allows only the verdict."""
    case = [row[column] for column in judge.shown]
    text = _final_text(reply.text, case)
    if cause := _unfinished(reply, text, criterion, one_word):
        return _unreadable(cause, reply.text)
    if criterion.reading.pattern:
        return _by_pattern(text, criterion, case)
    if criterion.reading.field:
        return _by_field(text, criterion, case, row)
    return _by_form(text, criterion)


def _by_form(text: str, criterion: Criterion) -> ParsedReply:
    reading = criterion.reading
    if reading.after:
        places = [rest.strip().partition("\n")[0] for rest in text.split(reading.after)[1:]][-1:]
    elif reading.between:
        places = [rest.partition(reading.between[1])[0] for rest in text.split(reading.between[0])[1:]][-1:]
    else:
        places = [text, re.split(r"[,.:;!]\s|\n", text)[0], text.rpartition("\n")[2]]
    marks = {mark for place in places if (mark := criterion.mark(place))}
    return ParsedReply(marks.pop(), None, _as_text(text)) if len(marks) == 1 else _unreadable("no_verdict", text)


def _final_text(text: str, case: Sequence[str]) -> str:
    """The reply without its thinking, and without a code fence around the whole."""
    text = visible(text).strip()
    if _THINKING.match(text):
        text = "".join(_END_OF_THINKING.split(text, 1)[1:]).strip()
    elif (end := _END_OF_THINKING.search(text)) and not is_planted(end[0], case):
        text = text[end.end() :].strip()  # Some servers put the opening tag in the prompt.
    fenced = _FENCED.fullmatch(text)
    return fenced[1].strip() if fenced and "\n```" not in fenced[1].rstrip() else text


def _unfinished(reply: Reply, text: str, criterion: Criterion, one_word: bool) -> Cause | None:
    if reply.ending == "length":
        return None if one_word and _stops_at_its_verdict(text, criterion) else "cut_off"
    if reply.ending != "stop":
        return reply.ending
    return None if text else "empty"


def _stops_at_its_verdict(text: str, criterion: Criterion) -> bool:
    """A judge run with `max_tokens: 1` always ends at the limit, by design."""
    if not criterion.reading.pattern:
        return False
    # A number on a range may have lost its last digits.
    whole = [(match.start, match.end) for match in _matches(text, criterion)] == [(0, len(text.rstrip(".")))]
    return whole and not criterion.scale.range


def _matches(text: str, criterion: Criterion) -> list[Candidate]:
    try:
        found = _compiled(criterion.reading.pattern or "").finditer(text, timeout=_PATTERN_SECONDS)
        return [Candidate(match.start(), match.end(), match[1] or "") for match in found]
    except TimeoutError:
        return []


def _by_pattern(text: str, criterion: Criterion, case: Sequence[str]) -> ParsedReply:
    candidates = _matches(text, criterion)
    if not candidates:
        return _unreadable("no_verdict", text)
    own = own_verdict(text, candidates[-_MOST_OBJECTS:], case)
    return _opinion(own.value, criterion, _as_text(text)) if own else _unreadable("echo", text)


def _by_field(text: str, criterion: Criterion, case: Sequence[str], row: Mapping[str, str]) -> ParsedReply:
    reading = criterion.reading
    found = [(source, data) for source, data in _objects(text) if _at(data, reading.field) is not None]
    own = [data for source, data in found if len(source) == len(text) or not is_planted(source, case)]
    if not own:
        return _unreadable("echo" if found else "no_verdict", text)
    data = own[-1]
    evidence = _evidence(_at(data, reading.evidence), [row[column] for column in reading.quote_from])
    reasoning = _as_text(data.get("reasoning", text))
    return _opinion(
        _as_text(_at(data, reading.field)), criterion, reasoning, _as_text(_at(data, reading.note)), evidence
    )


def _objects(text: str) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each outermost JSON object in the text, with its source."""
    position, broken = 0, False
    for _ in range(_MOST_OBJECTS):
        opening = _OBJECT_START.search(text, position)
        if opening is None:
            return
        try:
            data, position = _DECODER.raw_decode(text, opening.start())
        except RecursionError:
            return
        except ValueError:
            position, broken = opening.start() + 1, True
            continue
        # A part of a malformed object is not the judge's verdict.
        if not (broken and _INSIDE_JSON.search(text[max(opening.start() - 80, 0) : opening.start()])):
            yield text[opening.start() : position], data


def _at(data: Any, path: str | None) -> Any:
    if path is None:
        return None
    if path in data:
        return data[path]
    for key in path.split("."):
        if isinstance(data, list) and key.isdecimal() and int(key) < len(data):
            data = data[int(key)]
        else:
            data = data.get(key) if isinstance(data, dict) else None
    return data


def _as_text(value: Any) -> str:
    try:
        text = "" if value is None else value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    except RecursionError:
        return ""
    # JSON can spell half a character, which cannot be printed.
    return shorten(text if text.isascii() else text.encode(errors="replace").decode(), _MOST_TEXT)


def _evidence(value: Any, sources: Sequence[str]) -> tuple[Evidence, ...]:
    items = value if isinstance(value, list) else [] if value is None else [value]
    points = []
    for item in items[:_MOST_EVIDENCE]:
        parts = item if isinstance(item, dict) else {"quote": item}
        claim, quote, stance = (_as_text(parts.get(key)) for key in ("claim", "quote", "stance"))
        stance, found = stance.strip().lower(), is_found(quote, sources)
        points.append(Evidence(claim, quote, stance, None if stance == "absent" and not found else found))
    return tuple(points)


def _opinion(
    value: str, criterion: Criterion, reasoning: str, note: str = "", evidence: tuple[Evidence, ...] = ()
) -> ParsedReply:
    mark = criterion.mark(value)
    return ParsedReply(mark, None if mark else "off_scale", reasoning, note, evidence)


def _unreadable(cause: Cause, text: str) -> ParsedReply:
    return ParsedReply(None, cause, _as_text(text))
