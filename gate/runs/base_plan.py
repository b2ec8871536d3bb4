"""The base judge on the head's cases: which criteria can be compared, and the calls that this needs."""

from collections.abc import Sequence
from dataclasses import replace

from gate.calibration.results import CaseResult, NoBase
from gate.calibration.rules import too_many_unreadable
from gate.cases.case import Case
from gate.cases.dataset import CalibrationSetup
from gate.config.chat_judge import ChatMethod
from gate.config.code_judge import CodeMethod
from gate.config.judge import Judge
from gate.config.scale import Mark, Scale, normalise_level
from gate.errors import MeasureError, NoModelError, OutageError, RequestError
from gate.judges.ask import Batch, Request
from gate.llm.calls import CallOptions


class BasePlan:
    """`requests` has one request for each of a compared criterion's cases. `not_compared` says why of the others.

    `whole` is `setup` with both sides of its holdout.
    """

    def __init__(
        self, setup: CalibrationSetup, batch: Batch, base_setup: CalibrationSetup | None, whole: CalibrationSetup
    ) -> None:
        self._setup, self._base_setup, self.batch, self._whole = setup, base_setup, batch, whole
        self.requests: dict[str, list[Request]] = {}
        self.not_compared: dict[str, NoBase] = {}
        removed = [name for name in batch.judge.criteria if name not in setup.judge.criteria]
        for name in setup.judge.criteria:
            if name in batch.judge.criteria:
                self._plan(name)
            elif removed:
                self.not_compared[name] = NoBase("criterion_replaced", by_change=True, names=removed)

    def ask_again_if_withheld(self) -> None:
        """Replies that were withheld during an outage would lower the base's kappa, and hide a fall."""
        if self._setup.requirements.policy.max_kappa_drop is not None:
            self.batch.ask_again_if_withheld([request for group in self.requests.values() for request in group])

    def give_up(self, why: NoBase) -> None:
        self.not_compared |= dict.fromkeys(self.requests, why)
        self.requests, self.batch.missing = {}, {}

    async def fetch(self, options: CallOptions) -> None:
        """With `max_kappa_drop`, a base that gives no replies is an error, unless its own settings are at fault."""
        is_required = self._setup.requirements.policy.max_kappa_drop is not None
        try:
            await self.batch.fetch(options)
            self._refuse_empty_replies()
        except MeasureError as error:
            if is_required and (options.offline or not self._is_broken(error)):
                raise MeasureError(
                    f"`max_kappa_drop` needs the base's replies. {error} "
                    "If the base can no longer be asked, first lift that limit in a change of its own.",
                    code="base_not_measured",
                ) from None
            self.give_up(NoBase("call_failed", error=str(error)))

    def with_base_verdicts(self, name: str, results: list[CaseResult]) -> list[CaseResult]:
        if name not in self.requests:
            return results
        old, new = (judge.criteria[name].scale for judge in (self.batch.judge, self._setup.judge))
        return [
            replace(result, before=self.batch.verdict(request), label_before=_label_on(old, new, result.label))
            for result, request in zip(results, self.requests[name], strict=True)
        ]

    def _plan(self, name: str) -> None:
        base, cases = self.batch.judge, self._cases_for_base(name)
        if not _same_levels(base, self._setup.judge, name):
            self.not_compared[name] = NoBase("levels_changed", by_change=True)
        elif cases is None:
            self.not_compared[name] = NoBase("cases_replaced", by_change=True)
        elif gone := absent_columns(base, cases):
            self.not_compared[name] = NoBase("columns_removed", by_change=True, names=gone)
        else:
            self.requests[name] = self.batch.add_cases(name, cases)

    def _cases_for_base(self, name: str) -> list[Case] | None:
        """Recorded verdicts are read from the base's own rows. None where too few of the cases are among those."""
        cases = [each.case for each in self._setup.dataset.checked[name].cases]
        if not self.batch.judge.verdict_columns:
            return cases
        earlier = self._base_setup.dataset.cases(name) if self._base_setup else ()
        by_key = {each.case.key: each.case for each in earlier}
        if 2 * sum(each.case.key in by_key for each in self._whole.dataset.cases(name)) <= len(by_key):
            return None
        return [by_key.get(case.key, case) for case in cases]

    def _refuse_empty_replies(self) -> None:
        for requests in self.requests.values():
            empty = sum(map(self._is_empty, requests))
            if too_many_unreadable(empty, len(requests), self._setup.requirements.policy):
                raise OutageError(f"{empty:,} of its replies are empty, as in an outage. Run again.")

    def _is_empty(self, request: Request) -> bool:
        """A judge's code that catches an outage returns no verdict, where an endpoint returns no text."""
        cause = self.batch.verdict(request).cause
        if cause and isinstance(self.batch.judge.method, CodeMethod):
            return cause == "empty" or any(reply.is_withheld for reply in self.batch.replies_to(request))
        return cause == "empty"

    def _is_broken(self, error: MeasureError) -> bool:
        """Whether the base's own settings are at fault: it gave no verdict, for a reason that will not pass."""
        base, head = self.batch.judge, self._setup.judge
        requests = (request for group in self.requests.values() for request in filter(self.batch.is_answered, group))
        if isinstance(error, OutageError) or any(self.batch.verdict(request).mark for request in requests):
            return False
        has_lost_its_model = base.model != head.model and isinstance(error, NoModelError)
        return _endpoint(base) != _endpoint(head) or isinstance(error, RequestError) or has_lost_its_model


def absent_columns(judge: Judge, cases: Sequence[Case]) -> list[str]:
    return [column for column in judge.shown if any(column not in case.row for case in cases)]


def _same_levels(before: Judge, after: Judge, criterion: str) -> bool:
    old, new = (list(map(normalise_level, judge.criteria[criterion].scale.levels)) for judge in (before, after))
    return old == new and before.pairwise == after.pairwise


def _label_on(old: Scale, new: Scale, label: Mark) -> Mark | None:
    """A label that is a number is cut where the base cut it, so that a new threshold cannot lower the base's kappa."""
    return old.mark(repr(label.number)) if label.number is not None and old.range == new.range else None


def _endpoint(judge: Judge) -> str | None:
    return judge.method.model.endpoint if isinstance(judge.method, ChatMethod) else None
