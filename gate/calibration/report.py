"""The JSON report: what a run measured and decided. Users store these files, so keys may be added but not changed.

It holds no case's text, only the names of slices, generators and annotators. Figures are not rounded, and one that
does not apply is null. Intervals are 95%. Wording may change, so a program should read `code` and `details`.
"""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from importlib.metadata import version
from statistics import fmean
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, InstanceOf, JsonValue
from pydantic.json_schema import SkipJsonSchema

from gate.calibration.results import Detail, OutputsDetail
from gate.errors import MeasureError

FEWEST_IN_SLICE = 30
_FEWEST_SHARED_CASES = 20
MOST_LABELS_TO_ASK_FOR = 500


def _whole_if_it_can_be(count: float) -> float:
    return int(count) if count == int(count) else count


def _check_shape(rows: tuple[tuple[float, ...], ...]) -> tuple[tuple[float, ...], ...]:
    if any(len(row) != len(rows) + 1 or min(row) < 0 for row in rows):
        raise ValueError("each row needs a count for each level, and one for `unreadable`")
    return rows


Interval = tuple[float, float]
# A number of cases, or their weight where some are disputed or were drawn by verdict.
Count = Annotated[int | float, AfterValidator(_whole_if_it_can_be)]
# A row for each human level and a column for each verdict, with `unreadable` last.
Confusion = Annotated[tuple[tuple[Count, ...], ...], AfterValidator(_check_shape)]


class ReportPart(BaseModel):
    """A frozen part of the JSON report."""

    model_config = ConfigDict(frozen=True, defer_build=True, allow_inf_nan=False)


class Comparison(ReportPart):
    """The base's judge on the same cases."""

    kappa: float | None
    broken: int
    fixed: int
    change: float | None = None
    change_interval: Interval | None = None
    confusion: Confusion = ()

    @property
    def is_clearly_worse(self) -> bool:
        """Whether the change lowered kappa by more than noise."""
        return self.change_interval is not None and self.change_interval[1] < 0


class Recall(ReportPart):
    """The share of a level's labelled cases that the judge gave that level."""

    value: float | None = None
    interval: Interval | None = None


class AnnotatorAgreement(ReportPart):
    """Two annotators' kappa on the cases that both labelled."""

    annotators: tuple[str, str]
    cases: int
    kappa: float | None


class Slice(ReportPart):
    """The cases that have one value in one column."""

    column: str
    value: str
    cases: int
    kappa: float | None
    agreement: float
    base_kappa: float | None = None
    broken: int | None = None
    fixed: int | None = None
    confusion: Confusion = ()


class Leniency(ReportPart):
    """Cases that the judge put above and below their label. `lean` is set where that is beyond chance."""

    higher: int
    lower: int
    lean: Literal["lenient", "strict"] | None


class LengthBias(ReportPart):
    """How labels and verdicts each correlate with length. `favours` is set where they clearly differ."""

    human: float
    judge: float
    favours: Literal["longer", "shorter"] | None


class ProbeMetrics(ReportPart):
    """How many altered cases could show a probe's flaw, and how many did."""

    cases: int
    flawed: int


class Development(ReportPart):
    """A holdout's development cases. `overfitted` means that kappa is much higher on them, beyond chance."""

    cases: int
    kappa: float | None
    kappa_interval: Interval | None = None
    overfitted: bool = False


class Suggestion(ReportPart):
    """Lines of config that would raise kappa. `kappa` is cross-validated, and `fitted_kappa` is not."""

    kappa: float
    config: str
    fitted_kappa: float


class Remedy(ReportPart):
    """A likely cause of a failure.

    Its `code` is `reversed`, `annotators`, `suggestion`, `confusion`, `slice`, `more_labels` or `search`.
    """

    code: str
    details: dict[str, JsonValue] = {}
    # What to do, and any lines of config to paste. The JSON has the best remedy's words in the check's `advice`.
    text: SkipJsonSchema[str] = Field("", exclude=True)
    config: SkipJsonSchema[str] = Field("", exclude=True)


class GeneratorKappa(ReportPart):
    """The labelled cases that one generator wrote, and the kappa on them."""

    cases: int
    kappa: float | None


class AnswerLengths(ReportPart):
    """The labelled answers' lengths, in characters. Outputs are like them if their median is in a `covered` range."""

    shortest: int
    median: int
    longest: int
    covered: tuple[tuple[int, int], ...]


