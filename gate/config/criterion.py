"""One thing that a judge decides: how it is built from `reply` or a rubric, and how `adjust` moves its verdicts."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

from gate.config.rubric import RubricCriterion
from gate.config.scale import PAIR_LEVELS, Mark, Scale, normalise_level
from gate.config.schema import Adjustment, ReplyConfig
from gate.config.yaml import Weighting, YamlSource, as_yaml, under_judge
from gate.errors import InputError
from gate.files import limits
from gate.text import listed, normalise_column, quoted, suggest

_MOST_REPEATS = 100_000


@dataclass(frozen=True)
class Reading:
    """Where a reply holds its verdict: by at most one of `pattern`, `field`, `after` and `between`."""

    pattern: str | None
    field: str | None
    allowed: tuple[str, ...]
    values: Mapping[str, str | None]
    evidence: str | None
    note: str | None
    quote_from: tuple[str, ...]
    after: str | None = None
    between: tuple[str, str] | None = None

    @property
    def locates_verdict(self) -> bool:
        """Whether the config says where in a longer reply the verdict is."""
        return bool(self.pattern or self.field or self.after or self.between)

    @property
    def no_level(self) -> tuple[str, ...]:
        """The spellings, such as `n/a`, which say that the criterion does not apply. They hold for labels too."""
        return tuple(text for text, level in self.values.items() if level is None)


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
        """Returns where a value that the judge gave falls on the scale, or None if the judge may not give it."""
        if self.reading.values:
            value = self.reading.values.get(normalise_level(value)) or value
        mark = self.scale.mark(value)
        if mark is None or self.scale.levels[mark.level] not in self.reading.allowed:
            return None
        if self.own_cut and mark.number is not None:
            return Mark(int(self.own_cut.passes(mark.number)), mark.number)
        return Mark(self.counts_as[mark.level]) if self.counts_as else mark

    def facts(self) -> list[object]:
        """Returns this criterion's part of the judge's fingerprint."""
        scale, reading = self.scale, self.reading
        where = [reading.pattern, reading.field, reading.evidence, reading.note, reading.quote_from]
        facts: list[object] = [scale.levels, scale.range, scale.pass_at, reading.allowed, reading.values, where]
        # These join only when they are set, so that stored reports of other judges keep their fingerprints.
        optional = {
            "after": reading.after,
            "between": reading.between,
            "pass_below": scale.pass_below,
            "categorical": scale.categorical or None,
            "own_cut": [self.own_cut.pass_at, self.own_cut.pass_below] if self.own_cut else None,
            "counts_as": self.counts_as or None,
        }
        return facts + [[name, value] for name, value in optional.items() if value is not None]


def reply_criterion(
    name: str,
    reply: ReplyConfig,
    source: YamlSource,
    shown: tuple[str, ...],
    compare: tuple[str, str] | None,
    *,
    pairwise: bool,
) -> Criterion:
    """Builds a criterion from its entry under `reply`. `source` has the lines of that entry's keys."""
    place = source.place()
    forms = [key for key in ("after", "between", "field", "pattern") if getattr(reply, key)]
    if len(forms) > 1:
        raise InputError(f"{place}: {listed(forms)} each say where the verdict of {quoted(name)} is. Keep one.")
    markers = reply.between or [reply.after]
    if any(marker and marker.isspace() for marker in markers):
        raise InputError(
            f"{place}: a marker in {listed(forms)} is only white space. Give the text that the judge writes."
        )
    if reply.pattern:
        _check_pattern(reply.pattern, source.place("pattern"))
    if (reply.evidence or reply.note) and not reply.field:
        raise InputError(f"{place}: `evidence` and `note` are paths in a JSON reply, so they need `field`.")
    if reply.quote_from and not reply.evidence:
        raise InputError(f"{place}: `quote_from` has no effect without `evidence`. Name the path of the quotes there.")
    scale, allowed = _reply_scale(reply, pairwise, place)
    values = _reply_values(reply, scale, allowed, source.place("values"))
    quote_from = _quote_sources(reply.quote_from, shown, compare, place)
    reading = Reading(
        reply.pattern, reply.field, allowed, values, reply.evidence, reply.note, quote_from, reply.after, reply.between
    )
    _check_weighting(reply.kappa, scale, place)
    return Criterion(name, scale, reading, reply.kappa)


def rubric_criterion(
    name: str, rubric: RubricCriterion, source: YamlSource, shown: tuple[str, ...], compare: tuple[str, str] | None
) -> Criterion:
    """Builds a criterion from its entry in a rubric. `source` has the lines of that entry's keys."""
    scores = tuple(rubric.levels)
    scale = level_scale(scores, source.place("levels"), ordered=rubric.ordered)
    if compare:
        scale = Scale(PAIR_LEVELS, pairwise=True)
        # Levels other than a, b and tie describe each answer, and guide the comparison.
        scores = _pair_levels(scores) or ("a", "b", "tie")
    quote_from = _quote_sources(rubric.quote_from, shown, compare, source.place("quote_from"))
    reading = Reading(None, "score", scores, {}, "evidence", "note", quote_from)
    _check_weighting(rubric.kappa, scale, source.place("kappa"))
    return Criterion(name, scale, reading, rubric.kappa, rubric)


