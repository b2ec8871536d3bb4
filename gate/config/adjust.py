"""The `adjust` key: it moves a judge's verdicts on their scale, and leaves the labels as they are."""

from dataclasses import replace

from pydantic import Field

from gate.config.criterion import Criterion
from gate.config.document import Section
from gate.config.fields import Name
from gate.config.scale import Scale
from gate.config.writing import as_yaml, under_judge
from gate.errors import InputError
from gate.text import quoted, suggest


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
