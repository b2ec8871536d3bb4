"""Takes a model's thinking, and a code fence around the rest, out of its reply."""

import re
from collections.abc import Sequence

from gate.judges.echo import occurs_in
from gate.judges.json_values import json_values
from gate.text import visible

_NAME = "(?:think|thinking)"
_TAG = re.compile(rf"<(/?){_NAME}>|\[(/?){_NAME}\]", re.IGNORECASE)
_FENCED = re.compile(r"```\w*\s(.*)```", re.DOTALL)


def final_texts(reply: str, case: Sequence[str]) -> list[str]:
    """What the judge said outside its thinking. There are two readings where a tag may or may not be the judge's."""
    text = visible(reply).strip()
    kept, position, opened = "", 0, None
    stray, after_stray = None, 0
    for tag in _tags(text):
        if not (tag[1] or tag[2]):
            opened = opened or tag
            continue
        kept += text[position : opened.start() if opened else tag.end()] + "\n"
        if not opened:
            # Some servers put the opening tag in the prompt, so all before this tag is thinking.
            stray, after_stray = tag[0], len(kept)
        position, opened = tag.end(), None
    whole = kept + text[position:]
    readings = [(kept + text[position : opened.start() if opened else None])[after_stray:]]
    if (opened and readings[0].strip()) or (stray and occurs_in(stray, case)):
        readings.append(whole)
    return [_without_fence(each.strip()) for each in readings]


def _tags(text: str) -> list[re.Match[str]]:
    """The thinking tags, without those that the judge only mentions: in quotation marks or inside JSON."""
    tags = [tag for tag in _TAG.finditer(text) if not _is_quoted(text, tag)]
    inside: set[int] = set()
    # An unclosed brace in the thinking would hide the JSON after it, so that is searched on its own too.
    for offset in {0, *(tag.end() for tag in tags[:2])} if tags else ():
        for value in json_values(text[offset:]):
            if value.data is not None:
                inside.update(tag.start() for tag in _TAG.finditer(text, offset + value.start, offset + value.end))
    return [tag for tag in tags if tag.start() not in inside]


def _is_quoted(text: str, tag: re.Match[str]) -> bool:
    return text[tag.start() - 1 : tag.start()] + text[tag.end() : tag.end() + 1] in ("``", '""', "''", "“”")


def _without_fence(text: str) -> str:
    fenced = _FENCED.fullmatch(text)
    return fenced[1].strip() if fenced and "\n```" not in fenced[1].rstrip() else text
