"""Scores unlabelled outputs, and decides from a stored report whether each score is measured."""

import shlex
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import chain
from pathlib import Path

from pydantic import ValidationError

from gate.calibration.numbers import format_number, format_rate, format_share
from gate.calibration.report import GeneratorKappa, JudgeReport, Report
from gate.calibration.results import Scored
from gate.calibration.rules import apply_rules
from gate.calibration.scope import Unmeasured, has_other_labels, kappa_for, typical_length
from gate.cases.audits import audit_names, rate_audit_name, read_audit
from gate.cases.case import Case, authors_of, generator_names
from gate.cases.dataset import CalibrationSetup
from gate.cases.outputs import Outputs, refuse_own_answers
from gate.cases.release import best_levels, pass_levels
from gate.changes.notices import note
from gate.config.code_judge import dependencies_of
from gate.config.criterion import Criterion
from gate.config.judge import Judge, own_answers
from gate.config.project import Project, Requirements
from gate.config.scale import Mark, Scale
from gate.errors import InputError, MeasureError
from gate.files import limits
from gate.files.tree import FolderTree, decode, require
from gate.judges.ask import Asking, ask
from gate.judges.verdict import Evidence, ParsedReply, Verdict, from_one_reply
from gate.llm.calls import CallOptions
from gate.runs.calibrate import calibrate, plan_calibration
from gate.runs.controls import CONTROL_CASES, Control, Observer, for_outputs, recorded_controls, runs_code
from gate.runs.cost import check_budget
from gate.runs.product import (
    PassRate,
    audit_command,
    disagreements,
    find_audit,
    kappa_on,
    other_audits,
    output_queries,
    pass_rate,
    with_verdicts,
)
from gate.text import counted, listed, quoted

_MOST_IDS = 10


@dataclass(frozen=True, slots=True, kw_only=True)
class Score:
    """A judge's verdict on one case and criterion, and how far it can be trusted.

    An unmeasured score has one of these as its `reason_code`:

    - `no_report`, `judge_not_in_report`: there is no report, or it lacks this judge.
    - `calibration_failed`, `calibration_error`: the judge failed, or could not be measured.
    - `model_changed`, `judge_changed`: the model, or something else in the judge, changed after the report.
    - `looser_limits`: the report does not meet the config's present limits, probes or holdout.
    - `another_model`: the endpoint answered as a model that was not calibrated.
    - `own_answers`: `generator` now says that the judge's model wrote the labelled answers.
    - `labels_changed`: the labels are not those of the report.
    - `new_generator`: too few labelled answers are by this generator, or kappa on them is too low.
    - `unlike_labelled`: the outputs are much longer or shorter than the labelled answers.
    - `unreadable`: the reply is unreadable.
    """

    id: str
    criterion: str
    score: str | float | None  #: The level's name, or the number on a range. Null if the reply is unreadable.
    level: str | None  #: The level's name. On a range, `pass` or `fail`.
    measured: bool  #: Whether the judge passed its calibration, and that still applies.
    kappa: float | None  #: The calibration's kappa, on this generator's cases if they are known. Null unless measured.
    weighting: str  #: Whether that kappa is `unweighted` or `quadratic`.
    cases: int | None  #: The labelled cases behind that kappa.
    reason: str | None  #: Why the score is unmeasured, in words.
    flipped: bool  #: Whether a pair's two orders disagreed, which makes it a tie.
    evidence: tuple[Evidence, ...]
    reasoning: str
    note: str
    reason_code: str | None = None

    def __str__(self) -> str:
        score = "unreadable" if self.score is None else self.score
        if isinstance(score, float):
            score = f"{score:g}"
        if not self.measured:
            return f"{score} (unmeasured: {self.reason})"
        name = "quadratic κ" if self.weighting == "quadratic" else "κ"
        return f"{score} ({name} {format_number(self.kappa, places=2)}, n={self.cases})"


