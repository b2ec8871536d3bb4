"""The calls that one judge needs for some cases, and the verdicts that their replies give."""

import logging
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction

from gate.cases.case import Case
from gate.config.judge import Judge
from gate.errors import MeasureError, OutageError, RequestError
from gate.judges.sources import source_for
from gate.judges.verdict import Call, Query, Verdict
from gate.llm.calls import CallOptions
from gate.llm.request import Reply
from gate.llm.store import Store
from gate.text import counted, quoted

# A base that raises on every case counts as broken, which lifts `max_kappa_drop`. An outage must not do that.
_OUTAGE = re.compile(
    r"connect|time[d ]*out|rate.?limit|quota|overloaded|unavailable|exhausted|throttl|server.?error|\b(429|50[023])\b",
    re.IGNORECASE,
)


class RaisedLimit:
    """Counts the cases on which a judge raised. More than `most` percent of them is an error, not a measurement."""

    def __init__(self, judge: str, most: float) -> None:
        self._judge, self._most = judge, most
        self._cases: set[tuple[str, ...]] = set()
        self._raised: set[tuple[str, ...]] = set()
        self._cases_of: defaultdict[str, list[tuple[str, ...]]] = defaultdict(list)

    def add_case(self, keys: tuple[str, ...]) -> None:
        """A case is known by the keys of its calls. All are added before the first reply is checked."""
        self._cases.add(keys)

    def check(self, key: str, reply: Reply) -> None:
        if reply.ending != "raised":
            return
        for case in () if self._cases_of else self._cases:
            for each in case:
                self._cases_of[each].append(case)
        self._raised.update(self._cases_of[key])
        if 100 * len(self._raised) > Fraction(str(self._most)) * len(self._cases):
            kind = OutageError if _OUTAGE.search(reply.text.partition("\n")[0]) else RequestError
            raise kind(
                f"The judge {quoted(self._judge)} raised an exception on {len(self._raised):,} of "
                f"{counted(len(self._cases), 'case')} so far, over the {self._most:g}% that `max_unreadable` allows. "
                f"Fix the cause and run again; the results so far are stored. The last exception:\n{reply.text}",
                code="too_many_raised",
                call_key=key,
            )


_log = logging.getLogger(__name__)


@dataclass(slots=True)
class Request:
    """A query, the keys of the replies that answer it, and its verdict once that has been read."""

    query: Query
    keys: tuple[str, ...]
    verdict: Verdict | None = None


class Batch:
    """Queries to one judge. Each distinct call is counted once: as `reused`, or as `missing` until it is `made`.

    `replies` may be shared with another batch, which is then not counted twice for the calls they share.
    If a judge's code raises on more than `max_raised` percent of the cases, that is an error.
    """

    def __init__(
        self, judge: Judge, store: Store, replies: dict[str, Reply | None] | None = None, *, max_raised: float = 100
    ) -> None:
        self.judge = judge
        self.replies = {} if replies is None else replies
        self.missing: dict[str, Call] = {}
        self.made: list[Reply] = []
        self.reused: dict[str, Reply] = {}
        self._source = source_for(judge)
        self._store = store
        self._set_aside: set[str] = set()
        self._waiting: dict[str, list[Request]] = {}
        self._raised = RaisedLimit(judge.name, max_raised)

    def add(self, query: Query) -> Request:
        calls = self._source.calls(query)
        for call in calls:
            if call.key not in self.replies:
                self.replies[call.key] = None
                if not self._reuse(call.key):
                    self.missing[call.key] = call
        request = Request(query, tuple([call.key for call in calls]))
        self._raised.add_case(request.keys)
        self._wait_for_replies(request)
        return request

    def add_cases(self, criterion: str, cases: Iterable[Case]) -> list[Request]:
        return [self.add(Query(self.judge.criteria[criterion], case.row, case.id)) for case in cases]

    def ask_again_if_withheld(self, requests: Sequence[Request]) -> None:
        """Sets aside those of the requests' stored replies that the endpoint withheld."""
        withheld = {key for key, reply in self.reused.items() if reply.is_withheld}
        for request in (each for each in requests if withheld.intersection(each.keys)):
            for call in self._source.calls(request.query):
                if call.key in withheld:
                    self.reused.pop(call.key, None)
                    self.replies[call.key], self.missing[call.key] = None, call
                    self._set_aside.add(call.key)
            self._wait_for_replies(request)

    async def fetch(self, options: CallOptions, should_stop: Callable[[str], bool] = lambda _: False) -> None:
        """Makes the missing calls. `should_stop` is given the key of each new reply."""

        def receive(call: Call, reply: Reply) -> bool:
            self.replies[call.key] = reply
            del self.missing[call.key]
            if reply.ending in ("raised", "no_verdict") and (options.offline or not options.run_code):
                self.reused[call.key] = reply
            else:
                self.made.append(reply)
            self._raised.check(call.key, reply)
            # Reading a reply now, while other calls are open, leaves less to do after the last.
            for request in self._waiting.pop(call.key, ()):
                request.verdict = self._read(request) if self.is_answered(request) else None
            return should_stop(call.key)

        # Another judge of this run may have made the same call since it was added.
        self.missing = {key: call for key, call in self.missing.items() if not self._reuse(key)}
        if self.missing or self.reused:
            _log.info(
                "Judge %s: %d stored replies, %d calls to make.", self.judge.name, len(self.reused), len(self.missing)
            )
        try:
            if self.missing:
                await self._source.make_calls(list(self.missing.values()), options, receive)
        except MeasureError as error:
            if case := next((each.query.case_id for each in self._waiting.get(error.call_key or "", ())), ""):
                raise type(error)(f"Case {quoted(case)}: {error}", code=error.code) from None
            raise

    def is_answered(self, request: Request) -> bool:
        return all(self.replies[key] is not None for key in request.keys)

    def replies_to(self, request: Request) -> list[Reply]:
        return [reply for key in request.keys if (reply := self.replies[key])]

    def verdict(self, request: Request) -> Verdict:
        return request.verdict or self._read(request)

    def reported_models(self) -> tuple[str, ...]:
        return tuple(sorted({reply.model for reply in (*self.made, *self.reused.values())} - {""}))

    def _read(self, request: Request) -> Verdict:
        replies = self.replies_to(request)
        assert len(replies) == len(request.keys), "only an answered request has a verdict"
        return self._source.verdict(request.query, replies)

    def _wait_for_replies(self, request: Request) -> None:
        for key in request.keys:
            if key in self.missing:
                self._waiting.setdefault(key, []).append(request)

    def _reuse(self, key: str) -> bool:
        reply = None if key in self._set_aside else self._store.get(key)
        if reply is not None:
            self.replies[key] = self.reused[key] = reply
        return reply is not None
