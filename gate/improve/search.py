"""The search for a better text, by `gepa`. It is given the development cases and no others."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from gepa.api import optimize
from gepa.core.adapter import EvaluationBatch

from gate.calibration.metrics import gated_kappa
from gate.calibration.report import Calls
from gate.calibration.results import CaseResult, case_results
from gate.cases.labels import Labelled
from gate.config.judge import Judge
from gate.config.prompts import ChatModel, ChatPrompt, Template
from gate.errors import MeasureError, OutageError
from gate.improve.task import CasesByCriterion, Outcome, Round, Stop, Task
from gate.improve.text_files import Texts
from gate.improve.writer import RewriteRules, read_rewrite, writer_request
from gate.interrupt import run_interruptibly
from gate.judges.ask import Judged, ask, is_over, labelled_queries
from gate.llm.calls import CallOptions, make_chat_calls, stored_chat_replies
from gate.llm.endpoint import TIMEOUT_VARIABLE, read_endpoint
from gate.llm.request import Reply, chat_call
from gate.text import quoted

# By the error's code, where its own message would point to a judge's settings.
_WRITER_FAULTS = {
    "no_model": "The endpoint does not offer it to this key. Check --writer and --writer-endpoint.",
    "bad_request": "The endpoint refuses the request. Check that --writer names a chat model.",
    "timeout": "It gave no reply in time. Raise --writer-timeout.",
    "offline": "Its reply is not stored. Run once without --offline.",
}


@dataclass(frozen=True)
class Writer:
    """The model that writes new texts, its endpoint's name, and the seconds to wait for a reply."""

    model: str
    endpoint: str
    timeout: float


class Caller:
    """Each distinct call counts once, stored or not, so a run that is started again stops where the first would."""

    def __init__(self, task: Task, writer: Writer, options: CallOptions) -> None:
        self.writer, self._options = writer, options
        self._setups = {each.judge.name: each for each in (task.setup, *task.others)}
        environ = {**options.environ, TIMEOUT_VARIABLE: str(writer.timeout)}
        self._writer_options = replace(options, environ=environ, progress=False, limiters={})
        self._replies: dict[str, Reply] = {}
        self._made = 0

    @property
    def spent(self) -> int:
        return len(self._replies)

    @property
    def calls(self) -> Calls:
        return Calls(made=self._made, reused=self.spent - self._made)

    def check_writer(self) -> None:
        """Finds a missing address or key before the judge's calls are paid for."""
        try:
            if not self._options.offline:
                read_endpoint(self.writer.endpoint, self._writer_options.environ)
        except MeasureError as error:
            raise self._writer_failed(str(error), error.code) from None

    def results(self, judge: Judge, cases: CasesByCriterion) -> dict[str, list[CaseResult]]:
        """Asks a judge, with the present text or a rewrite, about these cases."""
        asked = labelled_queries(cases)
        setup = self._setups[judge.name]
        is_present, limit = judge is setup.judge, setup.requirements.policy.max_unreadable
        # A rewrite may break the judge on the development cases, and only loses by it. Any other fault is an error.
        is_strict = is_present or any(query.case.held_out for query in asked)
        asking = ask(judge, asked, self._options, max_unreadable=limit if is_strict else 100)
        results = run_interruptibly(asking.fetch(self._replies))
        has_new_replies = not results.replies.keys() <= self._replies.keys()
        self._replies |= results.replies
        self._made += len(asking.made)
        if is_present and has_new_replies:
            for judged in results.judged.values():
                self._refuse_outage(judged, limit)
        return {name: case_results(own, results.verdicts(name)) for name, own in cases.items()}

    def write(self, request: str, round_number: int) -> str:
        """Returns the writer's reply. A stored one that had ended a run is asked for again."""
        model = ChatModel("writer", self.writer.model, self.writer.endpoint, {})
        call = chat_call(model, ChatPrompt((("user", Template((request,))),)), {}, round_number)
        stored = stored_chat_replies(model.endpoint, self._options)
        reply = stored(call.key)
        if not _is_complete(reply):
            try:
                run_interruptibly(make_chat_calls([call], self._writer_options, lambda *_: False))
            except MeasureError as error:
                raise self._writer_failed(_WRITER_FAULTS.get(error.code, str(error)), error.code) from None
            reply, self._made = stored(call.key), self._made + 1
        assert reply, "a call that is made stores its reply"
        if not _is_complete(reply):
            ending = "empty" if reply.ending == "stop" else reply.ending
            raise self._writer_failed(f"It gave no complete reply ({ending}). Run again, or use another.", ending)
        self._replies[call.key] = reply
        return reply.text

    def _refuse_outage(self, judged: Sequence[Judged], max_unreadable: float) -> None:
        """Refuses replies that an outage spoilt, since any rewrite would seem to gain on them."""
        withheld = sum(any(reply.is_withheld for reply in each.replies) for each in judged)
        if is_over(withheld, len(judged), max_unreadable):
            raise OutageError(
                f"With the present text, the reply is empty or withheld on {withheld:,} of {len(judged):,} cases, as "
                "in an outage. No file was changed. Run again, which asks for those again. If they stay so, "
                "`kappa-gate check` gives the cause."
            )

    def _writer_failed(self, reason: str, code: str) -> MeasureError:
        return MeasureError(f"The writer {quoted(self.writer.model)} failed. {reason} No file was changed.", code=code)


