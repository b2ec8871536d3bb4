"""First guesses at a judge's levels, from labels that exist."""

from collections.abc import Sequence

from gate.spec.scale import Scale, as_number, spelling

YES_NO = ("no", "yes")
OPPOSITES = (YES_NO, ("fail", "pass"), ("false", "true"), ("incorrect", "correct"), ("bad", "good"))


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
    return (worst, best) in (*OPPOSITES, ("0.0", "1.0"), ("n", "y")) or worst in negations
