"""One thing that a judge decides: where a reply holds its verdict (`reply`), and how it is moved (`adjust`)."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from pydantic import Field

from gate.config.rubric import RubricCriterion
from gate.config.scale import PAIR_LEVELS, Mark, Scale, normalise_level
from gate.config.yaml import Name, Names, Section, Weighting, as_yaml, under_judge
from gate.errors import InputError
from gate.files import limits
from gate.text import listed, normalise_column, quoted, suggest

if TYPE_CHECKING:
    from gate.config.judge import JudgeEntry


@dataclass(frozen=True)
class Reading:
    """Where a reply holds its verdict: by at most one of `pattern`, `field`, `after` and `between`."""

    pattern: str | None
    field: str | None
    allowed: tuple[str, ...]
    values: Mapping[str, str]
    evidence: str | None
    note: str | None
    quote_from: tuple[str, ...]
    after: str | None = None
    between: tuple[str, str] | None = None

    @property
    def locates_verdict(self) -> bool:
        """Whether the config says where in a longer reply the verdict is."""
        return bool(self.pattern or self.field or self.after or self.between)


@dataclass(frozen=True)
class Criterion:
    """One thing that a judge decides.

    `adjust` sets `own_cut`, the range with the judge's threshold, or `counts_as`, the level that each verdict becomes.
    """

    name: str
    scale: Scale
    reading: Reading
    kappa: Weighting
    rubric: RubricCriterion | None = None
    own_cut: Scale | None = None
    counts_as: tuple[int, ...] = ()

    def mark(self, value: str) -> Mark | None:
        """Where a value that the judge gave falls on the scale. None if the judge may not give it."""
        values = self.reading.values
        mark = self.scale.mark(values.get(normalise_level(value), value) if values else value)
        if mark is None or self.scale.levels[mark.level] not in self.reading.allowed:
            return None
        if self.own_cut and mark.number is not None:
            return Mark(int(self.own_cut.passes(mark.number)), mark.number)
        return Mark(self.counts_as[mark.level]) if self.counts_as else mark

    def facts(self) -> list[object]:
        """This criterion's part of the judge's fingerprint."""
        scale, reading = self.scale, self.reading
        where = [reading.pattern, reading.field, reading.evidence, reading.note, reading.quote_from]
        facts: list[object] = [scale.levels, scale.range, scale.pass_at, reading.allowed, reading.values, where]
        # These join only when they are set, so that stored reports of other judges keep their fingerprints.
        optional = {
            "after": reading.after,
            "between": reading.between,
            "pass_below": scale.pass_below,
            "categorical": scale.categorical or None,
            "own_cut": self.own_cut and [self.own_cut.pass_at, self.own_cut.pass_below],
            "counts_as": self.counts_as or None,
        }
        return facts + [[name, value] for name, value in optional.items() if value is not None]


class ReplyConfig(Section):
    """How to read one criterion's verdict from a reply."""

    after: Name | None = Field(None, description="A marker, such as `Score:`. The verdict follows the last one.")
    between: tuple[Name, Name] | None = Field(
        None, description="Two markers, such as `<score>` and `</score>`. The last pair encloses the verdict."
    )
    field: Name | None = Field(None, description="The verdict's dotted path in a JSON reply.")
    pattern: str | None = Field(
        None,
        max_length=limits.PATTERN_CHARACTERS,
        description="A regular expression. Group 1 of its last match is the verdict.",
    )
    levels: Names | None = Field(None, description="The possible verdicts, from worst to best.")
    ordered: bool = Field(True, description="With `false`, the levels are plain categories, and none is better.")
    values: dict[Name, Name] = Field({}, description="Other spellings of levels in replies, such as `{1: a}`.")
    range: tuple[float, float] | None = Field(None, description="Lowest and highest score, in place of `levels`.")
    pass_at: float | None = Field(None, description="With `range`: the lowest score that is a pass.")
    pass_below: float | None = Field(
        None, description="In place of `pass_at`, where lower is better: a score under this is a pass."
    )
    evidence: Name | None = Field(None, description="The dotted path of the reply's quotes.")
    quote_from: Names | None = Field(None, description="The columns that quotes may come from. Default: all shown.")
    note: Name | None = Field(None, description="The dotted path of the reply's note.")
    kappa: Weighting = Field("unweighted", description="Which kappa the gate uses for this criterion.")


class Adjustment(Section):
    """How one criterion's verdicts are moved after they are read. It takes one of these keys."""

    pass_at: float | None = Field(None, description="With `range`: the judge's lowest score that is a pass.")
    pass_below: float | None = Field(None, description="With `range`: a judge's score under this is a pass.")
    levels: dict[Name, Name] = Field({}, description="With levels: what a verdict counts as, such as `{3: 2, 4: 3}`.")


def adjusted(criterion: Criterion, adjustment: Adjustment, place: str) -> Criterion:
    scale, given = criterion.scale, adjustment.model_dump(exclude_defaults=True)
    if scale.pairwise:
        raise InputError(f"{place}: a verdict on a pair has no scale to move along. Remove this.")
    if len(given) != 1 or bool(scale.range) == ("levels" in given):
        needed = "a `range`, so give one of `pass_at` and `pass_below`" if scale.range else "levels, so give `levels`"
        raise InputError(f"{place}: {quoted(criterion.name)} has {needed} here.")
    if scale.range is None:
        moves = {_level(old, scale, place): _level(new, scale, place) for old, new in adjustment.levels.items()}
        if len(moves) < len(adjustment.levels):
            raise InputError(f"{place}: a level appears in two spellings. Remove one.")
        return replace(criterion, counts_as=tuple(moves.get(level, level) for level in range(len(scale.levels))))
    ((key, cut),) = given.items()
    if not scale.range[0] < cut <= scale.range[1]:
        raise InputError(f"{place}: `{key}` must be above the start of `range`, and not above its end.")
    return replace(criterion, own_cut=replace(scale, pass_at=adjustment.pass_at, pass_below=adjustment.pass_below))


def adjust_lines(criteria: list[Criterion]) -> str:
    """The judge's whole `adjust` key that gives these criteria, indented for pasting."""
    entries = ((each.name, _setting(each)) for each in criteria)
    return under_judge(["adjust:", *(f"  {as_yaml(name)}: {as_yaml(entry)}" for name, entry in entries if entry)])


def _setting(criterion: Criterion) -> dict[str, object]:
    if cut := criterion.own_cut:
        key, score = ("pass_at", cut.pass_at) if cut.pass_below is None else ("pass_below", cut.pass_below)
        return {key: int(score) if score is not None and float(score).is_integer() else score}
    names = criterion.scale.levels
    moves = {names[old]: names[new] for old, new in enumerate(criterion.counts_as) if old != new}
    return {"levels": moves} if moves else {}


def _level(text: str, scale: Scale, place: str) -> int:
    mark = scale.mark(text)
    if mark is None:
        raise InputError(f"{place}: {quoted(text)} is no level. {suggest(text, scale.levels)}")
    return mark.level


_MOST_REPEATS = 100_000


def reply_criterion(
    entry: "JudgeEntry", name: str, reply: ReplyConfig, shown: tuple[str, ...], *, pairwise: bool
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
