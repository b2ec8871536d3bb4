"""Builds a criterion from its entry under `reply`."""

import math
import re

from gate.config.criterion import Criterion, Reading
from gate.config.judge_entry import JudgeEntry
from gate.config.reply_schema import ReplyConfig
from gate.config.scale import PAIR_LEVELS, Scale, normalise_level
from gate.errors import InputError
from gate.files import limits
from gate.text import listed, normalise_column, quoted, suggest

_MOST_REPEATS = 100_000


def reply_criterion(
    entry: JudgeEntry, name: str, reply: ReplyConfig, shown: tuple[str, ...], *, pairwise: bool
) -> Criterion:
    place = entry.place("reply", name)
    forms = [key for key in ("after", "between", "field", "pattern") if getattr(reply, key)]
    if len(forms) > 1:
        raise InputError(f"{place}: {listed(forms)} each say where the verdict of {quoted(name)} is. Keep one.")
    if not all(marker.strip() for marker in reply.between or [reply.after or "unset"]):
        raise InputError(
            f"{place}: a marker in {listed(forms)} is only white space. Give the text that the judge writes."
        )
    if reply.pattern:
        _check_pattern(reply.pattern, entry.place("reply", name, "pattern"))
    if (reply.evidence or reply.note) and not reply.field:
        raise InputError(f"{place}: `evidence` and `note` are paths in a JSON reply, so they need `field`.")
    scale, allowed = _reply_scale(reply, pairwise, place)
    values = _reply_values(reply, scale, allowed, entry.place("reply", name, "values"))
    sources = quote_sources(reply.quote_from, shown, entry.compare, place)
    reading = Reading(
        reply.pattern, reply.field, allowed, values, reply.evidence, reply.note, sources, reply.after, reply.between
    )
    criterion = Criterion(name, scale, reading, reply.kappa)
    check_weighting(criterion, place)
    return criterion


def _reply_values(reply: ReplyConfig, scale: Scale, allowed: tuple[str, ...], place: str) -> dict[str, str]:
    values: dict[str, str] = {}
    for text, level in reply.values.items():
        mark = scale.mark(level)
        if mark is None or scale.levels[mark.level] not in allowed:
            raise InputError(f"{place}: {quoted(level)} in `values` is no level. {suggest(level, allowed)}")
        if values.setdefault(normalise_level(text), level) != level:
            raise InputError(f"{place}: {quoted(text)} appears in `values` in two spellings. Remove one.")
    return values


def _reply_scale(reply: ReplyConfig, pairwise: bool, place: str) -> tuple[Scale, tuple[str, ...]]:
    """The scale, and the levels of it that a reply may give."""
    cuts = {key: cut for key in ("pass_at", "pass_below") if (cut := getattr(reply, key)) is not None}
    if pairwise:
        allowed = pair_levels(reply.levels or PAIR_LEVELS)
        if not allowed or reply.range or cuts:
            raise InputError(
                f"{place}: with `compare`, the levels are [a, b] or [a, b, tie]. "
                "Map the judge's own words to them with `values`."
            )
        return Scale(PAIR_LEVELS, pairwise=True), allowed
    if reply.levels and not reply.range and not cuts:
        return level_scale(reply.levels, place, ordered=reply.ordered), reply.levels
    if reply.levels or not reply.range or not cuts:
        raise InputError(f"{place}: give either `levels`, or `range` with `pass_at` or `pass_below`.")
    if len(cuts) > 1:
        raise InputError(f"{place}: keep `pass_at` if a higher score is better, or `pass_below` if a lower one is.")
    if not reply.ordered:
        raise InputError(f"{place}: `ordered: false` goes with `levels`, and this is a `range`. Remove it.")
    for key, cut in cuts.items():
        if not reply.range[0] < cut <= reply.range[1]:
            raise InputError(f"{place}: `{key}` must be above the start of `range`, and not above its end.")
    scale = Scale(("fail", "pass"), range=reply.range, pass_at=reply.pass_at, pass_below=reply.pass_below)
    return scale, scale.levels


def pair_levels(levels: tuple[str, ...]) -> tuple[str, ...] | None:
    names = tuple(map(normalise_level, levels))
    return names if {"a", "b"} <= set(names) <= set(PAIR_LEVELS) else None


def level_scale(levels: tuple[str, ...], place: str, *, ordered: bool = True) -> Scale:
    spellings = set(map(normalise_level, levels))
    if not 2 <= len(levels) <= limits.LEVELS or len(spellings - {""}) < len(levels):
        raise InputError(f"{place}: give 2 to {limits.LEVELS} levels that differ by more than letter case.")
    if "unreadable" in spellings:
        raise InputError(f"{place}: `unreadable` is kept for replies with no verdict. Rename that level.")
    return Scale(levels, categorical=not ordered)


def quote_sources(
    named: tuple[str, ...] | None, shown: tuple[str, ...], compare: tuple[str, str] | None, place: str
) -> tuple[str, ...]:
    sources = tuple(map(normalise_column, named or shown))
    for column in sources:
        if column not in shown:
            raise InputError(f"{place}: the judge does not see {quoted(column)}. {suggest(column, shown)}")
    swapped = compare if compare and set(compare) & set(sources) else ()
    return tuple(dict.fromkeys((*sources, *swapped)))


def check_weighting(criterion: Criterion, place: str) -> None:
    if criterion.kappa == "quadratic" and not criterion.scale.ordered:
        raise InputError(f"{place}: `kappa: quadratic` needs three or more ordered levels. Remove it.")


def _check_pattern(pattern: str, place: str) -> None:
    import regex  # Slow to import, and a rubric judge has no pattern.

    if "\b" in pattern:
        raise InputError(f"{place}: in double quotes, YAML reads `\\b` as a backspace. Use single quotes.")
    # Counted repeats are unrolled when compiled, so nested ones could fill the memory.
    if math.prod(int(count) or 1 for count in re.findall(r"\{\s*(\d+)", pattern)) > _MOST_REPEATS:
        raise InputError(f"{place}: the counted repeats in this pattern are too large. Use `+` or `*`.")
    try:
        groups = regex.compile(pattern).groups
    except (regex.error, RecursionError, OverflowError, ValueError, KeyError) as error:
        raise InputError(f"{place}: this is not a valid regular expression ({error}). Fix it.") from None
    if not groups:
        raise InputError(f"{place}: the pattern needs a group around the verdict, as in `Score: (\\d)`.")
