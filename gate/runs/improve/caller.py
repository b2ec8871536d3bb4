"""Makes and counts the calls of a run, to the judge and to the writer."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace

from gate.calibration.case_result import CaseResult
from gate.calibration.report import Calls, Tokens
from gate.config.chat import ChatModel, ChatPrompt
from gate.config.judge import Judge
from gate.config.template import Template
from gate.errors import MeasureError
from gate.interrupt import run_interruptibly
from gate.judges.batch import Batch
from gate.llm.calls import CallOptions, ask
from gate.llm.reply import Reply
from gate.llm.request import ChatCall, chat_call
from gate.llm.settings import TIMEOUT_VARIABLE, read_endpoint
from gate.runs.improve.task import CasesByCriterion
from gate.text import quoted

_ADVICE_ON_A_JUDGE = re.compile(r" Check (the judge's `model`|`model` and `params`).*")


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
        self._made_by_judge: list[Reply] = []
        self._made_by_writer: list[Reply] = []

    @property
    def spent(self) -> int:
        return len(self._replies)

    def spending(self) -> tuple[Calls, Tokens, Tokens]:
        """The calls, and the tokens of those that the judge and the writer made."""
        made = len(self._made_by_judge) + len(self._made_by_writer)
        return Calls(made=made, reused=self.spent - made), _tokens(self._made_by_judge), _tokens(self._made_by_writer)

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
        self._made_by_judge += batch.made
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
        if reply is None or not _is_complete(reply):
            reply = self._ask_writer(call)
        if not _is_complete(reply):
            ending = "empty" if reply.ending == "stop" else reply.ending
            raise self._writer_failed(f"It gave no complete reply ({ending}). Run again, or use another.", ending)
        self._replies[call.key] = reply
        return reply.text

    def _ask_writer(self, call: ChatCall) -> Reply:
        def keep(_: ChatCall, reply: Reply) -> bool:
            self._made_by_writer.append(reply)
            return False

        if self._options.offline:
            raise self._writer_failed("Its reply is not stored, and this run is offline.", "offline")
        try:
            run_interruptibly(ask([call], self._writer_options, keep))
        except MeasureError as error:
            reason = _ADVICE_ON_A_JUDGE.sub(" Check --writer and --writer-endpoint.", str(error))
            raise self._writer_failed(reason.replace(TIMEOUT_VARIABLE, "--writer-timeout"), error.code) from None
        return self._made_by_writer[-1]

    def _writer_failed(self, reason: str, code: str) -> MeasureError:
        return MeasureError(f"The writer {quoted(self.writer.model)} failed. {reason} No file was changed.", code=code)


def _is_complete(reply: Reply) -> bool:
    return reply.ending == "stop" and not reply.is_withheld


def _tokens(replies: Iterable[Reply]) -> Tokens:
    counts = [(reply.input_tokens, reply.output_tokens) for reply in replies]
    return Tokens(input=sum(sent for sent, _ in counts), output=sum(received for _, received in counts))