@dataclass(frozen=True)
class Scoring:
    """A judge's verdicts on some outputs, by criterion. `unmeasured` is a reason that holds for them all."""

    outputs: Outputs
    scored: Mapping[str, Sequence[Scored]]
    unmeasured: Unmeasured | None
    # The model that gave each verdict without having been calibrated, by criterion and id.
    other_models: Mapping[tuple[str, str], str]


@dataclass(frozen=True)
class Scorer:
    """Scores new outputs with a calibrated judge. `has_other_labels` is set if those at hand are not the report's."""

    project: Project
    judge: Judge
    requirements: Requirements
    report: Report | None
    has_other_labels: bool = False

    @staticmethod
    def of(project: Project, name: str, report: Report | None, labelled: CalibrationSetup | None) -> "Scorer":
        judge = project.judge(name)
        if report:
            report = _without_config_prefix(report, judge)
        calibration = report.judges.get(name) if report else None
        differ = bool(calibration and labelled and has_other_labels(calibration, labelled))
        return Scorer(project, judge, project.requirements(judge), report, differ)

    @property
    def calibration(self) -> JudgeReport | None:
        return self.report.judges.get(self.judge.name) if self.report else None

    async def run(self, outputs: Outputs, options: CallOptions, labelled: CalibrationSetup | None = None) -> Scoring:
        """Asks the judge about each output. With its `labelled` cases, a code judge is asked its control cases too."""
        judge, calibration = self.judge, self.calibration
        known_as = calibration.reported_models if calibration and calibration.fingerprint == judge.fingerprint else ()
        refuse_own_answers(judge, known_as, outputs.generators)

        unmeasured = self._why_unmeasured()
        vouched = calibration.control_cases if calibration and not unmeasured else None
        if labelled and calibration and not unmeasured and runs_code(judge, options):
            asking = self._ask(for_outputs(judge, vouched, inherit=False), outputs, options, only_checked=True)
            calls = len(asking.missing) + 2 * CONTROL_CASES
            check_budget(judge.name, calls, self.requirements.policy.max_calls)
            if controls := await _controls_if_unchanged(labelled, calibration, options, calls):
                results = await Observer(asking.judge, options).fetch_outputs(asking, controls)
            else:
                unmeasured = Unmeasured("judge_changed", "the judge no longer gives the verdicts that were calibrated")
                results = await self._ask(judge, outputs, options).fetch()
        else:
            results = await self._ask(for_outputs(judge, vouched, inherit=True), outputs, options).fetch()
        refuse_own_answers(judge, results.reported_models(), outputs.generators)

        other_models = {}
        if calibration and uncalibrated_model(calibration, results.reported_models()):
            for each in chain.from_iterable(results.judged.values()):
                if model := uncalibrated_model(calibration, [reply.model for reply in each.replies if reply.model]):
                    other_models[each.query.criterion, each.query.case.id] = model
        scored = {name: with_verdicts(results, name, outputs.cases)[0] for name in judge.criteria}
        return Scoring(outputs, scored, unmeasured, other_models)

    def scores(self, scoring: Scoring, lengths: Collection[int]) -> Iterator[Score]:
        """Yields a score for each output and criterion, in the order of the outputs.

        `lengths` are those of the answers that these outputs stand among.
        """
        length = typical_length(lengths)
        remedy = cache(partial(self._remedy, scoring.outputs))  # It takes a digest of all the outputs.

        @cache
        def kappa_of(criterion: str, generators: frozenset[str]) -> GeneratorKappa | Unmeasured:
            if scoring.unmeasured:
                return scoring.unmeasured
            assert self.calibration, "a score without one is unmeasured"
            found = kappa_for(
                self.calibration.criteria[criterion], generators, length, self.requirements.policy.min_kappa
            )
            if isinstance(found, Unmeasured):
                return found._replace(reason=f"{found.reason}. {remedy()}")
            return found

        passing = pass_levels(self.project, self.judge, scoring.outputs.path)
        for index, generators in enumerate(authors_of(scoring.outputs.cases, scoring.outputs.generator)):
            for name, criterion in self.judge.criteria.items():
                case, verdict, _ = scoring.scored[name][index]
                kappa = kappa_of(name, generators)
                if not scoring.unmeasured and (model := scoring.other_models.get((name, case.id))):
                    kappa = another_model(model)
                yield _score(case, verdict or _on_blank(criterion.scale, passing.get(name, ())), criterion, kappa)

    def rate_lines(self, scoring: Scoring) -> Iterator[str]:
        """Yields each criterion's pass rate as `release` would give it, and names any audit that is not used."""
        project, judge, outputs, calibration = self.project, self.judge, scoring.outputs, self.calibration
        if scoring.unmeasured or scoring.other_models or calibration is None:
            return
        audit_name, command = rate_audit_name(outputs.cases, judge), audit_command(project, judge, outputs.path)
        for name, passing in (best_levels(judge) | pass_levels(project, judge, outputs.path)).items():
            metrics, scored = calibration.criteria[name], scoring.scored[name]
            audit, notices = find_audit(project, judge, audit_name, name, command)
            rate = pass_rate(scored, judge, passing, metrics, audit)
            kappa = kappa_on(outputs, judge, metrics, self.requirements.policy.min_kappa)
            levels = listed(judge.criteria[name].scale.levels[level] for level in sorted(passing))
            yield f"Pass rate of {quoted(name)}, as {levels}: {_rate_in_words(rate, kappa)}."
            if audit:
                yield from _disagreement_lines(disagreements(scored, audit.labels, passing), passing)
            yield from (notice.message for notice in notices)
        if audit_name not in audit_names(project, judge) and (others := other_audits(project, judge, [audit_name])):
            yield note("other_audits", audits=others).message

    def _remedy(self, outputs: Outputs) -> str:
        """Says what to do about outputs that no kappa applies to. An audit measures their rate, not each score."""
        project, judge = self.project, self.judge
        if outputs.path and not read_audit(project, judge, rate_audit_name(outputs.cases, judge)):
            return f"Have people measure their pass rate: `{audit_command(project, judge, outputs.path)}`"
        command = f"{project.command('label', judge.name)} --sample {shlex.quote(outputs.path or 'OUTPUTS')}"
        return f"To measure each score, label such outputs and name their `generator`: `{command}`"

    def _why_unmeasured(self) -> Unmeasured | None:
        name = self.judge.name
        generators = generator_names(self.project.entry(name).generator, ())
        unmeasured = why_unmeasured(self.report, self.judge, self.requirements, generators)
        if self.has_other_labels and not unmeasured:
            command = f"{self.project.command('check', name)} --json FILE"
            return Unmeasured("labels_changed", f"the labels changed after calibration. Make a new report: `{command}`")
        return unmeasured

    def _ask(self, judge: Judge, outputs: Outputs, options: CallOptions, *, only_checked: bool = False) -> Asking:
        policy = self.requirements.policy
        # `max_unreadable` is a share of many cases. On a single one, an exception is only an unreadable verdict.
        is_single = len(outputs.cases) == 1
        asking = ask(
            judge,
            output_queries(judge, judge.criteria, outputs.cases),
            options,
            max_unreadable=100 if is_single else policy.max_unreadable,
            retry_withheld=is_single,
            only_checked=only_checked,
        )
        check_budget(judge.name, len(asking.missing), policy.max_calls)
        return asking


