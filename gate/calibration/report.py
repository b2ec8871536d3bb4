"""The report: what a run measured and decided. `render/wording.py` fills in its sentences."""

from collections.abc import Iterable
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Any, Literal

from pydantic import Field, InstanceOf, JsonValue

from gate.calibration.case_result import Detail
from gate.calibration.metrics import Interval, Metrics, ReportPart

Decision = Literal["pass", "fail", "error"]
Result = Literal["pass", "warn", "fail", "skip"]


class Check(ReportPart):
    """One check of one criterion. `code` says why it has its result, and `details` holds the numbers.

    `message`, `value`, `limit` and `advice` are the same in words.
    """

    name: str
    criterion: str
    result: Result
    message: str = ""
    value: str = ""
    limit: str = ""
    advice: str = ""
    code: str = ""
    details: dict[str, JsonValue] = Field(default_factory=dict)


class Notice(ReportPart):
    """Something about the run or the change that is no judge's check. A `fail` fails the report."""

    result: Literal["info", "warn", "fail"]
    message: str = ""
    code: str = ""
    details: dict[str, JsonValue] = Field(default_factory=dict)


class Calls(ReportPart):
    """The model calls that a run made, and the stored replies that it used instead."""

    made: int = 0
    reused: int = 0


class Tokens(ReportPart):
    """The tokens of the calls made in this run."""

    input: int = 0
    output: int = 0


class JudgeReport(ReportPart):
    """One judge's calibration.

    `partial` marks a run that stopped once it had to fail, and `recorded` a judge that the gate did not run.
    `unproven_models` are those of `reported_models` that gave too few of the replies to count as measured.
    """

    verdict: Decision
    fingerprint: str
    calls: Calls
    checks: tuple[Check, ...] = ()
    criteria: dict[str, Metrics] = Field(default_factory=dict)
    findings: tuple[str, ...] = ()
    error: str | None = None
    partial: bool = False
    model: str = ""
    reported_models: tuple[str, ...] = ()
    unproven_models: tuple[str, ...] = ()
    provenance: str = ""
    tokens: Tokens = Field(default_factory=Tokens)
    cost: float | None = None
    recorded: bool = False
    labels_digest: str | None = None
    detail: InstanceOf[Detail] | None = Field(None, exclude=True, repr=False)


class ThresholdResult(ReportPart):
    """One release threshold's result. Rates are shares from 0 to 1."""

    judge: str
    criterion: str
    outputs: str
    result: Decision
    message: str = ""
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
    code: str = ""
    details: dict[str, JsonValue] = Field(default_factory=dict)


class Report(ReportPart):
    """The result of a run. `error` is set where it stopped before any judge was reached."""

    format: Literal[1] = 1
    verdict: Decision
    judges: dict[str, JudgeReport] = Field(default_factory=dict)
    notices: tuple[Notice, ...] = ()
    release: tuple[ThresholdResult, ...] = ()
    error: str | None = None
    commit: str | None = None
    created: str | None = None
    version: str | None = None

    def to_json(self) -> str:
        return self.model_dump_json(indent=2) + "\n"

    def with_notices(self, notices: Iterable[Notice]) -> "Report":
        added = tuple(notices)
        verdict = worst([self.verdict, *(notice.result for notice in added)])
        return self.model_copy(update={"notices": self.notices + added, "verdict": verdict})


def new_report(verdict: Decision, **fields: Any) -> Report:
    """A report with the time and Kappa Gate's version. They are not defaults, so that an older report has none."""
    created = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    return Report(verdict=verdict, created=created, version=version("llm-kappa-gate"), **fields)


def worst(results: Iterable[str]) -> Decision:
    seen = set(results)
    return "error" if "error" in seen else "fail" if "fail" in seen else "pass"
