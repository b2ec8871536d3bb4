"""A first guess at how to read a prompt's replies, from the common ways to ask for a verdict."""

import re
from dataclasses import dataclass

from gate.init.columns import is_remark
from gate.init.levels import OPPOSITES

_NUMBERS = re.compile(
    r"\b([01])(?:\.0)?(?: \([\w ]+\))? ?(?:to|and|-|–) ?(1|[3-5]|7|10|100)(?:\.0)?\b"
    r"(?!\.\d| (?:sentence|word|line|paragraph))"
)
_ASKS_FOR_JSON = re.compile(r'(?i)\{\s*"\w+"\s*:|\b(?:return|reply|respond|output|answer)\b[\w ,]{0,30}\bjson\b')
_VERDICT_KEYS = ("score", "verdict", "rating", "grade", "label", "result", "pass", "winner")
_TAG = re.compile(r"<(\w+)>")
_TAG_AROUND_PLACEHOLDER = re.compile(r"<(\w+)>\s*\{+[^{}]*\}+\s*</\1>")
_VERDICT_HEADING = re.compile(r"\b(?:Verdict|Score|Rating|Grade|Winner)(?=\**:(?! *\{))")
_LETTERED_OPTIONS = re.compile(
    r"(?ms)(?:^\W*|\()A[\"']?\s*[):.=].*(?:^\W*|\()B[\"']?\s*[):.=]|(?i:\bthe letters?\W+A\b)"
)


@dataclass(frozen=True)
class _Asked:
    """A scale that the prompt names: where it does, its keys under `reply`, and a pattern for a verdict on it."""

    position: int
    keys: dict[str, object]
    verdict: str


def guess_reply(prompt: str, *, pairwise: bool) -> dict[str, object] | None:
    """A `reply` entry for the verdict that the prompt asks for. None where that cannot be told."""
    asked = _pair(prompt) if pairwise else _last_scale(prompt)
    if asked is None or (not pairwise and _LETTERED_OPTIONS.search(prompt)):
        return None
    if _ASKS_FOR_JSON.search(prompt):
        key = _verdict_key(prompt, asked)
        return {"field": key, **asked.keys} if key else None
    form = _text_form(prompt, asked)
    return None if form is None else form | asked.keys


def _text_form(prompt: str, asked: _Asked) -> dict[str, object] | None:
    """Where a reply in plain text holds its verdict. No key is needed for a verdict that stands alone."""
    if examples := re.findall(r"\[\[(.*?)\]\]", prompt):
        compares_in_symbols = any(re.search(r"\w *[<>=]+ *\w", example) for example in examples)
        return None if compares_in_symbols else {"between": ["[[", "]]"]}
    if tags := _reply_tags(prompt):
        return {"between": [f"<{tags[0]}>", f"</{tags[0]}>"]} if len(tags) == 1 else None
    if "[RESULT]" in prompt:
        return {"after": "[RESULT]"}
    marked = re.findall(rf"(?im)(?:[\"'`“]|^)(\w[\w ]{{0,20}}): *[<\[(]?(?:{asked.verdict})\b", prompt)
    names = dict.fromkeys(marked or _VERDICT_HEADING.findall(prompt))
    if len({name.lower() for name in names}) > 1:
        return None
    return {"after": f"{next(iter(names))}:"} if names else {}


def _reply_tags(prompt: str) -> list[str]:
    """The tags that the reply is to hold its verdict in: not those around the case, nor those for reasoning."""
    names = dict.fromkeys(_TAG.findall(_TAG_AROUND_PLACEHOLDER.sub("", prompt)))
    return [
        name
        for name in names
        if re.search(rf"</{name}>|<{name}> tags?\b", prompt) and not is_remark(name.lower()) and "think" not in name
    ]


def _pair(prompt: str) -> _Asked | None:
    match = re.search(r"""\bA\W+or\W+B\b|\bA, B\b|["'`\[: ]A["'`\]][^\n]*["'`\[: ]B["'`\]]|\[\[A\]\]""", prompt)
    if not match:
        return None
    if "[[C]]" in prompt:
        return _Asked(match.start(), {"levels": ["a", "b", "tie"], "values": {"c": "tie"}}, "a|b|c")
    return _words(match.start(), "a", "b", *(["tie"] if re.search(r"(?i)\btie\b", prompt) else []))


def _words(position: int, *levels: str) -> _Asked:
    return _Asked(position, {"levels": list(levels)}, "|".join(levels))


def _last_scale(prompt: str) -> _Asked | None:
    """A prompt tends to end with the form of the reply."""
    found = [_numbers(match) for match in _NUMBERS.finditer(prompt) if match[1] != match[2]]
    found += [_words(match.start(), "false", "true") for match in re.finditer(r"\bbool(ean)?\b", prompt)]
    for worst, best in OPPOSITES:
        for one, other in ((worst, best), (best, worst)):
            side_by_side = rf"(?i:\b{one}\W+(or\W+)?([\w ]{{1,20}}: *)?{other}\b)"
            set_off = ".{0,300}?".join(rf"""(\b{word.upper()}\b|["'`](?i:{word})["'`])""" for word in (one, other))
            matches = re.finditer(f"{side_by_side}|{set_off}", prompt, re.DOTALL)
            found += [_words(match.start(), worst, best) for match in matches]
    return max(found, key=lambda asked: asked.position, default=None)


def _numbers(match: re.Match[str]) -> _Asked:
    low, high = int(match[1]), int(match[2])
    number = r"\d+"
    if high in (1, 100):
        return _Asked(match.start(), {"range": [low, high], "pass_at": high / 2}, number)
    return _Asked(match.start(), {"levels": list(range(low, high + 1))}, number)


def _verdict_key(prompt: str, asked: _Asked) -> str | None:
    """A key with a verdict's usual name, or else the one that the scale follows."""
    if re.search(r'"\s*:\s*\{+\s*"', prompt):
        return None  # A path into nested objects is not guessed.
    keys = [key for key in re.finditer(r"""["'`](\w+)["'`]""", prompt) if not is_remark(key[1].lower())]
    usual = [
        key[1] for key in keys if key[1].lower() in _VERDICT_KEYS and not re.fullmatch(asked.verdict, key[1].lower())
    ]
    nearby = [key[1] for key in keys if 0 <= asked.position - key.end() < 40]
    return next(iter(usual + nearby[-1:]), None)
