"""Decides when the next call to a model may start: a concurrency limit, a rate limit and a pause after a 429."""

import asyncio
import logging
import math
import time
from collections import deque
from contextlib import suppress
from dataclasses import dataclass

from gate.llm.adaptive_limits import ConcurrencyLimit, RateLimit
from gate.llm.failure import MAX_RETRY_AFTER, Failure

_log = logging.getLogger(__name__)

_MAX_PAUSES_WITHOUT_REPLY = 8
_MAX_OWN_PAUSE = 30.0
_TIMER_SLACK = 0.005


@dataclass(frozen=True, slots=True)
class Permit:
    """Permission for one request: its number, when it started, and how many calls were then open."""

    number: int
    started: float
    open_calls: int


class Limiter:
    """Paces the calls to one model. Only `acquire` reads the clock, so the rest can run on a simulated one."""

    def __init__(self, concurrency: int | None, timeout: float) -> None:
        self.concurrency = ConcurrencyLimit(concurrency, timeout)
        self.has_replied = False
        self._rate = RateLimit()
        self._queue: deque[asyncio.Event] = deque()
        self._open = self._started = self._rate_limited = 0
        self._last_start = self._paused_until = -math.inf
        # Calls that were open together fail together, and count as one signal.
        self._paused_after = self._decreased_after = 0
        self._pauses_without_reply = 0
        self._rate_limit_latency = 0.0
        self._logged_concurrency = int(self.concurrency.current)

    @property
    def is_exhausted(self) -> bool:
        """Whether waiting has long stopped helping against a rate limit."""
        return self._pauses_without_reply > _MAX_PAUSES_WITHOUT_REPLY and self._open <= 1

    async def acquire(self, *, is_retry: bool) -> Permit:
        """Waits until a call may start. Retries go first. Each permit needs a `release`."""
        woken = asyncio.Event()
        self._queue.insert(0 if is_retry else len(self._queue), woken)
        try:
            while True:
                now = time.monotonic()
                delay = self.delay(now) if self._queue[0] is woken else math.inf
                if delay == 0:
                    return self.start(now)
                woken.clear()
                with suppress(TimeoutError):
                    async with asyncio.timeout(None if delay == math.inf else delay):
                        await woken.wait()
        finally:
            self._queue.remove(woken)
            self._wake_next()

    def release(self) -> None:
        self._open -= 1
        self._wake_next()

    def delay(self, now: float) -> float:
        """Seconds until a call may start; infinite until an open one ends."""
        if self._is_full():
            return math.inf
        return max(0.0, self._paused_until - now, self._last_start + self._interval(now) - now)

    def start(self, now: float) -> Permit:
        self._last_start = max(self._last_start + self._interval(now), now - _TIMER_SLACK)
        if self._started == self._paused_after and self._rate_limit_latency:
            # The first call after a pause goes alone, for as long as a 429 takes to come back.
            self._paused_until = now + 1.5 * self._rate_limit_latency
        self._open += 1
        self._started += 1
        return Permit(self._started, now, self._open)

    def on_reply(self, permit: Permit, now: float) -> None:
        self.has_replied, self._pauses_without_reply = True, 0
        self.concurrency.on_reply(now - permit.started, permit.open_calls, self._open)
        self._log_concurrency()

    def on_failure(self, permit: Permit, now: float, failure: Failure) -> None:
        if failure.code == "rate_limit" and (failure.retry_after or 0) <= MAX_RETRY_AFTER:
            self._pause(permit, now, failure.retry_after)
        elif failure.code in ("timeout", "overload") and permit.number > self._decreased_after:
            self._decreased_after = self._started
            self.concurrency.decrease(0.5 if failure.code == "timeout" else 0.75)
            self._log_concurrency()

    def _is_full(self) -> bool:
        return self._open >= int(self.concurrency.current)

    def _wake_next(self) -> None:
        if self._queue and not self._is_full():
            self._queue[0].set()

    def _interval(self, now: float) -> float:
        # Spread out, only a call or two are on their way when the first 429 comes back.
        latency = self.concurrency.baseline_latency
        spread = latency / (2 * self.concurrency.current) if latency < math.inf else 0.0
        return max(spread, 1 / self._rate.per_second(now, self._started - self._rate_limited))

    def _pause(self, permit: Permit, now: float, retry_after: float | None) -> None:
        self._rate_limited += 1
        pause = retry_after or 0.0
        if permit.number > self._paused_after:
            first = 0.25 if retry_after is None else 0.01
            pause = max(pause, min(first * 2 ** min(self._pauses_without_reply, 12), _MAX_OWN_PAUSE))
            self._paused_after, self._rate_limit_latency = self._started, min(now - permit.started, pause)
            self._pauses_without_reply += 1
            self._rate.on_rate_limit(permit.started, permit.number - self._rate_limited, now, pause)
            rate = self._rate.per_second(now, self._started - self._rate_limited)
            then = f", then starting {rate:.1f} calls a second" if rate < math.inf else ""
            _log.info("Rate limited: pausing for %.2f s%s.", pause, then)
        self._paused_until = max(self._paused_until, now + pause)

    def _log_concurrency(self) -> None:
        current, logged = int(self.concurrency.current), self._logged_concurrency
        if current >= 2 * logged or current <= 0.75 * logged:
            self._logged_concurrency = current
            _log.info("Concurrency is now %d.", current)
