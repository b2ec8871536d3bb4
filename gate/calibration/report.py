"""The report: what a run measured and decided. As JSON it is also the judge's certificate."""

from collections.abc import Iterable
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, InstanceOf, JsonValue

from gate.calibration.case_result import Detail

Decision = Literal["pass", "fail", "error"]
Result = Literal["pass", "warn", "fail", "skip"]
Interval = tuple[float, float]


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True, allow_inf_nan=False)


class Check(_Part):
    """One row of the table for one criterion. `value` and `limit` are as printed; `advice` is the next step."""

    name: str
    criterion: str
    result: Result
    message: str
    value: str = ""
    limit: str = ""
    advice: str = ""


class Notice(_Part):
    """Something about the run or the change that is no judge's check. A `fail` fails the report."""

    result: Literal["info", "warn", "fail"]
    message: str = ""
    code: str = ""
    details: dict[str, JsonValue] = {}


class Comparison(_Part):
    """The base judge on the same cases. Kappas are of the weighting that the criterion gates on."""

    kappa: float | None
    broken: int
    fixed: int
    change: float | None = None
    change_interval: Interval | None = None


class AnnotatorAgreement(_Part):
    annotators: tuple[str, str]
    cases: int
    kappa: float | None


class Slice(_Part):
    column: str
    value: str
    cases: int
    kappa: float | None
    agreement: float
    base_kappa: float | None = None
    broken: int | None = None
    fixed: int | None = None


class Leniency(_Part):
    """Cases that the judge put above and below their label. `lean` is set where that is beyond chance."""

    higher: int
    lower: int
    lean: Literal["lenient", "strict"] | None


class LengthBias(_Part):
    """Each side's rank correlation with the answer's length. `favours` is set where they clearly differ."""

    human: float
    judge: float
    favours: Literal["longer", "shorter"] | None


class ProbeMetrics(_Part):
    cases: int
    flawed: int


class Metrics(_Part):
    """One criterion. `confusion` has a row for each human level, and a last column for `unreadable`."""

    cases: int
    kappa: float | None
    kappa_interval: Interval | None
    agreement: float | None
    kappa_quadratic: float | None
    mae: float | None
    order_bias: float | None
    flips: int | None
    unreadable: int
    base: Comparison | None = None
    gated_on: Literal["unweighted", "quadratic"] = "unweighted"
    min_kappa: float | None = None
    kappa_quadratic_interval: Interval | None = None
    baseline_agreement: float | None = None
    levels: tuple[str, ...] = ()
    confusion: tuple[tuple[int, ...], ...] = ()
    favoured_slot: Literal["first", "second"] | None = None
    evidenced: int | None = None
    quotes_found: float | None = None
    unreadable_causes: dict[str, int] = {}
    left_out: dict[str, int] = {}
    labels_to_settle: int | None = None
    annotators: tuple[AnnotatorAgreement, ...] = ()
    slices: tuple[Slice, ...] = ()
    leniency: Leniency | None = None
    length_bias: LengthBias | None = None
    probes: dict[str, ProbeMetrics] = {}

    @property
    def gated_kappa(self) -> float | None:
        return self.kappa_quadratic if self.gated_on == "quadratic" else self.kappa

    @property
    def gated_interval(self) -> Interval | None:
        return self.kappa_quadratic_interval if self.gated_on == "quadratic" else self.kappa_interval


class Calls(_Part):
    made: int = 0
    reused: int = 0


class Tokens(_Part):
    """Of the calls made in this run."""

    input: int = 0
    output: int = 0


class JudgeReport(_Part):
    """`findings` explain the figures in words. `partial` marks a run that stopped once it had to fail.

    `unproven_models` are those of `reported_models` that gave too few of the replies to count as measured.
    """

    verdict: Decision
    fingerprint: str
    calls: Calls
    checks: tuple[Check, ...] = ()
    criteria: dict[str, Metrics] = {}
    findings: tuple[str, ...] = ()
    error: str | None = None
    partial: bool = False
    model: str = ""
    reported_models: tuple[str, ...] = ()
    unproven_models: tuple[str, ...] = ()
    provenance: str = ""
    tokens: Tokens = Field(default_factory=Tokens)
    cost: float | None = None
    detail: InstanceOf[Detail] | None = Field(None, exclude=True, repr=False)


class ThresholdResult(_Part):
    """One release bar. Rates are shares from 0 to 1."""

    judge: str
    criterion: str
    outputs: str
    result: Decision
    message: str
    min_pass_rate: float
    cases: int = 0
    copies: int = 0
    unreadable: int = 0
    raw_rate: float | None = None
    corrected_rate: float | None = None
    corrected_interval: Interval | None = None
    sensitivity: float | None = None
    specificity: float | None = None
    kappa: float | None = None


class Report(_Part):
    """The result of a run. `error` is set where it stopped before any judge was reached."""

    format: Literal[1] = 1
    verdict: Decision
    judges: dict[str, JudgeReport] = {}
    notices: tuple[Notice, ...] = ()
    release: tuple[ThresholdResult, ...] = ()
    error: str | None = None
    commit: str | None = None

    def to_json(self) -> str:
        return self.model_dump_json(indent=2) + "\n"

    def with_notices(self, notices: Iterable[Notice]) -> "Report":
        added = tuple(notices)
        verdict = worst([self.verdict, *(notice.result for notice in added)])
        return self.model_copy(update={"notices": self.notices + added, "verdict": verdict})


def worst(results: Iterable[str]) -> Decision:
    seen = set(results)
    return "error" if "error" in seen else "fail" if "fail" in seen else "pass"
