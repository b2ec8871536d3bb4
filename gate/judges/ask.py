"""The one way to ask a judge. It reuses stored replies, makes the missing calls, and reads the verdicts.

    asking = ask(judge, queries({"correct": cases}), options)
    len(asking.missing)              # Known before any call, for a budget or a dry run.
    results = await asking.fetch()

It also keeps held-out cases out of error messages, so that no caller has to.
"""

import logging
import random
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction

from gate.cases.case import Case
from gate.cases.labels import Labelled
from gate.config.judge import Judge
from gate.errors import MeasureError
from gate.judges.sources import redactor_for, source_for, stored_replies
from gate.judges.verdict import Call, Query, Verdict
from gate.llm.calls import CallOptions
from gate.llm.request import Reply
from gate.text import counted, quoted

_log = logging.getLogger(__name__)

# Errors about the settings, the network or the store. Any other may quote an endpoint or the judge's code on a case.
_ABOUT_NO_CASE = {
    *("bad_headers", "bad_timeout", "bad_url", "no_key", "no_url", "offline", "timeout", "unreachable"),
    *("code_changed", "no_program", "reads_labels", "results_missing", "worker_import"),
}
_WITHOUT_QUOTING = {
    "bad_key": "the API key is not valid",
    "no_credit": "the endpoint says that the quota or credit is used up",
    "rate_limit": "the endpoint refuses calls at its rate limit",
    "too_many_raised": "its code raised an exception on more of them than `max_unreadable` allows",
    "uncovered_file": "its code read a file that `watch` does not cover",
    "worker_crashed": "its process ended before it had answered",
    "worker_hangs": "its process gave no result in time",
    "worker_protocol": "its process wrote a line that is no result",
}


@dataclass(frozen=True, slots=True)
class Judged:
    """One query, the judge's verdict on it, and the replies that the verdict was read from."""

    query: Query
    verdict: Verdict
    replies: tuple[Reply, ...]


@dataclass(frozen=True)
class Results:
    """One judge's verdicts, by criterion and in the order of the queries. A run that stopped early lacks some.

    `replies` has each distinct reply by its key.
    """

    judge: Judge
    judged: Mapping[str, Sequence[Judged]]
    replies: Mapping[str, Reply]

    def of(self, criterion: str) -> Sequence[Judged]:
        return self.judged.get(criterion, ())

    def verdicts(self, criterion: str) -> dict[str, Verdict]:
        """Returns a criterion's verdicts by the id of their case."""
        return {each.query.case.id: each.verdict for each in self.of(criterion)}

    def reported_models(self) -> tuple[str, ...]:
        """Returns the names under which the endpoint answered."""
        return tuple(sorted({reply.model for reply in self.replies.values() if reply.model}))


# It is given the verdicts that are new to it, and returns True once no further call should start.
StopCondition = Callable[[Sequence[Judged]], bool]


def queries(cases: Mapping[str, Iterable[Case]]) -> list[Query]:
    """Returns a query for each case, under each criterion that lists it."""
    return [Query(criterion, case) for criterion, own in cases.items() for case in own]


def labelled_queries(labelled: Mapping[str, Iterable[Labelled]]) -> list[Query]:
    """Returns a query for each labelled case, under each criterion that lists it."""
    return [Query(criterion, each.case) for criterion, own in labelled.items() for each in own]


def ask(
    judge: Judge,
    queries: Sequence[Query],
    options: CallOptions,
    *,
    max_unreadable: float = 100,
    retry_withheld: bool = False,
    only_checked: bool = False,
) -> "Asking":
    """Looks up the stored replies to these queries, and says which calls are missing. `fetch` then makes them.

    If a judge's code raises on more than `max_unreadable` percent of the cases, `fetch` ends with an error.
    Stored replies that the endpoint withheld are asked for again once more than that percentage is unreadable,
    because the outage may be over or the filter fixed. With `retry_withheld` they always are.
    With `only_checked`, a code judge's stored results count only if its control cases passed after it gave them.
    """
    return Asking(judge, queries, options, max_unreadable, retry_withheld, only_checked)


def missing_calls(asks: Iterable["Asking"]) -> dict[str, Call]:
    """Returns the distinct calls that these need, if each is fetched with the replies of those before it."""
    missing: dict[str, Call] = {}
    answered: set[str] = set()
    for asking in asks:
        missing |= {key: call for key, call in asking.missing.items() if key not in answered}
        answered.update(asking.reused, asking.made)
    return missing


def is_over(count: int, total: int, percent: float) -> bool:
    """Tells whether `count` is more than this percentage of `total`, in exact arithmetic."""
    return 100 * count > Fraction(str(percent)) * total


