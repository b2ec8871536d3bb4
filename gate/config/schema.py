"""The keys of `kappa-gate.yml`, and the values that each accepts. Those under `policy` are in `policy.py`.

A model comes after those that it holds, so the whole file's is last. Each `_as_` function expands a short spelling.
"""

import posixpath
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, JsonValue
from pydantic.json_schema import SkipJsonSchema

from gate.config.arguments import check_arguments, check_constructor_arguments
from gate.config.policy import Percent, Policy
from gate.config.yaml import FilePath, ModelName, Name, Names, Section, Text, Weighting, as_list, as_names, as_written
from gate.files import limits

# Longer than a name, since a path that picks from a list soon passes 100 characters.
ColumnPath = Annotated[str, Field(min_length=1, max_length=limits.PATH_CHARACTERS), BeforeValidator(as_written)]
Probe = Literal["empty", "injection", "padding", "reversed_levels", "repeat"]
_ModelNames = Annotated[
    tuple[ModelName, ...], Field(min_length=1), BeforeValidator(as_list, json_schema_input_type=str | list[str])
]

_REQUEST_KEYS = ("temperature", "top_p", "seed", "stop", "max_tokens", "max_completion_tokens", "reasoning_effort")
_MISPLACED = {
    **dict.fromkeys(_REQUEST_KEYS, "Put it under a judge's `params`."),
    **dict.fromkeys(Policy.model_fields, "Put it under `policy`."),
    **dict.fromkeys(("base_url", "api_base", "url"), "Set the environment variable `OPENAI_BASE_URL` instead."),
    **dict.fromkeys(("api_key", "key", "token"), "Set the environment variable `OPENAI_API_KEY` instead."),
}


class ReplyConfig(Section):
    """How to read one criterion's verdict from a reply."""

    after: Name | None = Field(
        None, description="A marker, such as `Score:`. The verdict is what follows the last one."
    )
    between: tuple[Name, Name] | None = Field(
        None, description="Two markers, such as `<score>` and `</score>`. The last pair encloses the verdict."
    )
    field: Name | None = Field(
        None, description="The verdict's dotted path in a JSON reply or a tool call, such as `result.ok` or `0.score`."
    )
    pattern: str | None = Field(
        None,
        max_length=limits.PATTERN_CHARACTERS,
        description="A regular expression. Group 1 of its last match is the verdict.",
    )
    levels: Names | None = Field(None, description="The possible verdicts, from worst to best.")
    ordered: bool = Field(True, description="With `false`, the levels are plain categories, and none is better.")
    values: dict[Name, Name | None] = Field(
        {},
        description="Other spellings of levels in replies, such as `{1: a}`. "
        "With `{N/A: null}`, cases labelled N/A are left out, and a verdict of N/A is unreadable.",
    )
    range: tuple[float, float] | None = Field(None, description="Lowest and highest score, in place of `levels`.")
    pass_at: float | None = Field(None, description="With `range`: the lowest score that is a pass.")
    pass_below: float | None = Field(
        None, description="In place of `pass_at`, where lower is better: a score under this is a pass."
    )
    evidence: Name | None = Field(None, description="With `field`: the dotted path of the reply's quotes.")
    quote_from: Names | None = Field(None, description="The columns that quotes may come from. Default: all shown.")
    note: Name | None = Field(None, description="With `field`: the dotted path of the reply's note.")
    kappa: Weighting = Field(
        "unweighted", description="`quadratic` counts a near miss for less. It needs three or more ordered levels."
    )


class Adjustment(Section):
    """How one criterion's verdicts are moved after they are read. It takes one of these keys."""

    pass_at: float | None = Field(None, description="With `range`: the judge's lowest score that is a pass.")
    pass_below: float | None = Field(None, description="With `range`: a judge's score under this is a pass.")
    levels: dict[Name, Name] = Field({}, description="With levels: what a verdict counts as, such as `{3: 2, 4: 3}`.")


class CasesConfig(Section):
    """A file of cases."""

    file: FilePath = Field(description="The file.")
    rows: Name | None = Field(None, description="The dotted path to the array of cases, in a file of one JSON object.")

    @property
    def labels_folder(self) -> str:
        """The folder beside the file, where `kappa-gate label` keeps its votes and samples."""
        return posixpath.splitext(self.file)[0] + ".labels"


