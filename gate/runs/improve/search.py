"""The search for a better text, by `gepa`. It is given the development cases and no others."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from gepa.api import optimize
from gepa.core.adapter import EvaluationBatch

from gate.calibration.case_result import CaseResult
from gate.calibration.level_codes import LevelCodes
from gate.cases.labels import Labelled
from gate.config.judge import Judge
from gate.errors import MeasureError
from gate.runs.improve.caller import Caller
from gate.runs.improve.result import Outcome, Round, Stop
from gate.runs.improve.rewrite_rules import RewriteRules
from gate.runs.improve.task import Task
from gate.runs.improve.text_files import Texts
from gate.runs.improve.writer_prompt import read_rewrite, writer_request
from gate.stats.kappa import kappa
from gate.text import quoted

_FIRST_TRIAL_CASES = 40
_MOST_REPLIES_WITHOUT_REWRITE = 3

_Batch = EvaluationBatch[CaseResult, CaseResult]


@dataclass(frozen=True)
class Candidate:
    """Texts, with their judge and its results on the development cases."""

    texts: Texts
    judge: Judge
    results: Sequence[CaseResult]
    kappa: float


class Search:
    """An adapter for `gepa`, which draws a few cases, has the best text so far rewritten, and tries it on those.

    Only a rewrite that does better there is measured on all the cases.
    """

    def __init__(self, task: Task, caller: Caller, on_round: Callable[[Round], object]) -> None:
        self._task, self._caller, self._on_round, self._rules = task, caller, on_round, RewriteRules(task)
        texts, judge = task.target.file.texts, task.setup.judge
        self._judges = {_key(texts): judge}
        results = self._results(judge, task.development)
        self.original = self.best = Candidate(texts, judge, results, self._kappa(results))
        self.rounds: list[Round] = []
        self._rewrite: Texts | None = None
        self._outcome: Outcome | None = None
        self._rewrite_kappa: float | None = None
        self._error: Exception | None = None

    def run(self) -> None:
        optimize(
            dict(self.original.texts),
            self._task.development,
            adapter=self,  # type: ignore[arg-type]  # Its protocol wants `propose_new_texts` to be settable.
            candidate_selection_strategy="current_best",
            module_selector="all",
            reflection_minibatch_size=min(_FIRST_TRIAL_CASES, len(self._task.development) // 2),
            stop_callbacks=self._should_stop,
            logger=self,
        )
        if self._error:
            raise self._error
        if self._replies_without_rewrite():
            raise MeasureError(
                f"The writer {quoted(self._caller.writer.model)} failed. None of its replies has a rewrite in the form "
                'that it was asked for, `<rewrite name="...">text</rewrite>`, so nothing was measured. '
                "Use a more capable model as --writer. No file was changed.",
                code="no_rewrite",
            )

    def stopped_by(self) -> Stop | None:
        """A round starts only if all that it may need is left, since `gepa` would overrun a budget by a batch."""
        task = self._task
        if all(each.agrees for each in self.best.results):
            return "no_mistakes"
        if len(self.rounds) >= task.max_rounds:
            return "max_rounds"
        return (
            "max_calls" if self._caller.spent + 1 + task.development_calls + task.test_calls > task.max_calls else None
        )

    def evaluate(self, batch: list[Labelled], candidate: dict[str, str], capture_traces: bool = False) -> _Batch:
        """`gepa` averages the cases' scores. Each gets the kappa of them all, so a rare label counts as in the gate."""
        judge = self._judges[_key(candidate)]
        results = self._results(judge, batch)
        score = self._kappa(results)
        if len(batch) == len(self._task.development) and self._outcome:
            self._rewrite_kappa = score
            if score > self.best.kappa:
                self.best, self._outcome = Candidate(candidate, judge, results, score), "best"
        return EvaluationBatch(results, [score] * len(results), results)

    def make_reflective_dataset(
        self, candidate: dict[str, str], eval_batch: _Batch, components_to_update: list[str]
    ) -> Mapping[str, Sequence[Mapping[str, Any]]]:
        return {"mistakes": [{"result": each} for each in eval_batch.outputs if not each.agrees]}

    def propose_new_texts(
        self,
        candidate: dict[str, str],
        reflective_dataset: Mapping[str, Sequence[Mapping[str, Any]]],
        components_to_update: list[str],
    ) -> dict[str, str]:
        try:
            return self._propose(candidate, [each["result"] for each in reflective_dataset["mistakes"]])
        except Exception as error:  # `gepa` would swallow it, and ask the writer again.
            self._error = error
            return {}

    def log(self, message: str) -> None:
        """`gepa` would print the writer's text as it came."""

    def _propose(self, texts: Texts, mistakes: Sequence[CaseResult]) -> dict[str, str]:
        last = (self.rounds[-1].outcome, self._rewrite) if self.rounds else None
        request = writer_request(self._task, self._rules, texts, self.best.results, mistakes, last)
        self._rewrite = rewrite = read_rewrite(self._caller.write(request, len(self.rounds)), texts)
        if rewrite is None or _key(rewrite) in self._judges:
            self._outcome = "repeated" if rewrite else "no_rewrite"
            return {}
        judge = self._rules.judge_or_reason(rewrite)
        if not isinstance(judge, Judge):
            self._outcome = judge
            return {}
        self._judges[_key(rewrite)], self._outcome = judge, "not_better"
        return rewrite

    def _should_stop(self, gepa_state: object) -> bool:
        """`gepa` asks this between rounds, so the last one is over."""
        if self._outcome:
            number, calls = len(self.rounds) + 1, self._caller.spent
            self.rounds.append(Round(number=number, outcome=self._outcome, kappa=self._rewrite_kappa, calls=calls))
            self._on_round(self.rounds[-1])
            self._outcome = self._rewrite_kappa = None
        is_hopeless = self._replies_without_rewrite() == _MOST_REPLIES_WITHOUT_REWRITE
        return bool(self._error or is_hopeless or self.stopped_by())

    def _replies_without_rewrite(self) -> int:
        """It is 0 once the writer has kept to the form."""
        return len(self.rounds) if all(each.outcome == "no_rewrite" for each in self.rounds) else 0

    def _results(self, judge: Judge, cases: Sequence[Labelled]) -> list[CaseResult]:
        name = self._task.criterion.name
        return self._caller.results(judge, {name: cases})[name]

    def _kappa(self, results: Sequence[CaseResult]) -> float:
        criterion = self._task.criterion
        value = kappa(LevelCodes.of(results, criterion.scale).matrix, quadratic=criterion.kappa == "quadratic")
        return 1.0 if value is None else float(value)  # It is undefined only where every verdict is right.


def _key(texts: Texts) -> tuple[tuple[str, str], ...]:
    return tuple(sorted(texts.items()))
