"""The calls that one judge needs for some cases, and the verdicts that their replies give."""

import logging
from collections.abc import Callable, Iterable
from typing import NamedTuple

from gate.cases.case import Case
from gate.config.judge import Judge
from gate.judges.registry import source_for
from gate.judges.source import Call, Query
from gate.judges.verdict import Verdict
from gate.llm.calls import CallOptions
from gate.llm.reply import Reply
from gate.llm.store import Store

_log = logging.getLogger(__name__)


class Request(NamedTuple):
    """A query, and the keys of the replies that answer it."""

    query: Query
    keys: tuple[str, ...]


class Batch:
    """Queries to one judge. Each distinct call is counted once: as `reused`, or as `missing` until it is `made`.

    `replies` may be shared with another batch, which is then not counted twice for the calls they share.
    """

    def __init__(self, judge: Judge, store: Store, replies: dict[str, Reply | None] | None = None) -> None:
        self.judge = judge
        self.replies = {} if replies is None else replies
        self.missing: dict[str, Call] = {}
        self.made: list[Reply] = []
        self.reused: dict[str, Reply] = {}
        self._source = source_for(judge)
        self._store = store
        self._set_aside: set[str] = set()

    def add(self, query: Query) -> Request:
        calls = self._source.calls(query)
        for call in calls:
            if call.key not in self.replies:
                self.replies[call.key] = None
                if not self._reuse(call.key):
                    self.missing[call.key] = call
        return Request(query, tuple(call.key for call in calls))

    def add_cases(self, criterion: str, cases: Iterable[Case]) -> list[Request]:
        return [self.add(Query(self.judge.criteria[criterion], case.row)) for case in cases]

    def ask_again_if_withheld(self, request: Request) -> None:
        """Sets aside the request's stored replies that the endpoint withheld."""
        if any(key in self.reused and self.reused[key].is_withheld for key in request.keys):
            for call in self._source.calls(request.query):
                if call.key in self.reused and self.reused[call.key].is_withheld:
                    del self.reused[call.key]
                    self.replies[call.key], self.missing[call.key] = None, call
                    self._set_aside.add(call.key)

    async def fetch(self, options: CallOptions, should_stop: Callable[[str], bool] = lambda _: False) -> None:
        """Makes the missing calls. `should_stop` is given the key of each new reply."""

        def receive(call: Call, reply: Reply) -> bool:
            self.replies[call.key] = reply
            self.made.append(reply)
            del self.missing[call.key]
            return should_stop(call.key)

        # Another judge of this run may have made the same call since it was added.
        self.missing = {key: call for key, call in self.missing.items() if not self._reuse(key)}
        if self.missing or self.reused:
            _log.info(
                "Judge %s: %d stored replies, %d calls to make.", self.judge.name, len(self.reused), len(self.missing)
            )
        if self.missing:
            await self._source.make_calls(list(self.missing.values()), options, receive)

    def is_answered(self, request: Request) -> bool:
        return all(self.replies[key] is not None for key in request.keys)

    def replies_to(self, request: Request) -> list[Reply]:
        return [reply for key in request.keys if (reply := self.replies[key])]

    def verdict(self, request: Request) -> Verdict:
        replies = self.replies_to(request)
        assert len(replies) == len(request.keys), "only an answered request has a verdict"
        return self._source.verdict(request.query, replies)

    def reported_models(self) -> tuple[str, ...]:
        return tuple(sorted({reply.model for reply in (*self.made, *self.reused.values())} - {""}))

    def _reuse(self, key: str) -> bool:
        reply = None if key in self._set_aside else self._store.get(key)
        if reply is not None:
            self.replies[key] = self.reused[key] = reply
        return reply is not None