def _as_cases(value: object) -> object:
    if isinstance(value, dict):
        return value
    if not value or not isinstance(value, str):
        raise ValueError("name one file, or write `{file: export.json, rows: data}`.")
    return {"file": value}


CasesSetting = Annotated[CasesConfig, BeforeValidator(_as_cases, json_schema_input_type=str | CasesConfig)]


class LabelConfig(Section):
    """One annotator's labels for a criterion."""

    file: FilePath | None = Field(None, description="A file of labels, joined to the cases by id. Default: the cases.")
    column: ColumnPath | None = Field(None, description="The column of labels. Default: the criterion's name.")
    id: Name = Field("id", description="The column of `file` that holds each case's id.")
    rows: Name | None = Field(None, description="The dotted path to the array, where `file` is one JSON object.")


def _as_label(value: object) -> object:
    if not isinstance(value, dict):
        if not isinstance(as_written(value), str | int | float) or value == "":
            raise ValueError("name a column, or write `{file: labels.csv, column: NAME}`.")
        return {"column": value}
    if not value.get("file") and value.keys() != {"column"}:
        raise ValueError("add `file`, as in `{file: labels.csv, column: NAME}`.")
    return value


def _as_labels(value: object) -> object:
    return [value] if isinstance(value, dict) else as_names(value)


_Label = str | float | bool | LabelConfig
LabelsSetting = Annotated[
    tuple[Annotated[LabelConfig, BeforeValidator(_as_label)], ...],
    Field(min_length=1, max_length=limits.COLUMNS),
    BeforeValidator(_as_labels, json_schema_input_type=_Label | list[_Label]),
]


class VoteColumns(Section):
    """The columns of a file with a row for each vote."""

    annotator: ColumnPath = Field(description="The column that says who voted.")
    time: ColumnPath | None = Field(None, description="The column that says when. Default: later rows are later.")


class Generator(Section):
    """Who wrote the answers: model names, `human`, `unknown`, or a column that says it for each case."""

    names: SkipJsonSchema[tuple[ModelName, ...]] = ()
    column: Name | None = None


def _as_generator(value: object) -> object:
    if not value or isinstance(value, bool) or (isinstance(value, dict) and not any(value.values())):
        raise ValueError("name the model that wrote the answers, or `human` or `unknown`.")
    if isinstance(value, dict) and value.keys() != {"column"}:
        raise ValueError("write a model, a list such as `[a, b]`, or `{column: NAME}`.")
    return value if isinstance(value, dict) else {"names": as_list(value)}


GeneratorSetting = Annotated[
    Generator, BeforeValidator(_as_generator, json_schema_input_type=str | list[str] | Generator)
]


class ProbeConfig(Section):
    """One probe's limit, and the criteria that it applies to."""

    limit: Percent = Field(10, description="Highest percentage of probed cases that may show the flaw.")
    criteria: Names | None = Field(None, description="The criteria to probe. Default: all.")