class Scope(ReportPart):
    """The kind of output that a kappa was measured on."""

    generators: dict[str, GeneratorKappa]
    lengths: AnswerLengths | None


class Metrics(ReportPart):
    """One criterion's figures. Shares run from 0 to 1. Kappas and shares use the cases' weights, and counts do not.

    The kappas in `base`, `slices`, `development` and `scope` are of the `gated_on` kind.
    With a holdout, the figures are of the held-out cases, except `development`, `suggestion` and `remedies`.
    A slice that only held-out cases have is not in `slices`, and is named `(held out)` in `weakest_slices`.
    """

    cases: int
    kappa: float | None
    kappa_interval: Interval | None
    agreement: float | None  #: The share of verdicts that match their label.
    kappa_quadratic: float | None
    mae: float | None  #: The mean absolute error, on ordered levels or a range.
    order_bias: float | None  #: The percentage of pairs whose verdict flips with the order. `flips` counts them.
    flips: int | None
    unreadable: int
    base: Comparison | None = None
    gated_on: Literal["unweighted", "quadratic"] = "unweighted"  #: Which kappa is held to `min_kappa`.
    min_kappa: float | None = None
    kappa_quadratic_interval: Interval | None = None
    baseline_agreement: float | None = None  #: The agreement of always giving the commonest label.
    levels: tuple[str, ...] = ()
    confusion: Confusion = ()  #: Rows are labels and columns are verdicts, in the order of `levels`, then unreadable.
    favoured_slot: Literal["first", "second"] | None = None
    evidenced: int | None = None  #: The verdicts that have evidence and no missing quote.
    quotes_found: float | None = None  #: `evidenced`, as a percentage of the readable verdicts.
    unreadable_causes: dict[str, int] = {}
    left_out: dict[str, int] = {}  #: The rows that do not count, by reason.
    labels_to_settle: int | None = None  #: About how many more labels would settle whether kappa meets its limit.
    annotators: tuple[AnnotatorAgreement, ...] = ()
    slices: tuple[Slice, ...] = ()
    leniency: Leniency | None = None
    length_bias: LengthBias | None = None
    probes: dict[str, ProbeMetrics] = {}
    recall: dict[str, Recall] = {}
    quoted: int | None = None  #: Those of `evidenced` that quote the case.
    weakest_slices: dict[str, Slice | None] = {}  #: Each column's weakest slice of 30 cases or more.
    development: Development | None = None
    kappa_without_flips: float | None = None  #: Kappa with every flip counted as a miss, even on a label of tie.
    suggestion: Suggestion | None = None
    remedies: tuple[Remedy, ...] = ()  #: The best is first.
    disputed: int = 0  #: The cases whose annotators disagree.
    weighted: int = 0  #: The cases that were drawn by verdict.
    groups: int | None = None  #: How many groups the cases form.
    label_counts: tuple[Count, ...] | None = None  #: For weighted cases, how many have each label.
    design_effect: float = 1  #: How many of these cases tell as much about a recall as one drawn at random.
    scope: Scope | None = None

    @staticmethod
    def from_counts(levels: Sequence[str], confusion: Sequence[Sequence[float]], **known: Any) -> "Metrics":
        """Metrics with a confusion matrix and its totals. Whatever is not `known` is None or empty."""
        unknown = dict.fromkeys(
            ["kappa", "kappa_interval", "agreement", "kappa_quadratic", "mae", "order_bias", "flips"]
        )
        totals = {"cases": round(sum(map(sum, confusion))), "unreadable": round(sum(row[-1] for row in confusion))}
        return Metrics.model_validate({**unknown, **totals, "levels": levels, "confusion": confusion, **known})

    @property
    def readable(self) -> int:
        return self.cases - self.unreadable

    @property
    def labels(self) -> Sequence[float]:
        """The number of cases with each label. A disputed case is shared among its votes."""
        return self.label_counts or [sum(row) for row in self.confusion]

    @property
    def quadratic(self) -> bool:
        return self.gated_on == "quadratic"

    @property
    def main_annotators(self) -> list[AnnotatorAgreement]:
        """The pairs who share most cases. A tie-breaker sees only disputed cases, which say little about the rest."""
        most = max((pair.cases for pair in self.annotators), default=0)
        return [pair for pair in self.annotators if pair.kappa is not None and 2 * pair.cases > most]

    @property
    def annotators_disagree(self) -> bool:
        """Whether the annotators, on enough shared cases, agree with each other below the judge's limit."""
        kappas = [pair.kappa or 0 for pair in self.main_annotators if pair.cases >= _FEWEST_SHARED_CASES]
        return bool(kappas) and self.min_kappa is not None and fmean(kappas) < self.min_kappa

    @property
    def got_worse(self) -> bool:
        """Whether kappa fell from the base's by more than chance."""
        return self.base is not None and self.base.is_clearly_worse

    @property
    def straddles_limit(self) -> bool:
        """Whether kappa's interval reaches both sides of the limit, so that more labels could change the result."""
        ends = self.gated_interval
        return ends is not None and self.min_kappa is not None and ends[0] < self.min_kappa <= ends[1]

    @property
    def labels_worth_adding(self) -> int | None:
        """`labels_to_settle`, with those that a holdout leaves to development. None where nobody would add so many."""
        if not self.labels_to_settle:
            return None
        both_sides = 1 + (self.development.cases / self.cases if self.development else 0)
        labels = int(round(self.labels_to_settle * both_sides, -1))
        return labels if labels <= MOST_LABELS_TO_ASK_FOR else None

    @property
    def gated_kappa(self) -> float | None:
        return self.kappa_quadratic if self.quadratic else self.kappa

    @property
    def gated_interval(self) -> Interval | None:
        return self.kappa_quadratic_interval if self.quadratic else self.kappa_interval


