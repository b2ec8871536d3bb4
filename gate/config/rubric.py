"""The shape of a rubric file, and the faults that make a rubric unfit."""

import re
from typing import Annotated

from pydantic import BeforeValidator, Field

from gate.config.document import Section, Text
from gate.config.fields import Name, Names, Weighting
from gate.files import limits

_VAGUE = {"quality", "general", "good", "goodness", "score", "rating", "grade", "total", "combined"}
_FILLER = {"answer", "response", "output", "reply", "final", "is", "the"}
_BLENDING = {"overall", "holistic"}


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
    ordered: bool = Field(True, description="With `false`, the levels are plain categories, and none is better.")


class Rubric(Section):
    """Separate criteria, each with anchored levels."""

    criteria: dict[Name, RubricCriterion] = Field(
        min_length=1, max_length=limits.CRITERIA, description="The criteria, by name."
    )


def is_blended(name: str) -> bool:
    """Whether a criterion's name says that it is one score for everything, as `overall` and `quality` do."""
    words = _words(name)
    return bool(words & _BLENDING or (words & _VAGUE and words <= _VAGUE | _FILLER))


def joins_two_things(name: str) -> bool:
    """Only a hint: `clear_and_correct` is two things, but `terms_and_conditions` is one."""
    return "and" in _words(name)


def levels_without_example(criterion: RubricCriterion) -> list[str]:
    return [level for level, anchor in criterion.levels.items() if not (anchor.example or "").strip()]


def _words(name: str) -> set[str]:
    return set(re.findall("[a-z]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", name).lower()))
