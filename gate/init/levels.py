"""First guesses at a judge's levels, from labels that exist."""

from collections.abc import Mapping, Sequence
from typing import Any

from gate.cases.votes import read_label, respellings
from gate.config.scale import PAIR_LEVELS, Scale, as_number, normalise_level
from gate.files import limits

PAIR = Scale(PAIR_LEVELS, pairwise=True)
YES_NO = ("no", "yes")
OPPOSITES = (YES_NO, ("fail", "pass"), ("false", "true"), ("incorrect", "correct"), ("bad", "good"))


def in_order(labels: Sequence[str]) -> list[str]:
    """The distinct labels: numbers by size, and words by the alphabet."""
    distinct = {normalise_level(label): label for label in reversed(labels)}
    return sorted(distinct.values(), key=lambda label: (as_number(label) or 0, label))


def own_levels(labels: Sequence[str]) -> tuple[str, ...]:
    """The labels as levels, where they can be levels and are not no and yes in other words."""
    distinct = tuple(in_order(labels))
    if len({as_number(label) is None for label in distinct}) > 1:
        return ()  # `NaN` or `X` among numbers marks a missing label, and is no level.
    return distinct if 2 <= len(distinct) <= limits.LEVELS and respelled(labels, Scale(YES_NO)) is None else ()


def scale_of(reply: Mapping[str, Any]) -> Scale:
    if "range" in reply:
        return Scale(("fail", "pass"), range=tuple(reply["range"]), pass_at=reply["pass_at"])
    return Scale(tuple(map(str, reply["levels"])))


def respelled(labels: Sequence[str], scale: Scale) -> dict[str, str] | None:
    """The `label_values` that put the labels on this scale. None where that cannot be told."""
    distinct, usual = in_order(labels), respellings({}, scale, labels)
    unknown = [label for label in distinct if not read_label(label, scale, usual, ())]
    if not unknown:
        return {}
    if scale.pairwise and all(as_number(label) in (1, 2) for label in unknown):
        return {"1": "a", "2": "b"}
    if len(distinct) == len(scale.levels) == 2:
        for pair in (distinct, distinct[::-1]):
            if _are_worst_and_best(*map(normalise_level, pair)):
                return dict(zip(pair, scale.levels, strict=True))
    return None


def _are_worst_and_best(worst: str, best: str) -> bool:
    negations = [prefix + best for prefix in ("not ", "not_", "non-", "un", "in")]
    return (worst, best) in (*OPPOSITES, ("0.0", "1.0"), ("n", "y")) or worst in negations