Decision = Literal["pass", "fail", "error"]
EXIT_STATUS = {"pass": 0, "fail": 1, "error": MeasureError.exit_status}
Result = Literal["pass", "warn", "fail", "skip"]


class Check(ReportPart):
    """One check of one criterion."""

    name: str
    criterion: str
    result: Result
    message: str = ""  #: The result in words. `value`, `limit` and `advice` are text for people too.
    value: str = ""
    limit: str = ""
    advice: str = ""
    code: str = ""  #: Why it has its result, such as `ok`, `too_low` or `too_high`.
    details: dict[str, JsonValue] = Field(default_factory=dict)  #: Numbers, such as its `value` and `limit`.
    # For the table: the figure, and the note in brackets that may go on a line below it.
    cell: SkipJsonSchema[tuple[str, str] | None] = Field(None, exclude=True, repr=False)
    # The remedy that `advice` gives, if it gives one.
    remedy: SkipJsonSchema[Remedy | None] = Field(None, exclude=True, repr=False)


class Notice(ReportPart):
    """Something about the run or the change, such as edited labels. A `fail` fails the report."""

    result: Literal["info", "warn", "fail"]
    message: str = ""
    code: str = ""
    details: dict[str, JsonValue] = Field(default_factory=dict)


class Calls(ReportPart):
    """This run's calls, and the stored replies that it used instead."""

    made: int = 0
    reused: int = 0


class Tokens(ReportPart):
    """The tokens of this run's calls."""

    input: int = 0
    output: int = 0


class JudgeReport(ReportPart):
    """One judge's calibration."""

    verdict: Decision
    fingerprint: str  #: A digest of all that decides a verdict, such as the model, `params`, prompts and code.
    calls: Calls
    checks: tuple[Check, ...] = ()
    criteria: dict[str, Metrics] = Field(default_factory=dict)
    findings: tuple[str, ...] = ()  #: What the figures say, in words.
    error: str | None = None
    partial: bool = False  #: Whether the run stopped early, once the judge had to fail.
    model: str = ""
    reported_models: tuple[str, ...] = ()  #: The model names in the endpoint's replies.
    unproven_models: tuple[str, ...] = ()  #: Those that gave too few replies to count as measured.
    provenance: str = ""
    tokens: Tokens = Field(default_factory=Tokens)
    cost: float | None = None  #: What this run spent, in dollars at the judge's `prices`.
    recorded: bool = False  #: Whether the verdicts came from a file, so that the judge was not run.
    labels_digest: str | None = None  #: A digest of the counted cases and their labels, in any order or file format.
    disputes_digest: str | None = None  #: The same, of the disputed cases.
    dependencies: dict[str, str] | None = None  #: For a code judge, by file: a digest of its packages' versions.
    control_cases: dict[str, dict[str, int]] | None = None  #: A code judge's verdicts, by criterion and case.
    detail: InstanceOf[Detail] | None = Field(None, exclude=True, repr=False)

    @property
    def failed_checks(self) -> set[tuple[str, str]]:
        """The name and the criterion of each check that fails."""
        return {(check.name, check.criterion) for check in self.checks if check.result == "fail"}