async def _controls_if_unchanged(
    setup: CalibrationSetup, report: JudgeReport, options: CallOptions, other_calls: int
) -> list[Control] | None:
    """Returns a code judge's control cases, or None if it is no longer the judge of this report.

    Noise alone makes a few of them differ, so a few only have it measured again.
    """
    observer = Observer(setup.judge, options)
    if controls := recorded_controls(report, setup):
        seen = await observer.look(controls)
        if not seen.suggests_a_change:
            return controls
        observer.drop()
        if seen.half_differ:
            return None
    plan = plan_calibration(setup, None, options)
    plan.check_budget(other_calls)
    now = await calibrate(plan)
    if now.error:
        raise MeasureError(now.error)
    for name, metrics in report.criteria.items():
        kappa, interval = now.criteria[name].gated_kappa, metrics.gated_interval
        if kappa is None or interval is None or kappa < interval[0]:
            return None
    return recorded_controls(now, setup) if now.verdict == "pass" else None


def _without_config_prefix(report: Report, judge: Judge) -> Report:
    """Returns the report with the judge under its own name. A report on several configs has it as `FOLDER:NAME`.

    Where several such judges have its fingerprint, none counts, since each was measured on its own labels.
    """
    named = [each for name, each in report.judges.items() if name.rpartition(":")[2] == judge.name]
    if not named:
        return report
    same = [each for each in named if each.fingerprint == judge.fingerprint]
    if len(same) > 1:
        return report.model_copy(update={"judges": {}})
    return report.model_copy(update={"judges": {judge.name: (same or named)[0]}})


