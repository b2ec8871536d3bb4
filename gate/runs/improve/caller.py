"""Makes and counts the calls of a run, to the judge and to the writer."""

from dataclasses import dataclass, replace

from gate.calibration.case_result import CaseResult
from gate.calibration.report import Calls
from gate.config.chat import ChatModel, ChatPrompt
from gate.config.judge import Judge
from gate.config.template import Template
from gate.errors import MeasureError
from gate.interrupt import run_interruptibly
from gate.judges.batch import Batch
from gate.llm.calls import CallOptions, ask
from gate.llm.reply import Reply
from gate.llm.request import chat_call
from gate.llm.settings import TIMEOUT_VARIABLE, read_endpoint
from gate.runs.improve.task import CasesByCriterion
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

    def __init__(self, writer: Writer, options: CallOptions) -> None:
        self.writer, self._options = writer, options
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

    def results(self, judge: Judge, cases: CasesByCriterion, max_raised: float = 100) -> dict[str, list[CaseResult]]:
        batch = Batch(judge, self._options.store, self._replies, max_raised=max_raised)
        requests = {name: batch.add_cases(name, (each.case for each in cases[name])) for name in cases}
        if batch.missing:
            run_interruptibly(batch.fetch(self._options))
        self._made += len(batch.made)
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

    def _writer_failed(self, reason: str, code: str) -> MeasureError:
        return MeasureError(f"The writer {quoted(self.writer.model)} failed. {reason} No file was changed.", code=code)


def _is_complete(reply: Reply | None) -> bool:
    return reply is not None and reply.ending == "stop" and not reply.is_withheld
