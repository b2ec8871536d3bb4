"""Sends one judge's calls side by side, retries them, and tells a refused case from a refused key or setting."""

import asyncio
import logging
import random
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence

from gate.llm.pacing import Limiter
from gate.llm.request import MAX_RETRY_AFTER, ChatCall, Failure, Reply
from gate.text import counted

OUTAGE_SECONDS = 150
_FIRST_BACKOFF = 0.25
_MAX_BACKOFF = 15
# Enough backoffs to fill OUTAGE_SECONDS. It ends the retries only where `Retry-After` is 0.
_MAX_ATTEMPTS = 20
_MAX_ATTEMPTS_BY_CODE = {"timeout": 3, "rate_limit": 30}
# From an endpoint that has never replied, these mean a wrong address more often than an outage.
_MAX_ATTEMPTS_IF_NEVER_REPLIED = {"unreachable": 3, "not_a_completion": 5}


class Retries:
    """The failed attempts of one call. Backoff is exponential, with jitter."""

    def __init__(self) -> None:
        self._attempts: Counter[str] = Counter()
        self._waited = 0.0

    @property
    def attempts(self) -> int:
        return self._attempts.total()

    def next_wait(self, failure: Failure, *, has_replied: bool) -> float | None:
        """Counts the failure. Returns the seconds to wait before another attempt, or None to give up."""
        self._attempts[failure.code] += 1
        limits = _MAX_ATTEMPTS_BY_CODE | ({} if has_replied else _MAX_ATTEMPTS_IF_NEVER_REPLIED)
        attempts, asked = self._attempts[failure.code], failure.retry_after
        if not failure.is_temporary or (asked or 0) > MAX_RETRY_AFTER:
            return None
        if attempts >= limits.get(failure.code, _MAX_ATTEMPTS) or self._waited >= OUTAGE_SECONDS:
            return None
        backoff: float = min(_FIRST_BACKOFF * 2 ** (attempts - 1), _MAX_BACKOFF) * random.uniform(0.75, 1)
        wait = 0.0 if asked == 0 else max(backoff, asked or 0)
        if failure.code != "rate_limit":  # That is no outage.
            self._waited += wait
        return wait

    def why_given_up(self, failure: Failure) -> str:
        if not failure.is_temporary:
            return ""
        if (failure.retry_after or 0) > MAX_RETRY_AFTER:
            return f"It asks for a wait of {failure.retry_after:,.0f} seconds. Run again then."
        return (
            f"Gave up after {counted(self.attempts, 'attempt')}; "
            "another run asks only for the replies that are missing."
        )


_log = logging.getLogger(__name__)

_GRACE_SECONDS = 5