def read_report(path: Path) -> Report:
    """Reads a JSON report that `check` wrote, in this release or an earlier one."""
    text = decode(require(FolderTree(), str(path), limits.DATA_FILE_BYTES), str(path))
    try:
        return Report.model_validate_json(text)
    except ValidationError as error:
        first = error.errors()[0]
        if first["loc"] == ("format",) and isinstance(first["input"], int):
            raise InputError(f"{path}: this release reads reports of format 1. Upgrade Kappa Gate.") from None
        place = f" at {quoted('.'.join(map(str, first['loc'])))}" if first["loc"] else ""
        raise InputError(
            f"{path}: this is not a Kappa Gate report ({first['msg']}{place}). Write one with `check --json`."
        ) from None


def why_unmeasured(
    report: Report | None, judge: Judge, requirements: Requirements, generators: Collection[str]
) -> Unmeasured | None:
    """Says why a report does not vouch for a judge, or returns None if it does.

    `requirements` and `generators` are the config's now, which may be stricter than when the report was made.
    """
    if report is None:
        return Unmeasured("no_report", "there is no calibration report")
    found = report.judges.get(judge.name)
    if found is None:
        return Unmeasured("judge_not_in_report", "the report has no calibration of this judge")
    if found.fingerprint != judge.fingerprint:
        if found.model in ("", judge.model):
            return Unmeasured("judge_changed", "the judge changed after calibration")
        return Unmeasured("model_changed", "the model changed after calibration")
    # Production need not have the files that name its packages, so only those that are here are compared.
    if found.dependencies is not None and not dependencies_of(judge).items() <= found.dependencies.items():
        return Unmeasured("judge_changed", "a package or file that the judge uses changed after calibration")
    if found.verdict == "error":
        return Unmeasured("calibration_error", "its calibration did not finish")
    if failed := dict.fromkeys(check.name for check in found.checks if check.result == "fail"):
        return Unmeasured("calibration_failed", f"its calibration failed on {', '.join(failed)}")
    if found.verdict == "fail":
        return Unmeasured("calibration_failed", "its calibration failed")
    if own_answers([*judge.models, *found.reported_models], generators):
        return Unmeasured("own_answers", "it was calibrated on its own answers")
    if not all(_meets_limits(found, name, requirements) for name in judge.criteria):
        return Unmeasured("looser_limits", "it was calibrated under looser limits than the config now has")
    return None


def uncalibrated_model(calibration: JudgeReport, reported_models: Iterable[str]) -> str | None:
    """Returns a model that answered but was not calibrated. Providers move a name to a new snapshot without notice."""
    if not calibration.reported_models:
        return None
    proven = set(calibration.reported_models) - set(calibration.unproven_models)
    return next((model for model in reported_models if model not in proven), None)


def another_model(model: str) -> Unmeasured:
    return Unmeasured("another_model", f"the endpoint answered as {model}, not as the model that was calibrated")


def score_summary(judge: Judge, scores: Sequence[Score]) -> Iterator[str]:
    """Yields the lines that sum up a run of `score`."""
    reasons = Counter(score.reason for score in scores if score.reason)
    yield from (f"Unmeasured, {count:,} of {len(scores):,}: {reason}." for reason, count in reasons.items())
    yield f"{quoted(judge.name)} gave these verdicts on {counted(len(scores) // len(judge.criteria), 'output')}:"
    for name, criterion in judge.criteria.items():
        own = [score for score in scores if score.criterion == name]
        yield f"  {quoted(name)}: {_shares(criterion, own)} ({_kappa(own)})"