def _is_complete(reply: Reply | None) -> bool:
    return reply is not None and reply.ending == "stop" and not reply.is_withheld


_FIRST_TRIAL_CASES = 40
_MOST_REPLIES_WITHOUT_REWRITE = 3

_Batch = EvaluationBatch[CaseResult, CaseResult]


@dataclass(frozen=True)
class TriedText:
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
        self.original = self.best = TriedText(texts, judge, results, self._kappa(results))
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
        """Says why no round may start. One needs room for all its calls, since `gepa` would overrun by a batch."""
        task = self._task
        if all(each.agrees for each in self.best.results):
            return "no_mistakes"
        if len(self.rounds) >= task.max_rounds:
            return "max_rounds"
        if self._caller.spent + 1 + task.development_calls + task.test_calls > task.max_calls:
            return "max_calls"
        return None

    def evaluate(self, batch: list[Labelled], candidate: dict[str, str], capture_traces: bool = False) -> _Batch:
        """Gives each case the whole batch's kappa as its score, since `gepa` ranks texts by the mean score."""
        judge = self._judges[_key(candidate)]
        results = self._results(judge, batch)
        score = self._kappa(results)
        if len(batch) == len(self._task.development) and self._outcome:
            self._rewrite_kappa = score
            if score > self.best.kappa:
                self.best, self._outcome = TriedText(candidate, judge, results, score), "best"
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
        """Drops `gepa`'s log, which would print the writer's text as it came."""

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
        """Records the round that has just ended, and tells `gepa` whether to stop."""
        if self._outcome:
            number, calls = len(self.rounds) + 1, self._caller.spent
            self.rounds.append(Round(number=number, outcome=self._outcome, kappa=self._rewrite_kappa, calls=calls))
            self._on_round(self.rounds[-1])
            self._outcome = self._rewrite_kappa = None
        is_hopeless = self._replies_without_rewrite() == _MOST_REPLIES_WITHOUT_REWRITE
        return bool(self._error or is_hopeless or self.stopped_by())

    def _replies_without_rewrite(self) -> int:
        """Counts the writer's replies with no rewrite, or returns 0 once it has kept to the form."""
        return len(self.rounds) if all(each.outcome == "no_rewrite" for each in self.rounds) else 0

    def _results(self, judge: Judge, cases: Sequence[Labelled]) -> list[CaseResult]:
        name = self._task.criterion.name
        return self._caller.results(judge, {name: cases})[name]

    def _kappa(self, results: Sequence[CaseResult]) -> float:
        value = gated_kappa(results, self._task.criterion)
        return 1.0 if value is None else value  # It is undefined only where every verdict is right.


def _key(texts: Texts) -> tuple[tuple[str, str], ...]:
    return tuple(sorted(texts.items()))
