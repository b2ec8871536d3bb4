"""The keys of one criterion under `reply`."""

from pydantic import Field

from gate.config.document import Section
from gate.config.fields import Name, Names, Weighting
from gate.files import limits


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
