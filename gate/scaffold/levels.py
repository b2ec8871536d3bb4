"""First guesses at a judge's levels, from the wording of its prompt or from labels that exist."""

import re
from collections.abc import Sequence

from gate.spec.scale import Scale, as_number, spelling
from gate.spec.text import loose

YES_NO = ("no", "yes")

_OPPOSITES = (YES_NO, ("fail", "pass"), ("false", "true"), ("incorrect", "correct"), ("bad", "good"))
_SCALE = re.compile(r"\b([01])(?:\.0)? ?(?:to|and|-|–) ?(1|[3-5]|7|10|100)(?:\.0)?\b(?!\.\d| (?:sentence|word|line))")
_JSON_KEY = re.compile(r'"(score|verdict|rating|grade|label|result|pass|winner)"\s*:', re.IGNORECASE)


def guess_reply(prompt: str, *, pairwise: bool) -> dict[str, object]:
    """A `reply` entry for the verdict that the prompt seems to ask for."""
    if pairwise:
        scale, verdict = _words(["a", "b", "tie"] if re.search(r"\btie\b", loose(prompt)) else ["a", "b"])
    else:
        scale, verdict = _asked_scale(loose(prompt))
    if key := _JSON_KEY.search(prompt):
        return {"field": key[1], **scale}
    # Anchored to the end, so that a reply of another form is unreadable instead of misread.
    return {"pattern": rf"(?i)\b{verdict}\W*$", **scale}


def _words(levels: Sequence[str]) -> tuple[dict[str, object], str]:
    return {"levels": list(levels)}, f"({'|'.join(levels)})"


def _asked_scale(prompt: str) -> tuple[dict[str, object], str]:
    """The keys that describe the scale, and a pattern for a verdict on it."""
    for worst, best in _OPPOSITES:
        if re.search(rf"\b({best}\W+(or\W+)?{worst}|{worst}\W+(or\W+)?{best})\b", prompt):
            return _words([worst, best])
    match = _SCALE.search(prompt)
    if not match or match[1] == match[2]:
        return _words(YES_NO)
    low, high = int(match[1]), int(match[2])
    number = rf"(\d+(?:\.\d+)?)(?: ?(?:/|out of) ?{high})?"
    if high in (1, 100):
        return {"range": [low, high], "pass_at": high / 2}, number
    return {"levels": list(range(low, high + 1))}, number


def in_order(labels: Sequence[str]) -> list[str]:
    """The distinct labels: numbers by size, and words by the alphabet."""
    distinct = {spelling(label): label for label in reversed(labels)}
    return sorted(distinct.values(), key=lambda label: (as_number(label) or 0, label))


def respelled(labels: Sequence[str], levels: Sequence[str]) -> dict[str, str] | None:
    """The `label_values` that put the labels on these levels. None where that cannot be told."""
    if all(Scale(tuple(levels)).mark(label) for label in labels):
        return {}
    distinct = in_order(labels)
    if len(distinct) == len(levels) == 2:
        for pair in (distinct, distinct[::-1]):
            if _are_worst_and_best(*map(spelling, pair)):
                return dict(zip(pair, levels, strict=True))
    return None


def _are_worst_and_best(worst: str, best: str) -> bool:
    negations = [prefix + best for prefix in ("not ", "not_", "non-", "un", "in")]
    return (worst, best) in (*_OPPOSITES, ("0.0", "1.0")) or worst in negations
