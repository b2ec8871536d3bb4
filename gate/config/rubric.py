"""The shape of a rubric file, and the faults that make a rubric unfit."""

import re
from typing import Annotated

from pydantic import BeforeValidator, Field

from gate.config.document import Section, Text
from gate.config.fields import Name, Names, Weighting
from gate.files import limits
from gate.text import listed, quoted

_VAGUE = {"quality", "general", "good", "goodness", "score", "rating", "grade", "total", "combined"}
_FILLER = {"answer", "response", "output", "reply", "final", "is", "the"}
_BLENDING = {"overall", "holistic", "and"}


class Anchor(Section):
    """What one level means."""

    means: Text = Field(min_length=1, description="What an answer at this level is like.")
    example: Text | None = Field(None, description="A short example at this level. The `rubric` check needs one.")


def _as_anchor(value: object) -> object:
    return {"means": value} if isinstance(value, str) else value


class RubricCriterion(Section):
    """One thing that the judge decides."""

    question: Text = Field(min_length=1, description="The one question that the judge answers.")
    quote_from: Names | None = Field(None, description="The columns that quotes may come from. Default: all shown.")
    levels: dict[Name, Annotated[Anchor, BeforeValidator(_as_anchor, json_schema_input_type=str | Anchor)]] = Field(
        min_length=2, max_length=limits.LEVELS, description="The levels, from worst to best."
    )
    kappa: Weighting = Field("unweighted", description="Which kappa the gate uses for this criterion.")


class Rubric(Section):
    """Separate criteria, each with anchored levels."""

    criteria: dict[Name, RubricCriterion] = Field(
        min_length=1, max_length=limits.CRITERIA, description="The criteria, by name."
    )


def rubric_faults(name: str, criterion: RubricCriterion) -> tuple[str, ...]:
    faults = []
    words = set(re.findall("[a-z]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", name).lower()))
    if words & _BLENDING or (words & _VAGUE and words <= _VAGUE | _FILLER):
        faults.append(f"{quoted(name)} blends several things into one score")
    if bare := [level for level, anchor in criterion.levels.items() if not (anchor.example or "").strip()]:
        faults.append(f"there is no example for level {listed(bare)}")
    return tuple(faults)
