"""Watches a judge's replies as they arrive, for the point at which it can no longer pass."""

from collections import defaultdict

from gate.calibration.checks import checks_before_any_call
from gate.calibration.early_stop import BestCase
from gate.calibration.report import Check
from gate.runs.call_plan import Plan


class FailFast:
    """Counts the stored replies, and then each new one. `failure` is the first check that must fail."""

    def __init__(self, plan: Plan) -> None:
        self._plan, setup = plan, plan.setup
        self._best = {name: BestCase(setup, criterion) for name, criterion in setup.judge.criteria.items()}
        self._counted: set[tuple[str, int]] = set()
        self._waiting: defaultdict[str, list[tuple[str, int]]] = defaultdict(list)
        self.failure: Check | None = None
        for name, requests in plan.requests.items():
            for index, request in enumerate(requests):
                self._count(name, index)
                for key in request.keys:
                    self._waiting[key].append((name, index))
            checks = checks_before_any_call(setup, setup.judge.criteria[name])
            failed = next((check for check in checks if check.result == "fail"), None)
            self.failure = self.failure or failed or self._best[name].certain_failure()

    def should_stop(self, reply_key: str) -> bool:
        for name, index in self._waiting.pop(reply_key, ()):
            if self._count(name, index):
                self.failure = self.failure or self._best[name].certain_failure()
        return self.failure is not None

    def _count(self, name: str, index: int) -> bool:
        """Counts a case once it is answered, and returns whether that can have lowered the best case."""
        request, main = self._plan.requests[name][index], self._plan.main
        if (name, index) in self._counted or not main.is_answered(request):
            return False
        self._counted.add((name, index))
        return self._best[name].add(self._plan.setup.dataset.checked[name].cases[index].label, main.verdict(request))