class Asking:
    """Queries to one judge, on their way to verdicts. Get one from `ask`.

    Each distinct call is in one of three mappings, by its key: `reused`, or `missing` until it is `made`.
    They are for callers to read. Only this class changes them.
    """

    def __init__(
        self,
        judge: Judge,
        queries: Sequence[Query],
        options: CallOptions,
        max_unreadable: float,
        retry_withheld: bool,
        only_checked: bool,
    ) -> None:
        self.judge = judge
        self._queries = queries
        self._options = options
        self._max_unreadable = max_unreadable
        self._retry_withheld = retry_withheld
        self._only_checked = only_checked
        self._source = source_for(judge)
        self._redactor = redactor_for(judge, options.environ)
        self._start()

    def refresh(self) -> None:
        """Looks up every query anew, if results have been stored or dropped since that was done."""
        if self._looked_at != self._options.store.last_change():
            self._start()

    def _start(self) -> None:
        self._looked_at = self._options.store.last_change()
        self.reused: dict[str, Reply] = {}
        self.missing: dict[str, Call] = {}
        self.made: dict[str, Reply] = {}
        self._stored = stored_replies(self.judge, self._options, only_checked=self._only_checked)
        self._set_aside: set[str] = set()
        # By whether they are held out. A case is known by its calls' keys, which a code judge's criteria share.
        self._raised: dict[bool, set[tuple[str, ...]]] = {False: set(), True: set()}
        self._is_stopped = False
        # These two lists have an item for each query.
        self._keys = [self._look_up(query) for query in self._queries]
        self._judged: list[Judged | None] = [None] * len(self._queries)
        if not self._options.offline:
            self._set_aside_withheld()

    @property
    def replies(self) -> dict[str, Reply]:
        """The replies so far, reused or made."""
        return self.reused | self.made

    def _set_aside_withheld(self) -> None:
        """Counts withheld replies as missing. Within `max_unreadable` they stay stored, so that a run stays warm."""
        withheld = {key for key, reply in self.reused.items() if reply.is_withheld}
        if not withheld:
            return
        groups = defaultdict(list)
        for index, query in enumerate(self._queries):
            groups[query.criterion, query.case.held_out].append(index)
        again = []
        for group in groups.values():
            if self._retry_withheld or self._too_many_unreadable(group):
                again += [index for index in group if withheld.intersection(self._keys[index])]
        for index in again:
            for call in self._source.calls(self._queries[index]):
                if call.key in withheld:
                    self.reused.pop(call.key, None)
                    self.missing[call.key] = call
                    self._set_aside.add(call.key)

    async def fetch(
        self,
        known: Mapping[str, Reply] | None = None,
        *,
        stop: StopCondition | None = None,
        only: Callable[[str], bool] | None = None,
    ) -> Results:
        """Makes the missing calls, and returns the results.

        `known` has the replies that the same run already has, so that no call is made twice or answered in two ways.
        `stop` sees the stored verdicts, and then each new one. `only` picks the calls to make, by their key.
        """
        self.take(known or {})
        if self.missing or self.reused:
            _log.info(
                "Judge %s: %d stored replies, %d calls to make.", self.judge.name, len(self.reused), len(self.missing)
            )
        if stop:
            self._is_stopped = stop(self._read_answered(range(len(self._queries))))
        waiting = self._waiting_queries()
        shown, held_out = [], []
        for key, call in self.missing.items():
            if only and not only(key):
                continue
            if any(self._queries[index].case.held_out for index in waiting[key]):
                held_out.append(call)
            else:
                shown.append(call)
        # Cases that may be shown go first, so that a fault is met where its error can be quoted in full.
        # Under a stop condition only one of them does, since it is the held-out cases that decide.
        first = 1 if stop and held_out else len(shown)
        for calls, are_held_out in ((shown[:first], False), (held_out, True), (shown[first:], False)):
            if calls and not self._is_stopped:
                await self._make_calls(calls, are_held_out, waiting, stop)
        return self.results()

    def shuffle(self) -> None:
        """Puts the missing calls in a random order, so that a sorted file cannot cause a long run of one result."""
        self.missing = dict(random.sample(list(self.missing.items()), len(self.missing)))

    def results(self) -> Results:
        """Returns the verdicts on the queries that have all their replies so far."""
        judged = defaultdict(list)
        for each in self._read_answered(range(len(self._queries))):
            judged[each.query.criterion].append(each)
        return Results(self.judge, dict(judged), self.replies)

    def judged_in_turn(self, keys: Sequence[str]) -> dict[str, list[Judged]]:
        """Returns, by criterion, the verdicts from these calls in this order, each once."""
        turn = {key: number for number, key in enumerate(keys)}
        found: dict[str, dict[int, Judged]] = defaultdict(dict)
        for own, judged in zip(self._keys, self._judged, strict=True):
            if judged and own[0] in turn:
                found[judged.query.criterion][turn[own[0]]] = judged
        return {name: [by_turn[number] for number in sorted(by_turn)] for name, by_turn in found.items()}

    def _look_up(self, query: Query) -> tuple[str, ...]:
        """Files each call of a query as reused or missing, and returns their keys."""
        calls = self._source.calls(query)
        for call in calls:
            if call.key in self.reused or call.key in self.missing:
                continue
            reply = self._stored(call.key)
            if reply is None:
                self.missing[call.key] = call
            else:
                self._reuse(call.key, reply)
        return tuple([call.key for call in calls])

    def _reuse(self, key: str, reply: Reply) -> None:
        """Takes a stored reply, without any secret that the run which stored it did not hide."""
        text = self._redactor.redact(reply.text)
        self.reused[key] = reply if text == reply.text else replace(reply, text=text)

    def take(self, known: Mapping[str, Reply]) -> None:
        """Takes the replies that have arrived since `ask`: to an earlier ask of this run, or to another judge."""
        for key in self.reused.keys() & known.keys():
            self.reused[key] = known[key]
        for key in list(self.missing):
            reply = known.get(key)
            if reply is None and key not in self._set_aside:
                reply = self._stored(key)
            if reply is not None:
                self._reuse(key, reply)
                del self.missing[key]

    def _waiting_queries(self) -> dict[str, list[int]]:
        """Returns the indexes of the queries that wait for each missing call."""
        waiting: dict[str, list[int]] = {key: [] for key in self.missing}
        for index, keys in enumerate(self._keys):
            for key in keys:
                if key in waiting:
                    waiting[key].append(index)
        return waiting

    async def _make_calls(
        self, calls: Sequence[Call], are_held_out: bool, waiting: Mapping[str, list[int]], stop: StopCondition | None
    ) -> None:
        raised = self._raised[are_held_out]
        on_this_side = zip(self._queries, self._keys, strict=True)
        cases = len({keys for query, keys in on_this_side if query.case.held_out == are_held_out})

        def receive(call: Call, reply: Reply) -> bool:
            del self.missing[call.key]
            if self._is_replayed(reply):
                self._reuse(call.key, reply)
            else:
                self.made[call.key] = reply
            if reply.ending == "raised":
                raised.update(self._keys[index] for index in waiting[call.key])
                self._limit_exceptions(raised, cases, call, self._redactor.redact(reply.text))
            # Reading a reply now, while other calls are open, leaves less to do after the last.
            judged = self._read_answered(waiting[call.key])
            if stop and stop(judged):
                self._is_stopped = True
            return self._is_stopped

        try:
            await self._source.make_calls(calls, self._options, receive)
        except MeasureError as error:
            if are_held_out:
                raise _without_cases(error, self.judge) from None
            if error.call_key and error.call_key in waiting:
                case = self._queries[waiting[error.call_key][0]].case
                if case.id:
                    raise type(error)(f"Case {quoted(case.id)}: {error}", code=error.code) from None
            raise

    def _is_replayed(self, reply: Reply) -> bool:
        """Tells whether this is a code judge's stored exception or unreadable result, in a run that runs no code."""
        return reply.ending in ("raised", "no_verdict") and (self._options.offline or not self._options.run_code)

    def _limit_exceptions(self, raised: Collection[object], cases: int, call: Call, last: str) -> None:
        """Raises an error once a judge's code has raised on too many cases for its results to be a measurement."""
        if not is_over(len(raised), cases, self._max_unreadable):
            return
        raise MeasureError(
            f"The judge {quoted(self.judge.name)} raised an exception on {len(raised):,} of "
            f"{counted(cases, 'case')} so far, over the {self._max_unreadable:g}% that `max_unreadable` allows. "
            f"Fix the cause and run again; the results so far are stored. The last exception:\n{last}",
            code="too_many_raised",
            call_key=call.key,
        )

    def _too_many_unreadable(self, indexes: Sequence[int]) -> bool:
        # Nothing that is read here is kept, because `fetch` may yet replace a reply.
        answered = filter(None, map(self._read, indexes))
        unreadable = sum(each.verdict.mark is None for each in answered)
        return is_over(unreadable, len(indexes), self._max_unreadable)

    def _read_answered(self, indexes: Iterable[int]) -> list[Judged]:
        """Returns the verdicts on those of these queries that are answered. Each is read only once."""
        found = []
        for index in indexes:
            judged = self._judged[index] = self._judged[index] or self._read(index)
            if judged:
                found.append(judged)
        return found

    def _read(self, index: int) -> Judged | None:
        """Reads the verdict on one query. Returns None while one of its replies is missing."""
        replies = []
        for key in self._keys[index]:
            reply = self.made.get(key) or self.reused.get(key)
            if reply is None:
                return None
            replies.append(reply)
        query = self._queries[index]
        return Judged(query, self._source.verdict(query, replies), tuple(replies))


def _without_cases(error: MeasureError, judge: Judge) -> MeasureError:
    """Returns an error about held-out cases in words that cannot quote one."""
    if error.code in _ABOUT_NO_CASE:
        return error
    what = _WITHOUT_QUOTING.get(error.code, f"a call failed ({quoted(error.code)})")
    return type(error)(
        f"The judge {quoted(judge.name)} could not be measured on the held-out cases: {what}. "
        "The error's own text is not shown, because it may quote one of them. Run again; if it still fails, "
        "run it on your own machine without `holdout` to read that text.",
        code=error.code,
    )