def level_scale(levels: tuple[str, ...], place: str, *, ordered: bool = True) -> Scale:
    """Returns the scale with these levels, and refuses levels that cannot be told apart."""
    spellings = set(map(normalise_level, levels))
    if not 2 <= len(levels) <= limits.LEVELS or len(spellings - {""}) < len(levels):
        raise InputError(f"{place}: give 2 to {limits.LEVELS} levels that differ by more than letter case.")
    if "unreadable" in spellings:
        raise InputError(f"{place}: `unreadable` is kept for replies with no verdict. Rename that level.")
    return Scale(levels, categorical=not ordered)


def adjusted(criterion: Criterion, adjustment: Adjustment, place: str) -> Criterion:
    """Returns the criterion with its verdicts moved as `adjust` says. The labels stay as they are."""
    scale = criterion.scale
    given = adjustment.model_dump(exclude_defaults=True)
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
    for key, cut in given.items():
        _check_cut(key, cut, scale.range, place)
    return replace(criterion, own_cut=replace(scale, pass_at=adjustment.pass_at, pass_below=adjustment.pass_below))


def adjust_lines(criteria: list[Criterion]) -> str:
    """Writes the judge's whole `adjust` key that gives these criteria, indented for pasting."""
    lines = ["adjust:"]
    for criterion in criteria:
        if setting := _adjust_setting(criterion):
            lines.append(f"  {as_yaml(criterion.name)}: {as_yaml(setting)}")
    return under_judge(lines)


def _reply_scale(reply: ReplyConfig, pairwise: bool, place: str) -> tuple[Scale, tuple[str, ...]]:
    """Returns the scale, and the levels of it that a reply may give."""
    cuts = reply.model_dump(include={"pass_at", "pass_below"}, exclude_none=True)
    if pairwise:
        allowed = _pair_levels(reply.levels or PAIR_LEVELS)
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
        _check_cut(key, cut, reply.range, place)
    scale = Scale(("fail", "pass"), range=reply.range, pass_at=reply.pass_at, pass_below=reply.pass_below)
    return scale, scale.levels


def _reply_values(reply: ReplyConfig, scale: Scale, allowed: tuple[str, ...], place: str) -> dict[str, str | None]:
    """Returns the level that each of the judge's own spellings means, by normalised spelling."""
    values: dict[str, str | None] = {}
    for text, level in reply.values.items():
        if level is None:
            # Otherwise one line would leave out every case of the level that the judge finds hard.
            if scale.mark(text):
                raise InputError(f"{place}: {quoted(text)} is on the scale, so it cannot be `null`. Remove that entry.")
        elif (mark := scale.mark(level)) is None or scale.levels[mark.level] not in allowed:
            raise InputError(f"{place}: {quoted(level)} in `values` is no level. {suggest(level, allowed)}")
        if values.setdefault(normalise_level(text), level) != level:
            raise InputError(f"{place}: {quoted(text)} appears in `values` in two spellings. Remove one.")
    return values


def _pair_levels(levels: tuple[str, ...]) -> tuple[str, ...] | None:
    """Returns the levels normalised, if they are a and b, with or without tie."""
    names = tuple(map(normalise_level, levels))
    return names if {"a", "b"} <= set(names) <= set(PAIR_LEVELS) else None


def _quote_sources(
    named: tuple[str, ...] | None, shown: tuple[str, ...], compare: tuple[str, str] | None, place: str
) -> tuple[str, ...]:
    """Returns the columns in which to look for quotes: those named, or else all that are shown."""
    sources = tuple(map(normalise_column, named or shown))
    for column in sources:
        if column not in shown:
            raise InputError(f"{place}: the judge does not see {quoted(column)}. {suggest(column, shown)}")
    if compare and set(compare) & set(sources):
        sources += compare  # The two answers change places.
    return tuple(dict.fromkeys(sources))


def _check_weighting(kappa: Weighting, scale: Scale, place: str) -> None:
    if kappa == "quadratic" and not scale.ordered:
        raise InputError(f"{place}: `kappa: quadratic` needs three or more ordered levels. Remove it.")


def _check_cut(key: str, cut: float, ends: tuple[float, float], place: str) -> None:
    if not ends[0] < cut <= ends[1]:
        raise InputError(f"{place}: `{key}` must be above the start of `range`, and not above its end.")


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


def _level(text: str, scale: Scale, place: str) -> int:
    mark = scale.mark(text)
    if mark is None:
        raise InputError(f"{place}: {quoted(text)} is no level. {suggest(text, scale.levels)}")
    return mark.level


def _adjust_setting(criterion: Criterion) -> dict[str, object]:
    """Returns a criterion's entry under `adjust`, which is empty if its verdicts are not moved."""
    if criterion.own_cut:
        key = "pass_at" if criterion.own_cut.pass_below is None else "pass_below"
        score = getattr(criterion.own_cut, key)
        return {key: int(score) if float(score).is_integer() else score}
    names = criterion.scale.levels
    moves = {names[old]: names[new] for old, new in enumerate(criterion.counts_as) if old != new}
    return {"levels": moves} if moves else {}
