"""Makes and counts the calls of a run, to the judge and to the writer."""

from dataclasses import dataclass, replace

from gate.calibration.case_result import CaseResult
from gate.calibration.report import Calls
from gate.calibration.rules import too_many_unreadable
from gate.cases.setup import CalibrationSetup
from gate.config.chat import ChatModel, ChatPrompt
from gate.config.judge import Judge
from gate.config.template import Template
from gate.errors import MeasureError, OutageError
from gate.interrupt import run_interruptibly
from gate.judges.batch import Batch, Request
from gate.llm.calls import CallOptions, ask
from gate.llm.reply import Reply
from gate.llm.request import chat_call
from gate.llm.settings import TIMEOUT_VARIABLE, read_endpoint
from gate.runs.held_out_batch import HeldOutBatch
from gate.runs.improve.task import CasesByCriterion
from gate.runs.withheld import ask_again_if_too_many_withheld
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

    def __init__(self, setup: CalibrationSetup, writer: Writer, options: CallOptions) -> None:
        self.writer, self._options = writer, options
        self._present, self._policy = setup.judge, setup.requirements.policy
        self._held_out = {each.case.key for labels in setup.labels.values() for each in labels.cases}
        environ = {**options.environ, TIMEOUT_VARIABLE: str(writer.timeout)}
        self._writer_options = replace(options, environ=environ, progress=False, limiters={})
        self._replies: dict[str, Reply | None] = {}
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
        """A rewrite may break the judge on the development cases, and only loses by it. Any other fault is an error."""
        is_test = any(each.case.key in self._held_out for group in cases.values() for each in group)
        is_strict = is_test or judge is self._present
        kind, max_raised = HeldOutBatch if is_test else Batch, self._policy.max_unreadable if is_strict else 100
        batch = kind(judge, self._options.store, self._replies, max_raised=max_raised)
        requests = {name: batch.add_cases(name, (each.case for each in cases[name])) for name in cases}
        for asked in requests.values() if is_strict else ():
            ask_again_if_too_many_withheld(batch, asked, self._policy, self._options)
        if batch.missing:
            run_interruptibly(batch.fetch(self._options))
        self._made += len(batch.made)
        for asked in requests.values() if judge is self._present and (batch.made or batch.reused) else ():
            self._refuse_outage(batch, asked)
        return {
            name: [
                CaseResult(each.case, each.label, batch.verdict(request))
                for each, request in zip(cases[name], requests[name], strict=True)
            ]
            for name in cases
        }

    def write(self, request: str, round_number: int) -> str:
        """The writer's reply. A stored one that had ended a run is asked for again."""
        model = ChatModel("writer", self.writer.model, self.writer.endpoint, {})
        call = chat_call(model, ChatPrompt((("user", Template((request,))),)), {}, round_number)
        reply = self._options.store.get(call.key)
        if not _is_complete(reply):
            try:
                run_interruptibly(ask([call], self._writer_options, lambda *_: False))
            except MeasureError as error:
                raise self._writer_failed(_WRITER_FAULTS.get(error.code, str(error)), error.code) from None
            reply, self._made = self._options.store.get(call.key), self._made + 1
        assert reply, "`ask` stores the reply"
        if not _is_complete(reply):
            ending = "empty" if reply.ending == "stop" else reply.ending
            raise self._writer_failed(f"It gave no complete reply ({ending}). Run again, or use another.", ending)
        self._replies[call.key] = reply
        return reply.text

    def _refuse_outage(self, batch: Batch, requests: list[Request]) -> None:
        """It would lower the present text's kappa, and any rewrite would then seem to gain."""
        withheld = sum(any(reply.is_withheld for reply in batch.replies_to(each)) for each in requests)
        if too_many_unreadable(withheld, len(requests), self._policy):
            raise OutageError(
                f"With the present text, the reply is empty or withheld on {withheld:,} of {len(requests):,} cases, as "
                "in an outage. No file was changed. Run again, which asks for those again. If they stay so, "
                "`kappa-gate check` gives the cause."
            )

    def _writer_failed(self, reason: str, code: str) -> MeasureError:
        return MeasureError(f"The writer {quoted(self.writer.model)} failed. {reason} No file was changed.", code=code)


def _is_complete(reply: Reply | None) -> bool:
    return reply is not None and reply.ending == "stop" and not reply.is_withheld
