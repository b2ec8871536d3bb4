"""Measures several candidates on the same cases, and with a holdout tests only the best."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from statistics import fmean

from gate.calibration.judge_report import unmeasured_report
from gate.calibration.numbers import format_kappa_limit, format_number
from gate.calibration.report import Check, Decision, JudgeReport, new_report, worst
from gate.compare.candidates import CandidateJudge, SharedLabels, shared_labels
from gate.compare.ranking import ComparisonReport, MeasuredCandidate, Rank, expected_among, rank
from gate.config.chat_judge import ChatMethod
from gate.errors import InputError
from gate.llm.calls import CallOptions
from gate.runs.calibrate import Plan, calibrate, plan_calibration
from gate.runs.check import store_notices
from gate.runs.cost import CostEstimate, check_budget


class ComparisonRun:
    """One comparison. Creating it plans every call and makes none, and refuses candidates that cannot be compared."""

    def __init__(self, candidates: Sequence[CandidateJudge], options: CallOptions) -> None:
        self._candidates, self._options, self._shared = candidates, options, shared_labels(candidates)
        self._ranking: dict[str, Plan] = {}
        self._held_out: dict[str, Plan] = {}
        for each in candidates:
            setup, dataset = each.setup, each.setup.dataset
            self._ranking[each.name] = plan_calibration(
                replace(setup, dataset=dataset.only_development()), None, options
            )
            if dataset.holdout:
                self._held_out[each.name] = plan_calibration(
                    replace(setup, dataset=dataset.only_checked()), None, options
                )

    def estimates(self) -> dict[str, tuple[CostEstimate, CostEstimate | None]]:
        """Returns what ranking each candidate would spend, and what its held-out test would add if it won."""
        return {
            name: (plan.estimate(), self._held_out[name].estimate() if self._held_out else None)
            for name, plan in self._ranking.items()
        }

    def check_budget(self) -> None:
        """Refuses a run over `max_calls`, which a judge's variants share, with room for any one of them to win."""
        ranking: defaultdict[str, set[str]] = defaultdict(set)
        for plan in self._ranking.values():
            ranking[plan.name].update(plan.missing())
        for plan in (self._held_out or self._ranking).values():
            calls = ranking[plan.name].union(plan.missing())
            check_budget(plan.name, len(calls) + plan.control_calls(), plan.setup.requirements.policy.max_calls)

    async def run(self) -> ComparisonReport:
        self.check_budget()
        reports = {name: await self._calibrate(plan) for name, plan in self._ranking.items()}
        if self._held_out:
            reports = {name: _without_min_cases(report) for name, report in reports.items()}

        measured = [
            MeasuredCandidate(each, reports[each.name], _cost_per_1000(self._ranking[each.name]))
            for each in self._candidates
            if reports[each.name].verdict != "error"
        ]
        ranking, expected = rank(measured, self._shared) if measured else ([], None)
        best = ranking[0].name if ranking else None
        if not self._held_out:
            reports |= _lucky_passes(ranking, measured, self._shared)
        # Each test wears the holdout down, and the candidate that is missing may be the best.
        is_tested = self._held_out and len(measured) == len(reports)
        held_out = await self._calibrate(self._held_out[best]) if best and is_tested else None
        if any(report.calls.made for report in (*reports.values(), held_out) if report):
            self._options.store.prune()

        tested: Mapping[str, JudgeReport] = {} if self._held_out else reports
        if best and held_out:
            tested = {best: held_out}
        passing = [each for each in ranking if each.name in tested and tested[each.name].verdict == "pass"]
        verdict: Decision = "pass" if passing else "fail"
        if any(report.verdict == "error" for report in (*reports.values(), *tested.values())):
            verdict = "error"
        stamp = new_report(verdict)
        return ComparisonReport(
            verdict=verdict,
            best=best,
            cheapest_passing=_cheapest(passing),
            expected_kappa=expected,
            ranked_on="development" if self._held_out else "all",
            ranking=tuple(ranking),
            candidates={each.name: reports[each.name] for each in ranking} | reports,
            held_out=held_out,
            notices=tuple(store_notices(self._options.store)),
            config=self._candidates[0].project.source.path,
            created=stamp.created,
            version=stamp.version,
        )

    async def _calibrate(self, plan: Plan) -> JudgeReport:
        try:
            return await calibrate(plan)
        except InputError as error:  # Such as an endpoint that is not set up, which the others may not need.
            return unmeasured_report(plan.setup, str(error))


def _lucky_passes(
    ranking: Sequence[Rank], measured: Sequence[MeasuredCandidate], shared: SharedLabels
) -> dict[str, JudgeReport]:
    """Returns a failing report for each candidate that passes, but whose expected kappa does not.

    Each is corrected for beating those below it, so a sound candidate at the top vouches for no lucky cheap one.
    None is expected to do better than one that passes above it.
    """
    by_name = {each.candidate.name: each for each in measured}
    ordered = [by_name[each.name] for each in ranking]
    failed = {}
    expected = 1.0
    for place, each in enumerate(ordered):
        if each.report.verdict != "pass":
            continue
        if place + 1 < len(ordered):
            expected = min(expected, expected_among(ordered[place:], shared))
        limit = each.candidate.setup.requirements.policy.min_kappa
        if expected >= limit:
            continue
        criteria = ranking[place].criteria
        check = Check(
            name="expected_kappa",
            criterion=min(criteria, key=lambda name: criteria[name].kappa),
            result="fail",
            code="lucky_pass",
            message=f"On new cases, expect κ {format_number(expected, limit)}, "
            f"under the limit of {format_kappa_limit(limit)}.",
            details={"value": expected, "limit": limit},
        )
        checks = (*each.report.checks, check)
        failed[each.candidate.name] = each.report.model_copy(update={"verdict": "fail", "checks": checks})
    return failed


def _without_min_cases(report: JudgeReport) -> JudgeReport:
    """Takes the `cases` check out of a report on development cases, since `min_cases` limits the held-out ones."""
    if report.verdict == "error":
        return report
    checks = tuple(check for check in report.checks if check.name != "cases")
    return report.model_copy(update={"checks": checks, "verdict": worst(check.result for check in checks)})


def _cheapest(passing: Sequence[Rank]) -> str | None:
    """Returns the name of the cheapest. Of several, only those with a known cost count."""
    known = [each for each in passing if each.cost_per_1000 is not None or len(passing) == 1]
    return min(known, key=lambda each: each.cost_per_1000 or 0).name if known else None


def _cost_per_1000(plan: Plan) -> float | None:
    """Returns the dollars to judge 1,000 cases on every criterion, from the replies' tokens, without probes."""
    method, prices = plan.setup.judge.method, plan.setup.prices
    if prices is None or not isinstance(method, ChatMethod):
        return None
    results = plan.asks["head"].results()
    per_million_cases = 0.0
    # Criteria that share a prompt share the call.
    for criterion in {prompt: name for name, prompt in method.prompts.items()}.values():
        judged = results.of(criterion)
        replies = [reply for each in judged for reply in each.replies if reply.input_tokens]
        if not replies:
            return None
        per_million_calls = fmean(
            each.input_tokens * prices.input + each.output_tokens * prices.output for each in replies
        )
        per_million_cases += per_million_calls * len(judged[0].replies)
    return per_million_cases / 1000
