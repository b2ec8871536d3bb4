"""The source of verdicts for a prompt or rubric: one chat request for each."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from gate.config.chat_judge import ChatMethod
from gate.config.judge import Judge
from gate.judges.reading import parse_reply
from gate.judges.source import Query
from gate.judges.verdict import Verdict, from_one_reply
from gate.llm.calls import CallOptions, ask
from gate.llm.reply import Reply
from gate.llm.request import ChatCall, chat_call

_ONE_WORD_TOKENS = 16


@dataclass(frozen=True)
class ChatSource:
    """Asks a model, and reads its reply. Criteria that share a prompt share the call."""

    judge: Judge
    method: ChatMethod

    def calls(self, query: Query) -> Sequence[ChatCall]:
        prompts = self.method.reversed_prompts if query.reversed_levels else self.method.prompts
        return [chat_call(self.method.model, prompts[query.criterion.name], query.row, query.draw)]

    async def make_calls(
        self, calls: Sequence[ChatCall], options: CallOptions, on_reply: Callable[[ChatCall, Reply], bool]
    ) -> None:
        await ask(calls, options, on_reply)

    def verdict(self, query: Query, replies: Sequence[Reply]) -> Verdict:
        (reply,), params = replies, self.method.model.params
        most_tokens = params.get("max_tokens", params.get("max_completion_tokens"))
        one_word = isinstance(most_tokens, int) and most_tokens <= _ONE_WORD_TOKENS
        return from_one_reply(parse_reply(reply, self.judge, query.criterion, query.row, one_word=one_word))
