"""What `improve` is to do and within what budget, and its result. All that can be refused is refused here."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from pydantic import Field

from gate.calibration.checks import require_enough
from gate.calibration.report import Calls, Interval, ReportPart
from gate.cases.dataset import CalibrationSetup
from gate.cases.labels import Labelled
from gate.cases.loading import load_setup
from gate.config.criterion import Criterion
from gate.config.judge import Judge
from gate.config.project import Project
from gate.errors import InputError
from gate.improve.target import Target, find_target
from gate.judges.ask import ask, labelled_queries
from gate.llm.calls import CallOptions
from gate.llm.store import Store
from gate.text import listed, quoted, suggest

# On 50 held-out cases, a true gain of 0.16 is confirmed about half the time; on 20, hardly ever.
FEWEST_HELD_OUT = 50
MOST_DEVELOPMENT = 300

CasesByCriterion = Mapping[str, Sequence[Labelled]]


@dataclass(frozen=True)
class Task:
    """One criterion of one judge, the file to rewrite, and the limits of the search. `others` read it too."""

    setup: CalibrationSetup
    criterion: Criterion
    target: Target
    max_calls: int
    max_rounds: int
    others: tuple[CalibrationSetup, ...]

    @cached_property
    def development(self) -> list[Labelled]:
        """The cases that the search uses. Their keys are hashes, so this is a random choice in a fixed order."""
        cases = self.setup.dataset.development[self.criterion.name].cases
        return sorted(cases, key=lambda each: each.case.key)[:MOST_DEVELOPMENT]

    @property
    def held_out(self) -> CasesByCriterion:
        return checked_cases(self.setup)

    @cached_property
    def development_calls(self) -> int:
        """The calls that measure one text on the development cases."""
        return _count_calls(self.setup.judge, {self.criterion.name: self.development})

    @cached_property
    def test_calls(self) -> int:
        """The calls that are kept back to test the present text and the winner, on each judge that reads it."""
        return 2 * sum(_count_calls(each.judge, checked_cases(each)) for each in (self.setup, *self.others))

    def calls_for(self, rounds: int) -> int:
        """Returns the most calls that a run with this many rounds needs."""
        return self.development_calls + rounds * (1 + self.development_calls) + self.test_calls


def checked_cases(setup: CalibrationSetup) -> CasesByCriterion:
    """Returns the cases that `check` measures a judge on: the held-out ones, if it has a holdout."""
    return {name: labels.cases for name, labels in setup.dataset.checked.items()}


def plan_task(
    project: Project, judge: str, *, criterion: str | None, file: str | None, max_calls: int, max_rounds: int
) -> Task:
    if project.entry(judge).verdicts:
        raise InputError(
            f"The judge {quoted(judge)} has recorded `verdicts`, so a new prompt could not be tried. "
            "Set it up with `prompt`, `python` or `command`.",
            code="recorded",
        )
    setup = load_setup(project, judge)
    if setup.dataset.holdout is None:
        raise InputError(
            f"The judge {quoted(judge)} has no holdout, so a gain could not be told from overfitting. "
            "Add `holdout: 0.5` to it. That needs about 200 labels in all.",
            code="no_holdout",
        )
    chosen = _chosen_criterion(setup.judge, criterion)
    if any(labels.left_out.get("in_prompt") for labels in setup.dataset.checked.values()):
        raise InputError(
            f"The text of the judge {quoted(judge)} contains held-out cases, which the writer must not see. "
            "Replace its examples with development cases or invented ones.",
            code="in_prompt",
        )
    held_out = [each.label.level for each in setup.dataset.checked[chosen.name].cases]
    development = [each.label.level for each in setup.dataset.development[chosen.name].cases]
    require_enough(chosen.name, held_out, "held-out", FEWEST_HELD_OUT)
    require_enough(chosen.name, development, "development")
    target = find_target(project, setup.judge, chosen.name, file)
    others = tuple(_other_judge(project, name, target.path) for name in target.other_judges)
    task = Task(setup, chosen, target, max_calls, max_rounds, others)
    _require_budget(task)
    return task


def _other_judge(project: Project, name: str, path: str) -> CalibrationSetup:
    """Loads another judge that reads the file, or refuses if the rewrite could not be measured on it."""
    try:
        setup = load_setup(project, name)
        for criterion, cases in checked_cases(setup).items():
            require_enough(criterion, [each.label.level for each in cases], "labelled")
    except InputError as error:
        raise InputError(
            f"The judge {quoted(name)} reads {path} too, and a rewrite could not be measured on it. "
            f"Give it its own copy of that file, or fix this: {error}",
            code="shared_file",
        ) from None
    return setup


def _chosen_criterion(judge: Judge, name: str | None) -> Criterion:
    if name is None and len(judge.criteria) > 1:
        raise InputError(
            f"Name the criterion to improve with --criterion: {listed(judge.criteria)}.", code="no_criterion"
        )
    if name is not None and name not in judge.criteria:
        raise InputError(f"There is no criterion {quoted(name)}. {suggest(name, judge.criteria)}", code="no_criterion")
    return judge.criteria[name or next(iter(judge.criteria))]


def _require_budget(task: Task) -> None:
    if task.max_calls < task.calls_for(1):
        raise InputError(
            f"--max-calls {task.max_calls} is too few for one rewrite, which needs {task.calls_for(1):,}: "
            f"{task.development_calls:,} to measure the present text, {task.development_calls + 1:,} to write and "
            f"measure a new one, and {task.test_calls:,} to test both on the holdout. "
            f"For five rewrites, allow {task.calls_for(5)}.",
            code="too_few_calls",
        )
    if task.max_calls > (most := task.setup.requirements.policy.max_calls):
        raise InputError(
            f"--max-calls {task.max_calls} is over `policy.max_calls` of {most:,}. Lower it, or raise the limit.",
            code="over_budget",
        )


def _count_calls(judge: Judge, cases: CasesByCriterion) -> int:
    return len(ask(judge, labelled_queries(cases), CallOptions(Store(None), {})).missing)


DropReason = Literal["no_rewrite", "repeated", "placeholders", "reply_form", "copies_case", "invalid"]
Outcome = Literal["best", "not_better"] | DropReason
Stop = Literal["max_calls", "max_rounds", "no_mistakes"]


class Round(ReportPart):
    """One request to the writer. `kappa` is on the development cases, if the rewrite got as far as all of them."""

    number: int
    outcome: Outcome
    kappa: float | None = None
    calls: int


class KappaChange(ReportPart):
    """Kappa on the same cases, before and after the rewrite."""

    cases: int
    before: float | None
    after: float | None
    change: float | None = None
    change_interval: Interval | None = None


class BrokenCheck(ReportPart):
    """A check that the rewrite fails on the held-out cases, and the present text does not."""

    name: str
    criterion: str
    judge: str


class Improvement(ReportPart):
    """The result of a run. Without a rewrite that won on the development cases, it has no `holdout` or `diff`.

    `other_kappas` is by judge, then by criterion. The `other_judges` are measured only once the gain is proven.
    """

    verdict: Literal["gain", "no_proven_gain"]
    judge: str
    criterion: str
    file: str
    writer: str
    min_kappa: float
    development: KappaChange
    holdout: KappaChange | None = None
    broken_checks: tuple[BrokenCheck, ...] = ()
    other_judges: tuple[str, ...] = ()
    other_kappas: dict[str, dict[str, KappaChange]] = Field(default_factory=dict)
    diff: str | None = None
    applied: bool = False
    rounds: tuple[Round, ...]
    stopped_by: Stop
    calls: Calls