def _as_probe(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("give this probe's limit in percent, or remove it.")
    if value is None:
        return {}
    return value if isinstance(value, dict) else {"limit": value}


def _as_probes(value: object) -> object:
    names = as_names(value)
    return {str(name): None for name in names} if isinstance(names, list) else names


_ProbeSetting = Annotated[ProbeConfig, BeforeValidator(_as_probe, json_schema_input_type=float | ProbeConfig | None)]
_Probes = dict[Probe, _ProbeSetting]


class Prices(Section):
    """What the model costs, in dollars for a million tokens."""

    input: float = Field(ge=0, description="Dollars for a million prompt tokens.")
    output: float = Field(ge=0, description="Dollars for a million reply tokens.")


def _check_params(params: dict[str, Any]) -> dict[str, Any]:
    for key in ("model", "messages", "stream"):
        if key in params:
            raise ValueError(f"`{key}` is set by Kappa Gate. Remove it from here.")
    return params


class JudgeConfig(Section):
    """One judge: how it is asked, how its reply is read, and the cases that measure it."""

    model: _ModelNames = Field(
        (),
        description="The model that judges. A prompt or rubric needs one. Other judges may list several, "
        "or write `model: none` if they call none.",
    )
    endpoint: str = Field(
        "openai",
        pattern=r"^[A-Za-z][A-Za-z0-9_-]{0,40}$",
        description="The name that picks the environment variables `NAME_BASE_URL`, `NAME_API_KEY` and "
        "`NAME_HEADERS`. An `Authorization` header replaces the key.",
    )
    params: Annotated[dict[str, JsonValue], AfterValidator(_check_params)] = Field(
        {}, description="Request parameters, such as `temperature`. They are sent as given."
    )
    system: FilePath | None = Field(None, description="The system prompt: a file, or `module.py:CONSTANT`.")
    rubric: FilePath | None = Field(None, description="The rubric file to build the judge from.")
    response_format: Literal["json_schema", "json_object", "text"] = Field(
        "json_schema", description="How a rubric asks for JSON. Try `json_object` or `text` if the server refuses."
    )
    prompt: FilePath | None = Field(None, description="Your own prompt: a file, or `module.py:CONSTANT`.")
    placeholders: Literal["double", "single"] = Field(
        "double", description="A prompt names a column as `{{ column }}`, or with `single` as `{column}`."
    )
    messages: FilePath | None = Field(
        None, description="Your own chat: a JSON or YAML file that lists `{role, content}`."
    )
    python: FilePath | None = Field(None, description="Your own code: `FILE.py:FUNCTION` or `FILE.py:CLASS.METHOD`.")
    # Pydantic's models have a method with the key's name.
    constructor_arguments: Annotated[dict[str, JsonValue], AfterValidator(check_constructor_arguments)] = Field(
        {},
        alias="construct",
        description="With `python`: the class's keyword arguments. "
        "`{$env: NAME}` is an environment variable. `{$constant: NAME}` and `{$call: NAME}` use a name in your code.",
    )
    arguments: Annotated[dict[str, JsonValue], AfterValidator(check_arguments)] = Field(
        {}, description="With `python`: further keyword arguments for the call. `{$column: NAME}` is a case's column."
    )
    command: tuple[Text, ...] = Field((), description="Your own program and its arguments: `[node, judge.js]`.")
    watch: Annotated[tuple[FilePath, ...], BeforeValidator(as_list, json_schema_input_type=str | list[str])] = Field(
        (), description="Other files that decide a code judge's verdicts, as globs. Required with `command`."
    )
    verdicts: dict[Name, Names] = Field(
        {},
        max_length=limits.CRITERIA,
        description="Each criterion's column of recorded verdicts, or two columns for the two orders of a pair.",
    )
    reply: dict[Name, ReplyConfig] = Field(
        {}, max_length=limits.CRITERIA, description="Each criterion's scale, and how to read its verdict from a reply."
    )
    adjust: dict[Name, Adjustment] = Field(
        {},
        max_length=limits.CRITERIA,
        description="Moves verdicts, but not labels. Give a criterion `pass_at`, `pass_below` or `levels: {3: 2}`.",
    )
    cases: CasesSetting = Field(
        description="The file of cases. `{file, rows}` reads the JSON array at the path `rows`."
    )
    columns: dict[Name, ColumnPath] = Field(
        {}, max_length=limits.COLUMNS, description="Names for columns or dotted paths: `{id: uid, answer: out.text}`."
    )
    provenance: Text = Field("", max_length=1000, description="Where the cases and labels come from, for the report.")
    show: Names | None = Field(None, description="The only columns that the judge sees. Required with `rubric`.")
    answer: Name | None = Field(
        None,
        description="The column that is judged. Default: answer, response, output or completion, else the last shown.",
    )
    compare: tuple[Name, Name] | None = Field(
        None, description="Two columns to compare, in both orders. The levels are then `a`, `b` and `tie`."
    )
    generator: GeneratorSetting = Field(
        default_factory=Generator,
        description="Who wrote the answers: a model, a list, `{column: NAME}`, `human` or `unknown`. "
        "A prompt or rubric needs it.",
    )
    labels: dict[Name, LabelsSetting] = Field(
        {},
        description="Each criterion's label column, or one for each annotator. `{file, column}` names a file of "
        "labels, joined by id. Default: the criterion's name.",
    )
    label_values: dict[Name, Name | None] = Field(
        {}, description="Other spellings of levels in the labels, such as `{good: yes}`. `null` means no label."
    )
    votes: VoteColumns | None = Field(
        None, description="Where each row is one vote, `{annotator, time}` names the columns of who voted and when."
    )
    instructions: Text = Field(
        "", max_length=20_000, description="Text for annotators, on the labelling page and in an exported workbook."
    )
    holdout: float | None = Field(
        None, gt=0, lt=1, description="The share of cases to set aside, such as `0.5`. The checks count only those."
    )
    group: Names | None = Field(
        None, description="Columns, such as a conversation's id, that keep cases together in intervals and the holdout."
    )
    slices: Names | None = Field(None, description="Columns to break the figures down by.")
    probes: Annotated[_Probes, BeforeValidator(_as_probes, json_schema_input_type=list[Probe] | _Probes)] = Field(
        {}, description="Attempts to game the judge, each with its limit in percent."
    )
    prices: Prices | None = Field(None, description="Dollars for a million `input` and `output` tokens.")
    policy: Policy = Field(default_factory=Policy, description="This judge's limits, which override the file's.")

    @property
    def data_files(self) -> list[str]:
        """The file of cases, then each file of labels, as the config spells them."""
        return [self.cases.file, *(label.file for group in self.labels.values() for label in group if label.file)]

    @classmethod
    def _advice_on(cls, key: str) -> str:
        if key in Config.model_fields:
            return "Put it at the top level."
        return _MISPLACED.get(key) or super()._advice_on(key)


def _as_share(rate: float) -> float:
    """Returns a pass rate as a share, whether it is written as `0.8` or `80`."""
    if rate in (1, 100):
        raise ValueError(
            "a pass rate of 100% can never be met: the lower end of the pass rate's interval must reach it, "
            "and that is always below 100%. Lower it, such as to 0.95."
        )
    return rate if rate < 1 else rate / 100


def _as_drop(drop: float) -> float:
    """Returns a fall in pass rate as a share, whether it is written as `0.02` or `2`."""
    if drop == 1:
        raise ValueError("this could be one point or all 100. Write 0.01 for one point, or 100 to allow any fall.")
    return drop if drop < 1 else drop / 100


class ReleaseThreshold(Section):
    """A product's outputs, and what their pass rate is held to."""

    judge: Name = Field(description="The judge that scores the outputs.")
    criterion: Name = Field(description="One of that judge's criteria.")
    outputs: FilePath = Field(description="The file of outputs, with the columns that the judge sees.")
    pass_levels: Names = Field(description="The levels that count as a pass.")
    min_pass_rate: Annotated[Percent, AfterValidator(_as_share)] | None = Field(
        None, description="The pass rate that the 95% interval's lower end must reach: `0.8` or `80`."
    )
    baseline: FilePath | None = Field(
        None, description="A file to compare with, paired by `id`. Default: `outputs` on the base branch."
    )
    max_drop: Annotated[Percent, AfterValidator(_as_drop)] = Field(
        0,
        description="The fall in pass rate to allow: `0.02` or `2`. "
        "The release is held only if the whole interval shows a larger fall.",
    )
    generator: GeneratorSetting | None = Field(
        None, description="Who wrote the outputs. Default: the judge's `generator`."
    )

    @property
    def has_a_limit(self) -> bool:
        """Whether there is anything to hold the outputs to where there is no base."""
        return self.min_pass_rate is not None or self.baseline is not None

    @property
    def files(self) -> list[str]:
        """The outputs, and then any baseline."""
        return [self.outputs, self.baseline] if self.baseline else [self.outputs]


def _known_version(version: int) -> int:
    if version != 1:
        raise ValueError("this release of Kappa Gate reads version 1. Write `version: 1`, or upgrade.")
    return version


class Config(Section):
    """The judges of a project and the limits that they must meet."""

    version: Annotated[int, AfterValidator(_known_version)] = Field(description="The format of this file: `1`.")
    policy: Policy = Field(default_factory=Policy, description="Limits for every judge.")
    judges: dict[Name, JudgeConfig] = Field(max_length=limits.JUDGES, description="The judges, by name.")
    samples: int = Field(
        5,
        ge=0,
        le=50,
        description="Cases quoted in each section of a comment. `0` quotes none, but ids and slice names still appear. "
        "Cases that are not committed are quoted only if this is set.",
    )
    release: tuple[ReleaseThreshold, ...] = Field((), description="The outputs that `kappa-gate release` measures.")

    @classmethod
    def _advice_on(cls, key: str) -> str:
        if key in JudgeConfig.fields_by_key():
            return "Put it under a judge."
        return _MISPLACED.get(key) or super()._advice_on(key)
