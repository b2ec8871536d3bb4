"""Reads a judge's reply. Where two readings are possible it takes neither, and names the cause."""

from collections.abc import Mapping, Sequence

from gate.config.criterion import Criterion
from gate.config.judge import Judge
from gate.config.scale import Mark
from gate.judges.evidence import read_evidence
from gate.judges.json_form import as_text, at_path, read_json
from gate.judges.text_forms import is_only_a_verdict, read_text
from gate.judges.thinking import final_texts
from gate.judges.verdict import Cause, ParsedReply
from gate.llm.reply import Reply
from gate.text import normalise_text


def parse_reply(
    reply: Reply, judge: Judge, criterion: Criterion, row: Mapping[str, str], *, one_word: bool = False
) -> ParsedReply:
    """`row` is the case as the request showed it. With `one_word`, the token limit allows only the verdict."""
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


def _parse(text: str, criterion: Criterion, shown: Mapping[str, str]) -> ParsedReply:
    reading, case = criterion.reading, list(shown.values())
    value, data = read_json(text, criterion, case) if reading.field else (read_text(text, criterion, case), None)
    mark, cause = (value, None) if isinstance(value, Mark) else (None, value)
    evidence = read_evidence(at_path(data, reading.evidence), shown, reading.quote_from)
    reasoning, note = at_path(data, "reasoning", text), at_path(data, reading.note)
    return ParsedReply(mark, cause, as_text(reasoning), as_text(note), evidence)


def _stops_at_its_verdict(text: str, criterion: Criterion) -> bool:
    """A judge run with `max_tokens: 1` always ends at the limit, by design."""
    if criterion.reading.field or criterion.scale.range or not is_only_a_verdict(text, criterion):
        return False
    return not _may_continue(text, criterion.reading.allowed)


def _may_continue(text: str, levels: Sequence[str]) -> bool:
    """Whether the text ends with a level that a longer one starts with, as `1` does `10`."""
    ending, names = normalise_text(text), [normalise_text(level) for level in levels]
    given = max((name for name in names if ending.endswith(name)), key=len, default=None)
    return given is not None and any(name != given and name.startswith(given) for name in names)


def _unreadable(cause: Cause, text: str) -> ParsedReply:
    return ParsedReply(None, cause, as_text(text))
