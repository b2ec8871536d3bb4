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
_BEGIN_WITH = r"(?:begin|start)\b[\w ]{0,25} with(?: an?| either| just| the word)*\W+"
_THEN_EXPLAIN = r"[\"'*, ]+(?:first, )?(?:(?:and )?then (?:explain|justify)|followed by)"
# What the prompt says, and the pattern that then reads a reply. The first that fits is taken.
# VERDICT stands for the possible verdicts, and NAME for what group 1 of the prompt's wording caught.
_FORMS = (
    (r"\[\[", r"\[\[\s*VERDICT\s*\]\]"),
    (r"<(verdict|score|rating|grade)>", r"<NAME>\s*VERDICT\s*</NAME>"),
    (rf"{_BEGIN_WITH}VERDICT\b|\bVERDICT{_THEN_EXPLAIN}", r"^\W*VERDICT\b"),
    (r"[\"'`“](\w[\w ]{0,20}): *[<\[(]?VERDICT\b", r"\bNAME\W*:\W*VERDICT\b"),
    # A prompt that ends in `Score:` is often answered with the verdict alone.
    (r"\b(?=(?-i:[A-Z]))(verdict|score|rating|grade|winner)\**:(?! *\{)", r"(?:\bNAME\W*:|^(?=\S+$))\W*VERDICT\b"),
)
# Anchored, so that a reply of another form is unreadable instead of misread.
_AT_THE_END = r"\bVERDICT\W*$"


@dataclass(frozen=True)
class _Asked:
    """A scale that the prompt names: where it does, its keys under `reply`, and a pattern for a verdict on it."""

    position: int
    keys: dict[str, object]
    verdict: str


def guess_reply(prompt: str, *, pairwise: bool) -> dict[str, object] | None:
    """A `reply` entry for the verdict that the prompt asks for. None where that cannot be told."""
    asked = _pair(prompt) if pairwise else _last_scale(prompt)
    if asked is None:
        return None
    if _ASKS_FOR_JSON.search(prompt):
        key = _verdict_key(prompt, asked)
        return {"field": key, **asked.keys} if key else None
    pattern = _AT_THE_END
    for wording, reading in _FORMS:
        if match := re.search(wording.replace("VERDICT", asked.verdict), prompt, re.IGNORECASE):
            pattern = reading.replace("NAME", (match[1] or "").lower()) if "NAME" in reading else reading
            break
    return {"pattern": "(?i)" + pattern.replace("VERDICT", asked.verdict), **asked.keys}


def _pair(prompt: str) -> _Asked | None:
    match = re.search(r"""\bA\W+or\W+B\b|\bA, B\b|["'`\[: ]A["'`\]][^\n]*["'`\[: ]B["'`\]]|\[\[A\]\]""", prompt)
    if not match:
        return None
    if "[[C]]" in prompt:
        return _Asked(match.start(), {"levels": ["a", "b", "tie"], "values": {"c": "tie"}}, "(a|b|c)")
    return _words(match.start(), "a", "b", *(["tie"] if re.search(r"(?i)\btie\b", prompt) else []))


def _words(position: int, *levels: str) -> _Asked:
    return _Asked(position, {"levels": list(levels)}, f"({'|'.join(levels)})")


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
    number = rf"(\d+(?:\.\d+)?)(?: ?(?:/|out of) ?{high})?"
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
