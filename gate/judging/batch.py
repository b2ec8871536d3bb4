"""The calls that one judge needs for some cases, and the verdicts that their replies give."""

from collections.abc import Callable, Iterable, Mapping

from gate.judging.asking import Asking, ask
from gate.judging.reading import read_opinion
from gate.judging.reply import Reply
from gate.judging.request import Call, calls_for
from gate.judging.store import Store
from gate.judging.verdict import Verdict
from gate.spec.cases import Case
from gate.spec.judge import Criterion, Judge, Question

Request = tuple[Call, ...]


def question_of(judge: Judge, criterion: str) -> Question:
    return next(question for question in judge.questions for each in question.criteria if each.name == criterion)


class Batch:
    """Each distinct call is counted once: as `reused` from the store, or as `missing` until it is `made`.

    `replies` may be shared with another batch, which is then not counted twice for the calls they share.
    """

    def __init__(self, judge: Judge, store: Store, replies: dict[str, Reply | None] | None = None) -> None:
        self.judge = judge
        self.replies = {} if replies is None else replies
        self.missing: dict[str, Call] = {}
        self.made: list[Reply] = []
        self.reused: dict[str, Reply] = {}
        self._store = store
        self._doubted: set[str] = set()
        self._by_case: dict[Question, dict[str, Request]] = {}

    def add(self, question: Question, row: Mapping[str, str], draw: int = 0) -> Request:
        request = calls_for(self.judge, question, row, draw)
        for call in request:
            if call.key not in self.replies:
                self.replies[call.key] = None
                if not self._reuse(call):
                    self.missing[call.key] = call
        return request

    def add_cases(self, criterion: str, cases: Iterable[Case]) -> list[Request]:
        """A request for each case. Criteria that are read from one reply share it."""
        question = question_of(self.judge, criterion)
        known = self._by_case.setdefault(question, {})
        return [known.get(case.key) or known.setdefault(case.key, self.add(question, case.row)) for case in cases]

    def ask_again(self, calls: Iterable[Call]) -> None:
        """Sets aside the stored replies to these calls."""
        for call in calls:
            if call.key in self.reused:
                del self.reused[call.key]
                self.replies[call.key], self.missing[call.key] = None, call
                self._doubted.add(call.key)

    async def fetch(self, asking: Asking, should_stop: Callable[[Call], bool] = lambda _: False) -> None:
        def receive(call: Call, reply: Reply) -> bool:
            self.replies[call.key] = reply
            self.made.append(reply)
            del self.missing[call.key]
            return should_stop(call)

        # Another judge of this run may have made the same call since it was added.
        self.missing = {key: call for key, call in self.missing.items() if not self._reuse(call)}
        if self.missing:
            await ask(list(self.missing.values()), asking, receive)

    def is_answered(self, request: Request) -> bool:
        return all(self.replies[call.key] is not None for call in request)

    def verdict(self, request: Request, criterion: Criterion) -> Verdict:
        opinions = []
        for call in request:
            reply = self.replies[call.key]
            assert reply is not None, "only an answered request has a verdict"
            opinions.append(read_opinion(reply, self.judge, criterion, call.row))
        return Verdict(tuple(opinions))

    def reported_models(self) -> tuple[str, ...]:
        return tuple(sorted({reply.model for reply in (*self.made, *self.reused.values())} - {""}))

    def _reuse(self, call: Call) -> bool:
        reply = None if call.key in self._doubted else self._store.get(call.key)
        if reply is not None:
            self.replies[call.key] = self.reused[call.key] = reply
        return reply is not None
