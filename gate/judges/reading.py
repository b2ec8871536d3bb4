"""Reads a judge's reply, after its thinking. Where two readings are possible it takes neither, and names the cause."""

import re
from collections.abc import Mapping, Sequence

from gate.config.criterion import Criterion
from gate.config.judge import Judge
from gate.config.scale import Mark
from gate.judges.json_form import at_path, json_values, read_json
from gate.judges.quotes import as_text, read_evidence
from gate.judges.text_forms import is_only_a_verdict, read_text
from gate.judges.values import occurs_in
from gate.judges.verdict import Cause, ParsedReply
from gate.llm.request import Reply
from gate.text import normalise_text, visible

_NAME = "(?:think|thinking)"
_TAG = re.compile(rf"<(/?){_NAME}>|\[(/?){_NAME}\]", re.IGNORECASE)
_FENCED = re.compile(r"```\w*\s(.*)```", re.DOTALL)


def parse_reply(
    reply: Reply, judge: Judge, criterion: Criterion, row: Mapping[str, str], *, one_word: bool = False
) -> ParsedReply:
    """Reads a reply to the case that `row` showed. With `one_word`, the token limit allows only the verdict."""
    if reply.ending != "stop" and reply.ending != "length":
        return _unreadable(reply.ending, reply.text)
    shown = {column: row[column] for column in judge.shown}
    text, *other_readings = final_texts(reply.text, list(shown.values()))
    if reply.ending == "length" and not (one_word and _stops_at_its_verdict(text, criterion)):
        return _unreadable("cut_off", reply.text)
    if not text:
        return _unreadable("reasoning_only" if normalise_text(reply.text) else "empty", reply.text)
    parsed = _parse(text, criterion, shown)
    if any(_parse(other, criterion, shown).mark != parsed.mark for other in other_readings):
        return _unreadable("ambiguous", reply.text)
    return parsed


def parse_cell(row: Mapping[str, str], column: str, judge: Judge, criterion: Criterion) -> ParsedReply:
    """Reads a reply that was recorded in a column of the case."""
    parsed = parse_reply(Reply(row.get(column, "")), judge, criterion, row)
    return ParsedReply(None, "blank") if parsed.cause == "empty" else parsed


def final_texts(reply: str, case: Sequence[str]) -> list[str]:
    """Returns what the judge said outside its thinking: two readings, if a tag may or may not be the judge's."""
    text = visible(reply).strip()
    kept, position, opened = "", 0, None
    stray, after_stray = None, 0
    for tag in _tags(text):
        if not (tag[1] or tag[2]):
            opened = opened or tag
            continue
        if opened:
            kept += text[position : opened.start()] + "\n"
        else:
            # Some servers put the opening tag in the prompt, so all before this tag is thinking.
            kept += text[position : tag.end()] + "\n"
            stray, after_stray = tag[0], len(kept)
        position, opened = tag.end(), None
    end = opened.start() if opened else len(text)
    readings = [kept[after_stray:] + text[position:end]]
    if (opened and readings[0].strip()) or (stray and occurs_in(stray, case)):
        readings.append(kept + text[position:])
    return [_without_fence(each.strip()) for each in readings]


def _parse(text: str, criterion: Criterion, shown: Mapping[str, str]) -> ParsedReply:
    reading = criterion.reading
    case = list(shown.values())
    if reading.field:
        value, data = read_json(text, criterion, case)
    else:
        value, data = read_text(text, criterion, case), None
    mark, cause = (value, None) if isinstance(value, Mark) else (None, value)
    reasoning = as_text(at_path(data, "reasoning", text))
    evidence = read_evidence(at_path(data, reading.evidence), shown, reading.quote_from)
    return ParsedReply(mark, cause, reasoning, as_text(at_path(data, reading.note)), evidence)


def _stops_at_its_verdict(text: str, criterion: Criterion) -> bool:
    """Whether a reply that ended at the token limit is a whole verdict, as with `max_tokens: 1`."""
    if criterion.reading.field or criterion.scale.range or not is_only_a_verdict(text, criterion):
        return False
    ending = normalise_text(text)
    names = [normalise_text(level) for level in criterion.reading.allowed]
    given = max((name for name in names if ending.endswith(name)), key=len, default=None)
    # A level that a longer one starts with, as `1` does `10`, may have been cut short.
    return given is None or not any(name != given and name.startswith(given) for name in names)


def _unreadable(cause: Cause, text: str) -> ParsedReply:
    return ParsedReply(None, cause, as_text(text))


def _tags(text: str) -> list[re.Match[str]]:
    """Returns the thinking tags, without those that the judge only mentions: in quotation marks or inside JSON."""
    if "think" not in text.lower():  # Much quicker than the search.
        return []
    tags = [tag for tag in _TAG.finditer(text) if not _is_quoted(text, tag)]
    if not tags:
        return []
    inside: set[int] = set()
    # An unclosed brace in the thinking would hide the JSON after it, so that is searched on its own too.
    for offset in {0, *(tag.end() for tag in tags[:2])}:
        for value in json_values(text[offset:]):
            if value.data is not None:
                inside.update(tag.start() for tag in _TAG.finditer(text, offset + value.start, offset + value.end))
    return [tag for tag in tags if tag.start() not in inside]


def _is_quoted(text: str, tag: re.Match[str]) -> bool:
    return text[tag.start() - 1 : tag.start()] + text[tag.end() : tag.end() + 1] in ("``", '""', "''", "“”")


def _without_fence(text: str) -> str:
    fenced = _FENCED.fullmatch(text)
    return fenced[1].strip() if fenced and "\n```" not in fenced[1].rstrip() else text