class Dispatcher:
    """Makes a list of calls, until all have a reply, one fails for good, or `on_reply` returns True.

    A case is at fault only if its call fails, the endpoint then answers the same prompt about another case, and
    the call fails again. An earlier answer proves nothing, since the key may have been revoked in between.
    """

    def __init__(
        self,
        send: Callable[[ChatCall], Awaitable[Reply | Failure]],
        limiter: Limiter,
        on_reply: Callable[[ChatCall, Reply], bool],
        sleep: Callable[[float], Awaitable[None]],
    ) -> None:
        self._send, self._limiter, self._on_reply, self._sleep = send, limiter, on_reply, sleep
        self._workers: set[asyncio.Task[None]] = set()
        self._sending: set[object] = set()
        self._stopped = False
        self._error: Exception | None = None
        self.requests = 0
        # By the id of its prompt: the answered call that was sent last, and that request's number.
        self._answered: dict[int, tuple[int, ChatCall]] = {}
        self._control_lock = asyncio.Lock()

    async def run(self, calls: Sequence[ChatCall]) -> None:
        waiting = iter(calls)

        async def work() -> None:
            try:
                while not self._stopped and (call := next(waiting, None)):
                    await self._make(call)
            except Exception as error:
                self._stop(error)

        count = min(len(calls), self._limiter.concurrency.maximum)
        self._workers = {asyncio.create_task(work()) for _ in range(count)}
        try:
            await asyncio.wait(self._workers)
        finally:
            self._cancel(spare=set())
            await asyncio.wait(self._workers)
        if self._error:
            raise self._error

    async def _make(self, call: ChatCall) -> None:
        retries, checked_statuses = Retries(), set()
        while not self._stopped:
            # A failed call keeps its permit while it waits, so that a failing endpoint is not sent every case.
            permit = await self._limiter.acquire(is_retry=retries.attempts > 0)
            try:
                result = await self._request(call)
                if isinstance(result, Reply):
                    self._limiter.on_reply(permit, time.monotonic())
                    self._deliver(call, result)
                    return
                self._limiter.on_failure(permit, time.monotonic(), result)
                wait = self._next_wait(call, result, retries)
                if result.code == "rate_limit":  # The limiter does the waiting, for all calls at once.
                    if wait is None or self._limiter.is_exhausted:
                        raise result.error(retries.why_given_up(result))
                elif wait is not None:
                    await self._sleep(0 if self._stopped else wait)
                elif result.status in checked_statuses:
                    self._deliver(call, _rejection(call, result, retries))
                    return
                elif await self._answers_others(call, retry=not result.is_temporary):
                    checked_statuses.add(result.status)
                else:
                    raise result.error(retries.why_given_up(result))
            finally:
                self._limiter.release()

    async def _answers_others(self, call: ChatCall, *, retry: bool) -> bool:
        """Unless a later request has been answered, sends a control: an answered call again, or a dummy case."""
        failed_at, retries = self.requests, Retries()
        async with self._control_lock:
            while not self._stopped:
                number, answered = self._answered.get(id(call.prompt), (0, None))
                if number > failed_at:
                    return True
                _log.info("Sending a control request, to see whether only call %.8s fails.", call.key)
                control = answered or call.with_dummy_case()
                result = await self._request(control)
                if isinstance(result, Reply):
                    return True
                if not retry or not result.is_temporary:
                    break
                if (wait := self._next_wait(control, result, retries)) is None or self._stopped:
                    raise result.error(retries.why_given_up(result))
                await self._sleep(wait)
        return False

    async def _request(self, call: ChatCall) -> Reply | Failure:
        self.requests += 1
        number = self.requests
        self._sending.add(worker := asyncio.current_task())
        try:
            result = await self._send(call)
        finally:
            self._sending.remove(worker)
        latest, _ = self._answered.get(id(call.prompt), (0, None))
        if isinstance(result, Reply) and not result.is_withheld and number > latest:
            self._answered[id(call.prompt)] = number, call
        return result

    def _next_wait(self, call: ChatCall, failure: Failure, retries: Retries) -> float | None:
        wait = retries.next_wait(failure, has_replied=self._limiter.has_replied)
        cause = f"{failure.code}, HTTP {failure.status}" if failure.status else failure.code
        then = "" if wait is None or failure.code == "rate_limit" else f" Retrying in {wait:.1f} s."
        _log.info("Call %.8s failed on attempt %d (%s).%s", call.key, retries.attempts, cause, then)
        return wait

    def _deliver(self, call: ChatCall, reply: Reply) -> None:
        if self._on_reply(call, reply):
            self._stop(None)

    def _stop(self, error: Exception | None) -> None:
        """Starts no more calls. Those on their way are paid for, so they get a little time to arrive."""
        if not self._stopped:
            self._stopped, self._error = True, error
            self._cancel(spare={*self._sending, asyncio.current_task()})
            asyncio.get_running_loop().call_later(_GRACE_SECONDS, self._cancel, set())

    def _cancel(self, spare: set[object]) -> None:
        for worker in self._workers - spare:
            worker.cancel()


def _rejection(call: ChatCall, failure: Failure, retries: Retries) -> Reply:
    """The reply for a call that fails while others are answered. Only a 4xx is one: any other failure ends the run."""
    if not 400 <= failure.status < 500:
        raise failure.error(f"It answers other cases. {retries.why_given_up(failure)}", call_key=call.key)
    _log.info("Call %.8s is refused while others are answered, so its case is unreadable.", call.key)
    return Reply(failure.detail, "rejected")
