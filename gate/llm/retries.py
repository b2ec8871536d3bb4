"""Sends one judge's calls side by side, tries failed ones again, and winds down when told to stop."""

import asyncio
import random
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence

from gate.errors import MeasureError, NoModelError, OutageError, RequestError
from gate.llm.failure import LONGEST_WAIT, Failure, Kind
from gate.llm.limiter import Limiter
from gate.llm.reply import Reply
from gate.llm.request import ChatCall
from gate.text import counted

_FINAL: dict[Kind, type[MeasureError]] = {
    "access": MeasureError,
    "credit": OutageError,
    "model": NoModelError,
    "request": RequestError,
}
_MOST_TRIES: dict[Kind, int] = {
    "timeout": 3,
    "unreachable": 7,
    "overload": 7,
    "passing": 7,
    "rate_limit": 30,
}
_TRIES_IF_NEVER_REACHED = 3
_FIRST_BACKOFF = 0.25
_GRACE_SECONDS = 5


class Dispatch:
    def __init__(
        self,
        send: Callable[[ChatCall], Awaitable[Reply | Failure]],
        limiter: Limiter,
        on_reply: Callable[[ChatCall, Reply], bool],
    ) -> None:
        self._send = send
        self._limiter = limiter
        self._on_reply = on_reply
        self._workers: set[asyncio.Task[None]] = set()
        self._sending: set[object] = set()
        self._stopped = False
        self._error: Exception | None = None

    async def run(self, calls: Sequence[ChatCall]) -> None:
        waiting = iter(calls)

        async def work() -> None:
            try:
                while not self._stopped and (call := next(waiting, None)):
                    await self._settle(call)
            except Exception as error:
                self._stop(error)

        count = min(len(calls), self._limiter.pace.window.most)
        self._workers = {asyncio.create_task(work()) for _ in range(count)}
        try:
            await asyncio.wait(self._workers)
        finally:
            self._cancel(spare=set())
            await asyncio.wait(self._workers)
        if self._error:
            raise self._error

    async def _settle(self, call: ChatCall) -> None:
        tries: Counter[Kind] = Counter()
        while not self._stopped:
            ticket = await self._limiter.enter(first=bool(tries))
            try:
                outcome = await self._try(call)
                self._limiter.record(ticket, outcome)
                if isinstance(outcome, Reply):
                    if self._on_reply(call, outcome):
                        self._stop(None)
                    return
                tries[outcome.kind] += 1
                # The call keeps its place meanwhile, so that a failing endpoint is not sent every case.
                await self._back_off(outcome, tries)
            finally:
                self._limiter.leave()

    async def _try(self, call: ChatCall) -> Reply | Failure:
        self._sending.add(worker := asyncio.current_task())
        try:
            return await self._send(call)
        finally:
            self._sending.remove(worker)

    async def _back_off(self, failure: Failure, tries: Counter[Kind]) -> None:
        pace, kind = self._limiter.pace, failure.kind
        if kind in _FINAL:
            raise _FINAL[kind](failure.message)
        if failure.wait and failure.wait > LONGEST_WAIT:
            raise OutageError(f"{failure.message} It asks for a wait of {failure.wait:,.0f} seconds. Run again then.")
        most = _TRIES_IF_NEVER_REACHED if kind == "unreachable" and not pace.has_replied else _MOST_TRIES[kind]
        if tries[kind] >= most or (kind == "rate_limit" and pace.hopeless):
            raise OutageError(
                f"{failure.message} Gave up after {counted(tries.total(), 'attempt')}; "
                "another run asks only for the replies that are missing."
            )
        if kind != "rate_limit" and not self._stopped:
            backoff = _FIRST_BACKOFF * 2 ** (tries[kind] - 1) * random.uniform(0.5, 1)
            await asyncio.sleep(backoff if failure.wait is None else failure.wait)

    def _stop(self, error: Exception | None) -> None:
        """Starts no more calls. Those on their way are paid for, so they get a little time to arrive."""
        if not self._stopped:
            self._stopped, self._error = True, error
            self._cancel(spare={*self._sending, asyncio.current_task()})
            asyncio.get_running_loop().call_later(_GRACE_SECONDS, self._cancel, set())

    def _cancel(self, spare: set[object]) -> None:
        for worker in self._workers - spare:
            worker.cancel()
