"""Where verdicts come from: a chat request, a recorded column or code, and for a pair in both orders."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Generic, Never

from gate.config.chat_judge import ChatMethod
from gate.config.code_judge import CodeMethod
from gate.config.judge import Judge, RecordedMethod
from gate.config.scale import other_slot
from gate.judges.code.stored import StoredResults
from gate.judges.reading import parse_cell, parse_reply
from gate.judges.verdict import CallT, Query, Source, Verdict, from_both_orders, from_one_reply
from gate.llm.calls import CallOptions, make_chat_calls, stored_chat_replies
from gate.llm.endpoint import endpoint_redactor
from gate.llm.request import ChatCall, Reply, chat_call
from gate.redaction import Redactor

_ONE_WORD_TOKENS = 16


@dataclass(frozen=True)
class ChatSource:
    """Asks a model, and reads its reply. Criteria that share a prompt share the call."""

    judge: Judge
    method: ChatMethod
    make_calls = staticmethod(make_chat_calls)

    def calls(self, query: Query) -> Sequence[ChatCall]:
        prompts = self.method.reversed_prompts if query.probe == "reversed_levels" else self.method.prompts
        return [chat_call(self.method.model, prompts[query.criterion], query.row, query.draw)]

    def verdict(self, query: Query, replies: Sequence[Reply]) -> Verdict:
        (reply,) = replies
        params, criterion = self.method.model.params, self.judge.criteria[query.criterion]
        most_tokens = params.get("max_tokens", params.get("max_completion_tokens"))
        one_word = isinstance(most_tokens, int) and most_tokens <= _ONE_WORD_TOKENS
        return from_one_reply(parse_reply(reply, self.judge, criterion, query.row, one_word=one_word))


@dataclass(frozen=True)
class RecordedSource:
    """Reads each verdict from its column, with no call."""

    judge: Judge
    method: RecordedMethod

    def calls(self, query: Query) -> Sequence[Never]:
        return ()

    async def make_calls(
        self, calls: Sequence[Never], options: CallOptions, on_reply: Callable[[Never, Reply], bool]
    ) -> None:
        """There are none to make."""

    def verdict(self, query: Query, replies: Sequence[Reply]) -> Verdict:
        column = self.method.columns[query.criterion][query.swapped]
        parsed = parse_cell(query.row, column, self.judge, self.judge.criteria[query.criterion])
        if query.swapped and parsed.mark:
            # The column names the winner as the file has the answers, and a swapped verdict names its slot.
            parsed = replace(parsed, mark=other_slot(parsed.mark))
        return from_one_reply(parsed)


@dataclass(frozen=True)
class BothOrders(Generic[CallT]):
    """A source that asks `inner` twice: as given, and with the two `columns` swapped where they are known."""

    inner: Source[CallT]
    columns: tuple[str, str] | None

    def calls(self, query: Query) -> Sequence[CallT]:
        if query.probe == "control":  # One order shows a change as well as two, for half the calls.
            return self.inner.calls(query)
        return [*self.inner.calls(query), *self.inner.calls(self._swapped(query))]

    async def make_calls(
        self, calls: Sequence[CallT], options: CallOptions, on_reply: Callable[[CallT, Reply], bool]
    ) -> None:
        await self.inner.make_calls(calls, options, on_reply)

    def verdict(self, query: Query, replies: Sequence[Reply]) -> Verdict:
        if query.probe == "control":
            return self.inner.verdict(query, replies)
        half = len(replies) // 2
        given = self.inner.verdict(query, replies[:half])
        return from_both_orders(given, self.inner.verdict(self._swapped(query), replies[half:]))

    def _swapped(self, query: Query) -> Query:
        case = query.case
        if self.columns:
            first, second = self.columns
            case = replace(case, row={**case.row, first: case.row[second], second: case.row[first]})
        return query._replace(case=case, swapped=True)


def source_for(judge: Judge) -> Source[Any]:
    """Returns the source of this judge's verdicts."""
    source: Source[Any]
    if isinstance(judge.method, ChatMethod):
        source = ChatSource(judge, judge.method)
    elif isinstance(judge.method, RecordedMethod):
        source = RecordedSource(judge, judge.method)
    else:
        from gate.judges.code.source import CodeSource  # Other judges should not wait for this import.

        assert isinstance(judge.method, CodeMethod)
        source = CodeSource(judge, judge.method)
    return BothOrders(source, judge.compare) if judge.pairwise else source


def stored_replies(judge: Judge, options: CallOptions, *, only_checked: bool) -> Callable[[str], Reply | None]:
    """Returns a function that finds the stored reply to one of this judge's calls, by the call's key."""
    if isinstance(judge.method, ChatMethod):
        return stored_chat_replies(judge.method.model.endpoint, options)
    if isinstance(judge.method, CodeMethod):
        stored = StoredResults(judge, options.store)
        return stored.checked if only_checked else stored.latest
    return options.store.get


def redactor_for(judge: Judge, environ: Mapping[str, str]) -> Redactor:
    """Returns a redactor for the secrets that a judge could repeat: its endpoint's, or all that its code can read."""
    if isinstance(judge.method, ChatMethod):
        return endpoint_redactor(judge.method.model.endpoint, environ)
    return Redactor(environ)