class RateChange(ReportPart):
    """The change in pass rate from the baseline. `worse` and `better` count inputs, out `of` those compared."""

    by: Literal["judge", "people"]
    value: float
    interval: Interval
    worse: Count
    better: Count
    of: int

    @property
    def direction(self) -> str:
        if self.interval[1] < 0:
            return "worse"
        return "better" if self.interval[0] > 0 else "no clear change"

    def exceeds(self, max_drop: float) -> bool:
        """Tells whether this is clearly a larger fall than is allowed."""
        return self.interval[1] < -max_drop


class Inputs(ReportPart):
    """Counts of inputs, against the baseline."""

    baseline: int
    changed: int
    dropped: int
    added: int


class AuditResult(ReportPart):
    """A complete audit that was used."""

    folder: str
    labelled: int
    only_judge_passed: int
    only_people_passed: int


class ThresholdResult(ReportPart):
    """One release entry's settings and result. Rates run from 0 to 1."""

    judge: str
    criterion: str
    outputs: str
    result: Decision
    message: str = ""
    advice: str = ""
    # The part of `message` that decided the result.
    summary: SkipJsonSchema[str] = Field("", exclude=True, repr=False)
    baseline: str | None = None  #: What the outputs were compared with.
    baseline_raw_rate: float | None = None
    min_pass_rate: float | None = None
    max_drop: float = 0
    cases: int = 0  #: How many distinct outputs there are.
    copies: int = 0
    blank: int = 0
    unreadable: int = 0
    method: Literal["audit", "corrected"] | None = None  #: Where `rate` comes from.
    rate: float | None = None  #: The pass rate that counts.
    interval: Interval | None = None
    raw_rate: float | None = None  #: The share that the judge passes.
    corrected_rate: float | None = None  #: That share, corrected for the judge's `sensitivity` and `specificity`.
    corrected_interval: Interval | None = None
    sensitivity: float | None = None
    specificity: float | None = None
    kappa: float | None = None
    inputs: Inputs | None = None
    change: RateChange | None = None
    audits: tuple[AuditResult, ...] = ()
    code: str = ""  #: `ok`, `worse`, `too_low`, `interval_too_low`, or why nothing could be measured.
    details: dict[str, JsonValue] = Field(default_factory=dict)
    detail: InstanceOf[OutputsDetail] | None = Field(None, exclude=True, repr=False)


class Report(ReportPart):
    """The result of a run, as `check --json` and the Action write it."""

    format: Literal[1] = 1
    verdict: Decision
    judges: dict[str, JudgeReport] = Field(default_factory=dict)  #: Among several configs, `NAME` is `FOLDER:NAME`.
    notices: tuple[Notice, ...] = ()
    release: tuple[ThresholdResult, ...] = ()
    error: str | None = None  #: Why the run stopped before it reached any judge.
    commit: str | None = None  #: The commit that the Action measured.
    created: str | None = None  #: The time, in UTC and ISO 8601.
    version: str | None = None  #: Kappa Gate's version.
    # Why `Judge.calibrate` failed the judge, and what to do, as the command says it.
    reason: SkipJsonSchema[str] = Field("", exclude=True, repr=False)

    @property
    def passed_by_ratchet(self) -> bool:
        """Whether a judge still fails, but the change may merge: by `policy.ratchet`, or as it only adds labels."""
        return self.verdict == "fail" and any(
            notice.code in ("ratchet_passed", "labels_added") for notice in self.notices
        )

    @property
    def exit_status(self) -> int:
        """The exit status of both the command and the Action."""
        return 0 if self.passed_by_ratchet else EXIT_STATUS[self.verdict]

    def to_json(self) -> str:
        """Returns the text of a report file."""
        return self.model_dump_json(indent=2) + "\n"

    def with_notices(self, notices: Iterable[Notice]) -> "Report":
        added = tuple(notices)
        verdict = worst([self.verdict, *(notice.result for notice in added)])
        return self.model_copy(update={"notices": self.notices + added, "verdict": verdict})


def new_report(verdict: Decision, **fields: Any) -> Report:
    """Returns a report with the time and Kappa Gate's version."""
    # These are not defaults of `Report`, or an older report would gain them when it is read.
    created = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    return Report(verdict=verdict, created=created, version=version("llm-kappa-gate"), **fields)


def worst(results: Iterable[str]) -> Decision:
    seen = set(results)
    if "error" in seen:
        return "error"
    return "fail" if "fail" in seen else "pass"