def _shares(criterion: Criterion, scores: Sequence[Score]) -> str:
    counts = Counter(score.level for score in scores)
    levels = criterion.scale.levels[:: -1 if criterion.scale.ranked else 1]
    names: dict[str | None, str] = {**{level: quoted(level) for level in levels}, None: "unreadable"}
    return ", ".join(f"{format_share(counts[key] / len(scores))} {name}" for key, name in names.items() if counts[key])


def _kappa(scores: Sequence[Score]) -> str:
    measured = [score for score in scores if score.measured]
    if not measured:
        return "unmeasured"
    first, others = min(measured, key=lambda score: score.kappa or 0), len(scores) - len(measured)
    name = "quadratic κ" if first.weighting == "quadratic" else "κ"
    text = f"{name} {format_number(first.kappa)} on {counted(first.cases or 0, 'labelled case')}"
    return f"{text}; {others:,} unmeasured" if others else text


def _meets_limits(calibration: JudgeReport, criterion: str, requirements: Requirements) -> bool:
    """Tells whether a criterion's stored metrics meet today's limits."""
    metrics = calibration.criteria.get(criterion)
    if metrics is None or metrics.gated_on not in requirements.weightings[criterion]:
        return False
    if requirements.needs_holdout and not metrics.development:
        return False
    return all(found.result != "fail" for found in apply_rules(metrics, requirements, criterion))


def _rate_in_words(rate: PassRate, kappa: GeneratorKappa | Unmeasured) -> str:
    estimate = rate.that_counts(kappa)
    if estimate is None:
        return "unmeasured" if isinstance(kappa, Unmeasured) else "unmeasured, as the judge is too weak to correct for"
    how = "by people's audit" if rate.audited else "corrected for the judge's errors"
    return f"{format_rate(estimate.value, estimate[1:])}, {how}"


def _disagreement_lines(differing: Sequence[Scored], passing: Collection[int]) -> Iterator[str]:
    for who, judge_passed in (("the judge", True), ("people", False)):
        if ids := [each.case.id for each in differing if each.passes(passing) == judge_passed]:
            yield f"  Only {who} passed {listed(ids, _MOST_IDS)}."


def _on_blank(scale: Scale, passing: Collection[int]) -> Verdict:
    """Returns the verdict on a blank answer: the worst level that is no pass, where the levels say which that is."""
    reasoning = "The answer is blank, so the judge was not asked."
    if not (scale.ranked or passing):
        return from_one_reply(ParsedReply(None, "blank", reasoning))
    mark = Mark(min(set(range(len(scale.levels))) - set(passing)))
    ends = (scale.mark(repr(number)) for number in scale.range or ())
    return from_one_reply(
        ParsedReply(next((end for end in ends if end and end.level == mark.level), mark), None, reasoning)
    )


def _score(case: Case, verdict: Verdict, criterion: Criterion, kappa: GeneratorKappa | Unmeasured) -> Score:
    if verdict.cause:
        kappa = Unmeasured("unreadable", f"the reply is unreadable, {verdict.cause.replace('_', ' ')}")
    measured, unmeasured = (None, kappa) if isinstance(kappa, Unmeasured) else (kappa, None)
    mark = verdict.mark
    level = criterion.scale.levels[mark.level] if mark else None
    return Score(
        id=case.id,
        criterion=criterion.name,
        score=mark.number if mark and mark.number is not None else level,
        level=level,
        measured=measured is not None,
        kappa=measured.kappa if measured else None,
        weighting=criterion.kappa,
        cases=measured.cases if measured else None,
        reason=unmeasured.reason if unmeasured else None,
        reason_code=unmeasured.code if unmeasured else None,
        flipped=verdict.flipped,
        evidence=verdict.evidence,
        reasoning=verdict.replies[0].reasoning,
        note=" ".join(dict.fromkeys(reply.note for reply in verdict.replies if reply.note)),
    )
